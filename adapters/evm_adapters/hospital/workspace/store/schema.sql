-- Times are seconds since 1970. Paths are relative to the examination's folder, unless they say otherwise.

-- WHO AND WHEN

CREATE TABLE patients (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    revision INTEGER NOT NULL DEFAULT 0,  -- the workspace's, when the patient's record or work last changed
    due TEXT  -- computed: the earliest date of surveillance; empty if all are settled and a site is still open
);

-- One row, which counts the changes, so that a screen is sent again only after one.
CREATE TABLE revision (number INTEGER NOT NULL);
INSERT INTO revision VALUES (0);

-- How the hospital knows a patient. An unidentified one has none.
CREATE TABLE identifiers (
    patient INTEGER NOT NULL REFERENCES patients ON DELETE CASCADE,
    id TEXT NOT NULL,
    issuer TEXT NOT NULL,
    name TEXT NOT NULL,
    birth_date TEXT NOT NULL,
    sex TEXT NOT NULL,
    typed INTEGER NOT NULL,
    chosen INTEGER NOT NULL DEFAULT FALSE,  -- a person gave these as the right details
    former INTEGER NOT NULL DEFAULT FALSE  -- it has been corrected, and only serves to find the patient
);
CREATE INDEX identifiers_by_patient ON identifiers (patient);
CREATE INDEX identifiers_by_id ON identifiers (id);

-- Patients who share an ID, and who someone has said are two people.
CREATE TABLE strangers (
    first INTEGER NOT NULL REFERENCES patients ON DELETE CASCADE,
    second INTEGER NOT NULL REFERENCES patients ON DELETE CASCADE CHECK (first < second),
    PRIMARY KEY (first, second)
);

CREATE TABLE examinations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    patient INTEGER NOT NULL REFERENCES patients,
    origin TEXT NOT NULL,
    study_uid TEXT UNIQUE,  -- only where more DICOM objects can join it
    stated TEXT,  -- the identity in its DICOM objects
    identity TEXT NOT NULL,  -- under which its reports are filed
    took_place TEXT NOT NULL,  -- YYYYMMDDHHMMSS
    dated INTEGER NOT NULL,  -- false while took_place is only when it was added
    added REAL NOT NULL,
    numbering INTEGER NOT NULL DEFAULT 0,  -- grows whenever its frames get other numbers
    edition INTEGER NOT NULL DEFAULT 0,  -- grows whenever its wrapped pictures are withdrawn from a PACS
    rejected_report TEXT NOT NULL DEFAULT '',  -- the inputs of one that a PACS has rejected: it never goes unasked
    look_again INTEGER NOT NULL DEFAULT FALSE,
    ordered_at TEXT NOT NULL DEFAULT '',  -- took_place, or when it was added if took_place lay in the future then
    by_clock INTEGER NOT NULL DEFAULT FALSE,  -- ordered_at comes from this computer's clock
    missing_characters TEXT NOT NULL DEFAULT ''  -- those for which its latest report had no font
);
CREATE INDEX examinations_by_patient ON examinations (patient);

CREATE TABLE objects (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    examination INTEGER NOT NULL REFERENCES examinations ON DELETE CASCADE,
    uid TEXT UNIQUE,
    kind TEXT NOT NULL,
    file TEXT,  -- NULL once it has expired or has been rejected
    names TEXT NOT NULL,  -- what people call each of its clips
    sort_key TEXT NOT NULL,
    position INTEGER,  -- NULL until it is taken into use; 0 once people have given up on it
    problem TEXT NOT NULL DEFAULT '',
    rejected INTEGER NOT NULL DEFAULT FALSE,
    frames INTEGER,
    content TEXT,  -- a hash of its pictures, whatever its header says
    received INTEGER NOT NULL,
    added REAL NOT NULL
);
CREATE INDEX objects_by_examination ON objects (examination);
CREATE INDEX objects_by_content ON objects (content);
CREATE INDEX objects_in_trouble ON objects (examination) WHERE problem != '';

-- What rejection notes have named, so that it is not taken in again.
CREATE TABLE rejected (
    uid TEXT NOT NULL,
    patient_id TEXT NOT NULL,
    study_uid TEXT NOT NULL,
    accession TEXT NOT NULL,
    PRIMARY KEY (uid, patient_id, study_uid, accession)
);

-- WHAT PEOPLE ENTERED. No job changes it.
-- A change adds a row. The one before it stays, with when and by whom it was superseded.
-- An entry's site is always a site of its examination's patient.

CREATE TABLE sites (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    patient INTEGER NOT NULL REFERENCES patients ON DELETE CASCADE,
    uid TEXT NOT NULL,
    name TEXT NOT NULL,
    joined_to INTEGER REFERENCES sites ON DELETE SET NULL,
    closed_after INTEGER,  -- examinations with a higher number do not look for it
    closed_because TEXT NOT NULL DEFAULT '',
    number INTEGER NOT NULL DEFAULT 0,  -- what screens and reports call it; never given to another of the patient's
    lineage TEXT NOT NULL DEFAULT '',  -- its first UID, which the parts share if a correction splits it
    UNIQUE (patient, uid)
);

-- A name that a site had, or a reason for which it was closed.
CREATE TABLE site_versions (
    id INTEGER PRIMARY KEY,
    site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE,
    name TEXT NOT NULL,
    closed_because TEXT NOT NULL,
    superseded REAL NOT NULL,
    superseded_by TEXT NOT NULL
);
CREATE INDEX site_versions_by_site ON site_versions (site);

CREATE TABLE marks (
    id INTEGER PRIMARY KEY,
    examination INTEGER NOT NULL REFERENCES examinations ON DELETE CASCADE,
    site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE,
    frame INTEGER NOT NULL,
    x REAL,
    y REAL,
    report INTEGER,  -- the object that it came in, which may be gone; NULL for a person's own
    superseded REAL,
    superseded_by TEXT
);
CREATE INDEX marks_by_examination ON marks (examination);
CREATE INDEX marks_by_site ON marks (site);

-- A verdict holds the whole visit and its picture, so that it needs no run.
CREATE TABLE verdicts (
    id INTEGER PRIMARY KEY,
    examination INTEGER NOT NULL REFERENCES examinations ON DELETE CASCADE,
    site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE,
    frame INTEGER NOT NULL,
    x REAL,
    y REAL,
    accepted INTEGER NOT NULL,
    run INTEGER NOT NULL,  -- the one that proposed it, which may be gone
    seen TEXT NOT NULL,
    actor TEXT NOT NULL,  -- who gave it, as the audit record names them; empty for a verdict of format 1
    reviewer TEXT NOT NULL,  -- their name, if they were signed in
    given REAL NOT NULL DEFAULT 0,
    superseded REAL,
    superseded_by TEXT,
    jpeg BLOB NOT NULL,  -- last, so that reading the other columns does not read through it
    mask_png BLOB NOT NULL
);
CREATE INDEX verdicts_by_examination ON verdicts (examination);
CREATE INDEX verdicts_by_site ON verdicts (site);

-- Where a site lies in a first run, by the segment that someone chose for it.
CREATE TABLE links (
    id INTEGER PRIMARY KEY,
    examination INTEGER NOT NULL REFERENCES examinations ON DELETE CASCADE,
    site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE,
    frame INTEGER NOT NULL,
    x REAL,
    y REAL,
    superseded REAL,
    superseded_by TEXT
);
CREATE INDEX links_by_examination ON links (examination);
CREATE INDEX links_by_site ON links (site);

-- Stretches of frames, since clusters get other numbers when more pictures come.
CREATE TABLE overrulings (
    examination INTEGER NOT NULL REFERENCES examinations ON DELETE CASCADE,
    frame INTEGER NOT NULL,
    length INTEGER NOT NULL,
    informative INTEGER  -- NULL where the reviewer left the proposal alone
);
CREATE INDEX overrulings_by_examination ON overrulings (examination);

CREATE TABLE empty_frames (
    examination INTEGER NOT NULL REFERENCES examinations ON DELETE CASCADE,
    frame INTEGER NOT NULL
);
CREATE INDEX empty_frames_by_examination ON empty_frames (examination);

CREATE TABLE clips (
    id INTEGER PRIMARY KEY,
    examination INTEGER NOT NULL REFERENCES examinations ON DELETE CASCADE,
    site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE,
    file TEXT NOT NULL,  -- relative to the workspace
    field_of_view REAL,  -- in micrometres, if someone gave it
    superseded REAL,
    superseded_by TEXT
);
CREATE INDEX clips_by_examination ON clips (examination);
CREATE INDEX clips_by_site ON clips (site);

-- What an examination found of a site. It has one for each specimen.
CREATE TABLE findings (
    id INTEGER PRIMARY KEY,
    finding INTEGER NOT NULL,  -- the same in each of its versions
    examination INTEGER NOT NULL REFERENCES examinations ON DELETE CASCADE,
    site INTEGER REFERENCES sites ON DELETE CASCADE,  -- NULL for the next surveillance of the patient as a whole
    found TEXT NOT NULL,
    interval TEXT NOT NULL,  -- such as "6 months", in place of a date of next surveillance
    report INTEGER,  -- as for marks
    superseded REAL,
    superseded_by TEXT
);
CREATE INDEX findings_by_examination ON findings (examination);
CREATE INDEX findings_by_site ON findings (site);
CREATE INDEX findings_by_finding ON findings (finding);

-- What an examination found of a Barrett's segment.
CREATE TABLE extents (
    id INTEGER PRIMARY KEY,
    examination INTEGER NOT NULL REFERENCES examinations ON DELETE CASCADE,
    found TEXT NOT NULL,
    report INTEGER,  -- as for marks
    superseded REAL,
    superseded_by TEXT
);
CREATE INDEX extents_by_examination ON extents (examination);

-- WHAT WAS COMPUTED

-- What an examination's baseline.evm holds, once it has been indexed.
CREATE TABLE baselines (
    examination INTEGER PRIMARY KEY REFERENCES examinations ON DELETE CASCADE,
    frames INTEGER NOT NULL,
    clips INTEGER NOT NULL,
    sha256 TEXT NOT NULL,  -- of its first clip
    damaged INTEGER NOT NULL DEFAULT FALSE,
    marked_for TEXT NOT NULL DEFAULT '',  -- a hash of the marks that it was last given
    not_applied TEXT NOT NULL DEFAULT '[]',  -- why it lacks some of them
    applied TEXT NOT NULL,  -- the others
    info TEXT NOT NULL
);

-- What lists say of an examination, so that they need not work it out.
CREATE TABLE standings (
    examination INTEGER PRIMARY KEY REFERENCES examinations ON DELETE CASCADE,
    standing TEXT NOT NULL
);

CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    examination INTEGER NOT NULL REFERENCES examinations ON DELETE CASCADE,
    live INTEGER NOT NULL,
    inputs TEXT NOT NULL,
    folder TEXT NOT NULL,
    result TEXT NOT NULL,  -- without verdicts
    outdated TEXT NOT NULL DEFAULT ''  -- why a further run might find something else
);
CREATE INDEX runs_by_examination ON runs (examination);
CREATE INDEX runs_out_of_date ON runs (outdated, examination) WHERE outdated != '';

CREATE TABLE reports (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    examination INTEGER NOT NULL REFERENCES examinations ON DELETE CASCADE,
    run INTEGER REFERENCES runs ON DELETE SET NULL,  -- NULL if no site was looked for
    uid TEXT NOT NULL UNIQUE,
    predecessor_uid TEXT,
    inputs TEXT NOT NULL,  -- a hash of what it says
    folder TEXT NOT NULL,
    created REAL NOT NULL,
    signature TEXT,  -- with one, it goes only when its examination is removed or erased
    withdrawn TEXT NOT NULL DEFAULT '',  -- why a signed one no longer holds
    up_to_date INTEGER NOT NULL DEFAULT FALSE,
    patient INTEGER NOT NULL,  -- whose it was when it was written
    rests_on TEXT NOT NULL,  -- the other examinations of which it shows something
    atlas TEXT NOT NULL DEFAULT '',  -- the version of the atlas that its clips were searched in
    sizes TEXT NOT NULL  -- of its files, by name
);
CREATE INDEX reports_by_examination ON reports (examination);
CREATE INDEX reports_by_run ON reports (run);

-- WHAT WENT OUT

CREATE TABLE deliveries (
    report INTEGER NOT NULL REFERENCES reports ON DELETE CASCADE,
    pacs TEXT NOT NULL,
    stored REAL,  -- NULL until the PACS has confirmed it
    PRIMARY KEY (report, pacs)
);

-- Our objects that a PACS may hold, and that a rejection note would have to name.
CREATE TABLE offered (
    examination INTEGER NOT NULL REFERENCES examinations ON DELETE CASCADE,
    pacs TEXT NOT NULL,
    uid TEXT NOT NULL,
    report INTEGER REFERENCES reports ON DELETE CASCADE,  -- NULL for pictures, which reports share
    uids TEXT NOT NULL,
    identity TEXT NOT NULL,
    PRIMARY KEY (uid, pacs)
);
CREATE INDEX offered_by_examination ON offered (examination);
CREATE INDEX offered_by_report ON offered (report);

-- These outlive their examination.
CREATE TABLE withdrawals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    examination INTEGER NOT NULL,
    patient_id TEXT NOT NULL,
    pacs TEXT NOT NULL,
    objects INTEGER NOT NULL,
    note BLOB,  -- NULL once it has been sent
    created REAL NOT NULL,
    sent REAL
);
CREATE INDEX withdrawals_by_examination ON withdrawals (examination);

CREATE TABLE IF NOT EXISTS own_objects (uid TEXT PRIMARY KEY);

-- WORK

CREATE TABLE jobs (
    examination INTEGER NOT NULL,  -- a withdrawal's may be gone
    kind TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'queued',
    due REAL NOT NULL,
    request INTEGER NOT NULL DEFAULT 1,  -- grows each time that the job is asked for again
    attempts INTEGER NOT NULL DEFAULT 0,
    crashes INTEGER NOT NULL DEFAULT 0,
    destination TEXT NOT NULL DEFAULT '',
    problem TEXT NOT NULL DEFAULT '',
    task TEXT NOT NULL DEFAULT '',
    done INTEGER NOT NULL DEFAULT 0,
    total INTEGER,
    asked REAL NOT NULL DEFAULT 0,  -- when `due` was set; if that is in the future, the clock has been set back
    inputs TEXT NOT NULL DEFAULT '',  -- a hash of what it is to work on; empty unless the record's state asks for it
    report INTEGER,  -- the one that is to be sent; NULL for whichever is up to date by then
    PRIMARY KEY (examination, kind, destination)
);

-- A file is deleted only after the change that frees it is on disk. Paths are relative to the workspace.
CREATE TABLE trash (path TEXT PRIMARY KEY);
CREATE TRIGGER examination_removed AFTER DELETE ON examinations BEGIN
    INSERT OR IGNORE INTO trash VALUES ('examinations/' || old.id);
    DELETE FROM jobs WHERE examination = old.id AND kind != 'withdraw';
END;
CREATE TRIGGER object_removed AFTER DELETE ON objects WHEN old.file NOTNULL
    BEGIN INSERT INTO trash VALUES ('examinations/' || old.examination || '/' || old.file); END;
CREATE TRIGGER object_replaced AFTER UPDATE OF file ON objects WHEN old.file NOTNULL AND old.file IS NOT new.file
    BEGIN INSERT INTO trash VALUES ('examinations/' || old.examination || '/' || old.file); END;
CREATE TRIGGER run_removed AFTER DELETE ON runs
    BEGIN INSERT INTO trash VALUES ('examinations/' || old.examination || '/' || old.folder); END;
CREATE TRIGGER report_removed AFTER DELETE ON reports
    BEGIN INSERT INTO trash VALUES ('examinations/' || old.examination || '/' || old.folder); END;
CREATE TRIGGER clip_removed AFTER DELETE ON clips BEGIN INSERT OR IGNORE INTO trash VALUES (old.file); END;

CREATE TABLE IF NOT EXISTS audit (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time TEXT NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    examination INTEGER,
    details TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS audit_by_examination ON audit (examination);
CREATE TRIGGER IF NOT EXISTS audit_is_never_changed BEFORE UPDATE ON audit
    BEGIN SELECT RAISE(ABORT, 'the audit record is append-only'); END;
CREATE TRIGGER IF NOT EXISTS audit_is_never_deleted BEFORE DELETE ON audit
    BEGIN SELECT RAISE(ABORT, 'the audit record is append-only'); END;
