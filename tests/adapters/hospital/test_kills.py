import os
import random
import select
import signal
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import pydicom

from evm_adapters.configuration import load_configuration
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.pacs.client import UnavailableError
from tests.adapters.hospital.studies import changed, predecessor_of, sender, write_configuration
from tests.dicom_checks import items
from tests.orthanc import wait_for

KILLS = 50


@contextmanager
def doomed_nodes():
    command = [sys.executable, Path(__file__).with_name("doomed_node.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(command, start_new_session=True, **pipes) as parent:
        try:
            yield parent
        finally:
            with suppress(ProcessLookupError):
                os.killpg(parent.pid, signal.SIGKILL)


class Modality:
    """Sends one patient after another, in random order, and never repeats what has been acknowledged."""

    def __init__(self, studies, port, chance):
        self.files, self.node, self.chance = [*studies.earlier, studies.marks, *studies.later], sender(port), chance
        self.patients, self.waiting, self.acknowledged = [], [], []

    def next_patient(self):
        self.patients.append(patient := f"TEST-{len(self.patients)}")
        self.waiting = [changed(file, Path(), patient, PatientID=patient) for file in self.files]
        self.chance.shuffle(self.waiting)

    def send_one(self):
        with suppress(UnavailableError):
            self.node.send(self.waiting[-1:])
            self.acknowledged.append(self.waiting.pop())


def test_fifty_kills_lose_nothing_and_duplicate_nothing(orthanc, studies, evm):
    write_configuration(studies, orthanc.node_port, orthanc.url, quiet_seconds=0.2)
    workspace, chance = Workspace(load_configuration()), random.Random(6)
    modality, cut_off = Modality(studies, orthanc.node_port, random.Random(7)), Counter()

    def feed():
        """A job that five kills in a row have hit is a visible failure, which the administrator retries."""
        jobs = workspace.jobs.unfinished()
        for job in jobs:
            only_marks_so_far = modality.waiting and "no readable picture yet" in job.problem
            if job.state == "failed" and not only_marks_so_far:
                assert "died" in job.problem, job
                workspace.jobs.retry(job.examination)
        if modality.waiting:
            modality.send_one()
            return False
        return not jobs

    with doomed_nodes() as nodes:

        def dead():
            if feed():
                modality.next_patient()
            return select.select([nodes.stdout], [], [], 0)[0]

        for kill in range(KILLS):
            moment = f"steps {chance.randint(1, 90)}" if kill % 5 else f"seconds {chance.uniform(0, 2)}"
            print(moment, file=nodes.stdin)
            wait_for(dead)
            assert int(nodes.stdout.readline()) == -signal.SIGKILL
            cut_off.update(job.kind for job in workspace.jobs.unfinished() if job.state == "running")
        print("never", file=nodes.stdin)
        wait_for(feed)
    print(f"{len(modality.patients)} patients; jobs cut off: {dict(cut_off)}")
    assert len(cut_off) >= 3

    examinations = workspace.examinations.all()
    assert [(each.indexed, each.problems) for each in examinations] == [(True, [])] * 2 * len(modality.patients)
    kept = {clip.dicom.sop_instance_uid for each in examinations for clip in workspace.examinations.info(each.id).clips}
    assert kept == {
        each.SOPInstanceUID for each in map(pydicom.dcmread, modality.acknowledged) if each.Modality == "ES"
    }
    for patient in modality.patients:
        successors = {predecessor_of(each): each for each in orthanc.instances(PatientID=patient, Modality="SR")}
        chain = [successors[None]]
        while chain[-1].SOPInstanceUID in successors:
            chain.append(successors[chain[-1].SOPInstanceUID])
        assert len(chain) == len(orthanc.instances(PatientID=patient, Modality="SR"))
        # Only the second clip, coming late, justifies a second report.
        assert [_certainties(each) for each in chain] in ([2], [1, 2])


def _certainties(report):
    return len(items(report, "Certainty of Finding"))
