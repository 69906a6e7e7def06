"""Results as tables: a summary to read, and a CSV file to analyse elsewhere."""

import csv
import io
import math
from html import escape
from typing import Any

import numpy as np

from pgkit.runs.diagnostics import MEASURES
from pgkit.runs.flat_returns import flat_note
from pgkit.runs.learner import Learner
from pgkit.support.files import FilePath, atomic_write, spreadsheet_text
from pgkit.support.stats import interval


class Table(list[dict[str, Any]]):
    """A list of rows, each a dict, that prints as a table."""

    def __repr__(self) -> str:
        cells = self._cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return "\n".join("  ".join(map(str.ljust, r, widths)).rstrip() for r in cells)

    def _repr_html_(self) -> str:
        head, *body = self._cells()

        def line(tag: str, row: list[str]) -> str:
            return f"<tr>{''.join(f'<{tag}>{escape(c)}</{tag}>' for c in row)}</tr>"

        rows = "".join(line("td", row) for row in body)
        return f"<table><thead>{line('th', head)}</thead><tbody>{rows}</tbody></table>"

    def _cells(self) -> list[list[str]]:
        names = list(dict.fromkeys(name for row in self for name in row))
        return [names, *([str(row.get(name, "")) for name in names] for row in self)]


def summary(learners: list[Learner]) -> Table:
    """For each variant: the median episodes played, and the returns across seeds.

    The final return is the mean of a run's last 20 training episodes, and the
    overall return the mean of all of them, which is higher when learning is faster.
    """
    variants: dict[str, list[Learner]] = {}
    for learner in learners:
        variants.setdefault(learner.variant, []).append(learner)
    table = Table()
    for name, runs in variants.items():
        begun = [run for run in runs if run.history]
        row: dict[str, Any] = {"variant": name, "seeds": len(begun)}
        if begun:
            returns = [np.hstack([r.returns for r in run.history]) for run in begun]
            row["episodes"] = round(np.median([len(r) for r in returns]))
            row["final return [95%]"] = interval(
                [r.recent_returns.mean() for r in begun]
            )
            row["overall return [95%]"] = interval([r.mean() for r in returns])
        if runs[0].settings.stop_at is not None:
            row["solved"] = sum(run.stopped for run in runs)
        if unfinished := sum(run.updates_owed > 0 for run in runs):
            row["unfinished"] = unfinished
        if flat := sum(bool(flat_note(run)) for run in runs):
            row["every episode paid the same"] = flat
        table.append(row)
    return table


def write_csv(path: FilePath, learners: list[Learner]) -> None:
    """Write one row for each training episode of each run."""
    with atomic_write(path) as file:
        text = io.TextIOWrapper(file, encoding="utf-8", newline="")
        writer = csv.writer(text)
        names = ["variant", "seed", "update", "episode", "return", "length"]
        writer.writerow([*names, *MEASURES, "greedy_return"])
        for learner in learners:
            run, episode = (spreadsheet_text(learner.variant), learner.seed), 0
            for update, record in enumerate(learner.history, start=1):
                numbers = [record.measures[name] for name in MEASURES]
                numbers.append(learner.evaluations.get(update, math.nan))
                measures = ["" if math.isnan(n) else repr(n) for n in numbers]
                for pair in zip(
                    record.returns.tolist(), record.lengths.tolist(), strict=True
                ):
                    episode += 1
                    writer.writerow([*run, update, episode, *pair, *measures])
        text.detach()
