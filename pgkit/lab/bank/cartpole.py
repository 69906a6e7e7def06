"""Exercises for the chapter on CartPole: write every part, then train with them."""

from __future__ import annotations

import contextlib
import copy
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from pgkit.lab import Bug, Cases, Function, Number, Written

with contextlib.suppress(ImportError):  # the other exercises work without torch
    import torch
    from torch import Tensor, nn


def longest_weight(
    short: int = 12, middle: int = 30, long: int = 50, t: int = 20
) -> float:
    return (long - t) - (max(short - t, 0) + max(middle - t, 0)) / 2


WEIGHT_BY_HAND = Number(
    "cartpole-weight",
    title="One weight by hand",
    difficulty="easy",
    minutes=5,
    prompt=r"""
    Three CartPole episodes last <<short>>, <<middle>> and <<long>> steps, and every
    step pays 1. The weight $\Psi_t$ is the reward-to-go minus the mean reward-to-go of
    the *other* episodes at the same step. What is it at step $t = <<t>>$ of the longest
    episode? Steps count from 0.
    """,
    hint="An episode of $T$ steps has $T - t$ rewards to come, or none if it is over.",
    explanation=r"""
    The longest episode has $<<long>> - <<t>>$ rewards to come, and the middle one
    $<<middle>> - <<t>>$. The shortest has ended and counts as 0, so the weight is
    $(<<long>> - <<t>>) - (0 + <<middle>> - <<t>>) / 2 = <<answer>>$. On CartPole a
    positive weight says: from here, this episode outlasted the others.
    """,
    answer=longest_weight,
    vary={
        "short": range(9, 15),
        "middle": range(27, 36),
        "long": range(45, 61),
        "t": range(17, 24),
    },
    mistakes={
        "An episode that has ended counts as 0. It is not left out of the mean.": (
            lambda short, middle, long, t: long - middle
        ),
        "An episode that has ended has a reward-to-go of 0, never less.": (
            lambda short, middle, long, t: long - (short + middle) / 2
        ),
        "That is the reward-to-go. Now subtract the other episodes' mean.": (
            lambda short, middle, long, t: long - t
        ),
        "Your baseline includes the longest episode itself.": (
            lambda short, middle, long, t: long - t - (long + middle - 2 * t) / 3
        ),
    },
)


def record_episode(env: Any, rule: Any) -> dict[str, list[Any]]:
    """Play one episode with rule(state), and return what an update would need."""
    states, actions = [], []
    state, _ = env.reset()
    done = False
    while not done:
        action = rule(state)
        states.append(state)
        actions.append(action)
        state, _, terminated, truncated, _ = env.step(action)
        done = terminated or truncated
    return {"states": states, "actions": actions}


def record_too_late(env: Any, rule: Any) -> dict[str, list[Any]]:
    """Play one episode with rule(state), and return what an update would need."""
    states, actions = [], []
    state, _ = env.reset()
    done = False
    while not done:
        action = rule(state)
        state, _, terminated, truncated, _ = env.step(action)
        states.append(state)
        actions.append(action)
        done = terminated or truncated
    return {"states": states, "actions": actions}


def with_both_ends(env: Any, rule: Any) -> dict[str, Any]:
    """A wrong repair: the first state is added, and the last is kept."""
    seen: list[Any] = []

    def watched(state: Any) -> Any:
        seen.append(state)
        return rule(state)

    episode = record_too_late(env, watched)
    return {**episode, "states": [seen[0], *episode["states"]]}


def without_the_last_step(env: Any, rule: Any) -> dict[str, Any]:
    return {name: steps[:-1] for name, steps in record_episode(env, rule).items()}


def record_one(record: Any, seed: int, time_limit: int) -> Any:
    env: Any = gym.make("CartPole-v1", max_episode_steps=time_limit)
    reset = env.reset
    env.reset = lambda **ignored: reset(seed=seed)
    episode = record(env, lambda state: int(state[2] > 0))
    return {name: episode[name] for name in ("states", "actions")}


def seeds_and_limits(rng: np.random.Generator) -> Cases:
    for time_limit in (1, 2, 5, 500):
        yield int(rng.integers(1000)), time_limit


RECORDING = Bug(
    "record-episode",
    title="A recording that teaches the wrong lesson",
    difficulty="easy",
    minutes=5,
    prompt=r"""
    `record_episode` plays a CartPole episode and records the pairs $(s_t, a_t)$ whose
    log-probabilities go into the loss. It runs, and its two lists have the same length,
    but the gradient computed from them is wrong. Repair it.
    """,
    hint="For which of the recorded states would `rule` give the recorded action?",
    explanation=r"""
    `env.step` overwrites `state` before it is stored, so each action is paired with
    the state that it *led to*, and the loss uses $\pi_\theta(a_t \mid s_{t+1})$.
    Store the state first. Nothing crashes, because neighbouring states have the same
    shape and nearly the same numbers.
    """,
    answer=record_episode,
    buggy=record_too_late,
    cases=seeds_and_limits,
    probe=record_one,
    mistakes={
        "You keep the final state too, but no action was taken in it.": with_both_ends,
        "You lose the last step. It has an action and a reward like any other.": (
            without_the_last_step
        ),
    },
)


def build_network(inputs: int, hidden: int, actions: int) -> nn.Module:
    """A new network from states [batch, inputs] to logits [batch, actions]."""
    return nn.Sequential(
        nn.Linear(inputs, hidden), nn.Tanh(), nn.Linear(hidden, actions)
    )


def with_middle(middle: nn.Module, inputs: int, hidden: int, actions: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), middle, nn.Linear(hidden, actions))


def run_network(build: Any, inputs: int, hidden: int, actions: int) -> dict[str, Any]:
    network = build(inputs, hidden, actions)
    dtype = next(network.parameters(), torch.zeros(1)).dtype
    states = torch.arange(2 * inputs).cos().view(2, inputs).to(dtype)
    network(states)  # a lazy layer makes its parameters now
    seen = {"the number of parameters": sum(p.numel() for p in network.parameters())}
    # With equal parameters all right answers agree, however they store them.
    for value in (0.3, -0.2):
        for tensor in network.parameters():
            nn.init.constant_(tensor, value)
        seen[f"two states' logits, with every parameter at {value}"] = network(states)
    return seen


def layer_sizes(rng: np.random.Generator) -> Cases:
    yield from [(1, 1, 2), (4, 32, 2)]
    yield tuple(rng.integers(3, 9, size=3).tolist())


NETWORK = Function(
    "own-network",
    title="Your own agent, 1: the network",
    difficulty="easy",
    minutes=5,
    prompt="""
    In this exercise and the next four you write every part of a policy-gradient agent.
    Start with `build_network`. It makes a `torch.nn.Module` with one hidden layer of
    `hidden` tanh units, whose outputs are the **logits** of the actions. Both
    layers have biases.
    """,
    hint="`nn.Sequential` can hold two `nn.Linear` layers and an `nn.Tanh`.",
    explanation="""
    The last layer has no activation. Logits may be any real numbers, and the softmax is
    applied later, once for sampling and once, as `log_softmax`, for the loss.
    """,
    answer=build_network,
    cases=layer_sizes,
    probe=run_network,
    mistakes={
        "Your network ends in a softmax. Return logits: the loss applies its own.": (
            lambda *sizes: nn.Sequential(build_network(*sizes), nn.Softmax(dim=-1))
        ),
        "A tanh on the outputs traps the logits within ±1, so no action gets sure.": (
            lambda *sizes: nn.Sequential(build_network(*sizes), nn.Tanh())
        ),
        "With no tanh between them, two linear layers are just one linear map.": (
            lambda *sizes: with_middle(nn.Identity(), *sizes)
        ),
        "ReLU would learn too, but this exercise asks for tanh units.": (
            lambda *sizes: with_middle(nn.ReLU(), *sizes)
        ),
    },
)


class StepBuffer:
    """Collects steps one at a time, and hands them over as whole episodes."""

    def __init__(self) -> None:
        """Start empty."""
        self.episodes: list[dict[str, list[Any]]] = []
        self.between_episodes = True

    def add(self, state: Any, action: int, reward: float, done: bool) -> None:
        """Record one step. done is true on the last step of an episode."""
        if self.between_episodes:
            self.episodes.append({"states": [], "actions": [], "rewards": []})
        self.episodes[-1]["states"].append(state)
        self.episodes[-1]["actions"].append(action)
        self.episodes[-1]["rewards"].append(reward)
        self.between_episodes = done

    def take(self) -> list[dict[str, list[Any]]]:
        """One dict for each episode, with lists "states", "actions" and "rewards"."""
        episodes, self.episodes = self.episodes, []
        return episodes


class NeverEmptied(StepBuffer):
    def take(self) -> list[dict[str, list[Any]]]:
        return list(self.episodes)


class ClearedInPlace(StepBuffer):
    def take(self) -> list[dict[str, list[Any]]]:
        episodes = self.episodes
        self.episodes.clear()
        return episodes


class OneLongEpisode(StepBuffer):
    def add(self, state: Any, action: int, reward: float, done: bool) -> None:
        self.between_episodes = not self.episodes
        super().add(state, action, reward, done)


def fill_twice(buffer_class: Any, episode_lengths: list[int]) -> dict[str, Any]:
    buffer, taken = buffer_class(), {}
    for name, lengths in (("first", episode_lengths), ("second", [1])):
        for n, length in enumerate(lengths):
            for t in range(length):
                buffer.add([n, t], t % 2, t + 0.5, t == length - 1)
        episodes = copy.deepcopy(buffer.take())  # as it is before any more steps
        taken[f"the {name} take, after episodes of lengths {lengths}"] = [
            {key: episode[key] for key in ("states", "actions", "rewards")}
            for episode in episodes
        ]
    return taken


def some_lengths(rng: np.random.Generator) -> Cases:
    yield ([1],)
    yield ([2, 1],)
    yield (rng.integers(1, 30, size=5).tolist(),)


BUFFER = Function(
    "own-buffer",
    title="Your own agent, 2: the buffer",
    difficulty="easy",
    minutes=10,
    prompt="""
    Write `StepBuffer`. `add` records one step. `take` is called between episodes: it
    returns the episodes recorded since the last `take`, in order, as a list of dicts
    such as `{"states": [s0, s1], "actions": [1, 0], "rewards": [1.0, 1.0]}`.
    """,
    hint="Remember whether the last step was `done`. If so, the next opens a new dict.",
    explanation="""
    `take` hands over its list and starts a new one. That makes the method on-policy:
    after an update the old episodes come from a policy that no longer exists.
    """,
    answer=StepBuffer,
    cases=some_lengths,
    probe=fill_twice,
    mistakes={
        "take leaves the episodes in the buffer, so old data would be replayed.": (
            NeverEmptied
        ),
        "take clears the very list that it returns. Start a new list instead.": (
            ClearedInPlace
        ),
        "You ignore done, so the episodes run together.": OneLongEpisode,
    },
)


def weigh_steps(rewards: list[list[float]]) -> list[float]:
    """From each episode's list of rewards to one flat list of weights, in order."""
    to_go = np.zeros((len(rewards), max(map(len, rewards))))
    for n, episode in enumerate(rewards):
        to_go[n, : len(episode)] = np.cumsum(episode[::-1])[::-1]
    weights = to_go - (to_go.sum(axis=0) - to_go) / (len(rewards) - 1)
    return [
        weights[n, t] for n, episode in enumerate(rewards) for t in range(len(episode))
    ]


def against_baseline(baseline: Any, rewards: list[list[float]]) -> list[float]:
    """Wrong weights: `baseline` gets the others' rewards from step t, and its own."""
    return [
        sum(own[t:]) - baseline([e[t:] for e in rewards if e is not own], own[t:])
        for own in rewards
        for t in range(len(own))
    ]


def ragged_rewards(rng: np.random.Generator) -> Cases:
    yield ([[1.0], [1.0, 1.0]],)
    yield ([[1.0, 1.0], [1.0], [1.0, 1.0, 1.0]],)
    for lengths in ([2, 3], [4, 1, 6], [9, 40, 22, 13]):
        yield ([rng.normal(size=length).round(1).tolist() for length in lengths],)


RETURNS = Function(
    "own-returns",
    title="Your own agent, 3: the weights",
    difficulty="medium",
    minutes=15,
    prompt=r"""
    Write `weigh_steps`. It gets the rewards of two or more episodes of different
    lengths, and returns every step's weight in one flat list: the first episode's
    steps, then the second's, and so on. A weight is the undiscounted reward-to-go $G_t$
    minus the mean $G_t$ of the *other* episodes, where one that has ended counts as 0.
    So `[[1], [1, 1]]` gives `[-1, 1, 1]`.
    """,
    hint="Put the reward-to-go in a zero-filled array with one row for each episode.",
    explanation="""
    Padding with zeros lines the episodes up by step, and gives ended ones their 0. The
    sum over the others is then the column's sum minus the episode's own entry.
    """,
    answer=weigh_steps,
    cases=ragged_rewards,
    mistakes={
        "This is the reward-to-go. Now subtract the other episodes' mean.": partial(
            against_baseline, lambda others, own: 0
        ),
        "Your baseline includes its own episode, which shrinks the gradient.": partial(
            against_baseline, lambda others, own: np.mean([*map(sum, [*others, own])])
        ),
        "You average only the episodes still running. Count ended ones as 0.": partial(
            against_baseline,
            lambda others, own: np.mean([sum(e) for e in others if e] or [0]),
        ),
    },
)


def batch_loss(
    logits: Tensor, actions: Tensor, weights: Tensor, episodes: int
) -> Tensor:
    """The loss, from logits [steps, actions], actions [steps] and weights [steps]."""
    log_probs = logits.log_softmax(dim=1)[torch.arange(len(actions)), actions]
    return -(weights * log_probs).sum() / episodes


def loss_from(log: Any, z: Tensor, a: Tensor, weights: Tensor, n: int) -> Any:
    """A wrong loss: `log` takes the logarithm of the chosen actions' probabilities."""
    return -(weights * log(z.softmax(dim=1).gather(1, a[:, None]))).sum() / n


def loss_and_gradient(
    loss_of: Any, logits: Any, actions: Any, weights: Any, episodes: int
) -> dict[str, Any]:
    leaf = torch.tensor(logits, requires_grad=True)
    loss = loss_of(leaf.clone(), torch.tensor(actions), torch.tensor(weights), episodes)
    loss.backward()
    return {"the loss": loss, "its gradient with respect to the logits": leaf.grad}


def scored_steps(rng: np.random.Generator) -> Cases:
    yield [[0.0, 0.0]], [1], [2.0], 1
    for steps, episodes in ((2, 1), (3, 2), (40, 4)):
        logits, weights = rng.normal(size=(steps, 3)), rng.normal(size=steps)
        actions = rng.integers(3, size=steps).tolist()
        yield logits.round(1).tolist(), actions, weights.round(2).tolist(), episodes
    yield [[400.0, -400.0]], [1], [1.0], 1  # its probability rounds to 0


LOSS = Function(
    "own-loss",
    title="Your own agent, 4: the loss",
    difficulty="medium",
    minutes=10,
    prompt=r"""
    Write `batch_loss` in torch. Its tensors have one row for each step of a batch of
    $N$ = `episodes` episodes, and it returns
    $-\frac{1}{N} \sum_n \sum_t \Psi_t^n \log \pi_\theta(a_t^n \mid s_t^n)$
    as a tensor with a gradient. It must be right for very unlikely actions too.
    """,
    hint="Take `log_softmax` of the logits, then pick each row's own action.",
    explanation="""
    Since the steps are in one flat list, the two sums are one `sum`. Divide by the
    number of episodes and not of steps. `log_softmax` never forms the probability, so
    it stays accurate where the probability would round to 0.
    """,
    answer=batch_loss,
    cases=scored_steps,
    probe=loss_and_gradient,
    mistakes={
        "The sign is reversed: descending this loss would lower the reward.": (
            lambda *batch: -batch_loss(*batch)
        ),
        "You average over steps. Sum over them, and divide by the episodes.": (
            lambda z, a, weights, n: batch_loss(z, a, weights, len(a))
        ),
        "Shapes (steps,) and (steps, 1) broadcast to a steps × steps table.": partial(
            loss_from, lambda p: p.log()
        ),
        "A tiny probability rounds to 0, whose log is -inf. Use log_softmax.": partial(
            loss_from, lambda p: p[:, 0].log()
        ),
        "Adding 1e-10 is wrong for a still rarer action. Use log_softmax.": partial(
            loss_from, lambda p: (p[:, 0] + 1e-10).log()
        ),
    },
)


def training_loop(
    env: Any,
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    buffer: Any,
    weigh: Any,
    loss_of: Any,
    updates: int,
    episodes: int,
) -> list[float]:
    """Train the network in place, and return the total reward of every episode."""
    totals = []
    for _ in range(updates):
        for _ in range(episodes):
            state, _ = env.reset()
            done = False
            while not done:
                with torch.no_grad():
                    probabilities = network(torch.as_tensor(state)).softmax(dim=-1)
                action = int(torch.multinomial(probabilities, 1))
                next_state, reward, terminated, truncated, _ = env.step(action)
                done = terminated or truncated
                buffer.add(state, action, reward, done)
                state = next_state

        batch = buffer.take()
        states = torch.tensor(np.concatenate([e["states"] for e in batch]))
        actions = torch.tensor(np.concatenate([e["actions"] for e in batch]))
        weights = torch.tensor(weigh([e["rewards"] for e in batch]))
        optimiser.zero_grad()
        loss_of(network(states), actions, weights, episodes).backward()
        optimiser.step()
        totals += [sum(e["rewards"]) for e in batch]
    return totals


class Overrun(Exception):
    """The environment was stepped after its episode had ended."""


class Witness(gym.Wrapper[Any, Any, Any, Any]):
    """A short CartPole that pays 1 for right and 0.5 for left. It notes each step."""

    def __init__(self, seed: int) -> None:
        super().__init__(gym.make("CartPole-v1", max_episode_steps=12))
        self.episodes: list[list[list[float]]] = []
        self.overrun = False
        self.reset(seed=seed)

    def reset(self, **options: Any) -> Any:
        self.state, info = self.env.reset(**options)
        self.episodes.append([])
        self.ended = False
        return self.state, info

    def step(self, action: Any) -> Any:
        if self.ended:
            self.overrun = True
            raise Overrun
        self.episodes[-1].append([*self.state.tolist(), int(action)])
        self.state, _, terminated, truncated, info = self.env.step(action)
        self.ended = terminated or truncated
        return self.state, (1 + int(action)) / 2, terminated, truncated, info


def watch_training(loop: Any, seed: int, updates: int, episodes: int) -> dict[str, Any]:
    """Run the loop on simple parts whose update `replayed` can work out again."""
    unused = {"buffer.take", "weigh", "loss_of"}

    class Buffer(StepBuffer):
        def take(self) -> list[dict[str, list[Any]]]:
            unused.discard("buffer.take")
            return super().take()

    class Network(nn.Linear):
        def forward(self, states: Tensor) -> Tensor:
            return super().forward(states.to(self.weight.dtype))

    def weigh(rewards: list[list[float]]) -> list[float]:
        unused.discard("weigh")
        return [sum(episode) for episode in rewards for _ in episode]

    def loss_of(logits: Any, actions: Any, weights: Any, episodes: int) -> Any:
        unused.discard("loss_of")
        surprise = nn.functional.cross_entropy(logits, actions.long(), reduction="none")
        return (weights * surprise).sum() / episodes

    env, network = Witness(seed), Network(4, 2)
    with torch.no_grad():
        network.weight.zero_()
        network.bias.copy_(torch.tensor([0.0, 1.0]))
    optimiser, totals = torch.optim.SGD(network.parameters(), lr=0.001), None
    with contextlib.suppress(Overrun):
        parts = Buffer(), weigh, loss_of
        totals = loop(env, network, optimiser, *parts, updates, episodes)
    return {
        "unused": min(unused, default=""),
        "episodes": [steps for steps in env.episodes if steps],
        "overrun": env.overrun,
        "totals": totals,
        "weights": torch.column_stack([network.weight, network.bias]),
    }


def paid(steps: Any) -> float:
    return float((1 + steps[:, 4]).sum() / 2)


def replayed(played: Any, episodes: int, zero_grad: bool) -> Any:
    """The weights that `watch_training` should end with, after these episodes."""
    weights, gradient = np.array([[0.0] * 5, [0, 0, 0, 0, 1]]), np.zeros((2, 5))
    for start in range(0, len(played), episodes):
        gradient *= not zero_grad
        for steps in played[start : start + episodes]:
            inputs = np.column_stack([steps[:, :4], np.ones(len(steps))])
            odds = np.exp(inputs @ weights.T)
            scores = np.eye(2)[steps[:, 4].astype(int)] - odds / odds.sum(1)[:, None]
            gradient += paid(steps) * scores.T @ inputs / episodes
        weights = weights + 0.001 * gradient
    return weights


IGNORES_TRUNCATION = "You step on after an episode has ended. Check both flags."
SEEDS_EVERY_RESET = "Every episode starts in the same state. Do not seed env.reset."
ACTS_GREEDILY = "You always take the likeliest action. Sample from the policy."
KEEPS_GRADIENTS = "Old gradients pile up. Call optimiser.zero_grad() for each update."


def judge_training(seen: Any, seed: int, updates: int, episodes: int) -> str | None:
    played = seen["episodes"]
    if seen["overrun"]:
        return IGNORES_TRUNCATION
    if len(played) != updates * episodes:
        return f"You played {len(played)} episodes, not {updates} × {episodes}."
    if seen["unused"]:
        return f"Use the parts that are passed in. You never call {seen['unused']}."
    if len({tuple(steps[0, :4]) for steps in played}) == 1:
        return SEEDS_EVERY_RESET
    actions = np.concatenate(played)[:, 4]
    if actions.all():
        return ACTS_GREEDILY
    if abs(actions.mean() - 0.73) > 3 / np.sqrt(len(actions)):
        return f"The policy pushes right 73% of the time, and you {actions.mean():.0%}."
    if not np.allclose(seen["weights"], replayed(played, episodes, True), 0, 1e-5):
        if np.allclose(seen["weights"], replayed(played, episodes, False), 0, 1e-5):
            return KEEPS_GRADIENTS
        return (
            "The network's new parameters are wrong for the episodes that you played. "
            "Take one optimiser step a batch, and store each action with the state "
            "in which it was chosen."
        )
    if not np.array_equal(seen["totals"], [paid(steps) for steps in played]):
        return "The training is right. Now return each episode's total reward."
    return None


def training_plans(rng: np.random.Generator) -> Cases:
    for updates, episodes in ((1, 10), (3, 4), (2, 30)):
        yield int(rng.integers(1000)), updates, episodes


def spoiled_loop(slip: str, env: Any, network: Any, optimiser: Any, *rest: Any) -> Any:
    """`training_loop`, made to behave as it would with one slip in it."""
    reset, step = env.reset, env.step
    if slip == IGNORES_TRUNCATION:
        env.step = lambda action: (*step(action)[:3], False, {})
    elif slip == SEEDS_EVERY_RESET:
        env.reset = lambda: reset(seed=0)
    elif slip == ACTS_GREEDILY:
        env.step = lambda action: step(1)
    else:
        optimiser.zero_grad = lambda: None
    return training_loop(env, network, optimiser, *rest)


LOOP = Function(
    "own-training-loop",
    title="Your own agent, 5: the training loop",
    difficulty="hard",
    minutes=25,
    prompt="""
    Write `training_loop`. It makes `updates` updates, and for each it plays `episodes`
    whole episodes of `env` with sampled actions, then takes one step of `optimiser`.
    `env` is already seeded. Use the parts that are passed in:

    - `network(states)` gives logits, for a tensor of one state or many.
    - `buffer.add(state, action, reward, done)` records a step, and `buffer.take()`
      gives a list of episodes, each a dict of `"states"`, `"actions"` and `"rewards"`.
    - `weigh(rewards)` turns each episode's list of rewards into one flat list of
      weights.
    - `loss_of(logits, actions, weights, episodes)` gives the loss, from tensors with
      one row a step.

    The check brings its own parts, so it does not depend on your earlier answers, and
    its environment pays rewards of its own.
    """,
    hint="""
    Play under `torch.no_grad()`. Afterwards join the episodes with `np.concatenate`,
    and call the network once on all their states.
    """,
    explanation="""
    The first half acts and needs no gradient. The second half learns, with one forward
    and one backward pass over the batch. The network stays fixed while a batch is
    played, so the policy in the loss is the policy that acted.
    """,
    answer=training_loop,
    cases=training_plans,
    probe=watch_training,
    judge=judge_training,
    mistakes={
        slip: partial(spoiled_loop, slip)
        for slip in (
            IGNORES_TRUNCATION,
            SEEDS_EVERY_RESET,
            ACTS_GREEDILY,
            KEEPS_GRADIENTS,
        )
    },
)


def try_own_parts() -> None:
    torch.manual_seed(0)
    env = gym.make("CartPole-v1")
    env.reset(seed=0)
    try:
        network = build_network(4, 32, 2)
        optimiser = torch.optim.Adam(network.parameters(), lr=0.02)
        parts = StepBuffer(), weigh_steps, batch_loss
        totals = training_loop(env, network, optimiser, *parts, 5, 8)
        print(f"mean of the last 20 episodes: {np.mean(totals[-20:]):.0f}")
    except (NotImplementedError, NameError) as error:
        print(f"Write and run the five parts first: {error!r}")


def solve_with_own_parts() -> None:
    torch.manual_seed(0)
    env = gym.make("CartPole-v1")
    env.reset(seed=0)
    network = build_network(4, 32, 2)
    optimiser = torch.optim.Adam(network.parameters(), lr=0.02)
    parts = StepBuffer(), weigh_steps, batch_loss

    totals = training_loop(env, network, optimiser, *parts, 3, 8)
    while np.mean(totals[-20:]) < 475 and len(totals) < 1000:
        totals += training_loop(env, network, optimiser, *parts, 1, 8)
    print(f"after {len(totals)} episodes the last 20 average {np.mean(totals[-20:])}")


SOLVE = Written(
    "own-agent",
    title="Solve CartPole with your own parts",
    difficulty="medium",
    minutes=15,
    prompt="""
    The cell joins your five parts, and makes five updates of eight episodes. Keep it
    training until the last 20 episodes average 475 or more. How many episodes does that
    take? Try two more seeds, and say what one number you would report, if any.
    """,
    hint="""
    Call `training_loop` again and again with the same network and optimiser. Stop at
    1,000 episodes whatever happens.
    """,
    explanation="""
    It usually takes a few hundred episodes, and no line of it comes from pgkit. The
    count differs from seed to seed, so one run's number says little. Report the middle
    and the spread of several runs, and how many never got there.
    """,
    scaffold=try_own_parts,
    demo=solve_with_own_parts,
)

EXERCISES = [WEIGHT_BY_HAND, RECORDING, NETWORK, BUFFER, RETURNS, LOSS, LOOP, SOLVE]
