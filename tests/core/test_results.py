import csv
import os
import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

import pgkit
from pgkit.cli import main

AWKWARD = "=1+1 <b>$^$"


@pytest.fixture(scope="module")
def study():
    variants = {AWKWARD: {"stop_at": 30}, "_critic": {"advantage": "gae"}}
    yield pgkit.compare("CartPole-v1", variants, seeds=3, updates=5, evaluate_every=2)
    plt.close("all")


@pytest.mark.parametrize(("count", "t"), [(2, 12.7062), (5, 2.7764), (5001, 1.9604)])
def test_the_interval_is_students(count, t):
    samples = np.arange(count)
    mean, _, high = pgkit.interval(samples)
    assert (high - mean) / (samples.std(ddof=1) / count**0.5) == pytest.approx(t, 1e-4)


def test_a_study_plots_the_mean_and_interval_of_its_runs(study):
    ax = study.plot(x="updates")
    want = pgkit.interval([run.history["return"] for run in study["_critic"]])
    assert_allclose(ax.lines[1].get_ydata(), want.mean)
    heights = ax.collections[1].get_paths()[0].vertices[:, 1]
    assert_allclose([heights.min(), heights.max()], [want.low.min(), want.high.max()])
    assert [text.get_text() for text in ax.get_legend().get_texts()] == list(study)
    ax.figure.canvas.draw()
    assert study.plot("greedy_return").lines[1].get_xdata().tolist() == [0, 64, 128]
    assert len(study.plot_diagnostics()) == 4
    assert len(study[AWKWARD][0].plot_diagnostics()) == 3


def test_summaries(study):
    finals = [run.returns[-20:].mean() for run in study["_critic"]]
    assert study.summary()[1]["final return [95%]"] == pgkit.interval(finals)
    assert str(pgkit.interval(finals)) in repr(study)
    assert "&lt;b&gt;" in study._repr_html_()
    assert "5 updates, 160 episodes" in repr(study["_critic"][0])


def test_results_with_no_update_still_show():
    empty = pgkit.compare("CartPole-v1", seeds=2, updates=0)
    assert "default" in repr(empty) and "0 updates" in repr(empty["default"][0])
    assert empty.plot().texts[0].get_text() == "nothing recorded"


def test_csv_holds_every_episode_and_no_formula(study, tmp_path):
    study.to_csv(tmp_path / "out.csv")
    with (tmp_path / "out.csv").open() as file:
        rows = list(csv.DictReader(file))
    returns = np.hstack([run.returns for runs in study.values() for run in runs])
    assert [float(row["return"]) for row in rows] == returns.tolist()
    assert rows[0]["variant"] == f"'{AWKWARD}"


@pytest.mark.parametrize(("setting", "shown"), [("1", True), ("0", False)])
def test_the_progress_bar_can_be_switched_off(capsys, monkeypatch, setting, shown):
    monkeypatch.setenv("PGKIT_PROGRESS", setting)
    pgkit.train("CartPole-v1", updates=2, progress=True)
    assert ("2/2" in capsys.readouterr().err) == shown


def test_the_command_trains_as_the_function_does(tmp_path, same, capsys):
    files = {name: tmp_path / f"out.{name}" for name in ("save", "csv")}
    options = "--updates 2 --hidden 8,4 --gamma=0.9 --gamma-t --stop-at -5 --seed 3"
    outputs = [f"--{n}={p}" for n, p in files.items()] + [f"--plot={tmp_path}/a/b.png"]
    assert main(["train", "CartPole-v1", *options.split(), *outputs]) == 0
    settings = {"hidden": (8, 4), "gamma": 0.9, "gamma_t": True, "stop_at": -5}
    run = pgkit.train("CartPole-v1", updates=2, seed=3, **settings)
    same(pgkit.load(files["save"]), run)
    assert repr(run) in capsys.readouterr().out
    assert files["csv"].exists() and (tmp_path / "a/b.png").exists()


def test_the_command_compares_and_reports_errors(capsys):
    command = (
        "compare CartPole-v1 --vary lr 0.1 0.2 --vary hidden 4 --seeds 2 --updates 1"
    )
    assert main(command.split()) == 0
    assert "lr=0.2 hidden=4" in capsys.readouterr().out
    assert main(["train", "CartPole-v1", "--update", "3"]) == 1
    assert "Did you mean 'updates'" in capsys.readouterr().err


def test_light_jobs_load_no_heavy_library():
    code = (
        "import pgkit, sys; pgkit.exact.audit(*pgkit.exact.two_rooms())\n"
        "assert 'torch' not in sys.modules\n"
        "pgkit.train('CartPole-v1', updates=1)\n"
        "assert not {'matplotlib', 'torch._dynamo', 'pgkit.lab'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--save a --csv a", "same path"),
        ("--save .", "folder"),
        ("--plot a.doc", ".png"),
    ],
)
def test_the_command_checks_its_outputs_first(
    options, message, capsys, monkeypatch, tmp_path
):
    monkeypatch.chdir(tmp_path)
    assert main(["train", "CartPole-v1", *options.split()]) == 1
    printed = capsys.readouterr()
    assert message in printed.err and not printed.out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train --env CartPole-v1", "id first"),
        ("train --lr 0.1 CartPole-v1", "id first"),
        ("train CartPole-v1 --env Acrobot-v1", "id comes first"),
        ("train CartPole-v1 --lr 0.1 --lr 0.2", "lr is given twice"),
        ("train CartPole-v1 --hidden {[]}", "width in hidden"),
        ("compare CartPole-v1 --variants 3", "Unknown setting 'variants'"),
        ("compare CartPole-v1 --vary lr 0.1 --vary lr 0.2", "lr is given twice"),
        ("compare CartPole-v1 --vary stop-at 9 --stop_at 8", "given twice"),
        ("compare CartPole-v1 --vary lr 0.1 1e-1", "0.1 twice"),
        ("compare CartPole-v1 --vary lam 0.5 0.9", "would do nothing"),
    ],
)
def test_the_command_names_a_mistake(command, message, capsys):
    assert main(command.split()) == 1
    assert message in capsys.readouterr().err


def test_one_output_that_fails_spares_the_others(tmp_path, monkeypatch, capsys):
    def full(*_, **__):
        raise OSError(28, "No space left")

    monkeypatch.setattr(np, "savez", full)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    command = "train CartPole-v1 --updates 1 --save=~/run --csv=~/out.csv"
    assert main(command.split()) == 1
    assert f"No space left on device: '{tmp_path}/run'" in capsys.readouterr().err
    assert os.listdir() == ["out.csv"]
