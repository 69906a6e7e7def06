"""Time everything else that a user waits for, small and large, in fresh processes."""

from typing import NamedTuple

from harness import fresh, heading, row, timed

IMPORTS = """
import io, tempfile, gymnasium as gym, joblib
from pgkit import *
from pgkit.exact import *
env, path, (mdp, logits) = "CartPole-v1", tempfile.mkdtemp() + "/study", two_rooms()
"""
RUN = f"{IMPORTS}run = train(env)"
STUDY = f"{IMPORTS}import matplotlib.pyplot; study = compare(env, seeds=64, updates=10)"
WIDE = "train(env, hidden=(256, 256), lr=1e-3, updates=20)"
CHAPTER_8 = "compare(env, WEIGHTS, recipe='wide_network', seeds=5)"
# Pendulum's episodes all have one length, so each setting multiplies the work.
USUAL = {"seeds": 4, "updates": 5, "episodes_per_update": 8, "max_episode_steps": 100}


class Job(NamedTuple):
    statement: str
    setup: str = IMPORTS  # not timed
    cores: int = 1


def scaled(name=None):
    sizes = {key: size * 10 if key == name else size for key, size in USUAL.items()}
    return Job(f"compare('Pendulum-v1', **{sizes})")


JOBS = {
    "`import pgkit`": Job("import pgkit", ""),
    "Solve CartPole, imports included": Job(
        "import pgkit; pgkit.train('CartPole-v1', stop_at=475)", ""
    ),
    "`train`, one core": Job("train(env)"),
    "`train`, two cores and default threads": Job("train(env)", cores=2),
    "`train`, 256-256 network, one core": Job(WIDE),
    "`train`, 256-256 network, two cores": Job(WIDE, cores=2),
    "`train`, CartPole made by a function": Job("train(lambda: gym.make(env))"),
    "`evaluate`, 100 episodes": Job("evaluate(run.policy, env)", RUN),
    "`evaluate`, 10,000 episodes": Job("evaluate(run.policy, env, 10_000)", RUN),
    "`audit`, N = 3": Job("audit(mdp, logits, 'leave_one_out', 3)"),
    "`audit`, N = 5": Job("audit(mdp, logits, 'leave_one_out', 5)"),
    "`audit`, N = 3, own function": Job("audit(mdp, logits, lambda r: r, 3)"),
    "`check`, imports included": Job(
        "import pgkit; pgkit.check('reward-to-go', pgkit.advantages.reward_to_go)", ""
    ),
    "Plot 64 seeds to PNG": Job("study.plot().figure.savefig(io.BytesIO())", STUDY),
    "Save and load 64 seeds": Job("study.save(path); load(path)", STUDY),
    "256 seeds, one core": Job("compare(env, seeds=256)"),
    "256 seeds, two cores (the parent's memory)": Job(
        "compare(env, seeds=256)", cores=2
    ),
    "Chapter 8's wide study, two cores": Job(
        CHAPTER_8, f"{IMPORTS}from with_pgkit import WEIGHTS", cores=2
    ),
    "Pendulum: 4 seeds, 5 updates, 8 episodes, 100 steps": scaled(),
    **{f"The same with 10 × `{name}`": scaled(name) for name in USUAL},
}


def job(name):
    statement, setup, _ = JOBS[name]
    names = {}
    exec(setup, names)
    return {"seconds": timed(exec, statement, names)[1]}


def main():
    heading("Job", "Seconds", "Peak MB")
    for name, (_, _, cores) in JOBS.items():
        result = fresh("interfaces.job", name, cores=cores)
        row(name, f"{result['seconds']:.3f}", f"{result['MB']:.0f}")


if __name__ == "__main__":
    main()
