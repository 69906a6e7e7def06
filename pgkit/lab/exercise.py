"""What every exercise has, and the kind that a person marks."""

import inspect
import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, Literal

from pgkit.lab.judging import Case, Trial
from pgkit.lab.source import Code, global_names, module_of, standalone

Parameters = Mapping[str, Any]


@dataclass(eq=False, repr=False)
class Exercise:
    """One exercise. The page, the notebook, the assignment and the grader read it."""

    kind: ClassVar[str]

    name: str
    _: KW_ONLY
    title: str
    difficulty: Literal["easy", "medium", "hard"]
    minutes: int
    prompt: str
    hint: str
    explanation: str
    scaffold: Code | None = None
    demo: Code | None = None

    # Set when the exercise's module is loaded.
    chapter: str = field(default="", init=False)
    neighbours: list["Exercise"] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", self.name):
            raise ValueError(f"Name the exercise {self.name!r} like 'reward-to-go'.")
        if self.difficulty not in ("easy", "medium", "hard"):
            raise ValueError(f"Make {self.name}'s difficulty easy, medium or hard.")
        self.prompt = inspect.cleandoc(self.prompt).strip()
        self.hint = inspect.cleandoc(self.hint).strip()
        self.explanation = inspect.cleandoc(self.explanation).strip()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    @property
    def starter(self) -> str:
        return self._body_as_cell(self.scaffold, self.left_to_learner)

    @property
    def solution(self) -> str:
        return self._body_as_cell(self.demo, set())

    @property
    def check_call(self) -> str:
        return ""

    @property
    def builds_on(self) -> list["Checked"]:
        """The exercises whose answers this one's starter uses."""
        bound, read = global_names(self.starter)
        checked = (e for e in self.neighbours if isinstance(e, Checked))
        return [exercise for exercise in checked if exercise.variable in read - bound]

    @property
    def left_to_learner(self) -> set[str]:
        """Other exercises' answers: a starter may use them, and never shows them."""
        return {e.variable for e in self.neighbours if isinstance(e, Checked)}

    @staticmethod
    def _body_as_cell(code: Code | None, leave_out: set[str]) -> str:
        if code is None:
            return ""
        module = module_of(code)
        return module.cell(module.body(code), leave_out=leave_out)


@dataclass(eq=False, repr=False, kw_only=True)
class Written(Exercise):
    """An experiment or a derivation. A person marks the answer."""

    kind = "written"

    rubric: Sequence[str] = ()  # for the marker: steps that earn equal shares

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.rubric, str):
            raise ValueError(f"Make {self.name}'s rubric a list, with a line a step.")


@dataclass(eq=False, repr=False, kw_only=True)
class Checked(Exercise):
    """An exercise that `pgkit.check` and the grader can judge."""

    answer: Code
    mistakes: Mapping[str, Code]
    forbidden: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def variable(self) -> str:
        """The name that holds the learner's answer."""
        return self.answer.__name__

    @property
    def needs_torch(self) -> bool:
        parts = filter(None, [self.answer, getattr(self, "probe", None)])
        return any(re.search(r"(import|from) torch\b", standalone(p)) for p in parts)

    @property
    def check_call(self) -> str:
        return f'pgkit.check("{self.name}", {self.variable})'

    @property
    def starter(self) -> str:
        module = module_of(self.answer)
        if self.scaffold:
            text = module.definition(self.scaffold, self.variable)
        else:
            text = module.stub(self.answer)
        return module.cell(text, leave_out=self.left_to_learner)

    @property
    def solution(self) -> str:
        return self._with_demo(module_of(self.answer).definition(self.answer))

    def trial(self, seed: int = 0, parameters: Parameters | None = None) -> Trial:
        """The cases drawn from `seed`. Learners see those of seed 0."""
        raise NotImplementedError

    def _trial_of_code(self, probe: Code, cases: list[Case], **more: Any) -> Trial:
        text = "\n".join([self.prompt, self.hint, self.starter, self.solution])
        # A name is offered as code: after a dot, in backticks or in an import.
        code = " ".join(re.findall(r"\.\w+|`\w+|from pgkit.*", text))
        more["offered"] = frozenset(re.findall(r"\w+", code)) - {self.variable}
        mistakes = dict(self.mistakes)
        return Trial(
            self.name, probe, cases, mistakes, forbidden=self.forbidden, **more
        )

    def _with_demo(self, text: str) -> str:
        module = module_of(self.answer)
        return module.cell(text, module.body(self.demo) if self.demo else "")
