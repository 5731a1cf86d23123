-- Format 3 records enough to tell a run of a few units from a whole one, to suspend tokens after a
-- restore, to notice damaged totals, and to give each commit the verdict of the gate.

-- Whether the units were picked by name, so that they may be only a part of the project.
ALTER TABLE runs ADD COLUMN named_files INTEGER NOT NULL DEFAULT 0;
UPDATE runs SET named_files = 1 WHERE instr(notes, 'only the named files of the build');
-- SubmitRequest.for_gate
ALTER TABLE runs ADD COLUMN for_gate INTEGER NOT NULL DEFAULT 0;
-- Whether it is complete and yet did not replace its commit's results.
ALTER TABLE runs ADD COLUMN outranked INTEGER NOT NULL DEFAULT 0;
UPDATE runs SET outranked = 1 WHERE state = 'complete' AND
  (SELECT name FROM commits WHERE id = commit_id) != 'worktree' AND
  units < (SELECT max(units) FROM measured_runs AS other WHERE other.state = 'complete' AND
           other.commit_id = runs.commit_id AND other.series = runs.series);
-- Origin.changes_digest
ALTER TABLE runs ADD COLUMN changes_digest TEXT NOT NULL DEFAULT '';
-- Origin.BranchEvidence
ALTER TABLE runs ADD COLUMN branch_evidence INTEGER NOT NULL DEFAULT 0;
-- How many submissions have asked for the run while it ran, less those that were withdrawn.
ALTER TABLE runs ADD COLUMN requests INTEGER NOT NULL DEFAULT 1;

-- A backup cannot know what was revoked or made private after it, so it starts with neither tokens
-- nor public projects in force.
ALTER TABLE tokens ADD COLUMN suspended INTEGER NOT NULL DEFAULT 0;
ALTER TABLE projects ADD COLUMN was_public INTEGER NOT NULL DEFAULT 0;

-- Checksums of the messages that are not in the table of blobs. dwarfcov defines xxh3.
ALTER TABLE runs ADD COLUMN setup_checksum INTEGER NOT NULL DEFAULT 0;
UPDATE runs SET setup_checksum = xxh3(setup);
ALTER TABLE run_variants ADD COLUMN checksum INTEGER NOT NULL DEFAULT 0;
UPDATE run_variants SET checksum = xxh3(result);
ALTER TABLE plans ADD COLUMN checksum INTEGER NOT NULL DEFAULT 0;
UPDATE plans SET checksum = xxh3(plan);

-- Origin.default_branch
ALTER TABLE projects ADD COLUMN default_branch TEXT NOT NULL DEFAULT '';
-- SubmitRequest.gate, a CompareRequest.
ALTER TABLE runs ADD COLUMN gate BLOB;
CREATE INDEX gated_runs ON runs (series, branch) WHERE gate IS NOT NULL;
CREATE INDEX failed_runs ON runs (series, branch) WHERE state IN ('failed', 'partial');

-- Verdicts that have been worked out. Any row can be worked out again while both runs have their detail.
CREATE TABLE verdicts (
  run INTEGER NOT NULL REFERENCES runs,
  variant TEXT NOT NULL,
  nearest_run INTEGER NOT NULL, -- The row holds while this is the nearest ancestor's run. 0 for none.
  gate_checksum INTEGER NOT NULL,
  verdict BLOB NOT NULL, -- A TrendPoint with only those fields.
  checksum INTEGER NOT NULL,
  PRIMARY KEY (run, variant)
) STRICT, WITHOUT ROWID;
