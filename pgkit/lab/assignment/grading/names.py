"""Work out whose each file is, from Canvas's and Moodle's names or plain ones."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from pgkit.lab.assignment.grading.files import File
from pgkit.lab.assignment.grading.notebook import Notebook
from pgkit.lab.assignment.roster import Student, squash

MOODLE = re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_.*", re.DOTALL)
CANVAS = re.compile(r"(?P<name>[^_]+)(?P<late>_(?i:late))?_(?P<id>\d+)_\d{3,}_.+")
SECOND_DOWNLOAD = re.compile(r" ?\(\d+\)$")
MOST_FILES_OF_ONE_STUDENT = 3


@dataclass
class Submission:
    file: File
    student: str  # their id on the roster, or else the name that the file came under
    spellings: list[str]  # to look for on the roster, the surest first
    account: str = ""  # the platform's number for them
    notes: list[str] = field(default_factory=list)
    numbers_of: str = ""  # whose numbers the pencil problems are judged by


def identify(
    files: list[File], assignment: str, roster: list[Student]
) -> list[Submission]:
    wrapper = _wrapper_depth(files, assignment)
    crowd = Counter(file.parts[:-1] for file in files if file.is_notebook)
    submissions = [_from_path(file, wrapper, crowd) for file in files]

    accounts = defaultdict(set)
    for submission in submissions:
        accounts[submission.student].add(submission.account)
    for submission in submissions:
        first_download = SECOND_DOWNLOAD.sub("", submission.student)
        if len(accounts[submission.student]) > 1 and submission.account:
            submission.student += f"_{submission.account}"  # two students, one name
        elif first_download in accounts:
            submission.student = first_download
    if roster:
        _match(submissions, roster)

    # Other files matter only when they are all that a student handed in.
    covered = {s.student for s in submissions if s.file.is_notebook}
    others = {s.student: s for s in submissions if s.student not in covered}
    return [s for s in submissions if s.file.is_notebook] + list(others.values())


def _wrapper_depth(files: list[File], assignment: str) -> int:
    """How many folders hold everything, as when someone zips a folder of work."""
    depth = 0
    while all(len(file.parts) > depth + 1 for file in files):
        if len({file.parts[depth] for file in files}) != 1:
            break
        # A lone student's folder, as in alice/hw1.ipynb, is not a wrapper.
        if all(_stem(file.parts[depth + 1]) == assignment for file in files):
            break
        depth += 1
    return depth


def _from_path(file: File, wrapper: int, crowd: Counter[tuple[str, ...]]) -> Submission:
    for part in file.parts:
        if match := MOODLE.fullmatch(part):
            # Its number belongs to this one assignment, and is on no roster.
            return Submission(file, match["name"], [match["name"]], match["id"])
        if match := CANVAS.fullmatch(part):
            spellings = [match["name"], match["id"]]
            notes = ["late"] if match["late"] else []
            return Submission(file, match["name"], spellings, match["id"], notes)
    *folders, name = file.parts[wrapper:]
    if crowd[file.parts[:-1]] > MOST_FILES_OF_ONE_STUDENT:
        folders = []  # a section's folder, not a student's
    names = [*folders, _stem(name)]
    return Submission(file, names[0], [SECOND_DOWNLOAD.sub("", n) for n in names])


def _match(submissions: list[Submission], roster: list[Student]) -> None:
    ids = defaultdict(set)
    for student in roster:
        for alias in student.aliases:
            ids[squash(alias)].add(student.id)
    ids.update({squash(student.id): {student.id} for student in roster})
    listed = {student.id for student in roster}

    unmatched = []
    for submission in submissions:
        try:
            issued_to = Notebook.parse(submission.file.read()).issued_to
        except ValueError:
            issued_to = ""
        fits = [ids[key] for s in submission.spellings if (key := squash(s)) in ids]
        candidates = (set.intersection(*fits) or fits[0]) if fits else set()
        if issued_to in candidates:
            candidates = {issued_to}  # of two students with one name
        if len(candidates) == 1:
            submission.student = submission.numbers_of = candidates.pop()
            if issued_to not in ("", submission.student):
                submission.notes.append(f"this notebook was issued to {issued_to}")
        else:
            unmatched.append((submission, issued_to))

    # Anyone can edit the name in a notebook, so it never displaces another's own file.
    found = {submission.numbers_of for submission in submissions}
    for submission, issued_to in unmatched:
        submission.numbers_of = issued_to
        if issued_to in listed - found:
            note = f"matched by the name inside the file {submission.file.path}"
            submission.student = issued_to
        else:
            note = "not matched to the roster"
            note += f", and issued to {issued_to}" if issued_to else ""
        submission.notes.append(note)


def _stem(name: str) -> str:
    return re.sub(r"(?i)(\.ipynb)?\.\w+$", "", name)
