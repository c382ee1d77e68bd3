"""The durable queue. An examination has at most one job of each kind and destination. A finished job leaves it."""

import sqlite3
import time
from dataclasses import dataclass
from typing import Literal

from evm_adapters.hospital.workspace.store.database import Database

Kind = Literal["index", "mark", "retarget", "report", "send", "withdraw"]

WORKER = "worker"
"""Whom the audit record names for what jobs do."""

NO_LONGER_NEEDED = "none"
"""The inputs of a job that was running when the record ceased to ask for it."""

_LIVE = "('queued', 'running')"
_IS_DUE = "(due <= ?1 OR asked > ?1)"
# A job waits for the unfinished jobs whose results it needs. Re-targeting needs the patient's other baselines too,
# and a report without a run waits to see whether they bring one. Such reports come last, and the newest first.
# A report that is sent needs the pictures of its examination's marks.
# The list of patients who have such jobs is made once, which keeps this linear in a long queue.
_READY = f"""
    WITH job AS (
        SELECT *, kind = 'report' AND NOT EXISTS (SELECT 1 FROM runs WHERE examination = jobs.examination) AS runless
        FROM jobs WHERE state IN {_LIVE} AND {_IS_DUE} AND (?2 OR kind NOT IN ('index', 'retarget'))
    )
    SELECT jobs.* FROM job JOIN jobs USING (examination, kind, destination)
    LEFT JOIN examinations own ON own.id = job.examination
    WHERE NOT EXISTS (
        SELECT 1 FROM jobs first WHERE first.examination = job.examination AND first.state IN {_LIVE} AND CASE job.kind
            WHEN 'mark' THEN first.kind = 'index'
            WHEN 'report' THEN first.kind = 'retarget'
            WHEN 'send' THEN job.report ISNULL AND (first.kind IN ('retarget', 'report') OR (
                first.kind IN ('index', 'mark')
                AND EXISTS (SELECT 1 FROM marks WHERE examination = job.examination AND superseded ISNULL)
            ))
        END
    ) AND (NOT (job.kind = 'retarget' OR runless) OR own.patient NOT IN (
        SELECT patient FROM jobs CROSS JOIN examinations ON id = examination
        WHERE kind IN ('index', 'mark') AND state IN {_LIVE}
    ))
    ORDER BY runless, job.kind IN ('index', 'retarget'), job.crashes, iif(runless, -job.due, job.due) LIMIT 100
"""
_THIS_JOB = "examination = ?1 AND kind = ?2 AND destination = ?3"
_THIS_REQUEST = f"{_THIS_JOB} AND request = ?4"


@dataclass(frozen=True)
class Job:
    examination: int
    kind: Kind
    state: Literal["queued", "running", "failed"]
    due: float
    request: int
    attempts: int
    crashes: int
    destination: str
    problem: str
    """Why it failed, or why its last attempt did."""
    task: str
    done: int
    total: int | None
    asked: float
    inputs: str
    report: int | None
    """The one that is to be sent; None for whichever is up to date by then."""

    @property
    def key(self) -> tuple[int, Kind, str]:
        return self.examination, self.kind, self.destination

    @property
    def brings_views(self) -> bool:
        """Whether it is yet to change the examination's baseline."""
        return self.kind in ("index", "mark") and self.state != "failed"


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def request(self, examination: int, kind: Kind, delay: float = 0, destination: str = "") -> None:
        """Queue a job. If it is running now, it runs once more afterwards."""
        now = time.time()
        self._database.change(
            """INSERT INTO jobs (examination, kind, destination, asked, due) VALUES (?, ?, ?, ?, ?)
            ON CONFLICT DO UPDATE SET asked = excluded.asked, due = excluded.due, request = request + 1,
                attempts = 0, crashes = 0, problem = '', state = iif(state = 'running', state, 'queued')""",
            *(examination, kind, destination, now, now + delay),
        )

    def ensure(self, examination: int, kind: Kind, inputs: str | None) -> None:
        """Queue a job unless it has been for these inputs, so one that has failed stays so. None withdraws it."""
        key = examination, kind, ""
        row = self._database.row(f"SELECT state, inputs FROM jobs WHERE {_THIS_JOB}", *key)
        if inputs is None:
            if row is None or not row["inputs"]:
                return
            if row["state"] != "running":
                self._database.change(f"DELETE FROM jobs WHERE {_THIS_JOB}", *key)
                return
        elif row and row["inputs"] == inputs:
            return
        else:
            self.request(examination, kind)
        self._database.change(f"UPDATE jobs SET inputs = ?4 WHERE {_THIS_JOB}", *key, inputs or NO_LONGER_NEEDED)

    def request_sending(self, examination: int, pacs: str, report: int | None, delay: float = 0) -> None:
        with self._database.transaction():
            self.request(examination, "send", delay, pacs)
            self._database.change(f"UPDATE jobs SET report = ?4 WHERE {_THIS_JOB}", examination, "send", pacs, report)

    def unfinished(self, examination: int | None = None) -> list[Job]:
        if examination is None:
            return self.where("TRUE")
        return self.where("examination = ?", examination)

    def where(self, condition: str, *values: object) -> list[Job]:
        query = f"SELECT * FROM jobs WHERE {condition} AND state != 'dismissed' ORDER BY due"
        return [Job(**row) for row in self._database.rows(query, *values)]

    def retry(self, examination: int | None = None) -> int:
        """Queue again whatever has a problem, and say how many jobs that is."""
        troubled = [job for job in self.unfinished(examination) if job.problem]
        for job in troubled:
            self.request(job.examination, job.kind, destination=job.destination)
        return len(troubled)

    def ready(self, slow: bool = True) -> list[Job]:
        """Quick jobs first, and `slow` ones if asked. Running ones are among them, since their worker may have died."""
        return [Job(**row) for row in self._database.rows(_READY, time.time(), slow)]

    def start(self, job: Job) -> Job | None:
        """Call this with the examination's lock held: a job that is still running then has lost its worker."""
        rows = self._run(
            job,
            f"""UPDATE jobs SET crashes = crashes + (state = 'running'), state = 'running', task = '', done = 0
            WHERE {_THIS_REQUEST} AND state IN {_LIVE} AND due = ?5 RETURNING *""",
            job.due,
        )
        return Job(**rows[0]) if rows else None

    def is_wanted(self, job: Job) -> bool:
        """False once it has been cancelled, or its examination removed."""
        return bool(self._database.row(f"SELECT 1 FROM jobs WHERE {_THIS_JOB} AND state = 'running'", *job.key))

    def show_progress(self, job: Job, task: str, done: int, total: int | None) -> None:
        self._update(job, "task = ?5, done = ?6, total = ?7", task, done, total)

    def finish(self, job: Job) -> None:
        with self._database.transaction():
            self._run(job, f"DELETE FROM jobs WHERE {_THIS_REQUEST} AND state = ?5", job.state)
            self.release(job)

    def dismiss(self, job: Job) -> None:
        """One that the record asks for stays out of sight, so that it is not queued again for the same inputs."""
        if job.inputs:
            self._run(job, f"UPDATE jobs SET state = 'dismissed', problem = '' WHERE {_THIS_REQUEST}")
        else:
            self.finish(job)

    def drop(self, job: Job) -> None:
        self._database.change(f"DELETE FROM jobs WHERE {_THIS_JOB}", *job.key)

    def postpone(self, job: Job, problem: str, delay: float) -> None:
        now = time.time()
        with self._database.transaction():
            self._update(job, "problem = ?5, asked = ?6, due = ?7, attempts = attempts + 1", problem, now, now + delay)
            self.release(job)

    def fail(self, job: Job, problem: str) -> None:
        with self._database.transaction():
            self._run(job, f"DELETE FROM jobs WHERE {_THIS_REQUEST} AND inputs = ?5", NO_LONGER_NEEDED)
            self._update(job, "problem = ?5, state = 'failed'", problem)
            self.release(job)

    def release(self, job: Job) -> None:
        """Hand a running job back to the queue."""
        self._database.change(f"UPDATE jobs SET state = 'queued' WHERE {_THIS_JOB} AND state = 'running'", *job.key)

    def _update(self, job: Job, changes: str, *values: object) -> None:
        """Changes nothing if the job has been asked for again since it started."""
        self._run(job, f"UPDATE jobs SET {changes} WHERE {_THIS_REQUEST} AND state = 'running'", *values)

    def _run(self, job: Job, sql: str, *values: object) -> list[sqlite3.Row]:
        return self._database.change(sql, *job.key, job.request, *values)
