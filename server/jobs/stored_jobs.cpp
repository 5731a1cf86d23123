#include "server/jobs/stored_jobs.h"

#include "metrics/score/measure.h"
#include "server/compile/source_tree.h"
#include "server/store/runs.h"
#include "support/digest.h"
#include "support/files.h"

namespace dwarfcov {
namespace {

bool remove_job(Transaction &tx, int64_t run, int64_t position) {
  return tx.execute("DELETE FROM jobs WHERE run = ? AND position = ?", run, position);
}

} // namespace

void enqueue_plan(Transaction &tx, int64_t run, const v1::Plan &plan) {
  tx.execute("INSERT INTO plans VALUES (?, ?2, xxh3(?2))", run, Bytes{plan.SerializeAsString()});
  for (int64_t position = 0; position < plan.units_size(); ++position) {
    if (std::optional<int64_t> unit = find_unit(tx, plan.units(position).key()))
      add_unit_to_run(tx, run, *unit, /*reused=*/true);
    else
      tx.execute("INSERT INTO jobs VALUES (?, ?)", run, position);
  }
}

bool restart_with_build(Transaction &tx, int64_t run, v1::Plan &plan, const Toolchain &toolchain) {
  v1::Setup &setup = *plan.mutable_setup();
  if (setup.toolchain().digest() != toolchain.info.digest() ||
      setup.metric_version() != metric_version) {
    end_run(tx, run, v1::Run::STATE_FAILED, {},
            "the compiler was replaced during the run, or the metrics were; submit it again");
    return false;
  }
  if (!tx.execute("DELETE FROM plans WHERE run = ?", run))
    return false;
  plan.set_build(toolchain.build());
  setup.set_plugin_version(toolchain.plugin_version);
  for (v1::PlannedUnit &unit : *plan.mutable_units())
    unit.set_key(KeyBuilder().add(unit.key()).add(plan.build()).finish());
  tx.execute("DELETE FROM run_units WHERE run = ?", run);
  tx.execute("UPDATE runs SET finished_units = 0, failed_units = 0, reused_units = 0, setup = ?1,"
             " setup_checksum = xxh3(?1) WHERE id = ?2",
             Bytes{setup.SerializeAsString()}, run);
  enqueue_plan(tx, run, plan);
  return true;
}

std::vector<int64_t> runs_with_plans(Transaction &tx) {
  return tx.find_all("SELECT run FROM plans ORDER BY run");
}

std::optional<v1::Plan> load_plan(Transaction &tx, int64_t run) {
  Rows row = tx.query("SELECT plan FROM plans WHERE run = ? AND xxh3(plan) = checksum", run);
  v1::Plan plan;
  if (!row.next() || !plan.ParseFromString(row.text(0)))
    return std::nullopt;
  return plan;
}

std::vector<int64_t> pending_jobs(Transaction &tx, int64_t run) {
  return tx.find_all("SELECT position FROM jobs WHERE run = ? ORDER BY position", run);
}

bool has_job(Transaction &tx, int64_t run, int64_t position) {
  return tx.find("SELECT 1 FROM jobs WHERE run = ? AND position = ?", run, position).has_value();
}

size_t count_jobs(Transaction &tx) {
  return *tx.find("SELECT sum(units - finished_units) FROM plans CROSS JOIN runs ON id = run");
}

UnitRecord make_unit_record(const v1::Plan &plan, const v1::PlannedUnit &unit,
                            const v1::JobOutput &output) {
  UnitRecord record{.key = unit.key(), .name = unit.name(), .error = output.error()};
  if (!output.error().empty())
    return record;
  record.notes.assign(output.notes().begin(), output.notes().end());
  for (const auto &[variant, report] : llvm::zip(plan.variants(), output.reports()))
    record.reports.emplace_back(variant.name(), pack_blob(report));
  Layout layout = layout_of(plan);
  std::map<std::string, std::string> sources;
  auto add_source = [&](const std::string &path, const v1::File &file) {
    if (layout.is_in_project(path))
      sources.emplace(layout.name(path), file.digest());
  };
  std::multimap<llvm::StringRef, const v1::Link *> links_by_target;
  for (const v1::Link &link : unit.links())
    links_by_target.emplace(link.target(), &link);
  for (const v1::File *file : files_of(plan, unit)) {
    add_source(file->path(), *file);
    // The debug info names a header as it was included.
    for (llvm::StringRef target : path_and_parents(file->path()))
      for (const v1::Link *link :
           llvm::make_second_range(llvm::make_range(links_by_target.equal_range(target))))
        add_source(absolute_from(link->path(), "./" + file->path().substr(target.size())), *file);
  }
  record.sources.assign(sources.begin(), sources.end());
  return record;
}

bool finish_job(Transaction &tx, int64_t run, int64_t position, const UnitRecord &unit) {
  if (!remove_job(tx, run, position))
    return false;
  add_unit_to_run(tx, run, store_unit(tx, unit), /*reused=*/false);
  return true;
}

bool reuse_for_job(Transaction &tx, int64_t run, int64_t position, const std::string &key) {
  std::optional<int64_t> unit = find_unit(tx, key);
  if (!unit || !remove_job(tx, run, position))
    return false;
  add_unit_to_run(tx, run, *unit, /*reused=*/true);
  return true;
}

} // namespace dwarfcov
