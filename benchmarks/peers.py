"""Race pgkit against its peers: one core, fresh processes, medians of five seeds."""

import breakdown
from harness import fresh, heading, median, row

SEEDS = range(7000, 7005)  # none of them was used to tune pgkit's recipes
THRESHOLDS = {"CartPole-v1": 475, "Acrobot-v1": -100, "Pendulum-v1": -200}


def report(work, peer, theirs, ours, their_key="seconds"):
    def cell(results, key):
        text = f"{median(results, key):.2f} s, {median(results, 'MB'):.0f} MB"
        if "solved" in results[0]:
            return f"{text}, {sum(r['solved'] for r in results)} of 5 solved"
        return f"{text}, final return {median(results, 'final'):.0f}"

    ratio = median(theirs, their_key) / median(ours, "seconds")
    row(work, peer, cell(theirs, their_key), cell(ours, "seconds"), f"{ratio:.1f}")


def solving():
    for env, threshold in THRESHOLDS.items():
        theirs = [fresh("with_sb3.solve", env, threshold, seed) for seed in SEEDS]
        ours = [fresh("with_pgkit.solve", env, threshold, seed) for seed in SEEDS]
        work, peer = f"{env} to {threshold}", "Stable-Baselines3 PPO"
        report(f"{work}, confirmed by pgkit alone", peer, theirs, ours)
        ours = [
            fresh("with_pgkit.seem_solved", env, threshold, seed, run["seemed solved"])
            for seed, run in zip(SEEDS, ours, strict=True)
        ]
        report(f"{work}, both unconfirmed", peer, theirs, ours)


def many_seeds():
    trials = {n: fresh("with_jax.many_seeds", 0, n) for n in (1, 4, 32)}
    for name, key in [("cold", "seconds"), ("compiled", "compiled")]:
        best = min(trials, key=lambda n, key=key: trials[n][key])
        theirs, ours = [], []
        for seed in SEEDS:  # in turn, so that a machine's slow spell falls on both
            theirs.append(fresh("with_jax.many_seeds", seed, best))
            ours.append(fresh("with_pgkit.many_seeds", seed))
        peer = f"JAX, {name}, {best} at a time"
        report("32 seeds × 50 updates × 16 episodes", peer, theirs, ours, key)


def wide_network():
    theirs = [fresh("with_plain_torch.wide_network", seed) for seed in SEEDS]
    ours = [fresh("with_pgkit.wide_network", list(SEEDS))]
    rates = [
        f"{median(side, 'rate'):,.0f} steps/s, {median(side, 'MB'):.0f} MB"
        for side in (theirs, ours)
    ]
    ratio = median(ours, "rate") / median(theirs, "rate")
    row("Wide network, 3 Ψ × 5 seeds", "Chapter 7's loop", *rates, f"{ratio:.1f}")


def main():
    heading("Work", "Peer", "The peer's result", "pgkit's", "Times as fast")
    solving()
    many_seeds()
    wide_network()
    breakdown.main()


if __name__ == "__main__":
    main()
