"""Work out whose each notebook is. Where that would be a guess, say so."""

import contextlib
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from pgkit.lab.assignment.grading.files import File
from pgkit.lab.assignment.grading.layouts import Sender, person, senders
from pgkit.lab.assignment.grading.notebook import Notebook
from pgkit.lab.assignment.roster import Roster


@dataclass
class HandIn:
    """All that came under one name."""

    label: str
    sender: Sender
    files: dict[File, Sender] = field(default_factory=dict)
    issued_to: dict[File, str] = field(default_factory=dict)  # anyone can edit this
    owners: set[str] = field(default_factory=set)  # on the roster: several in a group
    notes: list[str] = field(default_factory=list)


@dataclass
class Submission:
    file: File
    sender: Sender
    student: str  # their id on the roster, or else the name that the file came under
    numbers_of: list[str]  # whose numbers judge it: the first that has any
    notes: list[str]
    label: str  # the name that they would have if the roster lacked them
    is_shared: bool  # by a group
    extras: list[File] = field(default_factory=list)  # other files sent with it


def identify(
    files: list[File],
    assignment: str,
    roster: Roster,
    given: Mapping[str, str] | None = None,
) -> list[Submission]:
    """`given` names the student of each file that the instructor has chosen."""

    def listed(spellings: list[str]) -> set[str]:
        return _meant_by(Sender(spellings[0], spellings), roster)

    hand_ins: dict[tuple[str, str], HandIn] = {}
    canvas_names: dict[str, str] = {}  # a student may be renamed between downloads
    for file, sender in senders(files, assignment, listed):
        label = sender.label
        if sender.platform == "Canvas":
            label = canvas_names.setdefault(sender.account, label)
        elif person(label, assignment):  # "ann (1)" is Ann's, and "hw1 (1)" anybody's
            label = re.sub(r" ?\(\d+\)$", "", label)
        hand_in = hand_ins.setdefault((label, sender.account), HandIn(label, sender))
        hand_in.files[file] = sender
        with contextlib.suppress(ValueError):
            hand_in.issued_to[file] = Notebook.parse(file.read()).issued_to
    namesakes = Counter(label for label, _ in hand_ins)
    for (label, account), hand_in in hand_ins.items():
        if namesakes[label] > 1 and account:
            hand_in.label += f"_{account}"
            if not hand_in.sender.platform and not roster.students:
                hand_in.notes.append("another folder has a file of this name")
    if roster.students:
        _match(list(hand_ins.values()), roster, given or {})

    sent = defaultdict[str, list[Submission]](list)
    for hand_in in hand_ins.values():
        for student in sorted(hand_in.owners) or [hand_in.label]:
            sent[student] += [
                _credit(student, f, hand_in, roster) for f in hand_in.files
            ]
    submissions: list[Submission] = []
    for own in sent.values():  # another file goes with a notebook, or stands for one
        notebooks = [s for s in own if s.file.is_notebook] or own[:1]
        for submission in notebooks:
            submission.extras = [s.file for s in own if s not in notebooks]
        submissions += notebooks
    return submissions


def _meant_by(sender: Sender, roster: Roster, series: Collection[str] = ()) -> set[str]:
    """The students whom a path could mean.

    `series` has the platforms whose numbers the roster is known to share.
    """
    numbered = roster.with_account(sender.platform, sender.account)
    is_canvas = sender.platform == "Canvas"
    if is_canvas and "Canvas" in series:
        return numbered
    fits = [found for name in sender.spellings if (found := roster.called(name))]
    if not fits and not sender.platform:
        return roster.with_an_id_in(sender.label)
    if not fits:  # Canvas sends a group's file under one member's number
        return numbered if is_canvas else set()
    found = set.intersection(*fits) or fits[0]
    if sender.platform in series:
        return found & numbered
    return found & roster.called(sender.account * is_canvas) or found  # namesakes


def _match(hand_ins: list[HandIn], roster: Roster, given: Mapping[str, str]) -> None:
    inside, accounts = {}, defaultdict(set)
    series = {  # shown by a name and a number that agree
        s.platform
        for s in (h.sender for h in hand_ins)
        if roster.with_account(s.platform, s.account) & _meant_by(s, roster)
        and any(map(roster.called, s.spellings))
    }
    for h in hand_ins:
        name, platform = h.sender.label, h.sender.platform
        inside[h.label] = set().union(*map(roster.called, h.issued_to.values()))
        members = roster.with_account("Group", name)
        if members and (platform or not roster.called(name)):
            h.owners, h.notes = members, [f"group work of {name}"]
            continue
        found = _meant_by(h.sender, roster, series)
        if len(found := found & inside[h.label] or found) == 1:
            h.owners = found
            accounts[platform, min(found)].add(h.sender.account)
            if platform == "Canvas" and not found <= roster.called(name):
                h.notes.append(f"sent as {name}, perhaps a group that the roster lacks")
    # Two accounts are two people, even if the roster has only one of them.
    for h in hand_ins:
        is_shared = any(len(accounts[h.sender.platform, s]) > 1 for s in h.owners)
        if h.sender.platform and is_shared and not h.owners <= inside[h.label]:
            h.owners = set()
        for name, student in given.items() if not h.owners else ():
            if any(file.is_called(name) for file in h.files):
                h.owners = roster.called(student)

    # The name inside a notebook never displaces a student's own file.
    unmatched = [h for h in hand_ins if not h.owners]
    claims = Counter(s for h in hand_ins for s in h.owners or inside[h.label])
    for h in unmatched:
        cause = "anonymous, and " * h.sender.account.startswith("anon_")
        if len(named := inside[h.label]) == 1 and claims[min(named)] == 1:
            h.owners, path = named, next(iter(h.issued_to)).path
            h.notes.append(f"{cause}matched by the name inside the file {path}")
        else:
            h.label += " (unmatched)" * (h.label in roster.names)
            issued = f", and issued to {', '.join(sorted(named))}" * bool(named)
            h.notes.append(f"{cause}not matched to the roster{issued}")


def _credit(student: str, file: File, hand_in: HandIn, roster: Roster) -> Submission:
    sender, issued_to = hand_in.files[file], hand_in.issued_to.get(file, "")
    notes = ["late"] * sender.is_late + hand_in.notes
    entitled = hand_in.owners.union(*map(roster.called, sender.partners))
    if issued_to and hand_in.owners and not entitled & roster.called(issued_to):
        if roster.called(issued_to):  # so it is judged by the sender's own numbers
            notes.append(f"this notebook was issued to {issued_to}")
            issued_to = ""
        else:
            notes.append(f"its id, {issued_to[:60]}, is not on the roster")
    ids = [issued_to, *roster.ids_of(student)]
    return Submission(
        file, sender, student, ids, notes, hand_in.label, len(hand_in.owners) > 1
    )
