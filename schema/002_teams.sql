-- Access, workers and retention.

ALTER TABLE projects ADD COLUMN is_public INTEGER NOT NULL DEFAULT 0;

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

-- 1 once the run has lost its sources, and 2 once it has lost its units' reports too.
ALTER TABLE runs ADD COLUMN expired INTEGER NOT NULL DEFAULT 0;
-- The least of its runs'. An expired unit also gives up its key, so that no new run takes it.
ALTER TABLE units ADD COLUMN expired INTEGER NOT NULL DEFAULT 0;
-- When a run last named it.
ALTER TABLE uploads ADD COLUMN used_time INTEGER NOT NULL DEFAULT 0;
UPDATE uploads SET used_time = unixepoch();

-- Whether a blob is still in use.
CREATE INDEX uploads_by_blob ON uploads (blob);
CREATE INDEX unit_reports_by_blob ON unit_reports (report);
CREATE INDEX unit_sources_by_blob ON unit_sources (content);
