#include "server/store/runs.h"

#include "server/store/branches.h"
#include "server/store/commits.h"
#include "server/store/ranking.h"
#include "server/store/retention.h"
#include "support/digest.h"
#include "support/limits.h"

#include "llvm/ADT/StringExtras.h"

namespace dwarfcov {
namespace {

constexpr int64_t listed_failures = 100;
constexpr size_t listed_failure_bytes = size_t{512} << 10;

int64_t ensure_series(Transaction &tx, int64_t project, const std::string &name, int64_t version) {
  tx.execute("INSERT OR IGNORE INTO series (project, name, metric_version) VALUES (?, ?, ?)",
             project, name, version);
  return *tx.find("SELECT id FROM series WHERE project = ? AND name = ? AND metric_version = ?",
                  project, name, version);
}

void add_notes(v1::Run &run, llvm::StringRef lines, const std::string &prefix) {
  for (llvm::StringRef line : llvm::split(lines, '\n'))
    if (!line.empty() && static_cast<size_t>(run.notes_size()) < limits::notes)
      run.add_notes(prefix + line.str());
}

llvm::Error damaged_totals(int64_t run) {
  return fail(ErrorKind::internal, "the stored totals of run " + llvm::Twine(run) +
                                       " are damaged; measure its commit again");
}

llvm::Expected<StartedRun> join_earlier_run(Transaction &tx, int64_t id, const NewRun &request) {
  tx.execute("UPDATE runs SET requests = requests + 1, for_gate = for_gate OR ?"
             " WHERE id = ? AND state = 'running'",
             int64_t{request.for_gate}, id);
  if (!request.gate.empty())
    tx.execute("UPDATE runs SET gate = ? WHERE id = ?", Bytes{request.gate}, id);
  return StartedRun{id, true};
}

} // namespace

llvm::Expected<StartedRun> start_run(Transaction &tx, const NewRun &run) {
  const v1::Origin &origin = run.origin;
  int64_t project = ensure_project(tx, origin.project());
  int64_t series = ensure_series(tx, project, origin.series(), run.setup.metric_version());
  int64_t commit = store_commits(tx, project, origin);
  std::string digest = KeyBuilder()
                           .add(run.request_digest)
                           .add(origin.series())
                           .add(origin.commit().id())
                           .add(origin.branch() + origin.changes_digest())
                           .finish();

  if (Rows earlier = tx.query("SELECT runs.id, request_digest FROM runs JOIN series ON series.id ="
                              " series WHERE request_id = ? AND project = ?",
                              run.request_id, project);
      earlier.next()) {
    if (earlier.text(1) != digest)
      return fail(ErrorKind::conflict,
                  "request_id '" + run.request_id + "' was used for a different request");
    return join_earlier_run(tx, earlier.integer(0), run);
  }
  if (!origin.default_branch().empty())
    tx.execute("UPDATE projects SET default_branch = ?1 WHERE id = ?2 AND default_branch != ?1 AND "
               "(default_branch = '' OR ?3)",
               origin.default_branch(), project,
               int64_t{origin.branch_evidence() == v1::Origin::BRANCH_EVIDENCE_CONFIRMED});
  if (run.recorded)
    move_misfiled_runs(tx, commit, origin);
  // Only the latest run can answer the request: an older one is not what queries would show.
  if (Rows latest = tx.query("SELECT id, request_digest, state, expired, for_gate FROM runs"
                             " WHERE commit_id = ? AND series = ? AND recorded = ?"
                             " ORDER BY id DESC LIMIT 1",
                             commit, series, int64_t{run.recorded});
      run.request_id.empty() && latest.next() && latest.text(1) == digest && !latest.integer(3) &&
      (latest.text(2) == "running" || (latest.text(2) == "complete" && !run.needs_compiling &&
                                       latest.integer(4) >= int64_t{run.for_gate})) &&
      has_intact_totals(tx, latest.integer(0)))
    return join_earlier_run(tx, latest.integer(0), run);

  return StartedRun{tx.insert(
      "INSERT INTO runs (series, commit_id, commit_time, branch, state, request_id, request_digest,"
      " inputs_digest, units, setup, setup_checksum, notes, submitted_time, recorded, named_files,"
      " branch_evidence, for_gate, changes_digest, gate)"
      " VALUES (?1, ?2, (SELECT time FROM commits WHERE id = ?2), ?3, 'running',"
      " nullif(?4, ''), ?5, ?6, ?7, ?8, xxh3(?8), ?9, unixepoch(), ?10, ?11, ?12, ?13, ?14, ?15)",
      series, commit, origin.branch(), run.request_id, digest, run.inputs_digest, run.units,
      Bytes{run.setup.SerializeAsString()}, llvm::join(run.notes, "\n"), int64_t{run.recorded},
      int64_t{run.named_files}, int64_t{origin.branch_evidence()}, int64_t{run.for_gate},
      origin.changes_digest(), run.gate.empty() ? SqlValue(nullptr) : Bytes{run.gate})};
}

void add_unit_to_run(Transaction &tx, int64_t run, int64_t unit, bool reused) {
  tx.execute("INSERT OR IGNORE INTO run_units VALUES (?, ?)", run, unit);
  tx.execute("UPDATE runs SET finished_units = finished_units + 1, reused_units = reused_units + ?,"
             " failed_units = failed_units + (SELECT key IS NULL FROM units WHERE id = ?)"
             " WHERE id = ?",
             int64_t{reused}, unit, run);
}

bool end_run(Transaction &tx, int64_t run, v1::Run::State state,
             const std::vector<v1::VariantResult> &variants, const std::string &note) {
  if (!tx.execute("UPDATE runs SET state = ?, finished_time = unixepoch(),"
                  " notes = trim(? || char(10) || notes, char(10))"
                  " WHERE id = ? AND state = 'running'",
                  state_name(state), note, run))
    return false;
  for (int64_t position = 0; const v1::VariantResult &variant : variants)
    tx.execute("INSERT INTO run_variants VALUES (?, ?, ?, ?4, xxh3(?4))", run, position++,
               variant.name(), Bytes{variant.SerializeAsString()});
  tx.execute("DELETE FROM plans WHERE run = ?", run);
  return true;
}

bool withdraw_request(Transaction &tx, int64_t run) {
  return tx.execute("UPDATE runs SET requests = requests - 1 WHERE id = ? AND requests > 1", run);
}

llvm::Expected<v1::Run> load_run(Transaction &tx, int64_t id, const std::string &key) {
  Rows row = tx.query(
      "SELECT state, projects.name, series.name, commits.name, branch, units, finished_units,"
      " failed_units, reused_units, request_digest, notes, submitted_time, finished_time, expired,"
      " is_public, changes_digest FROM runs"
      " JOIN series ON series.id = runs.series JOIN projects ON projects.id = series.project"
      " JOIN commits ON commits.id = commit_id WHERE runs.id = ?",
      id);
  bool exists = row.next();
  if (!tx.viewer.sees_all && !(exists && tx.viewer.sees(row.text(1), row.integer(14))))
    return tx.viewer.refuse("run " + llvm::Twine(id));
  if (!exists)
    return fail(ErrorKind::not_found, "there is no run " + llvm::Twine(id));
  if (!key.empty() && key != row.text(9))
    return fail(ErrorKind::not_found,
                "run " + llvm::Twine(id) + " is another one now; the database has been replaced");
  v1::Run run;
  v1::Run::State state = v1::Run::STATE_UNSPECIFIED;
  v1::Run::State_Parse("STATE_" + llvm::StringRef(row.text(0)).upper(), &state);
  run.set_id(id);
  run.set_state(state);
  run.set_project(row.text(1));
  run.set_series(row.text(2));
  run.set_commit(row.text(3));
  run.set_branch(row.text(4));
  run.mutable_progress()->set_units(row.integer(5));
  run.mutable_progress()->set_finished(row.integer(6));
  run.mutable_progress()->set_failed(row.integer(7));
  run.mutable_progress()->set_reused(row.integer(8));
  run.set_key(row.text(9));
  run.set_changes_digest(row.text(15));
  if (llvm::Error error = load_setup(tx, id).moveInto(*run.mutable_setup()))
    return error;
  add_notes(run, row.text(10), "");
  run.set_submitted_time(row.integer(11));
  run.set_finished_time(row.integer(12));
  run.set_sources_expired(row.integer(13) >= sources_expired);
  run.set_detail_expired(row.integer(13) >= detail_expired);
  if (state == v1::Run::STATE_RUNNING)
    return run;

  run.set_outranked_by(outranking_run(tx, id).value_or(0));
  llvm::Expected<std::vector<v1::VariantResult>> variants = load_variants(tx, id);
  if (!variants)
    return variants.takeError();
  for (v1::VariantResult &variant : *variants)
    *run.add_variants() = std::move(variant);
  if (run.progress().failed() != 0) {
    size_t bytes = 0;
    for (v1::UnitResult &unit : load_unit_results(tx, id, true, listed_failures))
      if (bytes += unit.ByteSizeLong(); bytes < listed_failure_bytes)
        *run.add_failures() = std::move(unit);
  }
  for (Rows rows = tx.query("SELECT name, notes FROM run_units JOIN units ON units.id = unit"
                            " WHERE run = ? AND notes != '' ORDER BY name",
                            id);
       rows.next();)
    add_notes(run, rows.text(1), rows.text(0) + ": ");
  return run;
}

v1::RunName name_of_run(Transaction &tx, int64_t run) {
  Rows row = tx.query("SELECT projects.name, series.name, branch, commits.name FROM runs JOIN "
                      "series ON series.id = runs.series"
                      " JOIN projects ON projects.id = series.project JOIN commits ON commits.id = "
                      "commit_id WHERE runs.id = ?",
                      run);
  row.next();
  v1::RunName name;
  name.set_id(run);
  name.set_project(row.text(0));
  name.set_series(row.text(1));
  name.set_branch(row.text(2));
  name.set_commit(row.text(3));
  return name;
}

llvm::Expected<v1::Setup> load_setup(Transaction &tx, int64_t run) {
  Rows row = tx.query("SELECT setup FROM runs WHERE id = ? AND xxh3(setup) = setup_checksum", run);
  v1::Setup setup;
  if (!row.next() || !setup.ParseFromString(row.text(0)))
    return damaged_totals(run);
  return setup;
}

llvm::Expected<std::vector<v1::VariantResult>> load_variants(Transaction &tx, int64_t run) {
  std::vector<v1::VariantResult> variants;
  for (Rows rows = tx.query("SELECT result, xxh3(result) = checksum FROM run_variants"
                            " WHERE run = ? ORDER BY position",
                            run);
       rows.next();)
    if (!rows.integer(1) || !variants.emplace_back().ParseFromString(rows.text(0)))
      return damaged_totals(run);
  return variants;
}

bool has_intact_totals(Transaction &tx, int64_t run) {
  return !llvm::errorToBool(load_setup(tx, run).takeError()) &&
         !llvm::errorToBool(load_variants(tx, run).takeError());
}

std::vector<v1::UnitResult> load_unit_results(Transaction &tx, int64_t run, bool failed_only,
                                              int64_t limit) {
  std::vector<v1::UnitResult> units;
  for (Rows rows = tx.query("SELECT name, key IS NULL, error FROM run_units"
                            " JOIN units ON units.id = unit WHERE run = ? AND (key IS NULL) >= ?"
                            " ORDER BY name, unit LIMIT ?",
                            run, int64_t{failed_only}, limit);
       rows.next();) {
    v1::UnitResult &unit = units.emplace_back();
    unit.set_path(rows.text(0));
    unit.set_failed(rows.integer(1));
    unit.set_message(rows.text(2));
  }
  return units;
}

} // namespace dwarfcov
