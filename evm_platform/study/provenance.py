"""The record from which a study can be repeated."""

import platform
from importlib.metadata import version
from typing import Any

from evm_platform.stages.method import plugins_of
from evm_platform.study.arms import Arms
from evm_platform.study.cases import Case
from evm_platform.study.design import Design
from evm_platform.study.fingerprints import LIBRARIES
from evm_platform.study.paths import without_paths


def provenance(design: Design, cases: list[Case], arms: Arms) -> dict[str, Any]:
    """Files are given by their hashes, since their paths may name patients."""
    record = {
        "study": design.model_dump(mode="json", exclude={"cases", "methods"}),
        "cases": [
            {"name": case.name, "patient": case.patient, "fps": case.diagnostic.fps, "sha256": case.hashes}
            for case in cases
        ],
        "methods": {
            name: [
                {
                    "swept": variant.swept,
                    "recipe": variant.method.recipe(),
                    "plugins": [use.model_dump() for use in plugins_of(variant.method)],
                }
                for variant in variants
            ]
            for name, variants in arms.items()
        },
        "versions": {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
    }
    return without_paths(record)
