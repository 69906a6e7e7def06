"""What every policy needs and no lesson is about: spaces, a seed, and checks."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from gymnasium import Space
from numpy.typing import NDArray
from torch import Tensor, nn

from pgkit.heads import Head, head_for
from pgkit.playing.limits import check_network_size
from pgkit.playing.observations import encode, feature_count
from pgkit.playing.own_network import private_copy, try_out
from pgkit.playing.presentation import Presentation
from pgkit.playing.wrapping import NORMALISERS, Statistics
from pgkit.settings import Settings
from pgkit.support.seeding import seeded, stream


class BasePolicy(nn.Module):
    """Keeps an environment's spaces, and has ``build`` draw weights from ``seed``."""

    head: Head
    network: nn.Module

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        settings: Settings | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.settings = settings = settings or Settings()
        self.observation_space, self.action_space = observation_space, action_space
        self.inputs = feature_count(observation_space)
        self.rng = stream(seed, "acting")
        self.statistics: Statistics = {name: [] for name in NORMALISERS}
        self.presentation: Presentation | None = None  # known once training starts

        outputs = head_for(action_space, settings.initial_std).outputs
        with seeded(stream(seed, "weights")):
            if settings.network is None:
                check_network_size([self.inputs, *settings.hidden, outputs])
                self.build(settings)
            else:
                self._build_own(settings, outputs)
        # Dropout or batch statistics would score a different policy from the actor.
        self.eval()

    def build(self, settings: Settings) -> None:
        """Make ``head`` and ``network``."""
        raise NotImplementedError

    @property
    def normalisers(self) -> list[Any]:
        """The statistics of each ``NormalizeObservation`` wrapper in training."""
        return self.statistics["obs_rms"]

    def features(self, observations: Sequence[Any] | NDArray[Any]) -> Tensor:
        """Raw observations as the rows of numbers that the network reads."""
        features = encode(self.observation_space, observations)
        if not np.isfinite(features).all():
            raise ValueError("An observation holds NaN or infinity.")
        return torch.from_numpy(features)

    def is_many(self, observation: Any) -> bool:
        """Whether this is an array of observations, and not just one."""
        shape = self.observation_space.shape
        return shape is not None and np.ndim(observation) > len(shape)

    def _build_own(self, settings: Settings, outputs: int) -> None:
        try:
            self.build(settings)
        except TypeError as error:
            raise ValueError(f"network(inputs, outputs) failed: {error}") from error
        try_out(self.network, self.inputs, outputs)
        assert settings.network is not None
        again = partial(settings.network, self.inputs, outputs)
        self.network = private_copy(self.network, again, self.inputs)
        self.register_forward_pre_hook(_copy_features)


def _copy_features(_: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    """A user's network may change its input in place."""
    return tuple(features.clone() for features in inputs)
