-- Fills the tables and columns of format 3 from those of format 2.

INSERT INTO marks (examination, site, frame, x, y, report)
SELECT examination, site, frame, x, y, report FROM old_marks ORDER BY rowid;

INSERT INTO verdicts (id, examination, site, frame, x, y, accepted, run, seen, actor, reviewer, jpeg, mask_png)
SELECT id, examination, site, frame, x, y, accepted, run, seen, actor, reviewer, jpeg, mask_png FROM old_verdicts;

INSERT INTO links (examination, site, frame, x, y) SELECT examination, site, frame, x, y FROM old_links ORDER BY rowid;
INSERT INTO clips (examination, site, file) SELECT examination, site, file FROM old_clips;
INSERT INTO extents (examination, found, report) SELECT examination, found, report FROM old_extents;

INSERT INTO findings (finding, examination, site, found, interval, report)
SELECT rowid, examination, site, found, '', report FROM old_details;

INSERT INTO baselines (examination, frames, clips, sha256, not_applied, applied, info)
SELECT id, (SELECT sum(json_extract(value, '$.frames')) FROM json_each(info, '$.clips')),
    json_array_length(info, '$.clips'), coalesce(json_extract(info, '$.clips[0].sha256'), ''), not_applied, applied, info
FROM examinations WHERE info NOTNULL;

INSERT INTO reports (id, examination, run, uid, predecessor_uid, inputs, folder, created, signature, patient, rests_on, sizes)
SELECT report.id, report.examination, run, uid, predecessor_uid, report.inputs, report.folder, created, signature, patient,
    (SELECT json_group_array(0 + key) FROM json_each(runs.inputs, '$.numberings') WHERE 0 + key != report.examination), '{}'
FROM old_reports report JOIN runs ON runs.id = run JOIN examinations ON examinations.id = report.examination;

INSERT INTO deliveries SELECT * FROM old_deliveries;
INSERT INTO offered SELECT * FROM old_offered;

-- Numbers that were once used stay used, since a page that is still open may hold one.
DELETE FROM sqlite_sequence WHERE name = 'reports';
UPDATE sqlite_sequence SET name = 'reports' WHERE name = 'old_reports';

UPDATE jobs SET report = (SELECT max(id) FROM reports WHERE examination = jobs.examination AND signature NOTNULL)
WHERE kind = 'send' AND signed;
UPDATE jobs SET asked = due - 900;

-- Sites keep the numbers that the patient's screen gave them. Those that it hid follow.
UPDATE sites SET lineage = uid, number = numbered.number FROM (
    SELECT id, row_number() OVER (PARTITION BY patient ORDER BY id NOT IN (
        SELECT coalesce(joined_to, sites.id) FROM sites JOIN (
            SELECT examination, site FROM marks UNION SELECT examination, site FROM links
            UNION SELECT examination, site FROM verdicts WHERE accepted
        ) ON site = sites.id JOIN examinations ON examinations.id = examination AND examinations.patient = sites.patient
    ), id) AS number FROM sites
) numbered WHERE numbered.id = sites.id;

-- A live examination whose time is not that of its start has been given another by a person.
UPDATE examinations SET ordered_at = took_place, by_clock = NOT dated
    OR origin = 'live' AND substr(took_place, 1, 12) = strftime('%Y%m%d%H%M', added, 'unixepoch', 'localtime');
UPDATE examinations SET ordered_at = strftime('%Y%m%d%H%M%S', added, 'unixepoch', 'localtime'), by_clock = TRUE
WHERE took_place > strftime('%Y%m%d%H%M%S', added + 86400, 'unixepoch', 'localtime');

ALTER TABLE jobs DROP signed;
ALTER TABLE examinations DROP info;
ALTER TABLE examinations DROP applied;
ALTER TABLE examinations DROP not_applied;
