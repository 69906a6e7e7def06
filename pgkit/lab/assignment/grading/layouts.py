"""Decide how a download is laid out, and read from each path who sent the file."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import yaml

from pgkit.lab.assignment.grading.files import File

CANVAS = re.compile(
    r"(?:(?P<name>[^A-Z]*?)_)??(?P<late>LATE_|late_)?(?P<id>[1-9]\d*|anon_\w{5})_"
    r"(?:(?P<order>[1-9]\d{2,})_.+|text\.html|link\.html)"
)
MOODLE = re.compile(r"(?P<name>.+?)(?:_(?P<id>\d+))?_assignsubmission_.*", re.DOTALL)
BLACKBOARD = re.compile(r".+_(?P<id>[^_]+)_attempt_(?P<order>[\d-]{19})(?P<file>.*)")
GRADESCOPE, GRADESCOPE_INDEX = re.compile(r"submission_\d+"), "submission_metadata.yml"
SUBMITTER = (":sid", ":email", ":name")
# Words that name a piece of work, or where it is kept, and so name nobody.
WORK = re.compile(
    r"(hw|homework|assignment|lab|pset|problem|exercise|part|notebook|untitled|draft|"
    r"final|copy|of|old|new|late|fixed|scratch|version|v|solution|answer|work|"
    r"submission|submitted|photo|scan|img|image|ipynb|backup|attempt|try|test|"
    r"experiment|note)s?\d*"
)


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


def senders(
    files: list[File], assignment: str, is_listed: Callable[[str], bool]
) -> list[tuple[File, Sender]]:
    """A group's file is listed once for each member that the download names."""
    found: list[tuple[File, Sender]] = []
    for layout in (_gradescope, _moodle, _blackboard, _canvas):
        claimed = layout(files)
        found += [(file, sender) for file in claimed for sender in claimed[file]]
        files = [file for file in files if file not in claimed]
    return found + _plain(files, assignment, is_listed)


def person(name: str, assignment: str) -> str:
    """What is left of a name without its ending and the words for a piece of work."""
    name = re.sub(rf"(?i)\(\d+\)|{re.escape(assignment)}(?![^\W_])", " v ", stem(name))
    words = re.findall(r"[^\s_-]+", name)
    kept = [word for word in words if not WORK.fullmatch(word.lower())]
    return " ".join(w for w in kept if kept == words or not re.fullmatch(r"\d\d?", w))


def stem(name: str) -> str:
    return re.sub(r"(?i)(\.ipynb)?\.(ipynb|zip|txt|json|pdf|py|png|jpe?g)$", "", name)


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
    for file, match in matches.items():
        receipt = receipts.get(match[0][: match.end("order")], "")
        named = re.match(r"\w+: (.*) \((.+)\)", receipt)  # a username may have a "_"
        names = [named[2], named[1]] if named else [match["id"]]
        sender = Sender(names[0], names, "Blackboard", names[0], match["order"])
        # A receipt is work only if the student typed something, or sent nothing else.
        fields = re.findall(r"^(?:Submission Field|Comments):\s+(.*)", receipt, re.M)
        is_work = any(not field.startswith("There ") for field in fields)
        is_work |= match["file"] != ".txt" or "No files were" in receipt
        claimed[file] = [sender] * is_work
    return claimed


def _canvas(files: list[File]) -> dict[File, list[Sender]]:
    """Other names look like Canvas's by chance, so all of them must make sense."""
    matches = {f: m for f in files if (m := CANVAS.fullmatch(f.outer[-1]))}
    if not matches:
        return {}
    attachments, names = defaultdict(set), defaultdict(set)
    for match in matches.values():
        attachments[match["id"], match["order"] or match[0]].add(stem(match[0]))
        names[match["id"]].add(match["name"])
    # Canvas puts a class in one folder, and an instructor may add a few more.
    folders, depth = {f.outer[:-1] for f in matches}, min(len(f.outer) for f in files)
    is_flat = [len(folder) + 1 for folder in folders] == [depth]
    is_most = 2 * len(matches) > len(files) and len(folders) < len(names)
    clashes = any(len(group) > 1 for group in (*attachments.values(), *names.values()))
    of_work = any(WORK.fullmatch(match["name"] or "") for match in matches.values())
    if clashes or of_work or not (is_flat or is_most):
        return {}
    return {
        file: [
            Sender(name, [name], "Canvas", m["id"], m["order"] or "", bool(m["late"]))
        ]
        for file, m in matches.items()
        for name in [m["name"] or (m["id"] if "anon" in m["id"] else f"user_{m['id']}")]
    }


def _plain(
    files: list[File], assignment: str, is_listed: Callable[[str], bool]
) -> list[tuple[File, Sender]]:
    """Files or folders named after students, perhaps within other folders."""
    paths, above = {file: file.parts for file in files}, dict.fromkeys(files, "")
    notebooks = [file for file in files if file.is_notebook] or files
    while _is_above_students([paths[f] for f in notebooks], assignment, is_listed):
        for file, (top, *rest) in paths.items():
            if rest and not is_listed(top):
                above[file], paths[file] = top, tuple(rest)
    return [
        (f, Sender(stem(name), [stem(name), person(name, assignment)], "", above[f]))
        for f, (name, *_) in paths.items()
    ]


def _is_above_students(
    paths: list[tuple[str, ...]], assignment: str, is_listed: Callable[[str], bool]
) -> bool:
    """Whether the outermost folders hold a class or sections, not one student each."""
    here = sum(is_listed(top) for top, *_ in paths)
    below = sum(any(map(is_listed, rest)) for top, *rest in paths if not is_listed(top))
    if here or below:
        return below > here
    inside = defaultdict(list)  # for each folder, whom each of its notebooks names
    for top, *rest in (path for path in paths if path[1:]):
        inside[top].append(
            next(filter(None, (person(p, assignment) for p in rest)), "")
        )
    if len({path[0] for path in paths}) == len(inside) == 1:  # it wraps everything
        ((top, names),) = inside.items()
        has_folders = all(path[2:] for path in paths) or not person(top, assignment)
        return any(names) and (has_folders or 2 * names.count("") < len(names))
    crowds = [
        set(names)
        for top, names in inside.items()
        if 2 * names.count("") < len(names)
        and (len(set(names) - {""}) > 1 or not person(top, assignment))
    ]
    # The same names in every folder are the names of files, and not of people.
    are_alike = len(crowds) > 1 and all(crowd == crowds[0] for crowd in crowds)
    return 2 * len(crowds) > len(inside) and not are_alike
