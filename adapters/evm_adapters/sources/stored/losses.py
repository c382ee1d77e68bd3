"""Words for what a damaged clip has lost. Each continues a sentence that begins with the clip's name."""

from collections.abc import Collection

CUT_SHORT = "is cut short, and was read as far as it goes"
BAD_START = "begins with frames that cannot be decoded; they are not counted"
LEFT_OUT = "has frames that cannot be decoded; they are not counted, so later numbers may differ from a player's"
MOST_NAMED = 10


def repeated(numbers: Collection[int]) -> str:
    named = ", ".join(map(str, sorted(numbers)[:MOST_NAMED]))
    if len(numbers) == 1:
        return f"has a frame that cannot be decoded ({named}); the picture before it stands in"
    more = ", ..." if len(numbers) > MOST_NAMED else ""
    return f"has {len(numbers)} frames that cannot be decoded ({named}{more}); the picture before each stands in"
