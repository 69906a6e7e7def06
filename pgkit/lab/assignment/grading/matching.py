"""Work out whose each notebook is. Where that would be a guess, say so."""

import contextlib
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from pgkit.lab.assignment.grading.files import File
from pgkit.lab.assignment.grading.layouts import Sender, person, senders, stem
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
    is_shared: bool = False  # by a group
    extras: list[File] = field(default_factory=list)  # other files sent with it


def identify(files: list[File], assignment: str, roster: Roster) -> list[Submission]:
    def is_listed(name: str) -> bool:
        return bool(
            _meant_by(
                Sender(stem(name), [stem(name), person(name, assignment)]), roster
            )
        )

    hand_ins: dict[tuple[str, str], HandIn] = {}
    for file, sender in senders(files, assignment, is_listed):
        label = sender.label
        if person(label, assignment):  # "ann (1)" is Ann's, and "hw1 (1)" anybody's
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
        _match(list(hand_ins.values()), roster)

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


def _meant_by(sender: Sender, roster: Roster) -> set[str]:
    """The students whom a path could mean. A number counts only in its own series."""
    numbered = roster.with_account(sender.platform, sender.account)
    if sender.platform == "Canvas" and sender.account.isdecimal():
        if roster.has_accounts("Canvas"):
            return numbered
        numbered = roster.called(sender.account)
    fits = [found for name in sender.spellings if (found := roster.called(name))]
    if not fits:
        return set() if sender.platform else roster.with_an_id_in(sender.label)
    found = set.intersection(*fits) or fits[0]
    return found & numbered or found  # the number tells namesakes apart


def _match(hand_ins: list[HandIn], roster: Roster) -> None:
    inside, accounts = {}, defaultdict(set)
    for h in hand_ins:
        name, platform = h.sender.label, h.sender.platform
        inside[h.label] = set().union(*map(roster.called, h.issued_to.values()))
        if members := roster.with_account("Group", name):
            h.owners, h.notes = members, [f"group work of {name}"]
            continue
        found = _meant_by(h.sender, roster)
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
    return Submission(file, sender, student, ids, notes, len(hand_in.owners) > 1)
