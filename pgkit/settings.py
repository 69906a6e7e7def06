"""Every setting of a training run, with its default and its allowed range."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from pgkit.estimator import Estimator
from pgkit.support.setting_checks import check_names, check_settings
from pgkit.support.signatures import chosen_default

# A critic looks past time limits, where undiscounted values can be infinite.
GAMMA_WITH_A_CRITIC = 0.99


@dataclass
class Settings:
    """What ``train`` and ``compare`` accept. The first six make the ``estimator``.

    Attributes:
        updates: How many batches to collect and learn from.
        episodes_per_update: N, the number of whole episodes in a batch.
        stop_at: Stop once fresh episodes confirm a mean return of this much.
        max_episode_steps: Truncate episodes here. For an id, this replaces the
            registered time limit.
        hidden: The width of each hidden layer, unless you give ``network``.
        activation: ``"tanh"`` or ``"relu"``.
        init: The first weights. ``"near_uniform"`` is torch's default with the last
            layer near zero, ``"torch"`` is torch's default, and ``"normal"`` draws
            weights with standard deviation 0.3 and sets biases to 0.1.
        network: A function of ``(inputs, outputs)`` that makes your own
            ``torch.nn.Module``, from [batch, inputs] to [batch, outputs]. The outputs
            are logits, or a Gaussian's means.
        initial_std: A Gaussian policy's first σ, in half-widths of the action range.
        optimiser: ``"adam"`` or ``"sgd"``.
        lr: The policy's learning rate.
        adam_eps: The ε in Adam's denominator.
        max_grad_norm: Shorten any policy gradient longer than this.
        entropy_coef: The weight of the entropy bonus.
        critic_hidden: The width of each of the critic's hidden layers, with ReLU.
        critic_lr: The critic's learning rate, always with Adam.
        critic_steps: Gradient steps that the critic takes on each batch.
        epochs: Passes over each batch. With more than one gradient step a batch,
            the loss is PPO's.
        minibatches: Gradient steps in each pass.
        clip: PPO's ε: ratios beyond 1 ± ε earn nothing more. ``None`` never clips.
            With one gradient step a batch, every ratio is 1 and this does nothing.
        evaluate_every: Play greedy episodes after every this many updates.
        evaluate_episodes: How many greedy episodes each time.
    """

    advantage: str | Callable[..., Any] = Estimator.advantage
    gamma: float = Estimator.gamma
    lam: float = Estimator.lam
    gamma_t: bool = Estimator.gamma_t
    standardise: bool = Estimator.standardise
    average: str = Estimator.average

    updates: int = 60
    episodes_per_update: int = 32
    stop_at: float | None = None
    max_episode_steps: int | None = None

    hidden: tuple[int, ...] = (32,)
    activation: str = "tanh"
    init: str = "near_uniform"
    network: Callable[[int, int], Any] | None = None
    initial_std: float = 0.5

    optimiser: str = "adam"
    lr: float = 0.03
    adam_eps: float = 1e-8
    max_grad_norm: float | None = None
    entropy_coef: float = 0.0

    critic_hidden: tuple[int, ...] = (32, 32)
    critic_lr: float = 0.01
    critic_steps: int = 50

    epochs: int = 1
    minibatches: int = 1
    clip: float | None = 0.2

    evaluate_every: int | None = None
    evaluate_episodes: int = 5

    def __post_init__(self) -> None:
        # These follow the advantage, so a new advantage must work them out again.
        self.left_out = [n for n in ("gamma", "lam") if getattr(self, n) is None]
        if self.gamma is None and self.has_critic:
            function = self.estimator.function
            self.gamma = chosen_default(function, "gamma", GAMMA_WITH_A_CRITIC)
        estimator = self.estimator
        for field in fields(estimator):  # with its defaults filled in
            setattr(self, field.name, getattr(estimator, field.name))
        check_settings(self)

    @property
    def estimator(self) -> Estimator:
        """The settings that turn a batch into weights."""
        return Estimator(*(getattr(self, field.name) for field in fields(Estimator)))

    @property
    def has_critic(self) -> bool:
        """Whether the advantage needs a learned V or Q."""
        return self.estimator.needs_critic

    @property
    def reuses_batches(self) -> bool:
        """Whether a batch serves for more than one gradient step, as in PPO."""
        return self.epochs * self.minibatches > 1

    @property
    def keywords(self) -> dict[str, Any]:
        """Every setting by name."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """These settings, as they would be had they been made with ``changes``."""
        check_names(Settings, changes)
        kept = [name for name in self.left_out if name not in changes]
        unsettled = dict.fromkeys(kept if "advantage" in changes else [])
        new = type(self)(**{**self.keywords, **unsettled, **changes})
        new.left_out = sorted({*new.left_out, *kept})
        return new
