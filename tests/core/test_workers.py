import contextlib
import os
import signal
import subprocess
import sys
import time

import joblib
import psutil
import pytest
from dask.distributed import Client, LocalCluster

import pgkit
from pgkit.runs import schedule, workers

VARIANTS = {"plain": {}, "ppo": {"advantage": "gae", "epochs": 2, "critic_steps": 2}}
SETTINGS = {"updates": 25, "episodes_per_update": 3, "evaluate_every": 4, "seeds": 3}


@pytest.fixture
def check(same, monkeypatch):
    """Asserts that a study is spread out, and equals the one trained here."""
    alone = pgkit.compare("CartPole-v1", VARIANTS, workers=1, **SETTINGS)
    returned, take_back = [], workers._take_back
    monkeypatch.setattr(
        workers, "_take_back", lambda *a: returned.append(take_back(*a))
    )
    monkeypatch.setattr(workers, "SHIFT_SECONDS", 0.03)

    def run(**options):
        spread = pgkit.compare("CartPole-v1", VARIANTS, **SETTINGS, **options)
        assert len(returned) > 6
        for name in VARIANTS:
            for pair in zip(alone[name], spread[name], strict=True):
                same(*pair)

    return run


def test_the_numbers_do_not_depend_on_the_workers(check):
    check(workers=2)


def test_a_long_study_spreads_by_itself(check, monkeypatch):
    monkeypatch.setattr(schedule, "TRIAL_SECONDS", 0)
    monkeypatch.setattr(schedule, "WORTH_SPREADING_SECONDS", 0)
    monkeypatch.setattr(joblib, "cpu_count", lambda **_: 2)
    check()


def test_a_dask_cluster_gives_the_same_numbers(check):
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, **local) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        check()


def test_an_error_on_a_worker_comes_back_with_the_finished_updates():
    def failing(rewards, parent=os.getpid(), calls=[]):  # noqa: B006, B008
        calls.append(1)
        if len(calls) == 3 and os.getpid() != parent:
            raise ZeroDivisionError
        return rewards

    with pytest.raises(ZeroDivisionError) as caught:
        pgkit.compare("CartPole-v1", seeds=2, workers=2, advantage=failing)
    assert [run.updates for run in caught.value.result["default"]] == [2, 2]


@pytest.mark.parametrize("moment", ["starting", "training"])
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_workers_end_with_their_parent_and_print_no_traceback(tmp_path, how, moment):
    options = "compare CartPole-v1 --seeds 2 --workers 2 --updates 1000000"
    code = (
        "import signal, sys; from pgkit.cli import main\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler); sys.exit(main())"
    )
    path = tmp_path / "checkpoint"
    with psutil.Popen(
        [sys.executable, "-c", code, *options.split(), f"--checkpoint={path}"],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as parent:
        try:
            while not (path.exists() if moment == "training" else has_worker(parent)):
                assert parent.poll() is None
                time.sleep(0.01)
            # A terminal sends Ctrl-C to the whole group, and kill goes to one process.
            (os.killpg if how == signal.SIGINT else os.kill)(parent.pid, how)
            # The pipe closes only when every process that shares it has ended.
            assert "Traceback" not in parent.communicate(timeout=100)[1]
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(parent.pid, signal.SIGKILL)
    assert parent.returncode == (130 if how == signal.SIGINT else -how)


def has_worker(parent):
    with contextlib.suppress(psutil.NoSuchProcess):
        return any("popen_loky" in str(one.cmdline()) for one in parent.children())
