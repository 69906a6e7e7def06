"""The critic: networks that learn V(s), and Q(s, a) if the advantage needs it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from pgkit.advantages import Array, gae
from pgkit.buffer import Batch
from pgkit.network import Policy, mlp
from pgkit.optimiser import Optimiser
from pgkit.playing.observations import Features, encode
from pgkit.settings import Settings
from pgkit.speed.pieces import in_pieces

STEPS_PER_MINIBATCH = 256


class ValueNetwork(nn.Module):
    """A network that predicts one number, fitted by least squares."""

    scale: Tensor

    def __init__(self, inputs: int, settings: Settings) -> None:
        super().__init__()
        self.network = mlp([inputs, *settings.critic_hidden, 1], "relu")
        self.optimiser = Optimiser(self.network, settings.critic_lr)
        # The network works in units of the targets' size, so that one learning rate
        # serves whether returns are near 1 or near 1,000. It starts by predicting 0.
        self.register_buffer("scale", torch.zeros((), dtype=torch.float32))

    def predict(self, inputs: Features) -> Array:
        """One prediction for each row."""
        outputs = in_pieces(self.network, torch.tensor(inputs))
        return (self.scale * outputs[:, 0]).double().numpy()

    def fit(
        self, inputs: Features, targets: Array, steps: int, rng: np.random.Generator
    ) -> None:
        """Take gradient steps on the squared error of random minibatches."""
        self._grow_scale(float(np.sqrt(np.mean(targets**2))))
        if self.scale == 0:  # every target so far was 0, which it already predicts
            return
        features = torch.tensor(inputs)
        scaled = torch.tensor(targets / self.scale.item(), dtype=torch.float32)
        minibatches = rng.integers(len(inputs), size=(steps, STEPS_PER_MINIBATCH))
        for rows in torch.from_numpy(minibatches):
            predictions = self.network(features.index_select(0, rows)).squeeze(1)
            loss = nn.functional.mse_loss(predictions, scaled.index_select(0, rows))
            self.optimiser.zero_grad()
            self.optimiser.backward(loss)
            self.optimiser.step()

    @torch.no_grad()
    def _grow_scale(self, size: float) -> None:
        if size > self.scale:
            for parameter in self.network[-1].parameters():
                parameter.mul_(self.scale / size)  # so that predictions do not jump
            self.scale.fill_(size)


class Critic(nn.Module):
    """Learned values of the policy's states and, if asked for, of its actions."""

    def __init__(self, policy: Policy, settings: Settings) -> None:
        super().__init__()
        self.observation_space = policy.observation_space
        self.action_features = policy.head.features
        self.v = ValueNetwork(policy.inputs, settings)
        self.q = None
        if settings.estimator.needs("q_values"):
            self.q = ValueNetwork(policy.inputs + policy.head.outputs, settings)
        self.rng = np.random.default_rng()  # it draws the minibatches
        self.last_explained_variance = np.nan

    def values(self, observations: Sequence[Any] | NDArray[Any]) -> Array:
        """V(s) for a list of raw observations."""
        return self.v.predict(encode(self.observation_space, observations))

    def estimate(self, batch: Batch) -> dict[str, Array]:
        """The padded ``values``, and ``q_values``, that advantage functions take."""
        # A truncated episode would have gone on, so its final state has a value.
        # After termination there is nothing more to earn.
        valued_states = batch.lengths + ~batch.terminated
        valued = np.arange(batch.mask.shape[1] + 1) < valued_states[:, None]
        estimates = {"values": np.zeros(valued.shape)}
        estimates["values"][valued] = self.v.predict(batch.observations[valued])
        if self.q is not None:
            estimates["q_values"] = np.zeros(batch.mask.shape)
            estimates["q_values"][batch.mask] = self.q.predict(self._pairs(batch))
        return estimates

    def fit(self, batch: Batch, values: Array, settings: Settings) -> None:
        """Learn from the batch, and note how well ``values`` had predicted it."""
        targets = batch.real_steps(value_targets(batch, values, settings))
        states = batch.real_steps(batch.observations)
        self.v.fit(states, targets, settings.critic_steps, self.rng)
        if self.q is not None:  # the same targets: Q is also told the action
            self.q.fit(self._pairs(batch), targets, settings.critic_steps, self.rng)
        predictions = batch.real_steps(values)
        self.last_explained_variance = explained_variance(predictions, targets)

    def _pairs(self, batch: Batch) -> Features:
        actions = self.action_features(batch.real_steps(batch.actions))
        return np.hstack([batch.real_steps(batch.observations), actions])


def value_targets(batch: Batch, values: Array, settings: Settings) -> Array:
    """What V(s[t]) should have been: itself, plus the GAE that followed."""
    errors = gae(batch.rewards, values, settings.gamma, settings.lam, batch.mask)
    return values[:, :-1] + errors


def explained_variance(predictions: Array, targets: Array) -> float:
    """1 for perfect predictions, 0 for a constant, and NaN if targets never vary."""
    spread = targets.var()
    return float(1 - (targets - predictions).var() / spread) if spread > 0 else np.nan
