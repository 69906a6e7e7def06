"""Where the time goes: the share of each part, by timing the calls that enter it."""

import pkgutil
import time
from collections import Counter

import workloads
from harness import fresh, heading, row, timed

# No part is called from inside another.
PARTS = {
    "Gymnasium's vector step": ["playing.cartpoles.CartPoles.step"],
    "The acting networks": ["speed.stacks.Stack.__call__"],
    "Drawing the noise": ["playing.lockstep._Actor._draw_noise"],
    "Buffer and weights": ["buffer.EpisodeBuffer.take", "trainer.weighted_steps"],
    "Gradient and Adam": ["trainer.gradient_step"],
    "Entropy and KL": [
        "runs.diagnostics.UpdateMeter.__init__",
        "runs.diagnostics.UpdateMeter.measure",
    ],
}


def shares(name, path):
    work, seconds = workloads.prepare(name, path), Counter()

    def clocked(part, function):
        def call(*arguments, **keywords):
            start = time.perf_counter()
            result = function(*arguments, **keywords)
            seconds[part] += time.perf_counter() - start
            return result

        return call

    for part, functions in PARTS.items():
        for dotted in functions:
            home, _, attribute = f"pgkit.{dotted}".rpartition(".")
            owner = pkgutil.resolve_name(home)
            setattr(owner, attribute, clocked(part, getattr(owner, attribute)))
    total = timed(work)[1]
    seconds["The rest"] = total - seconds.total()
    return {part: spent / total for part, spent in seconds.items()}


def main():
    with workloads.half_trained() as path:
        columns = [fresh("breakdown.shares", name, path) for name in workloads.NAMES]
    heading("Part", *workloads.NAMES)
    for part in [*PARTS, "The rest"]:
        row(part, *(f"{column[part]:.0%}" for column in columns))


if __name__ == "__main__":
    main()
