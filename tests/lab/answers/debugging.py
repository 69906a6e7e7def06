# %% blind-critic: repaired
def linear_critic_loss(weights, states, targets):
    predictions = (states @ weights).squeeze()
    return float(((predictions - targets) ** 2).mean())


# %% blind-critic: a float32 layer
import torch


def linear_critic_loss(weights, states, targets):
    critic = torch.nn.Linear(len(weights), 1, bias=False)
    critic.weight.data = torch.tensor(weights.T).float()
    predictions = critic(torch.tensor(states).float())
    return torch.nn.functional.mse_loss(
        predictions[:, 0], torch.tensor(targets).float()
    )


# %% same-start: repaired
import gymnasium as gym
import numpy as np


def start_states(episodes, seed):
    env = gym.make("CartPole-v1")
    starts = []
    for episode in range(episodes):
        observation, _ = env.reset(seed=seed if episode == 0 else None)
        starts.append(observation)
    return np.array(starts)


# %% same-start: a spawned seed for each episode
import gymnasium
import numpy as np


def start_states(episodes, seed):
    seeds = np.random.SeedSequence(seed).generate_state(episodes, np.uint64)
    with gymnasium.make("CartPole-v1") as env:
        return [env.reset(seed=int(own))[0] for own in seeds]


# %% merged-flags: typed
merged_flags_value = 4.71

# %% merged-flags: iterated until it settles
merged_flags_value = 0
for _ in range(200):
    targets = [1 + 0.9 * merged_flags_value] * 7 + [1]
    merged_flags_value = sum(targets) / len(targets)

# %% real-steps: rolled, in place
import numpy as np


def real_step_mask(terminated, truncated):
    terminated |= truncated
    real = ~np.roll(terminated, 1, axis=0)
    real[0] = True
    return real


# %% real-steps: nested lists
def real_step_mask(terminated, truncated):
    time, envs = terminated.shape

    def is_real(t, e):
        return t == 0 or not (terminated[t - 1][e] or truncated[t - 1][e])

    return [[is_real(t, e) for e in range(envs)] for t in range(time)]
