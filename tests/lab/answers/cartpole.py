# %% cartpole-weight: typed
longest_weight = 25.0

# %% cartpole-weight: numpy
import numpy as np

to_come = np.maximum(np.array([12, 30, 50]) - 20, 0)
longest_weight = to_come[-1] - to_come[:-1].mean()


# %% record-episode: repaired
def record_episode(env, rule):
    states, actions = [], []
    state, _ = env.reset()
    done = False
    while not done:
        action = rule(state)
        states.append(state)
        state, _, terminated, truncated, _ = env.step(action)
        actions.append(action)
        done = terminated or truncated
    return {"states": states, "actions": actions}


# %% record-episode: a generator, keywords and tuples
def pairs(env, rule):
    state = env.reset()[0]
    while True:
        action = rule(state=state)
        yield tuple(state), action
        state, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            return


def record_episode(env, rule):
    states, actions = zip(*pairs(env, rule), strict=True)
    return dict(actions=actions, states=states)


# %% own-network: raw parameter matrices
import torch
from torch import nn


class Network(nn.Module):
    def __init__(self, inputs, hidden, actions):
        super().__init__()
        self.w1 = nn.Parameter(torch.randn(inputs, hidden) / inputs**0.5)
        self.b1 = nn.Parameter(torch.zeros(hidden))
        self.w2 = nn.Parameter(torch.randn(hidden, actions) * 0.01)
        self.b2 = nn.Parameter(torch.zeros(actions))

    def forward(self, states):
        return (states @ self.w1 + self.b1).tanh() @ self.w2 + self.b2


def build_network(inputs, hidden, actions):
    return Network(inputs, hidden, actions)


# %% own-network: named layers, starting as a uniform policy
from collections import OrderedDict

from torch import nn


def build_network(inputs, hidden, actions):
    layers = OrderedDict(
        body=nn.Linear(in_features=inputs, out_features=hidden),
        squash=nn.Tanh(),
        head=nn.Linear(in_features=hidden, out_features=actions),
    )
    nn.init.zeros_(layers["head"].weight)
    nn.init.zeros_(layers["head"].bias)
    print(layers)
    return nn.Sequential(layers)


# %% own-network: float64 layers, with the last declared first
import torch
from torch import nn


class Policy(nn.Module):
    def __init__(self, inputs, hidden, actions):
        super().__init__()
        self.last = nn.Linear(hidden, actions, dtype=torch.float64)
        self.first = nn.Linear(inputs, hidden, dtype=torch.float64)

    def forward(self, states):
        return self.last(torch.tanh(self.first(states.double())))


build_network = Policy


# %% own-buffer: dataclasses
from dataclasses import asdict, dataclass, field


@dataclass
class Episode:
    states: list = field(default_factory=list)
    actions: list = field(default_factory=list)
    rewards: list = field(default_factory=list)


@dataclass
class StepBuffer:
    finished: list = field(default_factory=list)
    current: Episode = field(default_factory=Episode)

    def add(self, state, action, reward, done):
        self.current.states.append(state)
        self.current.actions.append(action)
        self.current.rewards.append(reward)
        if done:
            self.finished.append(self.current)
            self.current = Episode()

    def take(self):
        episodes = [asdict(episode) for episode in self.finished]
        self.finished.clear()
        return episodes


# %% own-buffer: one flat queue, cut into tuples
from collections import deque


class StepBuffer:
    def __init__(self):
        self.steps = deque()

    def __len__(self):
        return len(self.steps)

    def add(self, state, action, reward, done):
        self.steps.append((state, action, reward, done))

    def take(self):
        episodes, rows = [], []
        while self.steps:
            *row, done = self.steps.popleft()
            rows.append(row)
            if done:
                s, a, r = zip(*rows, strict=True)
                episodes.append({"states": s, "actions": a, "rewards": r})
                rows = []
        return episodes


# %% own-returns: the definition, on lists
def weigh_steps(rewards):
    weights = []
    for n, own in enumerate(rewards):
        others = rewards[:n] + rewards[n + 1 :]
        for t in range(len(own)):
            baseline = sum(sum(other[t:]) for other in others) / len(others)
            weights.append(sum(own[t:]) - baseline)
    return weights


# %% own-returns: padded float32 tensors
import torch
from torch.nn.utils.rnn import pad_sequence


def weigh_steps(rewards):
    padded = pad_sequence([torch.FloatTensor(r) for r in rewards], batch_first=True)
    to_go = padded.flip(1).cumsum(1).flip(1)
    weights = to_go - (to_go.sum(0) - to_go) / (len(rewards) - 1)
    return torch.cat([weights[n, : len(r)] for n, r in enumerate(rewards)])


# %% own-loss: gather, with the shift done by hand
def batch_loss(logits, actions, weights, episodes):
    shifted = logits - logits.max(dim=1, keepdim=True).values.detach()
    log_probs = shifted - shifted.exp().sum(dim=1, keepdim=True).log()
    chosen = log_probs.gather(1, actions.unsqueeze_(1)).squeeze(1)
    return -(chosen * weights.detach()).sum() / episodes


# %% own-loss: a loss module, and a rescaled mean
from torch import nn

criterion = nn.CrossEntropyLoss(reduction="none")


def batch_loss(logits, actions, weights, episodes):
    loss = (criterion(logits, actions) * weights).mean() * len(actions) / episodes
    print(f"loss {loss.item():.3f}")
    return loss


# %% own-training-loop: numpy sampling, and callbacks called by keyword
import numpy as np
import torch


def training_loop(env, network, optimiser, buffer, weigh, loss_of, updates, episodes):
    rng = np.random.default_rng(0)
    totals = []
    for update in range(updates):
        for _ in range(episodes):
            state, _ = env.reset()
            done = False
            while not done:
                logits = network(torch.tensor(state, dtype=torch.float32))
                chances = logits.detach().double().softmax(-1).numpy()
                action = rng.choice(len(chances), p=chances)
                after, reward, terminated, truncated, _ = env.step(action=action)
                done = terminated or truncated
                buffer.add(state=state, action=action, reward=reward, done=done)
                state = after
        batch = buffer.take()
        states = np.concatenate([episode["states"] for episode in batch])
        actions = np.concatenate([episode["actions"] for episode in batch])
        weights = weigh(rewards=[episode["rewards"] for episode in batch])
        loss = loss_of(
            logits=network(torch.from_numpy(states).float()),
            actions=torch.from_numpy(actions),
            weights=torch.from_numpy(np.array(weights)),
            episodes=episodes,
        )
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        totals += [np.sum(episode["rewards"]) for episode in batch]
        print(update, np.mean(totals[-episodes:]))
    return np.array(totals)


# %% own-training-loop: tensors in the buffer, and the logits kept from play
import torch


def play(env, network, buffer):
    """One episode's logits, which keep their gradient."""
    rows = []
    observation, _ = env.reset()
    while True:
        state = torch.as_tensor(observation).float()
        rows.append(network(state.unsqueeze(0)))
        action = torch.multinomial(rows[-1].softmax(1), 1).item()
        observation, reward, terminated, truncated, _ = env.step(action)
        buffer.add(state, action, reward, terminated or truncated)
        if terminated or truncated:
            return torch.cat(rows)


def training_loop(env, network, optimiser, buffer, weigh, loss_of, updates, episodes):
    totals = []
    network.train()
    for _ in range(updates):
        network.zero_grad()
        logits = torch.cat([play(env, network, buffer) for _ in range(episodes)])
        batch = buffer.take()
        rewards = tuple(episode["rewards"] for episode in batch)
        actions = torch.LongTensor([a for episode in batch for a in episode["actions"]])
        loss_of(logits, actions, torch.Tensor(weigh(rewards)), len(batch)).backward()
        optimiser.step()
        totals.extend(map(sum, rewards))
    env.close()
    return totals


# %% own-training-loop: one backward pass an episode, and a reset after each
import random

import numpy as np
import torch


def training_loop(env, network, optimiser, buffer, weigh, loss_of, updates, episodes):
    totals = []
    state, _ = env.reset()
    for _ in range(updates):
        batch = []
        while len(batch) < episodes:
            with torch.inference_mode():
                chances = network(torch.tensor(state)).softmax(-1).tolist()
            (action,) = random.choices(range(env.action_space.n), chances)
            after, reward, terminated, truncated, _ = env.step(action)
            buffer.add(state, action, reward, terminated or truncated)
            state = after
            if terminated or truncated:
                batch += buffer.take()
                state, _ = env.reset()
        rewards = [episode["rewards"] for episode in batch]
        weights = torch.tensor(weigh(rewards)).split([len(r) for r in rewards])
        optimiser.zero_grad()
        for episode, own in zip(batch, weights, strict=True):
            logits = network(torch.tensor(np.array(episode["states"])))
            loss_of(logits, torch.tensor(episode["actions"]), own, episodes).backward()
        optimiser.step()
        totals += [sum(r) for r in rewards]
    return totals
