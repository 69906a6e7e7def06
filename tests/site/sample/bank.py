"""The sample chapter's exercises, which take the place of the real bank's."""

from pgkit.lab import Function, Number


def count_legs(spiders):
    legs_of_each_arachnid = 8
    return spiders * legs_of_each_arachnid


def as_insects(spiders=3):
    return spiders * 6


def legs(spiders=3):
    return count_legs(spiders)


EXERCISES = [
    Function(
        "count-legs",
        title="Any number of spiders",
        difficulty="easy",
        minutes=2,
        prompt="Write `count_legs`.",
        hint="Multiply.",
        explanation="They all have the same number.",
        answer=count_legs,
        cases=lambda rng: [(1,), (2,), (5,)],
        mistakes={"You counted an insect's legs.": as_insects},
    ),
    Number(
        "spider-legs",
        title="Spiders",
        difficulty="easy",
        minutes=2,
        prompt="How many legs have $3$ spiders?",
        hint="Multiply.",
        explanation="Each tarantula has eight.",
        answer=legs,
        mistakes={"You counted an insect's legs.": as_insects},
    ),
]
