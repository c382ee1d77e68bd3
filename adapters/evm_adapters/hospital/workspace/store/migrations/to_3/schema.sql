-- The tables that format 3 adds or changes.

CREATE TABLE revision (number INTEGER NOT NULL);
INSERT INTO revision VALUES (0);

ALTER TABLE patients ADD revision INTEGER NOT NULL DEFAULT 0;
ALTER TABLE patients ADD due TEXT;
ALTER TABLE identifiers ADD chosen INTEGER NOT NULL DEFAULT FALSE;
ALTER TABLE identifiers ADD former INTEGER NOT NULL DEFAULT FALSE;
ALTER TABLE examinations ADD ordered_at TEXT NOT NULL DEFAULT '';
ALTER TABLE examinations ADD by_clock INTEGER NOT NULL DEFAULT FALSE;
ALTER TABLE examinations ADD missing_characters TEXT NOT NULL DEFAULT '';
ALTER TABLE sites ADD number INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sites ADD lineage TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD asked REAL NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD inputs TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD report INTEGER;

CREATE TABLE site_versions (
    id INTEGER PRIMARY KEY,
    site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE,
    name TEXT NOT NULL,
    closed_because TEXT NOT NULL,
    superseded REAL NOT NULL,
    superseded_by TEXT NOT NULL
);
CREATE INDEX site_versions_by_site ON site_versions (site);

CREATE TABLE findings (
    id INTEGER PRIMARY KEY,
    finding INTEGER NOT NULL,
    examination INTEGER NOT NULL REFERENCES examinations ON DELETE CASCADE,
    site INTEGER REFERENCES sites ON DELETE CASCADE,
    found TEXT NOT NULL,
    interval TEXT NOT NULL,
    report INTEGER,
    superseded REAL,
    superseded_by TEXT
);
CREATE INDEX findings_by_examination ON findings (examination);
CREATE INDEX findings_by_site ON findings (site);
CREATE INDEX findings_by_finding ON findings (finding);

CREATE TABLE baselines (
    examination INTEGER PRIMARY KEY REFERENCES examinations ON DELETE CASCADE,
    frames INTEGER NOT NULL,
    clips INTEGER NOT NULL,
    sha256 TEXT NOT NULL,
    damaged INTEGER NOT NULL DEFAULT FALSE,
    marked_for TEXT NOT NULL DEFAULT '',
    not_applied TEXT NOT NULL DEFAULT '[]',
    applied TEXT NOT NULL,
    info TEXT NOT NULL
);

CREATE TABLE standings (
    examination INTEGER PRIMARY KEY REFERENCES examinations ON DELETE CASCADE,
    standing TEXT NOT NULL
);

CREATE TABLE marks (
    id INTEGER PRIMARY KEY,
    examination INTEGER NOT NULL REFERENCES examinations ON DELETE CASCADE,
    site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE,
    frame INTEGER NOT NULL,
    x REAL,
    y REAL,
    report INTEGER,
    superseded REAL,
    superseded_by TEXT
);
CREATE INDEX marks_by_examination ON marks (examination);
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
    actor TEXT NOT NULL,
    reviewer TEXT NOT NULL,
    given REAL NOT NULL DEFAULT 0,
    superseded REAL,
    superseded_by TEXT,
    jpeg BLOB NOT NULL,
    mask_png BLOB NOT NULL
);
CREATE INDEX verdicts_by_examination ON verdicts (examination);
CREATE INDEX verdicts_by_site ON verdicts (site);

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

CREATE TABLE clips (
    id INTEGER PRIMARY KEY,
    examination INTEGER NOT NULL REFERENCES examinations ON DELETE CASCADE,
    site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE,
    file TEXT NOT NULL,
    field_of_view REAL,
    superseded REAL,
    superseded_by TEXT
);
CREATE INDEX clips_by_examination ON clips (examination);
CREATE INDEX clips_by_site ON clips (site);

CREATE TABLE extents (
    id INTEGER PRIMARY KEY,
    examination INTEGER NOT NULL REFERENCES examinations ON DELETE CASCADE,
    found TEXT NOT NULL,
    report INTEGER,
    superseded REAL,
    superseded_by TEXT
);
CREATE INDEX extents_by_examination ON extents (examination);

CREATE TABLE reports (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    examination INTEGER NOT NULL REFERENCES examinations ON DELETE CASCADE,
    run INTEGER REFERENCES runs ON DELETE SET NULL,
    uid TEXT NOT NULL UNIQUE,
    predecessor_uid TEXT,
    inputs TEXT NOT NULL,
    folder TEXT NOT NULL,
    created REAL NOT NULL,
    signature TEXT,
    withdrawn TEXT NOT NULL DEFAULT '',
    up_to_date INTEGER NOT NULL DEFAULT FALSE,
    patient INTEGER NOT NULL,
    rests_on TEXT NOT NULL,
    atlas TEXT NOT NULL DEFAULT '',
    sizes TEXT NOT NULL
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

CREATE TRIGGER report_removed AFTER DELETE ON reports
    BEGIN INSERT INTO trash VALUES ('examinations/' || old.examination || '/' || old.folder); END;
CREATE TRIGGER clip_removed AFTER DELETE ON clips BEGIN INSERT OR IGNORE INTO trash VALUES (old.file); END;
