#include "server/jobs/submission.h"

#include "metrics/score/measure.h"
#include "server/compile/planner.h"
#include "server/jobs/run_summary.h"
#include "server/jobs/stored_jobs.h"
#include "server/store/commits.h"
#include "server/store/damage.h"
#include "server/store/ranking.h"
#include "support/digest.h"
#include "support/limits.h"
#include "support/text.h"
#include "toolchain/variant_table.h"

#include <set>

namespace dwarfcov {
namespace {

constexpr size_t max_setup_bytes = size_t{64} << 10;

template <typename Message>
llvm::Error load_upload(Database &database, const std::string &project, const std::string &digest,
                        Message &message) {
  Transaction tx = database.read();
  if (llvm::Error error = require_upload(tx, project, digest))
    return error;
  llvm::Expected<std::string> content = load_blob(tx, digest);
  if (!content)
    return content.takeError();
  if (!message.ParseFromString(*content))
    return llvm::createStringError("blob " + digest + " is not a " + message.GetTypeName());
  return llvm::Error::success();
}

/// Replaces inline content by its digest, and returns it for storing.
llvm::Expected<std::vector<PackedBlob>>
detach_contents(Database &database, const std::string &project, v1::Sources &sources) {
  std::vector<PackedBlob> blobs;
  Transaction tx = database.read();
  for (v1::File &file : *sources.mutable_files()) {
    if (file.has_digest()) {
      if (llvm::Error error = require_upload(tx, project, file.digest()))
        return within(file.path().substr(0, limits::path_bytes), std::move(error));
      continue;
    }
    blobs.push_back(pack_blob(file.has_text() ? file.text() : file.content()));
    file.set_digest(blobs.back().digest);
  }
  return blobs;
}

void add_notes(NewRun &run, const google::protobuf::RepeatedPtrField<std::string> &notes) {
  for (llvm::StringRef note : notes)
    if (std::string line = as_message(note.take_front(1000));
        run.notes.size() < limits::notes && !llvm::is_contained(run.notes, line))
      run.notes.push_back(std::move(line));
}

NewRun describe_run(const v1::SubmitRequest &request, const v1::Plan &plan) {
  NewRun run{.origin = request.origin(),
             .setup = plan.setup(),
             .request_id = request.request_id(),
             .inputs_digest = plan.inputs_digest(),
             .units = plan.units_size(),
             .recorded = !request.unrecorded(),
             .named_files = request.named_files(),
             .for_gate = request.for_gate(),
             .gate = request.gate().SerializeAsString()};
  if (run.origin.series().empty())
    run.origin.set_series(
        plan.setup().toolchain().name().substr(plan.setup().toolchain().name().rfind('/') + 1) +
        "/" + plan.setup().target());
  add_notes(run, request.notes());
  add_notes(run, plan.notes());
  KeyBuilder digest;
  for (const v1::PlannedUnit &unit : plan.units())
    digest.add(unit.key());
  run.request_digest = digest.finish();
  return run;
}

/// Counts the units that have to be compiled. Those with a damaged report are among them, and
/// their ids go to `damaged`.
size_t count_new_units(Database &database, const v1::Plan &plan, std::vector<int64_t> &damaged) {
  Transaction tx = database.read();
  size_t missing = 0;
  for (const v1::PlannedUnit &unit : plan.units()) {
    if (std::optional<int64_t> stored = find_unit(tx, unit.key()); !stored)
      ++missing;
    else if (!has_intact_reports(tx, *stored))
      damaged.push_back(*stored);
  }
  return missing + damaged.size();
}

llvm::Error check_record(const v1::RecordRequest &request) {
  if (llvm::Error error = check_origin(request.origin()))
    return error;
  if (llvm::Error error = check_name(request.origin().series(), "series", /*required=*/true))
    return error;
  if (request.setup().metric_version() != metric_version)
    return fail(ErrorKind::not_ready, "the reports have metric version " +
                                          llvm::Twine(request.setup().metric_version()) +
                                          " and the server has " + llvm::Twine(metric_version) +
                                          "; use the same release on both");
  if (llvm::Error error =
          limits::check(request.gate().ByteSizeLong(), max_setup_bytes, "bytes in the gate"))
    return error;
  if (request.units().empty())
    return llvm::createStringError("there is no report to record");
  if (llvm::Error error =
          limits::check(request.setup().ByteSizeLong(), max_setup_bytes, "bytes of setup"))
    return error;
  for (const v1::RecordedUnit &unit : request.units())
    if (llvm::Error error =
            limits::check(unit.path().size(), limits::path_bytes, "bytes in a path"))
      return error;
  return limits::check(request.units_size(), limits::units, "units");
}

} // namespace

llvm::Expected<StartedRun> accept_sources(Database &database, Toolchains &toolchains,
                                          const v1::SubmitRequest &request,
                                          CompileCheck can_compile, size_t max_queued_jobs) {
  const std::string &project = request.origin().project();
  if (llvm::Error error = check_origin(request.origin()))
    return error;
  if (llvm::Error error = check_name(request.request_id(), "request", /*required=*/false))
    return error;
  if (llvm::Error error =
          limits::check(request.gate().ByteSizeLong(), max_setup_bytes, "bytes in the gate"))
    return error;
  llvm::Expected<std::shared_ptr<const Toolchain>> toolchain = toolchains.find(request.toolchain());
  if (!toolchain)
    return toolchain.takeError();

  v1::Sources sources = request.sources();
  if (request.has_sources_digest())
    if (llvm::Error error = load_upload(database, project, request.sources_digest(), sources))
      return error;
  llvm::Expected<std::vector<PackedBlob>> blobs = detach_contents(database, project, sources);
  if (!blobs)
    return blobs.takeError();
  llvm::Expected<v1::Plan> plan = plan_submission(
      sources, **toolchain, {request.variants().begin(), request.variants().end()},
      request.target(), {request.audits().begin(), request.audits().end()}, &toolchains);
  if (!plan)
    return plan.takeError();
  size_t unlisted = llvm::count_if(plan->units(), [](auto &unit) { return unit.files().empty(); });
  if (llvm::Error error = limits::check(unlisted * plan->files_size(), limits::unlisted_reads,
                                        "files for units that do not list theirs in Unit.files"))
    return error;
  plan->set_build((*toolchain)->build());
  // Projects share no units: one project's worker must not be able to supply another's results.
  for (v1::PlannedUnit &unit : *plan->mutable_units())
    unit.set_key(KeyBuilder().add(project).add(unit.key()).finish());
  std::vector<int64_t> damaged;
  size_t new_jobs = count_new_units(database, *plan, damaged);
  if (llvm::Error error = limits::check(new_jobs, max_queued_jobs, "units to compile"))
    return error;
  if (new_jobs != 0)
    if (llvm::Error error = can_compile(**toolchain))
      return error;

  NewRun run = describe_run(request, *plan);
  run.needs_compiling = new_jobs != 0;
  Transaction tx = database.write();
  for (int64_t unit : damaged)
    stop_reusing(tx, unit);
  int64_t project_id = ensure_project(tx, project);
  for (const PackedBlob &blob : *blobs)
    store_upload(tx, project_id, blob);
  llvm::Expected<StartedRun> started = start_run(tx, run);
  if (!started)
    return started;
  if (!started->repeated) {
    if (size_t queued = count_jobs(tx); new_jobs != 0 && queued + new_jobs > max_queued_jobs)
      return fail(ErrorKind::busy, "the queue has " + llvm::Twine(queued) + " jobs, and " +
                                       llvm::Twine(new_jobs) + " more would pass its limit of " +
                                       llvm::Twine(max_queued_jobs));
    for (const v1::File &file : plan->files())
      if (llvm::Error error = renew_upload(tx, project, file.digest()))
        return error;
    enqueue_plan(tx, started->id, *plan);
  }
  tx.commit();
  return started;
}

llvm::Expected<StartedRun> accept_reports(Database &database, const v1::RecordRequest &request) {
  if (llvm::Error error = check_record(request))
    return error;
  std::vector<UnitReport> reports;
  std::vector<UnitRecord> units;
  std::set<std::string> keys;
  for (const v1::RecordedUnit &unit : request.units()) {
    std::string key = KeyBuilder()
                          .add(request.origin().project())
                          .add(unit.path())
                          .add(unit.report_digest())
                          .finish();
    if (!keys.insert(key).second)
      continue;
    auto report = std::make_shared<v1::ObjectReport>();
    if (llvm::Error error =
            load_upload(database, request.origin().project(), unit.report_digest(), *report))
      return within(unit.path(), std::move(error));
    reports.push_back({unit.path(), std::move(report)});
    // The blob is stored already, so its digest is all that is needed of it.
    units.push_back({.key = key,
                     .name = unit.path(),
                     .reports = {{stock_variant, {.digest = unit.report_digest()}}}});
  }
  v1::VariantResult stock;
  stock.set_name(stock_variant);
  stock.set_debug_only(true);
  if (llvm::Error error = summarize_variant(reports, reports, stock))
    return error;

  NewRun run{.origin = request.origin(), .setup = request.setup()};
  run.units = units.size();
  run.for_gate = request.for_gate();
  run.gate = request.gate().SerializeAsString();
  run.inputs_digest = KeyBuilder().add_all(keys).add(request.partial() ? "partial" : "").finish();
  run.request_digest = run.inputs_digest;
  add_notes(run, request.notes());
  Transaction tx = database.write();
  llvm::Expected<StartedRun> started = start_run(tx, run);
  if (!started)
    return started;
  if (!started->repeated) {
    for (const UnitRecord &unit : units) {
      bool reused = find_unit(tx, unit.key).has_value();
      if (llvm::Error error =
              renew_upload(tx, request.origin().project(), unit.reports[0].second.digest))
        return error;
      add_unit_to_run(tx, started->id, store_unit(tx, unit), reused);
    }
    end_run(tx, started->id, request.partial() ? v1::Run::STATE_PARTIAL : v1::Run::STATE_COMPLETE,
            {stock});
    fail_replaced_damaged_runs(tx, started->id);
    rank_ended_run(tx, started->id);
  }
  tx.commit();
  return started;
}

} // namespace dwarfcov
