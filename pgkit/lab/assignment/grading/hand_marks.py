"""The marks that a person gave, in `marks.csv`."""

from dataclasses import dataclass, field
from pathlib import Path

from pgkit.lab.assignment.key import Assignment, valid_points
from pgkit.lab.assignment.tables import read_table, squash


@dataclass
class HandMarks:
    """One line of the file."""

    where: str
    student: str
    # Each exercise's points, and how many times "!" has confirmed them.
    points: dict[str, tuple[float, int]] = field(default_factory=dict)
    unknown: list[str] = field(default_factory=list)  # filled columns that mean nothing


def read_hand_marks(path: Path, assignment: Assignment) -> list[HandMarks]:
    if not path.exists():
        return []
    exercises = {squash(name): name for name in assignment.points}
    headings, rows = read_table(path, {"student", *exercises}) or ({}, {})
    if "student" not in headings:
        raise ValueError(f'{path} has lost its "student" heading.')
    found = []
    for line, row in rows.items():
        marks = HandMarks(f"{path}, line {line}", row.pop("student"))
        for key, text in row.items():
            if text and key not in exercises:
                marks.unknown.append(headings[key])
            elif text:
                name, most = exercises[key], assignment.points[exercises[key]]
                points = valid_points(text.rstrip("!").replace(",", "."), marks.where)
                if points > most:
                    raise ValueError(
                        f"{marks.where}: {name} is worth {most:g}, not {text}."
                    )
                marks.points[name] = points, text.count("!")
        found += [marks] if marks.points or marks.unknown else []
    return found
