#include "server/store/damage.h"

#include "server/store/blobs.h"
#include "server/store/retention.h"
#include "server/store/runs.h"

#include "llvm/ADT/StringExtras.h"

#include <set>

namespace dwarfcov {
namespace {

constexpr size_t listed_runs = 50;
/// The first format whose totals and plans have checksums.
constexpr size_t format_with_checksums = 3;

llvm::Error check_structure(Transaction &tx) {
  if (Rows row = tx.query("PRAGMA integrity_check(1)"); row.next() && row.text(0) != "ok")
    return fail(ErrorKind::internal, "it is damaged: " + row.text(0));
  if (Rows row = tx.query("PRAGMA foreign_key_check"); row.next())
    return fail(ErrorKind::internal,
                "it is damaged: a row of " + row.text(0) + " refers to nothing");
  return llvm::Error::success();
}

std::vector<int64_t> runs_that_need(Transaction &tx, int64_t blob) {
  return tx.find_all(
      "SELECT id FROM runs JOIN run_units ON run = id WHERE"
      " (expired < ?2 AND unit IN (SELECT unit FROM unit_reports WHERE report = ?1)) OR"
      " (expired < ?3 AND unit IN (SELECT unit FROM unit_sources WHERE content = ?1))",
      blob, int64_t{detail_expired}, int64_t{sources_expired});
}

std::string name_runs(Transaction &tx, const std::set<int64_t> &runs) {
  std::vector<std::string> names;
  for (int64_t run : llvm::reverse(runs)) {
    if (names.size() == listed_runs) {
      names.push_back("and " + std::to_string(runs.size() - listed_runs) + " earlier runs");
      break;
    }
    Rows row = tx.query("SELECT projects.name, commits.name FROM runs JOIN commits ON commits.id ="
                        " commit_id JOIN projects ON projects.id = project WHERE runs.id = ?",
                        run);
    row.next();
    names.push_back("run " + std::to_string(run) + " (" + row.text(0) + " at " + row.text(1) + ")");
  }
  return llvm::join(names, ", ");
}

bool are_blobs_intact(Transaction &tx, Rows digests) {
  while (digests.next())
    if (!is_blob_intact(tx, digests.text(0)))
      return false;
  return true;
}

/// Whether the units that `run` does not share with `other` have all their blobs.
bool has_intact_own_units(Transaction &tx, int64_t run, int64_t other) {
  return are_blobs_intact(
      tx,
      tx.query(
          "WITH own AS (SELECT unit FROM run_units WHERE run = ? EXCEPT SELECT unit FROM run_units"
          " WHERE run = ?) SELECT digest FROM blobs WHERE id IN (SELECT report FROM unit_reports"
          " WHERE unit IN own UNION SELECT content FROM unit_sources WHERE unit IN own)",
          run, other));
}

} // namespace

llvm::Expected<size_t> check_for_damage(Database &database) {
  Transaction tx = database.read();
  if (llvm::Error error = check_structure(tx))
    return error;
  std::set<int64_t> damaged_runs;
  size_t unneeded = 0;
  for (Rows blobs = tx.query("SELECT id, digest FROM blobs"); blobs.next();) {
    if (is_blob_intact(tx, blobs.text(1)))
      continue;
    std::vector<int64_t> runs = runs_that_need(tx, blobs.integer(0));
    damaged_runs.insert(runs.begin(), runs.end());
    unneeded += runs.empty();
  }
  if (std::cmp_greater_equal(*tx.find("PRAGMA user_version"), format_with_checksums))
    for (int64_t run :
         tx.find_all("SELECT id FROM runs WHERE xxh3(setup) != setup_checksum"
                     " UNION SELECT run FROM run_variants WHERE xxh3(result) !="
                     " checksum UNION SELECT run FROM plans WHERE xxh3(plan) != checksum"))
      damaged_runs.insert(run);
  if (damaged_runs.empty())
    return unneeded;
  return fail(ErrorKind::internal, "it has damaged results, of " + name_runs(tx, damaged_runs) +
                                       "; measuring those commits again mends them");
}

bool has_intact_reports(Transaction &tx, int64_t unit) {
  return are_blobs_intact(
      tx,
      tx.query("SELECT digest FROM unit_reports JOIN blobs ON id = report WHERE unit = ?", unit));
}

void stop_reusing(Transaction &tx, int64_t unit) {
  tx.execute("UPDATE units SET key = 'damaged ' || id WHERE id = ?", unit);
}

void fail_replaced_damaged_runs(Transaction &tx, int64_t run) {
  for (int64_t earlier : tx.find_all(
           "SELECT old.id FROM runs AS new JOIN runs AS old USING (commit_id, series) WHERE"
           " new.id = ? AND new.state = 'complete' AND old.id < new.id AND old.state != 'running'"
           " AND old.units <= new.units AND old.recorded <= new.recorded",
           run)) {
    if (has_intact_totals(tx, earlier) && has_intact_own_units(tx, earlier, run))
      continue;
    tx.execute("DELETE FROM run_variants WHERE run = ?", earlier);
    tx.execute("DELETE FROM run_units WHERE run = ?", earlier);
    tx.execute("UPDATE runs SET state = 'failed', failed_units = 0, setup = x'', setup_checksum ="
               " xxh3(x''), notes = 'its stored results were damaged; run ' || ? || ' replaces it'"
               " WHERE id = ?",
               run, earlier);
  }
}

} // namespace dwarfcov
