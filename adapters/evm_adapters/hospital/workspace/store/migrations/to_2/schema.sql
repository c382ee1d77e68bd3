-- The tables of format 2, as they were released. Never change them: the next step starts from here.

CREATE TABLE patients (id INTEGER PRIMARY KEY AUTOINCREMENT);
CREATE TABLE identifiers (
    patient INTEGER NOT NULL REFERENCES patients ON DELETE CASCADE,
    id TEXT NOT NULL,
    issuer TEXT NOT NULL,
    name TEXT NOT NULL,
    birth_date TEXT NOT NULL,
    sex TEXT NOT NULL,
    typed INTEGER NOT NULL
);
CREATE INDEX identifiers_by_patient ON identifiers (patient);
CREATE INDEX identifiers_by_id ON identifiers (id);
CREATE TABLE strangers (
    first INTEGER NOT NULL REFERENCES patients ON DELETE CASCADE,
    second INTEGER NOT NULL REFERENCES patients ON DELETE CASCADE CHECK (first < second),
    PRIMARY KEY (first, second)
);
CREATE TABLE examinations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    patient INTEGER NOT NULL REFERENCES patients,
    origin TEXT NOT NULL,
    study_uid TEXT UNIQUE,
    stated TEXT,
    identity TEXT NOT NULL,
    took_place TEXT NOT NULL,
    dated INTEGER NOT NULL,
    added REAL NOT NULL,
    info TEXT,
    applied TEXT NOT NULL DEFAULT '[]',
    not_applied TEXT NOT NULL DEFAULT '[]',
    numbering INTEGER NOT NULL DEFAULT 0,
    edition INTEGER NOT NULL DEFAULT 0,
    rejected_report TEXT NOT NULL DEFAULT '',
    look_again INTEGER NOT NULL DEFAULT FALSE
);
CREATE INDEX examinations_by_patient ON examinations (patient);
CREATE TABLE objects (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    examination INTEGER NOT NULL REFERENCES examinations ON DELETE CASCADE,
    uid TEXT UNIQUE,
    kind TEXT NOT NULL,
    file TEXT,
    names TEXT NOT NULL,
    sort_key TEXT NOT NULL,
    position INTEGER,
    problem TEXT NOT NULL DEFAULT '',
    rejected INTEGER NOT NULL DEFAULT FALSE,
    frames INTEGER,
    content TEXT,
    received INTEGER NOT NULL,
    added REAL NOT NULL
);
CREATE INDEX objects_by_examination ON objects (examination);
CREATE INDEX objects_by_content ON objects (content);
CREATE INDEX objects_in_trouble ON objects (examination) WHERE problem != '';
CREATE TABLE rejected (
    uid TEXT NOT NULL,
    patient_id TEXT NOT NULL,
    study_uid TEXT NOT NULL,
    accession TEXT NOT NULL,
    PRIMARY KEY (uid, patient_id, study_uid, accession)
);
CREATE TABLE sites (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    patient INTEGER NOT NULL REFERENCES patients ON DELETE CASCADE,
    uid TEXT NOT NULL,
    name TEXT NOT NULL,
    joined_to INTEGER REFERENCES sites ON DELETE SET NULL,
    closed_after INTEGER,
    closed_because TEXT NOT NULL DEFAULT '',
    UNIQUE (patient, uid)
);
CREATE TABLE marks (
    examination INTEGER NOT NULL REFERENCES examinations ON DELETE CASCADE,
    site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE,
    frame INTEGER NOT NULL,
    x REAL,
    y REAL,
    report INTEGER REFERENCES objects ON DELETE SET NULL,
    UNIQUE (examination, site, frame)
);
CREATE INDEX marks_by_site ON marks (site);
CREATE TABLE verdicts (
    id INTEGER PRIMARY KEY,
    examination INTEGER NOT NULL REFERENCES examinations ON DELETE CASCADE,
    site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE,
    frame INTEGER NOT NULL,
    x REAL,
    y REAL,
    accepted INTEGER NOT NULL,
    run INTEGER NOT NULL,
    seen TEXT NOT NULL,
    jpeg BLOB NOT NULL,
    mask_png BLOB NOT NULL,
    actor TEXT NOT NULL,
    reviewer TEXT NOT NULL
);
CREATE INDEX verdicts_by_examination ON verdicts (examination);
CREATE INDEX verdicts_by_site ON verdicts (site);
CREATE TABLE links (
    examination INTEGER NOT NULL REFERENCES examinations ON DELETE CASCADE,
    site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE,
    frame INTEGER NOT NULL,
    x REAL,
    y REAL,
    UNIQUE (examination, site, frame)
);
CREATE INDEX links_by_site ON links (site);
CREATE TABLE overrulings (
    examination INTEGER NOT NULL REFERENCES examinations ON DELETE CASCADE,
    frame INTEGER NOT NULL,
    length INTEGER NOT NULL,
    informative INTEGER
);
CREATE INDEX overrulings_by_examination ON overrulings (examination);
CREATE TABLE empty_frames (
    examination INTEGER NOT NULL REFERENCES examinations ON DELETE CASCADE,
    frame INTEGER NOT NULL
);
CREATE INDEX empty_frames_by_examination ON empty_frames (examination);
CREATE TABLE clips (
    examination INTEGER NOT NULL REFERENCES examinations ON DELETE CASCADE,
    site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE,
    file TEXT NOT NULL,
    UNIQUE (examination, site)
);
CREATE INDEX clips_by_site ON clips (site);
CREATE TABLE details (
    examination INTEGER NOT NULL REFERENCES examinations ON DELETE CASCADE,
    site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE,
    found TEXT NOT NULL,
    report INTEGER REFERENCES objects ON DELETE SET NULL,
    UNIQUE (examination, site)
);
CREATE INDEX details_by_site ON details (site);
CREATE TABLE extents (
    examination INTEGER NOT NULL UNIQUE REFERENCES examinations ON DELETE CASCADE,
    found TEXT NOT NULL,
    report INTEGER REFERENCES objects ON DELETE SET NULL
);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    examination INTEGER NOT NULL REFERENCES examinations ON DELETE CASCADE,
    live INTEGER NOT NULL,
    inputs TEXT NOT NULL,
    folder TEXT NOT NULL,
    result TEXT NOT NULL,
    outdated TEXT NOT NULL DEFAULT ''
);
CREATE INDEX runs_by_examination ON runs (examination);
CREATE INDEX runs_out_of_date ON runs (outdated, examination) WHERE outdated != '';
CREATE TABLE reports (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    examination INTEGER NOT NULL REFERENCES examinations ON DELETE CASCADE,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    uid TEXT NOT NULL UNIQUE,
    predecessor_uid TEXT,
    inputs TEXT NOT NULL,
    folder TEXT NOT NULL,
    created REAL NOT NULL,
    signature TEXT
);
CREATE INDEX reports_by_examination ON reports (examination);
CREATE INDEX reports_by_run ON reports (run);
CREATE TABLE deliveries (
    report INTEGER NOT NULL REFERENCES reports ON DELETE CASCADE,
    pacs TEXT NOT NULL,
    stored REAL,
    PRIMARY KEY (report, pacs)
);
CREATE TABLE offered (
    examination INTEGER NOT NULL REFERENCES examinations ON DELETE CASCADE,
    pacs TEXT NOT NULL,
    uid TEXT NOT NULL,
    report INTEGER REFERENCES reports ON DELETE CASCADE,
    uids TEXT NOT NULL,
    identity TEXT NOT NULL,
    PRIMARY KEY (uid, pacs)
);
CREATE INDEX offered_by_examination ON offered (examination);
CREATE INDEX offered_by_report ON offered (report);
CREATE TABLE withdrawals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    examination INTEGER NOT NULL,
    patient_id TEXT NOT NULL,
    pacs TEXT NOT NULL,
    objects INTEGER NOT NULL,
    note BLOB,
    created REAL NOT NULL,
    sent REAL
);
CREATE INDEX withdrawals_by_examination ON withdrawals (examination);
CREATE TABLE IF NOT EXISTS own_objects (uid TEXT PRIMARY KEY);
CREATE TABLE jobs (
    examination INTEGER NOT NULL,
    kind TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'queued',
    due REAL NOT NULL,
    request INTEGER NOT NULL DEFAULT 1,
    attempts INTEGER NOT NULL DEFAULT 0,
    crashes INTEGER NOT NULL DEFAULT 0,
    destination TEXT NOT NULL DEFAULT '',
    problem TEXT NOT NULL DEFAULT '',
    task TEXT NOT NULL DEFAULT '',
    done INTEGER NOT NULL DEFAULT 0,
    total INTEGER,
    signed INTEGER NOT NULL DEFAULT FALSE,
    PRIMARY KEY (examination, kind, destination)
);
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
CREATE TRIGGER clip_removed AFTER DELETE ON clips BEGIN INSERT INTO trash VALUES (old.file); END;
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
