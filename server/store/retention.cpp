#include "server/store/retention.h"

#include "metrics/model/runs.h"
#include "server/store/branches.h"
#include "server/store/commits.h"
#include "server/store/ranking.h"
#include "server/store/runs.h"
#include "toolchain/variant_table.h"

#include "llvm/ADT/StringExtras.h"

#include <ctime>
#include <set>
#include <thread>

namespace dwarfcov {
namespace {

/// Batches keep transactions short, as submissions wait for them.
constexpr size_t rows_per_batch = 200;

int64_t days_ago(double days) { return std::time(nullptr) - static_cast<int64_t>(days * 86'400); }

std::set<std::string> kept_branches(Transaction &tx, int64_t series,
                                    std::vector<std::string> globs) {
  globs.insert(globs.end(), {"main", "master"});
  std::set<std::string> branches;
  for (const std::string &glob : globs)
    for (Rows rows = tx.query("SELECT DISTINCT branch FROM runs WHERE series = ? AND branch GLOB ?",
                              series, glob);
         rows.next();)
      branches.insert(rows.text(0));
  branches.insert(most_measured_branch(tx, series));
  if (std::optional<std::string> own = default_branch(tx, series))
    branches.insert(*own);
  return branches;
}

/// The runs that the next commits will be compared with, as a JSON array: those at the tips of the
/// kept branches, and those where a branch that was measured since `active_since` left them.
std::string likely_bases(Transaction &tx, int64_t series, const std::vector<std::string> &globs,
                         int64_t active_since) {
  std::set<std::string> kept = kept_branches(tx, series, globs);
  std::set<int64_t> spared;
  auto spare_base = [&](int64_t start, const std::string &branch) {
    for (int64_t run : possible_bases(tx, {series, start, stock_variant, branch}))
      spared.insert(run);
  };
  for (const std::string &branch : kept)
    if (std::optional<int64_t> tip = tip_of_branch(tx, series, branch))
      spare_base(*tip, "");
  for (Rows topics = tx.query("SELECT branch FROM measured_runs WHERE series = ?"
                              " GROUP BY branch HAVING max(finished_time) > ?",
                              series, active_since);
       topics.next();)
    if (!kept.contains(topics.text(0)))
      for (const std::string &branch : kept)
        spare_base(*tip_of_branch(tx, series, topics.text(0)), branch);
  return "[" +
         llvm::join(llvm::map_range(spared, [](int64_t id) { return std::to_string(id); }), ",") +
         "]";
}

/// Returns how many runs changed.
int mark_runs(Transaction &tx, int64_t series, const std::string &spared, Expired level,
              int64_t before) {
  return tx.execute("UPDATE runs SET expired = ?1 WHERE series = ?2 AND expired < ?1 AND"
                    " state != 'running' AND finished_time <= ?3 AND"
                    " id NOT IN (SELECT value FROM json_each(?4))",
                    int64_t{level}, series, before, spared);
}

void mark_units(Transaction &tx, Expired level) {
  tx.execute("UPDATE units SET expired = ?1, key = 'expired ' || id WHERE expired < ?1 AND key IS"
             " NOT NULL AND id NOT IN (SELECT unit FROM runs CROSS JOIN run_units ON run = runs.id"
             " WHERE expired < ?1)",
             int64_t{level});
}

/// Deletes old uploads, except those used since a running run was submitted, which it may need.
void forget_uploads(Transaction &tx, int64_t project, int64_t before) {
  tx.execute(
      "DELETE FROM uploads WHERE ?1 IN (0, project) AND used_time <= ?2 AND used_time <"
      " coalesce((SELECT min(submitted_time) FROM plans CROSS JOIN runs ON runs.id = run"
      " JOIN series ON series.id = runs.series WHERE series.project = uploads.project), ?2 + 1)",
      project, before);
}

/// Lists ids by `sql` without holding up writers, and then applies `remove` to them in batches.
void delete_in_batches(Database &database, const std::stop_token &stop, const char *sql,
                       llvm::function_ref<void(Transaction &, int64_t)> remove) {
  std::vector<int64_t> ids = database.read().find_all(sql);
  for (size_t start = 0; start < ids.size() && !stop.stop_requested(); start += rows_per_batch) {
    Transaction tx = database.write();
    for (int64_t id : llvm::ArrayRef(ids).drop_front(start).take_front(rows_per_batch))
      remove(tx, id);
    tx.commit();
    std::this_thread::yield();
  }
}

/// Returns the bytes freed.
uint64_t delete_unused(Database &database, const std::stop_token &stop) {
  delete_in_batches(
      database, stop,
      "SELECT id FROM runs WHERE expired = 2 AND failed_units < (SELECT count(*) FROM run_units"
      " WHERE run = runs.id)",
      [](Transaction &tx, int64_t run) {
        tx.execute("DELETE FROM run_units WHERE run = ? AND"
                   " (SELECT key IS NOT NULL FROM units WHERE id = unit)",
                   run);
      });
  delete_in_batches(
      database, stop,
      "SELECT id FROM units WHERE (expired >= 1 AND id IN (SELECT unit FROM unit_sources)) OR"
      " (expired = 2 AND id IN (SELECT unit FROM unit_reports))",
      [](Transaction &tx, int64_t unit) {
        tx.execute("DELETE FROM unit_sources WHERE unit = ?", unit);
        tx.execute("DELETE FROM unit_reports WHERE unit = (SELECT id FROM units WHERE id = ?"
                   " AND expired = 2)",
                   unit);
      });

#define UNUSED_BLOB                                                                                \
  "NOT EXISTS (SELECT 1 FROM uploads WHERE blob = id) AND NOT EXISTS (SELECT 1 FROM unit_reports"  \
  " WHERE report = id) AND NOT EXISTS (SELECT 1 FROM unit_sources WHERE content = id)"
  uint64_t freed = 0;
  delete_in_batches(database, stop, "SELECT id FROM blobs WHERE " UNUSED_BLOB,
                    [&](Transaction &tx, int64_t blob) {
                      // A submission may have started to use the blob since it was listed.
                      freed += tx.find("DELETE FROM blobs WHERE id = ? AND " UNUSED_BLOB
                                       " RETURNING length(packed)",
                                       blob)
                                   .value_or(0);
                    });
#undef UNUSED_BLOB
  return freed;
}

} // namespace

bool has_lost_detail(Transaction &tx, int64_t run) {
  return tx.find("SELECT expired FROM runs WHERE id = ?", run) == int64_t{detail_expired};
}

llvm::Error check_retention(const v1::ExpireRequest &request) {
  for (double days : {request.keep_sources_days(), request.keep_detail_days()})
    if (!(days >= 0 && days <= 36'500))
      return llvm::createStringError("the days to keep must be from 0 to 36500, not %g", days);
  if (request.has_keep_sources_days() && request.has_keep_detail_days() &&
      request.keep_sources_days() > request.keep_detail_days())
    return llvm::createStringError("sources cannot be kept for longer than detail");
  return llvm::Error::success();
}

llvm::Expected<v1::ExpireResponse> expire(Database &database, const v1::ExpireRequest &request,
                                          const Viewer &viewer, const std::stop_token &stop) {
  if (!request.has_keep_sources_days() && !request.has_keep_detail_days())
    return llvm::createStringError("say for how many days to keep sources, detail or both");
  if (llvm::Error error = check_retention(request))
    return error;

  v1::ExpireResponse response;
  {
    Transaction tx = database.write(viewer);
    int64_t project = 0;
    if (!request.project().empty())
      if (llvm::Error error = find_project(tx, request.project()).moveInto(project))
        return error;
    int64_t before = days_ago(request.has_keep_sources_days() ? request.keep_sources_days()
                                                              : request.keep_detail_days());
    std::vector<std::string> kept(request.keep_branches().begin(), request.keep_branches().end());
    int64_t detail_before =
        request.has_keep_detail_days() ? days_ago(request.keep_detail_days()) : before;
    for (int64_t series : tx.find_all("SELECT id FROM series WHERE ? IN (0, project)", project)) {
      std::string spared = likely_bases(tx, series, kept, detail_before);
      for (int64_t run : tx.find_all("SELECT id FROM runs WHERE id IN (SELECT value FROM "
                                     "json_each(?)) AND finished_time <= ? ORDER BY id",
                                     spared, before))
        *response.add_spared_runs() = name_of_run(tx, run);
      response.set_runs_losing_sources(response.runs_losing_sources() +
                                       mark_runs(tx, series, spared, sources_expired, before));
      if (request.has_keep_detail_days())
        response.set_runs_losing_detail(
            response.runs_losing_detail() +
            mark_runs(tx, series, spared, detail_expired, detail_before));
    }
    mark_units(tx, sources_expired);
    mark_units(tx, detail_expired);
    forget_uploads(tx, project, before);
    tx.commit();
  }
  response.set_freed_bytes(delete_unused(database, stop));
  return response;
}

} // namespace dwarfcov
