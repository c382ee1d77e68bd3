"""The durable queue. An examination has at most one job of each kind, and a finished job leaves the queue."""

import time
from dataclasses import dataclass
from typing import Literal

from evm_adapters.hospital.workspace.database import Database

Kind = Literal["index", "mark", "retarget", "report", "send"]

# A job waits for the unfinished jobs whose results it needs. Re-targeting needs the patient's earlier baselines too.
# CROSS JOIN fixes the order of the loops, which keeps this linear in a long queue.
_READY = """
    SELECT job.* FROM jobs job JOIN examinations own ON own.id = job.examination
    WHERE job.state != 'failed' AND job.due <= ?1 AND (?2 OR job.kind NOT IN ('index', 'retarget')) AND NOT EXISTS (
        SELECT 1 FROM examinations other CROSS JOIN jobs first ON first.examination = other.id
        WHERE (other.id = own.id OR other.patient_id = own.patient_id) AND first.state != 'failed' AND CASE job.kind
            WHEN 'mark' THEN other.id = own.id AND first.kind = 'index'
            WHEN 'retarget' THEN first.kind IN ('index', 'mark')
            WHEN 'report' THEN other.id = own.id AND first.kind = 'retarget'
            WHEN 'send' THEN other.id = own.id AND first.kind IN ('retarget', 'report')
        END)
    ORDER BY job.kind IN ('index', 'retarget'), job.crashes, job.due LIMIT 100
"""
_THIS_JOB = "examination = ?1 AND kind = ?2"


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


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def request(self, examination: int, kind: Kind, delay: float = 0, destination: str = "") -> None:
        """Queue a job. If it is running now, it runs once more afterwards."""
        self._database.rows(
            """INSERT INTO jobs (examination, kind, due, destination) VALUES (?, ?, ?, ?)
            ON CONFLICT DO UPDATE SET due = excluded.due, destination = excluded.destination, request = request + 1,
                attempts = 0, crashes = 0, problem = '', state = iif(state = 'failed', 'queued', state)""",
            examination,
            kind,
            time.time() + delay,
            destination,
        )

    def unfinished(self, examination: int | None = None) -> list[Job]:
        if examination is None:
            rows = self._database.rows("SELECT * FROM jobs ORDER BY due")
        else:
            rows = self._database.rows("SELECT * FROM jobs WHERE examination = ? ORDER BY due", examination)
        return [Job(**row) for row in rows]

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
        row = self._database.row(
            f"""UPDATE jobs SET crashes = crashes + (state = 'running'), state = 'running', task = '', done = 0
            WHERE {_THIS_JOB} AND request = ?3 AND state != 'failed' AND due <= ?4 RETURNING *""",
            job.examination,
            job.kind,
            job.request,
            time.time(),
        )
        return Job(**row) if row else None

    def show_progress(self, job: Job, task: str, done: int, total: int | None) -> None:
        self._update(job, "task = ?4, done = ?5, total = ?6", task, done, total)

    def finish(self, job: Job) -> None:
        with self._database.transaction():
            self._database.rows(
                f"DELETE FROM jobs WHERE {_THIS_JOB} AND request = ?3", job.examination, job.kind, job.request
            )
            self.release(job)

    def postpone(self, job: Job, problem: str, delay: float) -> None:
        with self._database.transaction():
            self._update(job, "problem = ?4, due = ?5, attempts = attempts + 1", problem, time.time() + delay)
            self.release(job)

    def fail(self, job: Job, problem: str) -> None:
        with self._database.transaction():
            self._update(job, "problem = ?4, state = 'failed'", problem)
            self.release(job)

    def release(self, job: Job) -> None:
        """Hand a running job back to the queue."""
        self._database.rows(
            f"UPDATE jobs SET state = 'queued' WHERE {_THIS_JOB} AND state = 'running'", job.examination, job.kind
        )

    def _update(self, job: Job, changes: str, *values: object) -> None:
        """Changes nothing if the job has been asked for again since it started."""
        self._database.rows(
            f"UPDATE jobs SET {changes} WHERE {_THIS_JOB} AND request = ?3",
            job.examination,
            job.kind,
            job.request,
            *values,
        )
