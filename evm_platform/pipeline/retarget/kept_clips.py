"""The endomicroscopy clip that a site keeps, as a report shows it."""

from pydantic import ConfigDict

from evm_platform.base.records import Record


class Labelled(Record):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    label: str
    jpeg: bytes


class KeptClip(Record):
    date: str
    """Of the examination that kept it, as YYYYMMDD; empty if that is not known."""
    outcome: str
    """The vote of the atlas in words, or why there is none."""
    searched: str = ""
    """The day of the vote, as YYYYMMDD; empty if there is none."""
    field_of_view: float | None = None
    """In micrometres, if someone gave it."""
    caution: str = ""
    """How the vote is to be read."""
    picture: Labelled | None = None
    """Its longest mosaic, of those that had a match if any did. None if the atlas was not searched."""
    neighbours: list[Labelled] = []  # noqa: RUF012
    """The diagnosed images that are most like that picture, nearest first."""
