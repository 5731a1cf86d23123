#include "client/ci/replay.h"
#include "client/cli/interrupts.h"
#include "client/commands/commands.h"

namespace dwarfcov {
namespace {

struct BackfillOptions {
  std::string range;
  ReplayOptions replay = {.measure = {.for_gate = true}};
};

llvm::Expected<ExitCode> backfill(BackfillOptions &options) {
  if (options.range.empty())
    return llvm::createStringError("name the commits: dwarfcov backfill v1.0..main FILE...");
  Interrupts interrupts;
  auto [from, to] = llvm::StringRef(options.range).split("..");
  llvm::Expected<Replay> replay =
      Replay::start(options.replay, from == options.range ? from : to, interrupts.token());
  if (!replay)
    return replay.takeError();
  llvm::Expected<std::vector<v1::Commit>> commits =
      replay->repository().first_parents(options.range);
  if (!commits)
    return commits.takeError();

  // The newest commits are measured first, since new commits get compared with those.
  v1::GetTrendRequest request;
  size_t incomplete = 0;
  for (const auto &[done, commit] : llvm::enumerate(*commits)) {
    tell("[" + count_text(done + 1) + "/" + count_text(commits->size()) + "] " +
         commit_text(commit.id()) + " " + commit.subject());
    llvm::Expected<v1::Run> run = replay->run_of(commit);
    if (!run)
      return run.takeError();
    incomplete += run->state() != v1::Run::STATE_COMPLETE;
    if (has_results(*run) && request.commit().empty()) {
      request.set_project(run->project());
      request.set_series(run->series());
      request.set_branch(run->branch());
      request.set_commit(run->commit());
    }
  }

  if (!request.commit().empty()) {
    request.set_limit(std::min<size_t>(commits->size(), 1000));
    if (options.replay.measure.output.format != "json")
      request.set_verdicts(v1::GetTrendRequest::VERDICTS_ONE_VARIANT);
    llvm::Expected<v1::Trend> trend =
        replay->connection().call(&Connection::Stub::GetTrend, request);
    if (!trend)
      return trend.takeError();
    options.replay.measure.output.print(*trend);
  }
  if (incomplete != 0)
    return fail(ErrorKind::run_failed, count_text(incomplete) + " of " +
                                           count_text(commits->size(), "commit") +
                                           " could not be measured in full");
  return ExitCode::fine;
}

} // namespace

void add_backfill(Command program) {
  auto options = std::make_shared<BackfillOptions>();
  Command command = program.subcommand("backfill", "Measure a repository's earlier commits");
  command.option("RANGE", options->range, "Such as v1.0..main, or main for all of its history");
  options->replay.add_to(command);
  command.on_run([options] { return backfill(*options); });
}

} // namespace dwarfcov
