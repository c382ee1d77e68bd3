"""Hypothesis drives a workspace through adding, entering, signing, correcting, sending and outages.

It replays eight fixed examples. With EVM_EXAMPLES set, it runs that many longer ones, on new seeds.
"""

import os
import shutil
import tempfile
import uuid
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pydicom
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from evm_adapters.configuration import Configuration, Pacs
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.adding import add_examination
from evm_adapters.hospital.workspace.corrections.filing import plan_filing, typed_date, typed_patient
from evm_adapters.hospital.workspace.jobs import reporting, sending
from evm_adapters.hospital.workspace.jobs.worker import Worker
from evm_adapters.hospital.workstation.timelines import timelines
from evm_adapters.pacs.client import Client, NotOfferedError, UnavailableError
from evm_platform import EvmError
from evm_platform.examination.identity import Identity, Patient
from evm_platform.pipeline.mark.marks import Mark
from tests.adapters.hospital.studies import changed, copy_of_video, deliver, rejected_uids, rejection_of
from tests.dicom_checks import items

pytestmark = pytest.mark.slow

BY = "tester"
ENTRIES = {
    "marks": "frame, x, y",
    "verdicts": "frame, x, y, accepted",
    "links": "frame",
    "clips": "file",
    "findings": "found, interval",
    "extents": "found",
}
ATTESTED = ("marked", "accepted", "accepted earlier", "linked")
PACS = Pacs(url="dicom://UNUSED@127.0.0.1:1", queries=False)
any_one = st.integers(0, 11)
ids = st.sampled_from(["A", "B"])
years = st.integers(2020, 2024)


class Archive(Client):
    """A PACS that keeps what it is sent, takes no queries, and can be down."""

    def __init__(self):
        super().__init__("main", PACS, Configuration())
        self.up, self.objects = True, {}

    def echo(self):
        if not self.up:
            raise UnavailableError("down")

    def worklist(self, *_):
        raise NotOfferedError("no queries")

    _find = fetch = worklist

    def send(self, files):
        self.echo()
        for header in (pydicom.dcmread(file, stop_before_pixels=True) for file in files):
            self.objects.setdefault(header.SOPInstanceUID, header)

    def reports(self):
        withdrawn = rejected_uids(each for each in self.objects.values() if each.Modality == "KO")
        return {uid for uid, each in self.objects.items() if each.Modality == "SR"} - withdrawn


class Hospital(RuleBasedStateMachine):
    """`entered` is what people have entered in each examination; `versions` counts those with the superseded ones."""

    def __init__(self, studies, host, use_archive):
        super().__init__()
        self.studies, self.host, self.folder = studies, host, Path(tempfile.mkdtemp())
        self.archive, self.entered, self.files = use_archive(Archive()), {}, {}
        self.signed, self.versions, self.left_in_archive = {}, Counter(), set()
        self.restart()

    def teardown(self):
        try:
            self.archive.up = True
            self.workspace.jobs.retry()
            self.work()
        finally:
            shutil.rmtree(self.folder)

    def pick(self, choice, condition=lambda _: True):
        fitting = [each for each in self.workspace.examinations.all() if condition(each)]
        return fitting[choice % len(fitting)] if fitting else None

    def stored_entries(self, number):
        """Straight from the tables, whichever site each belongs to by now."""
        query = "SELECT {} FROM {} WHERE examination = ? AND superseded ISNULL"
        rows = {
            table: self.workspace.database.rows(query.format(names, table), number) for table, names in ENTRIES.items()
        }
        return {table: sorted(map(repr, map(tuple, found))) for table, found in rows.items()}

    def enter(self, number, table):
        """A person has changed this one table of this one examination."""
        self.entered[number][table] = self.stored_entries(number)[table]

    def note_new(self):
        for each in self.workspace.examinations.all():
            self.entered.setdefault(each.id, {table: [] for table in ENTRIES})

    def reports(self):
        return [report for each in self.workspace.examinations.all() for report in self.workspace.reports.kept(each.id)]

    def forget(self, number):
        """It is about to be removed or erased, and only that may destroy anything."""
        del self.entered[number], self.versions[number]
        self.files.pop(number, None)
        for report in self.workspace.reports.kept(number):
            self.signed.pop(report.uid, None)

    @initialize()
    def begin(self):
        self.receive("A", 2021)
        self.mark(0, 1)
        self.receive("A", 2023)
        self.work()

    @rule(patient_id=ids, year=years)
    def receive(self, patient_id, year):
        # Padding after the pixels makes each study's pictures its own.
        own = {"PatientID": patient_id, "StudyDate": f"{year}0101", "DataSetTrailingPadding": uuid.uuid4().bytes}
        path = changed(self.studies.later[0], self.folder, uuid.uuid4().hex, **own)
        deliver(self.workspace, path)
        self.note_new()
        self.files[max(self.entered)] = path

    @rule(patient_id=ids, year=years)
    def add_video(self, patient_id, year):
        identity = Identity(patient=Patient(id=patient_id, issuer="TESTING")).with_accession(uuid.uuid4().hex[:8])
        video = copy_of_video(self.studies.later_video, self.folder)
        add_examination(self.workspace, video, BY, identity, when=typed_date(f"{year}-01-01"))
        self.note_new()

    @rule(choice=any_one, name=st.integers(1, 3))
    def mark(self, choice, name):
        if stored := self.pick(choice):
            truth = self.studies.truth[0, 1, "site-1"]
            kept = [each for each in self.workspace.marks.get(stored.id) if each.site != f"s{name}"]
            self.workspace.marks.set(
                stored.id, [*kept, Mark(site=f"s{name}", frame=1, x=truth.x + name, y=truth.y)], BY
            )
            self.enter(stored.id, "marks")

    @rule(choice=any_one)
    def delete_a_mark(self, choice):
        if stored := self.pick(choice, lambda each: self.workspace.marks.get(each.id)):
            self.workspace.marks.set(stored.id, self.workspace.marks.get(stored.id)[1:], BY)
            self.enter(stored.id, "marks")

    @rule(choice=any_one, accepted=st.sampled_from([True, True, False, None]))
    def decide(self, choice, accepted):
        if stored := self.pick(choice, lambda each: self.workspace.runs.get(each.id)):
            sites = self.workspace.runs.get(stored.id).result.sites
            for site in sites[choice % max(1, len(sites)) :][:1]:
                for visit in site.visits:
                    self.workspace.reviews.decide(stored.id, site.tracking_uid, visit.best_frame, accepted, BY)
            self.enter(stored.id, "verdicts")

    @rule(choice=any_one, histology=st.sampled_from(["LGD", "HGD", ""]))
    def describe(self, choice, histology):
        if stored := self.pick(choice, lambda each: self.workspace.sites.of_patient(each.patient)):
            known = self.workspace.sites.of_patient(stored.patient)
            uid, findings = known[choice % len(known)].uid, self.workspace.findings
            findings.change(stored.id, uid, {"histology": histology}, BY)
            if choice % 3 == 0:
                findings.add(stored.id, uid, {"specimen": uuid.uuid4().hex}, BY)
            findings.change(stored.id, uid if choice % 2 else None, {"next_surveillance": f"{choice + 1} months"}, BY)
            self.workspace.extents.change(stored.id, {"prague": f"C0M{choice}"}, BY)
            self.enter(stored.id, "findings")
            self.enter(stored.id, "extents")

    @rule(choice=any_one)
    def review_and_sign(self, choice):
        self.work()
        if not (stored := self.pick(choice, lambda each: self.workspace.reports.current(each.id))):
            return
        for site in run.result.sites if (run := self.workspace.runs.get(stored.id)) else []:
            for visit in (each for each in site.visits if each.accepted is None):
                self.workspace.reviews.decide(stored.id, site.tracking_uid, visit.best_frame, True, BY)
        self.enter(stored.id, "verdicts")
        self.work()
        if not (read := self.workspace.reports.current(stored.id)).signature:
            reporting.sign(self.workspace, stored.id, read.id, "Dr Probe", BY)
            signed = self.workspace.reports.current(stored.id)
            self.signed[signed.uid] = (signed.folder / "report.pdf").read_bytes()

    @rule(choice=any_one)
    def link(self, choice):
        self.work()
        if stored := self.pick(choice, lambda each: each.searchable and self.workspace.history.before(each.id).sources):
            # The first mark's, since UIDs are random and the run must repeat.
            marks = self.workspace.history.before(stored.id).sources[0].marks
            uid = marks[0][0]
            baseline = self.workspace.baselines.load(stored.id)
            self.workspace.linking.set(stored.id, {uid: baseline.segment_of(min(baseline.key_frames))}, BY)
            self.enter(stored.id, "links")

    @rule(choice=any_one)
    def keep_a_clip(self, choice):
        if stored := self.pick(choice, lambda each: self.workspace.marks.in_use(each.id)):
            clip = copy_of_video(self.studies.later_video, self.workspace.files.incoming)
            self.workspace.clips.keep(stored.id, self.workspace.marks.in_use(stored.id)[0].tracking_uid, clip, BY)
            self.enter(stored.id, "clips")

    @rule(choice=any_one, action=st.sampled_from(["close", "reopen", "join", "join", "separate", "rename"]))
    def change_a_site(self, choice, action):
        sites = self.workspace.sites
        if stored := self.pick(choice, lambda each: sites.of_patient(each.patient)):
            known = sites.of_patient(stored.patient)
            uid = known[choice % len(known)].uid
            if action == "close":
                sites.close(stored.patient, uid, "gone", BY)
            elif action == "reopen":
                sites.reopen(stored.patient, uid, BY)
            elif action == "rename":
                sites.rename(stored.patient, uid, uuid.uuid4().hex, BY)
            elif action == "separate":
                for site in [each for each in sites.all(stored.patient) if each.joined_to][:1]:
                    sites.separate(stored.patient, site.uid, BY)
            else:
                with suppress(EvmError):
                    sites.join(stored.patient, uid, known[0].uid, BY)

    @rule(choice=any_one, other=any_one, year=st.none() | years)
    def refile(self, choice, other, year):
        if stored := self.pick(choice):
            target = self.pick(other, lambda each: each.patient != stored.patient)
            to = None if year else target.patient if target else Patient(id="C", typed=True)
            filing = plan_filing(
                self.workspace, stored.id, to, uuid.uuid4().hex[:8], year and typed_date(f"{year}-06-01")
            )
            self.workspace.corrections.refile(filing, BY)

    @rule(choice=any_one)
    def merge(self, choice):
        stored = self.pick(choice)
        if target := stored and self.pick(choice, lambda each: each.patient != stored.patient):
            self.workspace.corrections.merge(stored.patient, target.patient, BY)

    @precondition(lambda self: len(self.entered) > 2)
    @rule(choice=any_one)
    def remove(self, choice):
        stored = self.pick(choice)
        self.forget(stored.id)
        self.workspace.corrections.remove(stored.id, BY)

    @rule(choice=any_one)
    def erase(self, choice):
        stored = self.pick(choice)
        if stored and self.pick(choice, lambda each: each.patient != stored.patient):
            for each in self.workspace.examinations.of_patient(stored.patient):
                self.forget(each.id)
                self.left_in_archive |= {report.uid for report in self.workspace.reports.all(each.id)}
            self.workspace.corrections.erase(stored.patient, BY)

    @rule(choice=any_one)
    def correct_a_name(self, choice):
        if stored := self.pick(choice):
            main = self.workspace.patients.get(stored.patient).main
            self.workspace.corrections.merge(stored.patient, typed_patient(main.id, f"Name {choice}"), BY)

    @rule(choice=any_one, which=any_one)
    def restore(self, choice, which):
        stored = self.pick(choice)
        if versions := stored and self.workspace.superseded.of_patient(stored.patient):
            version = versions[which % len(versions)]
            with suppress(EvmError):
                self.workspace.superseded.restore(stored.patient, version.kind, version.id, BY)
            if version.examination:
                self.enter(version.examination, version.kind)

    @rule(choice=any_one)
    def reject_our_report(self, choice):
        sent = [each for each in self.reports() if any(each.deliveries.values())]
        for report in sent[choice % max(1, len(sent)) :][:1]:
            note = rejection_of([report.folder / "report.dcm"], self.folder)
            self.archive.send([note]) if self.archive.up else self.archive.objects.pop(report.uid)
            deliver(self.workspace, note)

    @rule(choice=any_one)
    def damage_a_baseline(self, choice):
        self.work()
        if stored := self.pick(choice, lambda each: each.indexed):
            self.workspace.baselines.path(stored.id).write_bytes(b"rubbish")
            with suppress(EvmError):
                self.workspace.baselines.load(stored.id)

    @rule(choice=any_one, patient_id=ids)
    def reject_and_correct(self, choice, patient_id):
        if stored := self.pick(choice, lambda each: each.id in self.files):
            wrong = self.files.pop(stored.id)
            corrected = changed(wrong, self.folder, uuid.uuid4().hex, PatientID=patient_id)
            deliver(self.workspace, rejection_of([wrong], self.folder), corrected)
            Worker(self.workspace).drain()
            number = self.workspace.objects.with_uid(pydicom.dcmread(corrected).SOPInstanceUID).examination
            self.entered[number], self.files[number] = self.entered.pop(stored.id), corrected
            self.versions[number] = self.versions.pop(stored.id, 0) if any(self.entered[number].values()) else 0

    @rule(choice=any_one, what=st.sampled_from(["send", "send", "cancel", "look again"]))
    def ask(self, choice, what):
        if stored := self.pick(choice, lambda each: each.sendable and each.indexed):
            if what == "send":
                self.workspace.outbox.send(stored.id, "main", BY)
            elif what == "cancel":
                self.workspace.outbox.cancel(stored.id, BY)
            elif self.workspace.history.before(stored.id).sources:
                self.workspace.runs.request(stored.id, BY)

    @rule()
    def outage_begins_or_ends(self):
        self.archive.up = not self.archive.up
        self.workspace.jobs.retry()

    @rule()
    def restart(self):
        node = {"quiet_seconds": 0, "send_to": "main", "retry_seconds": 900}
        pacs = {"main": PACS}
        configuration = Configuration(
            workspace=self.folder / "w", method=str(self.studies.method), pacs=pacs, node=node
        )
        self.workspace = Workspace(configuration, self.host)

    @rule(jobs=st.integers(0, 3))
    def work_and_die(self, jobs):
        for _ in range(jobs):
            Worker(self.workspace)._take_one(slow=True)
        for job in self.workspace.jobs.ready()[:1]:
            if not job.crashes:
                self.workspace.jobs.start(job)
        self.restart()

    @rule()
    def work(self):
        Worker(self.workspace).drain()
        assert all(job.problem == "down" for job in self.workspace.jobs.unfinished())
        self.no_open_site_is_left_out()
        if not self.workspace.jobs.unfinished():
            holding = {report.uid for report in self.reports() if not report.withdrawn}
            assert self.archive.reports() <= holding | self.left_in_archive

    def no_open_site_is_left_out(self):
        """Each is looked for; or else the run stands, and says that it is out of date."""
        for stored in self.workspace.examinations.all():
            earlier = [
                each for each in self.workspace.examinations.of_patient(stored.patient) if each.order < stored.order
            ]
            known = {each.uid for other in earlier for each in self.workspace.sites.attestations(other.id)}
            known -= {site.uid for site in self.workspace.sites.all(stored.patient) if site.closed_because}
            run = self.workspace.runs.get(stored.id)
            assert run or not known
            assert self.workspace.reports.current(stored.id)
            if run and not known <= set(run.inputs.looked_for):
                stands = any(each.stands for each in self.workspace.reports.all(stored.id))
                assert run.outdated and (stands or stored.jobs or self.entered[stored.id]["verdicts"])

    @invariant()
    def nothing_that_a_person_entered_changes_unasked(self):
        assert {each.id: self.stored_entries(each.id) for each in self.workspace.examinations.all()} == self.entered

    @invariant()
    def no_version_is_destroyed(self):
        for number in self.entered:
            query = "SELECT count(*) FROM {} WHERE examination = ?"
            count = sum(self.workspace.database.rows(query.format(table), number)[0][0] for table in ENTRIES)
            assert count >= self.versions[number]
            self.versions[number] = count

    @invariant()
    def every_fact_is_shown_under_its_examinations_patient_alone(self):
        shown, attested, undecided = Counter(), set(), set()
        for patient in self.workspace.patients.all():
            record = self.workspace.records.get(patient)
            for row in timelines(record, record.examinations, self.workspace.runs.current(record)):
                for stored, cell in zip(record.examinations, row.cells, strict=True):
                    shown[stored.id, patient] += len(row.details.get(stored.id, [])) if cell else 0
                    attested |= {(stored.id, row.uid)} if cell and cell.state in ATTESTED else set()
                    undecided |= {(stored.id, row.uid)} if cell and cell.state == "undecided" else set()
                    assert (stored.id in row.clips) == any(each.uid == row.uid for each in record.clips[stored.id])
        query = "SELECT count(*) FROM findings WHERE examination = ? AND site NOTNULL AND superseded ISNULL"
        examinations = self.workspace.examinations.all()
        entered = {(each.id, each.patient): self.workspace.database.rows(query, each.id)[0][0] for each in examinations}
        assert +shown == +Counter(entered)
        every = [own for each in examinations for own in self.workspace.sites.attestations(each.id)]
        # A link is also on the Review screen, so a visit that awaits its verdict may take its cell.
        linked = {(own.examination, own.uid) for own in every if own.kind == "link"}
        assert attested | (linked & undecided) == {(own.examination, own.uid) for own in every}

    @invariant()
    def nothing_is_left_to_reconcile(self):
        def state():
            queries = ("* FROM standings", "id, up_to_date FROM reports", "id, due FROM patients")
            return [list(map(tuple, self.workspace.database.rows(f"SELECT {each}"))) for each in queries]

        before = state()
        with self.workspace.database.dry_run():
            for patient in self.workspace.patients.all():
                self.workspace.reconciliation.reconcile(patient)
            assert state() == before

    @invariant()
    def signed_reports_stand_and_no_other_is_verified(self):
        verified = {
            each.uid: (each.folder / "report.pdf").read_bytes()
            for each in self.reports()
            if pydicom.dcmread(each.folder / "report.dcm").VerificationFlag == "VERIFIED"
        }
        assert verified == self.signed

    @invariant()
    def no_report_mixes_patients(self):
        for stored in self.workspace.examinations.all():
            sites = {site.uid for site in self.workspace.sites.all(stored.patient)}
            theirs = self.workspace.examinations.of_patient(stored.patient)
            pictures = {each.uid: other.stated.patient.id for other in theirs for each in other.objects if each.uid}
            for report in self.workspace.reports.all(stored.id):
                document = pydicom.dcmread(report.folder / "report.dcm")
                assert document.PatientID == stored.identity.patient.id
                if report.stands or report.waits or report.up_to_date:
                    assert {item.UID for item in items(document, "Tracking Unique Identifier")} <= sites
                for study in document.get("PertinentOtherEvidenceSequence", []):
                    for cited in study.ReferencedSeriesSequence[0].ReferencedSOPSequence:
                        assert pictures[cited.ReferencedSOPInstanceUID] == document.PatientID


def test_the_record_holds_in_any_order(studies, host, monkeypatch):
    def use_archive(archive):
        for module in (sending.__name__, plan_filing.__module__):
            monkeypatch.setattr(f"{module}.connect", lambda *_: archive)
        return archive

    examples = int(os.environ.get("EVM_EXAMPLES", 0))
    chosen = settings(
        max_examples=examples or 8,
        stateful_step_count=50 if examples else 25,
        deadline=None,
        derandomize=not examples,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Hospital(studies, host, use_archive), settings=chosen)
