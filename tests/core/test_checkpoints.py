import errno
import os
import subprocess
import sys

import pytest

import pgkit
from pgkit.cli import main
from pgkit.runs import storage

CARTPOLE = "CartPole-v1"
NOTEBOOK = """
import functools, gymnasium as gym, numpy as np, pgkit, torch
from torch import nn

OFFSET, table, config, calls = 10, np.ones(3), {"factor": 2, "calls": 0}, []

def helper(rewards):
    return pgkit.advantages.reward_to_go(rewards) - OFFSET * table[0]

def advantage(rewards, power, sign=1):
    calls.append(1)
    config["calls"] += "a" in {"a", "b", "c"}
    return sign * helper(rewards) ** power

class Scaled(gym.ObservationWrapper):
    def observation(self, x):
        return x * config["factor"]

def make_env(name):
    return lambda: Scaled(gym.make(name, sutton_barto_reward=False))

torch.manual_seed(0)
pretrained = nn.Sequential(nn.Linear(4, 3), nn.ELU(), nn.Linear(3, 2))
run = pgkit.train(
    make_env("CartPole-v1"), advantage=functools.partial(advantage, power=1),
    network=lambda i, o: pretrained, episodes_per_update=2,
    updates=updates, checkpoint=path,
)
"""


def execute(code, path, updates):
    exec(code, names := {"__name__": "__main__", "path": path, "updates": updates})
    return names


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("- OFFSET", "+ OFFSET"),
        ("= 10,", "= 11,"),
        ("np.ones", "np.zeros"),
        ('"factor": 2', '"factor": 3'),
        ("sign=1", "sign=-1"),
        ("power=1", "power=2"),
        ("x * config", "x / config"),
        ("=False", "=True"),
        ("CartPole-v1", "CartPole-v0"),
        ("ELU", "SiLU"),
        ("manual_seed(0)", "manual_seed(1)"),
    ],
)
def test_a_checkpoint_of_other_functions_is_refused(tmp_path, old, new):
    execute(NOTEBOOK, path := tmp_path / "checkpoint", 1)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=r"your (env|advantage|network).* has changed"):
        execute(NOTEBOOK.replace(old, new), path, 2)
    assert path.read_bytes() == before


def test_the_same_functions_continue_in_another_process(tmp_path, same):
    path = tmp_path / "checkpoint"
    code = f"path, updates = {str(path)!r}, 2\n{NOTEBOOK}"
    subprocess.run([sys.executable, "-c", code], check=True)
    names = execute(NOTEBOOK.replace("def helper", "# Reworded.\ndef helper"), path, 3)
    assert len(names["calls"]) == 1
    same(names["run"], execute(NOTEBOOK, None, 3)["run"])


def test_loading_and_resuming_takes_a_checkpoint_over(tmp_path):
    path = tmp_path / "checkpoint"
    pgkit.train(CARTPOLE, updates=1, checkpoint=path, advantage=lambda r: r)
    pgkit.load(path, advantage=lambda r: -r).resume(1, checkpoint=path)
    assert pgkit.load(path).updates == 2
    stranger = pgkit.train(CARTPOLE, updates=2, advantage=lambda r: 0 * r)
    with pytest.raises(ValueError, match="other work"):
        stranger.resume(1, checkpoint=path)


def test_a_checkpoint_in_use_is_refused_until_its_process_is_gone(tmp_path):
    path = tmp_path / "checkpoint"
    code = (
        "import pgkit, sys\n"
        "def wait(rewards): print(flush=True); input()\n"
        "pgkit.train('CartPole-v1', advantage=wait, checkpoint=sys.argv[1])"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, path], **pipes) as process:
        process.stdout.readline()
        (tmp_path / "link").symlink_to(path)
        with pytest.raises(ValueError, match="in use"):
            pgkit.train(CARTPOLE, checkpoint=tmp_path / "link")
        process.kill()
    (tmp_path / ".checkpoint.0123abcd.part").touch()
    assert pgkit.train(CARTPOLE, updates=1, checkpoint=path).updates == 1
    assert sorted(os.listdir(tmp_path)) == ["checkpoint", "link"]


def test_a_bad_checkpoint_path_is_found_before_training(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, error in [("pipe", ValueError), ("pipe/x", OSError), ("", OSError)]:
        with pytest.raises(error) as caught:
            pgkit.train(CARTPOLE, checkpoint=tmp_path / name)
        assert not hasattr(caught.value, "result")


def test_a_full_disk_under_the_checkpoint_costs_nothing(tmp_path, monkeypatch, capsys):
    write = storage.write

    def full(path, *arguments):
        if str(path).endswith("checkpoint"):
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, *arguments)

    monkeypatch.setattr(storage, "write", full)
    monkeypatch.chdir(tmp_path)
    command = "train CartPole-v1 --updates 3 --checkpoint checkpoint --save save"
    assert main(command.split()) == 1
    assert "No space" in capsys.readouterr().err and pgkit.load("save").updates == 3
