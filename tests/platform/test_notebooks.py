import base64
import re
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest

from evm_adapters.phantom import Phantom

pytestmark = pytest.mark.slow

CELLS = """
from evm_platform import Host, compare
from evm_platform.sdk import Kernel

class Mine(Kernel):
    def describe(self, picture):
        if broken:
            raise ValueError
        return picture.thumbnail(8).ravel()

    def compare(self, first, second):
        return first @ second.T

host = Host.installed(allowed=[])
host.register(Mine, "mine")
study = {"cases": ["case"], "methods": [{"method": "pca", "set": {"segments.kernel": "mine"}}], "cluster_counts": [2]}
for broken, jobs in (False, 2), (True, 1):
    found = compare(study, "out", host=host, jobs=jobs)
    print(len(found.troubles), bool(found.protocol_values))
"""


def test_a_class_of_a_cell_works_in_a_study_on_two_processes_and_is_never_answered_from_the_cache(tmp_path):
    (tmp_path / "case/diagnostic").mkdir(parents=True)
    for number, frame in enumerate(Phantom(frames=40, sites=1, spoilt=0, size=(160, 120)).diagnostic[::3]):
        cv2.imwrite(str(tmp_path / f"case/diagnostic/{number}.png"), frame[..., ::-1])
    # Read from standard input, __main__ has no file, as in a notebook.
    done = subprocess.run([sys.executable], input=CELLS, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["0 True", "1 False"], done.stderr


def test_runs_and_baselines_show_as_a_few_lines_and_pictures(run, baseline):
    seen = sum(bool(site.findings) for site in run.result.sites)
    assert seen
    for shown, count in (baseline, 2), (run, 2 + seen):
        assert "site-2: " in repr(shown)
        assert len(repr(shown)) < 400
        jpegs = [base64.b64decode(each) for each in re.findall(r'base64,([^"]+)', shown._repr_html_())]
        assert [cv2.imdecode(np.frombuffer(each, np.uint8), 1).shape for each in jpegs] == [(224, 224, 3)] * count


def test_a_sites_name_stays_text(baseline):
    renamed = replace(baseline, sites=[baseline.sites[0].model_copy(update={"name": "<script>"})])
    assert "&lt;script&gt;" in renamed._repr_html_()
