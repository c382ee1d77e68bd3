"""A comparison's page."""

import base64
from collections import Counter
from pathlib import Path

from evm_adapters.reporters.common.pages import render_page
from evm_platform.study.analysis import TWO_RUN_MEASURES
from evm_platform.study.comparison import Comparison
from evm_platform.study.matcher_curves import TABLE_PRECISION
from evm_platform.study.measures import MEASURES
from evm_platform.study.statistics import too_few_patients

TABLES = {
    "Markers": ("marker_f", "marker_precision", "marker_recall", "recall_at_precision", "position_error_px"),
    "Scenes and visits": ("scene_f", "scene_precision", "scene_recall", "visits_found", "delay_s"),
    "Other patients' videos": ("false_alarms_a_minute", "false_markers_a_minute"),
    "Frame quality and speed": ("uninformative_f", "indexed_uninformative_f", "frame_ms"),
}


def page(comparison: Comparison, figures: dict[str, str]) -> str:
    measured = {measure for _, measure in comparison.summary}
    primary = [row for row in comparison.values if row.measure == comparison.design.primary]
    scored = {
        patient
        for each in comparison.methods
        for patient in comparison.by_patient.get((each, comparison.design.primary), ())
    }
    return render_page(
        Path(__file__).with_name("study.html"),
        comparison=comparison,
        study=comparison.design,
        patients=len(set(comparison.patients.values())),
        too_few=too_few_patients(len(scored)),
        measures=MEASURES,
        tables={title: shown for title, names in TABLES.items() if (shown := [n for n in names if n in measured])},
        failed=Counter((row.method, row.measure) for row in comparison.values if row.status == "failed"),
        by_case={(row.method, row.case): row for row in primary},
        two_run=TWO_RUN_MEASURES if any(row.protocol == "two-run" for row in comparison.protocol_values) else (),
        warps=sorted({row.measure for row in comparison.protocol_values if row.protocol == "matchers"}),
        table_precision=TABLE_PRECISION,
        figures={
            name: "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
            for name, svg in figures.items()
        },
    )
