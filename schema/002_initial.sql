-- Format 2, the first that was released. A released script never changes: add the next number
-- instead. Columns whose comment names a message hold it serialized, as proto/ defines it.

CREATE TABLE projects (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL UNIQUE,
  is_public INTEGER NOT NULL DEFAULT 0
) STRICT;

-- A revoked token stays: while this has any row, a server asks for tokens.
CREATE TABLE tokens (
  id INTEGER PRIMARY KEY,
  digest TEXT NOT NULL UNIQUE, -- SHA-256 of the secret.
  project TEXT NOT NULL, -- Its name, as it may have no run yet. Empty for all.
  scopes TEXT NOT NULL, -- With commas between.
  name TEXT NOT NULL,
  created_time INTEGER NOT NULL,
  revoked_time INTEGER NOT NULL DEFAULT 0
) STRICT;

-- One row. It keeps apart the jobs of servers that share a broker.
CREATE TABLE server (id TEXT NOT NULL) STRICT;
INSERT INTO server VALUES (lower(hex(randomblob(8))));

-- Also holds commits known only as somebody's parent.
CREATE TABLE commits (
  id INTEGER PRIMARY KEY,
  project INTEGER NOT NULL REFERENCES projects,
  name TEXT NOT NULL,
  time INTEGER NOT NULL,
  subject TEXT NOT NULL DEFAULT '',
  UNIQUE (project, name)
) STRICT;

CREATE TABLE parents (
  child INTEGER NOT NULL REFERENCES commits,
  position INTEGER NOT NULL,
  parent INTEGER NOT NULL REFERENCES commits,
  PRIMARY KEY (child, position)
) STRICT, WITHOUT ROWID;
CREATE INDEX parents_by_parent ON parents (parent);

CREATE TABLE series (
  id INTEGER PRIMARY KEY,
  project INTEGER NOT NULL REFERENCES projects,
  name TEXT NOT NULL,
  metric_version INTEGER NOT NULL,
  UNIQUE (project, name, metric_version)
) STRICT;

-- Sources and reports, each stored once, under the SHA-256 of what zstd unpacks.
CREATE TABLE blobs (
  id INTEGER PRIMARY KEY,
  digest TEXT NOT NULL UNIQUE,
  size INTEGER NOT NULL,
  packed BLOB NOT NULL
) STRICT;

-- A project can refer only to content that it has uploaded itself.
CREATE TABLE uploads (
  project INTEGER NOT NULL REFERENCES projects,
  blob INTEGER NOT NULL REFERENCES blobs,
  used_time INTEGER NOT NULL DEFAULT 0, -- When a run last named it.
  PRIMARY KEY (project, blob)
) STRICT, WITHOUT ROWID;
CREATE INDEX uploads_by_blob ON uploads (blob);

-- The outcome of compiling a unit, shared by every run in which its key is the same.
CREATE TABLE units (
  id INTEGER PRIMARY KEY,
  key TEXT UNIQUE, -- NULL if it failed, so that the next run tries again.
  name TEXT NOT NULL,
  error TEXT NOT NULL,
  notes TEXT NOT NULL, -- One a line.
  -- The least of its runs' values. An expired unit also gives up its key, so no new run takes it.
  expired INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE unit_reports (
  unit INTEGER NOT NULL REFERENCES units,
  variant TEXT NOT NULL,
  report INTEGER NOT NULL REFERENCES blobs, -- ObjectReport: down to the variable.
  PRIMARY KEY (unit, variant)
) STRICT, WITHOUT ROWID;
CREATE INDEX unit_reports_by_blob ON unit_reports (report);

-- The project's own files that went into a unit.
CREATE TABLE unit_sources (
  unit INTEGER NOT NULL REFERENCES units,
  name TEXT NOT NULL,
  content INTEGER NOT NULL REFERENCES blobs,
  PRIMARY KEY (unit, name)
) STRICT, WITHOUT ROWID;
CREATE INDEX unit_sources_by_blob ON unit_sources (content);

CREATE TABLE runs (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  series INTEGER NOT NULL REFERENCES series,
  commit_id INTEGER NOT NULL REFERENCES commits,
  commit_time INTEGER NOT NULL, -- Repeated from commits, for runs_by_branch.
  branch TEXT NOT NULL,
  state TEXT NOT NULL CHECK (state IN ('running', 'complete', 'partial', 'failed', 'cancelled')),
  request_id TEXT,
  request_digest TEXT NOT NULL,
  inputs_digest TEXT NOT NULL, -- Of the request without its variants.
  units INTEGER NOT NULL,
  finished_units INTEGER NOT NULL DEFAULT 0,
  failed_units INTEGER NOT NULL DEFAULT 0,
  reused_units INTEGER NOT NULL DEFAULT 0,
  setup BLOB NOT NULL, -- Setup
  notes TEXT NOT NULL, -- One a line.
  submitted_time INTEGER NOT NULL,
  finished_time INTEGER NOT NULL DEFAULT 0,
  recorded INTEGER NOT NULL DEFAULT 1, -- If not, only its id finds it.
  -- 1 once the run has lost its sources, and 2 once it has lost its units' reports too.
  expired INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX runs_by_series ON runs (series);
CREATE INDEX runs_by_commit ON runs (commit_id, series);
CREATE INDEX runs_by_branch ON runs (series, branch, commit_time);
CREATE INDEX runs_by_request ON runs (request_id) WHERE request_id IS NOT NULL;

-- Written in the transaction that ends the run, so that its results appear all at once.
CREATE TABLE run_variants (
  run INTEGER NOT NULL REFERENCES runs,
  position INTEGER NOT NULL,
  variant TEXT NOT NULL,
  result BLOB NOT NULL, -- VariantResult
  PRIMARY KEY (run, position)
) STRICT, WITHOUT ROWID;

CREATE TABLE run_units (
  run INTEGER NOT NULL REFERENCES runs,
  unit INTEGER NOT NULL REFERENCES units,
  PRIMARY KEY (run, unit)
) STRICT, WITHOUT ROWID;

-- These two hold what running runs have left to do.
CREATE TABLE plans (
  run INTEGER PRIMARY KEY REFERENCES runs,
  plan BLOB NOT NULL -- Plan
) STRICT;

CREATE TABLE jobs (
  run INTEGER NOT NULL REFERENCES plans ON DELETE CASCADE,
  position INTEGER NOT NULL, -- In Plan.units.
  PRIMARY KEY (run, position)
) STRICT, WITHOUT ROWID;

-- What queries look at.
CREATE VIEW measured_runs AS SELECT * FROM runs WHERE state IN ('complete', 'partial') AND recorded;
