-- Times are seconds since 1970. Paths are relative to the examination's folder.

CREATE TABLE examinations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    origin TEXT NOT NULL,
    patient_id TEXT,
    study_uid TEXT UNIQUE,  -- only where more DICOM objects can join it
    identity TEXT NOT NULL,
    added REAL NOT NULL,
    info TEXT,  -- NULL until it is indexed
    chosen_earlier INTEGER REFERENCES examinations,
    overrulings TEXT NOT NULL DEFAULT '{}'
);
CREATE INDEX examinations_by_patient ON examinations (patient_id);

CREATE TABLE objects (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    examination INTEGER NOT NULL REFERENCES examinations,
    uid TEXT UNIQUE,
    kind TEXT NOT NULL,
    file TEXT,  -- NULL once the retention limit has deleted it
    sort_key TEXT NOT NULL,
    position INTEGER,  -- NULL until it is taken into use; 0 once people have given up on it
    problem TEXT NOT NULL DEFAULT '',
    received INTEGER NOT NULL,
    added REAL NOT NULL
);
CREATE INDEX objects_by_examination ON objects (examination);

CREATE TABLE marks (
    examination INTEGER NOT NULL REFERENCES examinations,
    site TEXT NOT NULL,
    tracking_uid TEXT NOT NULL,
    frame INTEGER NOT NULL,
    x REAL,
    y REAL
);
CREATE INDEX marks_by_examination ON marks (examination);

CREATE TABLE links (
    examination INTEGER PRIMARY KEY REFERENCES examinations,
    earlier INTEGER NOT NULL REFERENCES examinations,
    pairs TEXT NOT NULL
);

CREATE TABLE runs (
    examination INTEGER PRIMARY KEY REFERENCES examinations,
    earlier INTEGER NOT NULL REFERENCES examinations,
    inputs TEXT NOT NULL,
    folder TEXT NOT NULL,
    result TEXT NOT NULL
);

CREATE TABLE reports (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    examination INTEGER NOT NULL REFERENCES examinations,
    uid TEXT NOT NULL UNIQUE,
    predecessor_uid TEXT,
    inputs TEXT NOT NULL,
    folder TEXT NOT NULL,
    created REAL NOT NULL,
    destination TEXT,  -- NULL for a draft
    sent REAL
);
CREATE INDEX reports_by_examination ON reports (examination);

CREATE TABLE own_objects (uid TEXT PRIMARY KEY);

CREATE TABLE jobs (
    examination INTEGER NOT NULL REFERENCES examinations,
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
    PRIMARY KEY (examination, kind)
);

CREATE TABLE audit (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time TEXT NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    examination INTEGER,
    details TEXT NOT NULL
);
CREATE INDEX audit_by_examination ON audit (examination);
CREATE TRIGGER audit_is_never_changed BEFORE UPDATE ON audit
    BEGIN SELECT RAISE(ABORT, 'the audit record is append-only'); END;
CREATE TRIGGER audit_is_never_deleted BEFORE DELETE ON audit
    BEGIN SELECT RAISE(ABORT, 'the audit record is append-only'); END;
