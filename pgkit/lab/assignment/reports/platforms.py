"""Grades and feedback in the forms that Canvas and Moodle take back."""

import contextlib
import io
import re
import zipfile
from pathlib import Path

from pgkit.lab.assignment.grading.gradebook import Gradebook, Row
from pgkit.lab.assignment.grading.store import Store
from pgkit.lab.assignment.handout import file_name
from pgkit.lab.assignment.roster import Roster
from pgkit.lab.assignment.tables import Table, as_csv, squash


def write_upload(gradebook: Gradebook, store: Store, column: str) -> None:
    """Only students with a final total have a row: a blank could erase a grade."""
    roster = gradebook.roster
    if not roster.platform:
        return
    rows = {
        roster.lines[row.student]: row
        for row in gradebook.rows
        if row.student in roster.lines
        and (
            row.by_hand.is_excused or (row.total is not None and not row.awaits_a_mark)
        )
    }
    fill = _canvas if roster.platform == "Canvas" else _moodle
    table = fill(roster.table, rows, gradebook, store.messages, column)
    path = store.publish("upload.csv", as_csv(table))
    store.messages.append(
        f"Import {path} into {roster.platform}. It has grades for {len(table) - 1} of "
        f"the {len(roster.students)} students."
    )
    if waiting := sum(row.awaits_a_mark for row in gradebook.rows):
        store.messages.append(f"It leaves out {waiting} whose work is still to mark.")


def _canvas(
    table: Table, rows: dict[int, Row], book: Gradebook, messages: list[str], title: str
) -> list[list[object]]:
    identity, title = table.keys.index("section") + 1, title or book.assignment.name
    fits = [
        index
        for index, heading in enumerate(table.header[identity:], identity)
        if squash(title) in (squash(heading), squash(re.sub(r"\(\d+\)$", "", heading)))
    ]
    most = ""
    if len(fits) == 1:
        title = table.header[fits[0]]
        first_student = min(book.roster.lines.values())
        above = [cells for line, cells in table.rows.items() if line < first_student]
        most = above[-1][fits[0]] if above else ""  # the row of Points Possible
    else:
        messages.append(
            f'The gradebook has {len(fits)} columns called "{title}", so Canvas will '
            'ask what it is. To choose one, grade again with --column "its title".'
        )
    scale = _scale(most, book, messages)
    filled: list[list[object]] = [[*table.header[:identity], title]]
    for line, row in rows.items():
        grade = "EX" if row.total is None else round(row.total * scale, 2)
        filled.append([*table.rows[line][:identity], grade])
    return filled


def _moodle(
    table: Table, rows: dict[int, Row], book: Gradebook, messages: list[str], _: str
) -> list[list[object]]:
    filled: list[list[object]] = [[*table.header]]
    for line, row in rows.items():
        if row.total is None:
            messages.append(
                f"Moodle's worksheet cannot excuse: do so there for {row.student}."
            )
            continue
        cells: list[object] = [*table.rows[line]]
        named = dict(zip(table.keys, table.rows[line], strict=True))
        scale = _scale(named.get("maximumgrade", ""), book, messages)
        limit = sum(book.assignment.points.values())
        if row.total > limit:
            messages.append(
                f"Moodle takes no more than full marks, so {row.student} has that."
            )
        cells[table.keys.index("grade")] = round(min(row.total, limit) * scale, 2)
        filled.append(cells)
    return filled


def _scale(most: str, gradebook: Gradebook, messages: list[str]) -> float:
    """What turns a total into a grade, where the platform has another maximum."""
    ours = sum(gradebook.assignment.points.values())
    with contextlib.suppress(ValueError):
        theirs = float(most.replace(",", "."))
        if ours and theirs and abs(theirs - ours) > 0.005:
            messages.append(
                f"{gradebook.roster.platform} marks this out of {theirs:g}, so "
                f"upload.csv has the totals out of {ours:g} scaled to that."
            )
            return theirs / ours
    return 1.0


def write_feedback_zip(
    gradebook: Gradebook, pages: dict[str, Path], store: Store
) -> None:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for row in gradebook.rows:
            if row.sent and not row.is_spare:
                name = _feedback_name(row, gradebook.roster) or pages[row.student].name
                if name not in archive.NameToInfo:  # a group may have one hand-in
                    page = pages[row.student].read_bytes()
                    archive.writestr(zipfile.ZipInfo(name), page, zipfile.ZIP_DEFLATED)
    store.publish("feedback.zip", data.getvalue())


def _feedback_name(row: Row, roster: Roster) -> str:
    """Each platform finds the student from the numbers in a name that it gave."""
    assert row.sent
    sender = row.sent.sender
    if sender.platform == "Canvas" and sender.order:
        name = row.sent.file.outer[-1]
        number = f"{sender.account}_{sender.order}_"
        return f"{name[: name.index(number)]}{number}feedback.html"
    number = roster.account_of(row.student, "Moodle")
    if not number and sender.platform == "Moodle" and not row.sent.is_shared:
        number = sender.account
    name = file_name(row.name or sender.label, set()).replace("_", " ")
    return f"{name}_{number}_assignsubmission_file/feedback.html" if number else ""
