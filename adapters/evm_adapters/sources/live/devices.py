"""The capture cards and cameras of this computer."""

import sys
from dataclasses import dataclass

import av

DRIVERS = {"win32": "dshow", "darwin": "avfoundation"}


@dataclass(frozen=True)
class Device:
    location: str
    """What to give as the source."""
    name: str


def list_devices() -> list[Device]:
    driver = DRIVERS.get(sys.platform, "v4l2")
    prefix = "" if driver == "v4l2" else f"{driver}:"
    found = [each for each in av.enumerate_input_devices(driver) if each.media_types != ["audio"]]
    return [Device(prefix + each.name, each.description) for each in sorted(found, key=lambda each: each.name)]
