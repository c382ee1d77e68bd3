"""A study's tables, and the record from which it can be repeated."""

import json
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from evm_platform.host import OWN_PACKAGE
from evm_platform.method import plugins_of
from evm_platform.study.arms import Arms
from evm_platform.study.cases import Case
from evm_platform.study.comparison import Comparison, ProtocolValue, Value
from evm_platform.study.design import Study
from evm_platform.study.statistics import Estimate
from evm_platform.tables import write_table

LIBRARIES = (OWN_PACKAGE, "numpy", "scipy", "scikit-learn", "opencv-python-headless", "av", "onnxruntime")
ESTIMATE = ("mean", "low", "high", "patients")


def provenance(study: Study, cases: list[Case], arms: Arms) -> dict[str, Any]:
    """Files are given by their hashes, since their paths may name patients."""
    return {
        "study": study.model_dump(mode="json", exclude={"cases", "methods"}),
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


def write_tables(comparison: Comparison, folder: Path) -> None:
    write_table(folder / "results.csv", Value._fields, comparison.values)
    write_table(folder / "protocols.csv", ProtocolValue._fields, comparison.protocol_values)
    write_table(
        folder / "patients.csv",
        ["method", "measure", "patient", "value"],
        [(*key, *each) for key, values in comparison.by_patient.items() for each in values.items()],
    )
    failed = [(row.method, row.measure) for row in comparison.values if row.status == "failed"]
    write_table(
        folder / "summary.csv",
        ["method", "measure", *ESTIMATE, "failed_cases"],
        [(*key, *_cells(found), failed.count(key)) for key, found in comparison.summary.items()],
    )
    reference, primary = comparison.methods[0], comparison.study.primary
    write_table(
        folder / "differences.csv",
        ["method", "reference", "measure", *ESTIMATE, "p", "p_holm"],
        [
            (each.method, reference, primary, *_cells(each.estimate), each.p_value, each.holm_p_value)
            for each in comparison.differences
        ],
    )
    (folder / "provenance.json").write_text(json.dumps(comparison.provenance, indent=2) + "\n", encoding="utf-8")


def _cells(found: Estimate) -> tuple[float | None, ...]:
    return found.mean, *(found.interval or (None, None)), found.patients
