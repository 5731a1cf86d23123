#include "client/cli/interrupts.h"
#include "client/commands/commands.h"
#include "client/connection/measuring.h"
#include "dwarfcov/v1/explain.pb.h"
#include "toolchain/target.h"

#include "llvm/ADT/StringExtras.h"

namespace dwarfcov {
namespace {

llvm::Expected<ExitCode> measure_targets(MeasureCommandOptions options) {
  std::vector<std::string> targets;
  for (llvm::StringRef given : llvm::split(options.target, ',')) {
    std::string target = given.trim().str();
    if (llvm::Error error = target_flags(target, "", /*is_clang=*/true).takeError())
      return error;
    if (!target.empty() && !llvm::is_contained(targets, short_target(target)))
      targets.push_back(short_target(target));
  }
  if (targets.empty())
    return llvm::createStringError("--target '" + options.target + "' names no target");
  if (llvm::Error error = options.use_pass_plugins())
    return error;
  Interrupts interrupts;
  const std::string series = options.identity.series;
  v1::TargetRuns all;
  ExitCode worst = ExitCode::fine;
  for (const std::string &target : targets) {
    options.target = target;
    // In one series, each target would replace the one before.
    if (!series.empty())
      options.identity.series = llvm::join_items('/', series, target);
    llvm::Expected<Measurement> measured = measure(options, interrupts.token());
    if (!measured)
      return within(target, measured.takeError());
    worst = std::max(worst, tell_outcome(measured->run));
    *all.add_runs() = std::move(measured->run);
  }
  options.output.print(all);
  return worst;
}

} // namespace

void add_measure(Command program) {
  auto options = std::make_shared<MeasureCommandOptions>();
  Command command =
      program.subcommand("measure", "Compile sources in each variant, and record the result");
  options->add_to(command);
  options->add_variants_and_audits(command);
  options->add_pass_plugins(command);
  command.on_run([options] {
    if (options->target.find(',') != std::string::npos)
      return measure_targets(*options);
    return measure_and_print(*options, [&](Connection &, const v1::Run &run, ExitCode code) {
      options->output.print(run);
      return code;
    });
  });
}

} // namespace dwarfcov
