"""Decide how a download is laid out, and read from each path who sent the file."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import yaml

from pgkit.lab.assignment.grading.files import File
from pgkit.lab.assignment.tables import squash

CANVAS = re.compile(
    r"(?:(?P<name>[^A-Z]*?)_)??(?P<late>LATE_|late_)?(?P<id>[1-9]\d*|anon_\w{5})_"
    r"(?:(?P<order>[1-9]\d{2,})_.+|text\.html|link\.html)"
)
MOODLE = re.compile(r"(?P<name>.+?)(?:_(?P<id>\d+))?_assignsubmission_.*", re.DOTALL)
BLACKBOARD = re.compile(r"(?P<sent>.+_.+)_attempt_(?P<order>[\d-]{19})(?P<file>.*)")
GRADESCOPE, GRADESCOPE_INDEX = re.compile(r"submission_\d+"), "submission_metadata.yml"
SUBMITTER = (":sid", ":email", ":name")
# Words that name a piece of work, or where it is kept, and so name nobody.
WORK = re.compile(
    r"(hw|homework|assignment|lab|pset|problem|exercise|part|notebook|untitled|draft|"
    r"final|copy|of|old|new|late|fixed|scratch|version|v|solution|answer|work|"
    r"submission|submitted|photo|scan|img|image|ipynb|backup|attempt|try|test|"
    r"experiment|note|proof|essay|page|plot|screenshot)s?\d*"
)
ENDINGS = "ipynb|zip|txt|json|pdf|py|png|jpe?g|gif|webp|heic|docx?|odt|html?|md|tex|csv"


@dataclass
class Sender:
    """What a file's path says of whose it is."""

    label: str
    spellings: list[str]  # to look for on the roster, the surest first
    platform: str = ""
    account: str = ""  # the platform's id for them
    order: str = ""  # longer or greater for a later attempt
    is_late: bool = False
    partners: tuple[str, ...] = ()  # who sent it with them


Listed = Callable[[list[str]], set[str]]  # the students on the roster with these names


def senders(
    files: list[File], assignment: str, listed: Listed
) -> list[tuple[File, Sender]]:
    """A group's file is listed once for each member that the download names."""
    found: list[tuple[File, Sender]] = []
    for layout in (_gradescope, _moodle, _blackboard, _canvas):
        claimed = layout(files)
        found += [(file, sender) for file in claimed for sender in claimed[file]]
        files = [file for file in files if file not in claimed]
    return found + _plain(files, assignment, listed)


def person(name: str, assignment: str, numbered: bool = False) -> str:
    """What is left of a name without its ending and the words for a piece of work."""
    name = re.sub(rf"(?i)\(\d+\)|{re.escape(assignment)}(?![^\W_])", " v ", stem(name))
    words = re.findall(r"[^\s_-]+", name)
    kept = [word for word in words if not WORK.fullmatch(word.lower())]
    numbered |= kept == words  # or a small number is taken for the work's
    return " ".join(w for w in kept if numbered or not re.fullmatch(r"\d\d?", w))


def stem(name: str) -> str:
    return re.sub(rf"(?i)(\.ipynb)?\.({ENDINGS})$", "", name)


def _matches(pattern: re.Pattern[str], files: list[File]) -> dict[File, re.Match[str]]:
    """Each file that has the pattern in its path, and its outermost match."""
    found = ((f, pattern.fullmatch(part)) for f in files for part in f.parts[::-1])
    return {file: match for file, match in found if match}


def _gradescope(files: list[File]) -> dict[File, list[Sender]]:
    matches = _matches(GRADESCOPE, files)
    indexes = [f for f in files if f.parts[-1] == GRADESCOPE_INDEX and f not in matches]
    claimed: dict[File, list[Sender]] = {index: [] for index in indexes}
    try:
        entries = {}
        for index in indexes:
            entries.update(yaml.load(index.read(), yaml.BaseLoader))  # builds only text
        for file, match in matches.items():
            users = entries.get(match[0], {}).get(":submitters", [])
            names = [[u[key] for key in SUBMITTER if u.get(key)] for u in users]
            everyone = tuple(name for own in names for name in own)
            claimed[file] = [
                Sender(own[0], own, "Gradescope", match[0], partners=everyone)
                for own in names
            ] or [Sender(match[0], [], "Gradescope", match[0])]
    except (yaml.YAMLError, ValueError, AttributeError, TypeError, IndexError):
        raise ValueError(f"{GRADESCOPE_INDEX} is damaged. Export it again.") from None
    return claimed


def _moodle(files: list[File]) -> dict[File, list[Sender]]:
    claimed = {}
    for file, match in _matches(MOODLE, files).items():
        # The number may be a group's. It counts only in "Participant 81", which is
        # the whole of an anonymous student's name.
        name, number = match["name"], match["id"] or ""
        claimed[file] = [Sender(name, [name, f"{name} {number}"], "Moodle", number)]
    return claimed


def _blackboard(files: list[File]) -> dict[File, list[Sender]]:
    claimed, receipts, matches = {}, {}, _matches(BLACKBOARD, files)
    for file, match in matches.items():
        if match["file"] == ".txt":
            receipts[match[0].removesuffix(".txt")] = file.text()
    # The title and a username may both have a "_", but all files share the title.
    shared = os.path.commonprefix([m["sent"] for m in matches.values()])  # noqa: RUF071
    title = shared.rpartition("_")[0]
    for file, match in matches.items():
        user = match["sent"][len(title or match["sent"].rpartition("_")[0]) + 1 :]
        receipt = receipts.get(match[0][: match.end("order")], "")
        named = re.match(r"\w+: (.*) \((.+)\)", receipt)
        names = [named[2], named[1]] if named else [user]
        sender = Sender(names[0], names, "Blackboard", names[0], match["order"])
        # A receipt is work only if the student typed something, or sent nothing else.
        fields = re.findall(r"^(?:Submission Field|Comments):\s+(.*)", receipt, re.M)
        is_work = any(not field.startswith("There ") for field in fields)
        is_work |= match["file"] != ".txt" or "No files were" in receipt
        claimed[file] = [sender] * is_work
    return claimed


def _canvas(files: list[File]) -> dict[File, list[Sender]]:
    """Other names look like Canvas's by chance, so together they must make sense."""
    matches = {f: m for f in files if (m := CANVAS.fullmatch(f.outer[-1]))}
    if not matches:
        return {}
    notebooks = [
        m for file, m in matches.items() if file.is_notebook and not file.inner
    ]
    attachments = {(match["id"], match["order"]) for match in notebooks}
    names = {match["name"] or match["id"] for match in matches.values()}
    # Canvas puts a class in one folder, and an instructor may add a few more.
    folders, depth = {f.outer[:-1] for f in matches}, min(len(f.outer) for f in files)
    is_flat = [len(folder) + 1 for folder in folders] == [depth]
    is_most = 2 * len(matches) > len(files) and len(folders) < len(names)
    distinct = {re.sub(r" ?\(\d+\)", "", match[0]) for match in notebooks}
    is_repeated = len(distinct) >= 2 * len(attachments) > 0
    of_work = len(names) == 1 and WORK.fullmatch(min(names))
    if is_repeated or of_work or not (is_flat or is_most):
        return {}
    return {
        file: [
            Sender(name, [name], "Canvas", m["id"], m["order"] or "", bool(m["late"]))
        ]
        for file, m in matches.items()
        for name in [m["name"] or (m["id"] if "anon" in m["id"] else f"user_{m['id']}")]
    }


def _plain(
    files: list[File], assignment: str, listed: Listed
) -> list[tuple[File, Sender]]:
    """Files or folders named after students, perhaps within other folders."""

    def spellings(name: str) -> list[str]:
        return [stem(name), *(person(name, assignment, n) for n in (True, False))]

    paths, above = {file: file.parts for file in files}, dict.fromkeys(files, "")
    notebooks = [file for file in files if file.is_notebook] or files
    while shared := _shared_folders(
        [paths[file] for file in notebooks], assignment, lambda n: listed(spellings(n))
    ):
        for file, (top, *rest) in paths.items():
            if rest and top in shared:
                above[file], paths[file] = top, tuple(rest)
    found, labels = [], {stem(paths[file][0]) for file in notebooks}
    for file, (name, *_) in paths.items():
        own = spellings(name)  # "bo_proof.pdf" goes with "bo.ipynb"
        label = next((spelling for spelling in own if spelling in labels), own[0])
        found.append((file, Sender(label, own, "", above[file])))
    return found


def _shared_folders(
    paths: list[tuple[str, ...]], assignment: str, listed: Callable[[str], set[str]]
) -> set[str]:
    """The outermost folders that hold a class or a section, and not one student."""
    inside = defaultdict[str, list[tuple[str, ...]]](list)
    for path in paths:
        inside[path[0]] += [path[1:]] * (len(path) > 1)
    folders = {top: rests for top, rests in inside.items() if rests}
    if any(listed(part) for path in paths for part in path):
        shared, by_folder = set(), any(map(listed, folders))
        for top, rests in folders.items():
            others = set().union(*(listed(p) for r in rests for p in r)) - listed(top)
            # One name in another's folder may be a borrowed file.
            is_a_person = by_folder and person(top, assignment) and not top.isdecimal()
            shared |= {top} if len(others) > bool(is_a_person) else set()
        return shared

    crowds, students = [], 0
    for top, rests in folders.items():
        own = squash(person(top, assignment))
        people = ([person(part, assignment) for part in rest] for rest in rests)
        names = [next(filter(None, found), "") for found in people]
        names = ["" if own in map(squash, [n, *n.split()]) else n for n in names]
        if len(inside) == 1 and any(names) and all(rest[1:] for rest in rests):
            return {top}  # it wraps a folder for each student
        if 2 * names.count("") >= len(names):  # its files are named for the work
            students += 1
        elif len(inside) == 1 or not own or len(set(names) - {""}) > 1:
            crowds.append(set(names))
    # The same names in every folder are the names of files, and not of people.
    are_alike = len(crowds) > 1 and all(crowd == crowds[0] for crowd in crowds)
    is_most = len(crowds) > students and 2 * len(crowds) >= len(folders)
    return set(folders) if is_most and not are_alike else set()
