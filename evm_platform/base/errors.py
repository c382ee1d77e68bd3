"""Errors whose message is all that a user needs to see."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class EvmError(Exception):
    """A problem that the user can cure. The message names the cause and the cure."""


class UnreadableError(EvmError):
    """A stored file is missing or damaged."""


class PluginError(EvmError):
    """A plugin raised or broke its protocol. The message names it."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of the known names, or lists them."""
    names = sorted(known)
    if nearest := get_close_matches(name.lower(), names, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(names)}." if names else "There are none to choose from."


def explain(error: "ValidationError", where: str = "") -> str:
    """The first fault of a validation, on one line."""
    fault = error.errors()[0]
    place = ".".join(str(part) for part in (where, *fault["loc"]) if part != "")
    message = fault["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message
