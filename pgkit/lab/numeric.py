"""Pencil problems: the answer is a number, and each student can have their own."""

import hashlib
import inspect
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pgkit.lab.exercise import Checked, Parameters
from pgkit.lab.judging import Case, Trial, show
from pgkit.lab.observing import plain, read_number

BOOKS_ANSWER = "That is the answer for the book's numbers. Yours are different."
WRONG, CLOSE = "{} is not the answer.", "{} is close, but not close enough."


class Row(NamedTuple):
    """The verdict on numbers from `low` to `high`, entry by entry."""

    low: list[float]
    high: list[float]
    detail: str  # empty for a right answer. {} stands for the learner's number
    mistake: str = ""


class Draw(NamedTuple):
    """The numbers that a student may get, and the book's, which they never get."""

    choices: dict[str, list[Any]]
    book: dict[str, Any]

    def numbers(self, salt: str, exercise: str, student: str) -> dict[str, Any]:
        """They depend on these three alone, on any computer and in any release."""
        student = unicodedata.normalize("NFKC", student).strip().casefold()
        for attempt in range(100):
            text = f"{salt} {exercise} {student} {attempt}"
            index, drawn = int(hashlib.sha256(text.encode()).hexdigest(), 16), {}
            for name, choices in self.choices.items():
                index, position = divmod(index, len(choices))
                drawn[name] = choices[position]
            if self.book | drawn != self.book:
                return drawn
        return {}  # there is nothing else to draw


@dataclass(eq=False, repr=False, kw_only=True)
class Number(Checked):
    """A number to work out. The defaults of `answer` are the book's numbers."""

    kind = "number"

    vary: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    tolerance: float | None = None  # a relative error, in place of three figures

    def __post_init__(self) -> None:
        super().__post_init__()
        self.templates = self.prompt, self.hint
        for name in self.vary:
            if f"<<{name}>>" not in self.prompt:
                raise ValueError(f"{self.name} varies {name}: put <<{name}>> in it.")
        self.prompt, self.hint = self.texts({})
        self.explanation = fill(
            self.explanation, {**self._numbers({}), "answer": self._rounded()}
        )

    def texts(self, parameters: Parameters) -> list[str]:
        """The prompt and the hint, with one student's numbers."""
        return [fill(text, self._numbers(parameters)) for text in self.templates]

    def value(self, parameters: Parameters) -> Any:
        return plain(self.answer(**self._numbers(parameters)))

    @property
    def draw(self) -> Draw:
        choices = {name: plain(values) for name, values in self.vary.items()}
        return Draw(choices, plain(self._numbers({})))

    @property
    def starter(self) -> str:
        value = self.value({})
        form = f"a list of {len(value)} numbers" if np.ndim(value) else "a number"
        if self.tolerance is None and not _is_whole(value):
            form += ", to three significant figures or more"
        return f"{self.variable} = ...  # {form}"

    @property
    def solution(self) -> str:
        return self._with_demo(f"{self.variable} = {self._rounded()}")

    def table(self, parameters: Parameters | None = None) -> list[Row]:
        """The first row that holds an answer judges it. If none does, it is WRONG."""
        right = self.value(parameters or {})
        rows = [Row(*_range(right, self.tolerance), "")]
        for message, wrong in self._wrong_values(parameters or {}).items():
            if np.size(wrong) == np.size(right):
                rows.append(Row(*_range(wrong, self.tolerance), WRONG, message))
        return [*rows, Row(*_range(right, 0.05), CLOSE)]

    def trial(self, seed: int = 0, parameters: Parameters | None = None) -> Trial:
        rows = self.table(parameters)

        def fault(value: Any) -> str | None:
            numbers = np.ravel(value)
            if len(numbers) != len(rows[0].low):
                return f"Give {len(rows[0].low)} number(s), not {len(numbers)}."
            fits = [(row.low <= numbers) & (numbers <= row.high) for row in rows]
            for row, entries in zip(rows, fits, strict=True):
                if entries.all():
                    return row.detail.format(show(value)) + row.mistake or None
            where = f" See entry {fits[0].argmin() + 1}." if len(numbers) > 1 else ""
            return WRONG.format(show(value)) + where

        cases, mistakes = [Case((), "", fault)], self._wrong_values(parameters or {})
        return Trial(self.name, read_number, cases, mistakes, diagnose=False)

    def _wrong_values(self, parameters: Parameters) -> dict[str, Any]:
        numbers = self._numbers(parameters)
        found = {text: plain(wrong(**numbers)) for text, wrong in self.mistakes.items()}
        return found | ({BOOKS_ANSWER: self.value({})} if parameters else {})

    def _rounded(self) -> str:
        """The book's answer, without the noise of floating point."""
        value, figures = self.value({}), 4 if self.tolerance is None else 12
        if _is_whole(value):
            return str(value)
        write = partial(np.format_float_positional, fractional=False, trim="-")
        text = ", ".join(write(x, figures) for x in np.ravel(value))
        return f"[{text}]" if np.ndim(value) else text

    def _numbers(self, parameters: Parameters) -> dict[str, Any]:
        signature = inspect.signature(self.answer).parameters
        if unknown := parameters.keys() - signature.keys():
            raise ValueError(f"{self.name} has no number called {min(unknown)}.")
        return {name: parameters.get(name, p.default) for name, p in signature.items()}


def steps(first: float, last: float, step: float) -> list[float]:
    """Round numbers from `first` to `last`, both included, for `vary`."""
    count = round((last - first) / step) + 1
    return [round(first + index * step, 10) for index in range(count)]


def _range(value: Any, tolerance: float | None) -> tuple[list[float], list[float]]:
    """The least and the greatest numbers that count as each entry of `value`."""
    exact = rounded = np.ravel(value).astype(float)
    # A count must be exact: 1,023 is not a rounding of 1,024.
    margin = np.abs(exact) * (1e-12 if _is_whole(value) else tolerance or 0)
    if tolerance is None and not _is_whole(value):
        # Half a unit in the third figure, either side of the number or its rounding.
        rounded = np.array([float(f"{x:.3g}") for x in exact])
        powers = [int(f"{x:.9e}".partition("e")[2] or 0) for x in exact]
        margin = 0.005001 * 10.0 ** np.array(powers) * (exact != 0)
    low, high = np.sort([exact, rounded], axis=0)
    return (low - margin - 1e-12).tolist(), (high + margin + 1e-12).tolist()


def _is_whole(value: Any) -> bool:
    return all(isinstance(x, int) for x in np.array(value, dtype=object).flat)


def fill(template: str, numbers: Parameters) -> str:
    def number(match: re.Match[str]) -> str:
        if match[1] not in numbers:
            raise ValueError(f"{match[0]} is not a parameter of the answer.")
        value = numbers[match[1]]
        return value if match[1] == "answer" else show(value)

    return re.sub(r"<<(\w+)>>", number, template)
