import io
import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from torch import nn

import pgkit
from pgkit.advantages import gae

CARTPOLE = "CartPole-v1"
DATA = Path(__file__).parent / "data"
PPO = {"advantage": "gae", "epochs": 2, "critic_steps": 3, "max_episode_steps": 20}


def python(code, *arguments, **options):
    command = [sys.executable, "-c", f"import pgkit, sys\n{code}", *map(str, arguments)]
    return subprocess.Popen(command, **options)


def wait_until(condition, process):
    deadline = time.monotonic() + 200
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("env", "settings"),
    [
        (CARTPOLE, {"evaluate_every": 5}),
        ("Pendulum-v1", {**PPO, "episodes_per_update": 3}),
    ],
)
def test_resuming_in_another_process_equals_not_stopping(env, settings, tmp_path, same):
    path = tmp_path / "run.pgkit"
    pgkit.train(env, updates=10, **settings).save(path)
    resume = "pgkit.load(sys.argv[1]).resume(updates=10).save(sys.argv[1])"
    assert python(resume, path).wait() == 0
    same(pgkit.load(path), pgkit.train(env, updates=20, **settings))


def test_resume_leaves_the_original_and_takes_changes(same):
    run = pgkit.train(CARTPOLE, stop_at=40)
    with pytest.raises(ValueError, match="stop_at=None"):
        run.resume(updates=2)
    with pytest.raises(ValueError, match="cannot change hidden"):
        run.resume(hidden=8)
    more = run.resume(updates=2, stop_at=None)
    same(more, pgkit.train(CARTPOLE, updates=run.updates + 2))
    same(run, pgkit.train(CARTPOLE, stop_at=40))
    assert run.resume(1, stop_at=None, lr=1e-9).history["kl"][-1] < 1e-9


def test_own_functions_are_asked_for_again(toy, tmp_path, same):
    env, path = toy(reward=lambda _, a: a), tmp_path / "run"
    own = {"network": nn.Linear, "advantage": lambda r, values: gae(r, values)}
    pgkit.train(env, updates=1, **own).save(path)
    with pytest.raises(ValueError, match="network="):
        pgkit.load(path)
    run = pgkit.load(path, network=nn.Linear)
    with pytest.raises(ValueError, match="env="):
        run.resume(1)
    with pytest.raises(ValueError, match="advantage="):
        run.resume(1, env=env)
    same(pgkit.load(path, env, **own).resume(1), pgkit.train(env, updates=2, **own))


def test_a_file_of_format_1_opens_whole():
    study = pgkit.load(DATA / "format_1.pgkit")
    want = json.loads((DATA / "format_1.json").read_text())
    assert list(study) == list(want)
    for name, runs in study.items():
        run, saved = runs[0], want[name]
        assert run.returns.tolist() == saved["returns"]
        assert run.history["entropy"].tolist() == saved["entropy"]
        assert run.curve("greedy_return")[1].tolist() == saved["greedy"]
        assert run.policy.act([1, 0, 0], greedy=True) == pytest.approx(saved["action"])
        # One more update needs the optimisers' memory and the critic to be right too.
        after = run.resume(updates=1).policy.act([1, 0, 0], greedy=True)
        assert after == pytest.approx(saved["next_action"], abs=1e-3)


def normalised():
    env = gym.wrappers.NormalizeObservation(gym.make(CARTPOLE))
    return gym.wrappers.NormalizeReward(env)


@pytest.mark.parametrize("name", ["format_1_wrapped", "format_2"])
def test_a_stopped_run_with_wrappers_opens_whole(name):
    run = pgkit.load(DATA / f"{name}.pgkit", normalised)
    want = json.loads((DATA / f"{name}.json").read_text())
    assert run.returns.tolist() == want["returns"] and run.solved and run.finished
    assert run.policy.normalisers[0].mean.tolist() == want["mean"]
    assert pgkit.evaluate(run.policy, normalised, 5).tolist() == want["evaluated"]
    assert run.resume(1, stop_at=None).updates == run.updates + 1
    with pytest.raises(ValueError, match="NormalizeObservation"):
        pgkit.evaluate(run.policy, CARTPOLE)


def test_a_checkpoint_of_format_1_continues(tmp_path):
    path = shutil.copy(DATA / "format_1_wrapped.pgkit", tmp_path)
    run = pgkit.train(normalised, hidden=2, stop_at=2, checkpoint=path)
    assert run.returns.tolist() == pgkit.load(DATA / Path(path).name).returns.tolist()


def test_bad_files_say_what_they_are(tmp_path):
    path, good = tmp_path / "file", (DATA / "format_1.pgkit").read_bytes()

    def archive(**arrays):
        np.savez(buffer := io.BytesIO(), **arrays)
        return buffer.getvalue()

    class Trap:
        def __reduce__(self):
            return os.mkdir, (tmp_path / "sprung",)

    flipped = bytearray(good)
    flipped[400] ^= 1
    for content, message in [
        *[(good[:n], "truncated") for n in (0, 20, 500, len(good) - 5)],
        (bytes(flipped), "damaged"),
        (b"variant,seed\n", "not a pgkit file"),
        (pickle.dumps(Trap()), "not a pgkit file"),
        (archive(weights=[1]), "not a pgkit file"),
        (archive(pgkit=np.array([Trap()])), "damaged"),
        (archive(pgkit=np.frombuffer(b'{"version": 99}', np.uint8)), "newer"),
    ]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            pgkit.load(path)
    assert not (tmp_path / "sprung").exists()


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    run, path = pgkit.train(CARTPOLE, updates=1), tmp_path / "run"
    run.save(path)

    def disk_full(file, **_):
        file.write(b"half")
        raise OSError("No space left")

    monkeypatch.setattr(np, "savez", disk_full)
    with pytest.raises(OSError, match="No space"):
        run.resume(1).save(path)
    assert pgkit.load(path).updates == 1 and os.listdir(tmp_path) == ["run"]


def test_the_stop_button_at_any_line_loses_nothing(same):
    settings = {**PPO, "updates": 2, "episodes_per_update": 2, "evaluate_every": 1}
    whole, root = pgkit.train(CARTPOLE, **settings), str(Path(pgkit.__file__).parent)
    watched = tuple(
        f"{root}/{n}.py" for n in ["trainer", "ppo", "critic", "runs/groups"]
    )

    def stopped_at(line):
        def trace(frame, event, _):
            nonlocal line
            if (
                frame.f_code.co_filename not in watched
                or frame.f_code.co_name == "__init__"
            ):
                return None
            line -= event == "line"
            if line == 0:
                raise KeyboardInterrupt
            return trace

        sys.settrace(trace)
        try:
            return pgkit.train(CARTPOLE, **settings)
        finally:
            sys.settrace(None)

    seen = set()
    for line in range(1, 290, 7):
        with pytest.raises(KeyboardInterrupt) as caught:
            stopped_at(line)
        run = caught.value.result
        seen.add(run.updates)
        same(run.resume(), whole)
    assert seen >= {0, 1}


def test_a_killed_process_continues_from_its_checkpoint(tmp_path, same):
    path = tmp_path / "checkpoint"
    code = "pgkit.train('CartPole-v1', updates=10**6, checkpoint=sys.argv[1])"
    with python(code, path) as process:
        wait_until(path.exists, process)
        process.kill()
    done, calls = pgkit.load(path).updates, []
    with pytest.MonkeyPatch.context() as patch:
        agent, update = pgkit.trainer.Agent, pgkit.trainer.Agent.update
        patch.setattr(agent, "update", lambda *a: calls.append(update(*a)))
        run = pgkit.train(CARTPOLE, updates=done + 3, checkpoint=path)
    assert done >= 1 and len(calls) == 3
    same(run, pgkit.train(CARTPOLE, updates=done + 3))
    same(run, pgkit.load(path))


def test_another_works_checkpoint_is_left_alone(tmp_path):
    path = tmp_path / "checkpoint"
    pgkit.train(CARTPOLE, updates=2, checkpoint=path)
    before = path.read_bytes()
    for change, message in [
        ({"lr": 0.1}, "lr"),
        ({"seed": 1}, "seed"),
        ({"updates": 1}, "2"),
    ]:
        with pytest.raises(ValueError, match=message):
            pgkit.train(CARTPOLE, checkpoint=path, **change)
    assert path.read_bytes() == before


def test_ctrl_c_keeps_what_workers_finished(tmp_path, same):
    code = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "try: pgkit.compare('CartPole-v1', seeds=2, workers=2, updates=10**6, lr=1e-3,"
        "max_episode_steps=30, checkpoint=sys.argv[1])\n"
        "except KeyboardInterrupt: pgkit.recover().save(sys.argv[2])"
    )
    checkpoint, result = tmp_path / "checkpoint", tmp_path / "result"
    with python(code, checkpoint, result, start_new_session=True) as process:
        wait_until(checkpoint.exists, process)
        before = pgkit.load(checkpoint)["default"][1].updates
        os.killpg(process.pid, signal.SIGINT)  # as a terminal or a notebook does
        assert process.wait(timeout=100) == 0
    run = pgkit.load(result)["default"][1]
    assert run.updates > before
    settings = {"lr": 1e-3, "max_episode_steps": 30, "updates": run.updates}
    same(run, pgkit.train(CARTPOLE, seed=1, **settings))


def test_a_run_keeps_its_checkpoint_through_a_change_of_settings(tmp_path):
    path = tmp_path / "checkpoint"
    run = pgkit.train(CARTPOLE, updates=2, checkpoint=path)
    run.resume(1, lr=0.01, checkpoint=path)
    assert (pgkit.load(path).updates, pgkit.load(path).settings.lr) == (3, 0.01)


def test_the_stop_button_stops_a_loop_and_the_run_can_be_recovered(same):
    calls, started = [], []

    def advantage(rewards):
        calls.append(1)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return rewards

    with pytest.raises(KeyboardInterrupt, match=r"pgkit\.recover"):
        for seed in range(3):
            started.append(seed)
            pgkit.train(CARTPOLE, seed=seed, updates=4, advantage=advantage)
    with pytest.raises(ValueError):  # a later slip must not push it out
        pgkit.train(CARTPOLE, advantage=lambda rewards: 0)
    run = pgkit.recover()
    assert (started, run.updates, run.finished) == ([0], 2, False)
    same(run.resume(), pgkit.train(CARTPOLE, updates=4, advantage=advantage))


def test_every_damaged_header_or_missing_array_is_called_damaged(tmp_path):
    path = tmp_path / "file.npz"
    pgkit.train(CARTPOLE, updates=2).save(path)
    with np.load(path) as archive:
        arrays = dict(archive)
    header = json.loads(arrays["pgkit"].tobytes())

    def without(mapping):
        return [{k: v for k, v in mapping.items() if k != gone} for gone in mapping]

    run = header["runs"][0]
    runs = [*without(run), *({**run, "settings": s} for s in without(run["settings"]))]
    headers = [*without(header), *({**header, "runs": [r]} for r in runs)]
    headers += [[], {**header, "runs": []}, {**header, "spaces": [{"kind": "Odd"}] * 2}]
    files = [*without(arrays), {**arrays, "0/returns": arrays["0/returns"][1:]}]
    for one in headers:
        files.append({**arrays, "pgkit": np.frombuffer(json.dumps(one).encode(), "u1")})
    for contents in files:
        np.savez(path, **contents)
        with pytest.raises(ValueError, match="damaged"):
            pgkit.load(path)


def test_a_network_that_is_given_is_never_trained(same):
    pretrained = nn.Linear(4, 2)
    weights = pretrained.weight.tolist()
    own = {"network": lambda *_: pretrained, "updates": 2}
    run = pgkit.train(CARTPOLE, **own)
    more = run.resume(2)
    same(run, pgkit.compare(CARTPOLE, seeds=2, **own)["default"][0])
    assert more.policy.network.weight.tolist() != run.policy.network.weight.tolist()
    assert pretrained.weight.tolist() == weights


def test_a_network_that_cannot_be_copied_trains_if_it_is_new(same):
    class Indirect(nn.Module):
        def __init__(self, inputs, outputs):
            super().__init__()
            self.layer = nn.Linear(inputs, outputs)
            self.forward = lambda x: self.layer(x)

    plain = pgkit.train(CARTPOLE, network=nn.Linear, updates=2)
    same(pgkit.train(CARTPOLE, network=Indirect, updates=2), plain)
    kept = Indirect(4, 2)
    with pytest.raises(ValueError, match="same weights"):
        pgkit.train(CARTPOLE, network=lambda *_: kept)
