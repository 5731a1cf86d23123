// `dwarfcov ci`: the one step of a pipeline, which measures, finds the base, reports and gates.

#include "client/ci/comparison.h"
#include "client/ci/saved_file.h"
#include "client/cli/interrupts.h"
#include "client/commands/commands.h"
#include "client/connection/measuring.h"
#include "client/sources/work_tree.h"
#include "support/files.h"

#include "llvm/Support/Process.h"

namespace dwarfcov {
namespace {

constexpr double default_max_drop = 0.5;

struct CiOptions {
  MeasureCommandOptions measure = {.for_gate = true};
  JudgeOptions judge;
  std::string base;
  std::string save;
};

llvm::Expected<v1::CompareResponse> judge_run(const CiOptions &options, Connection &connection,
                                              const Identity &identity, const v1::Run &run) {
  v1::CompareResponse response;
  *response.mutable_head() = run;
  response.set_head_variant(options.judge.gate.variant);
  response.set_verdict(v1::CompareResponse::VERDICT_PARTIAL);
  if (!has_results(run))
    return response;
  if (options.base.empty())
    return compare_with_base(options.judge, connection, identity, run);

  Operand base = Operand::named(options.base, identity), head{.selector = selector_of(run)};
  if (!base.file.empty() && !llvm::sys::fs::exists(base.file)) {
    // This happens on a pipeline's first run, before any file was saved.
    if (run.state() == v1::Run::STATE_COMPLETE)
      response.set_verdict(v1::CompareResponse::VERDICT_NO_BASE);
    response.set_base_choice("The base's file " + base.file + " does not exist.");
    return response;
  }
  if (llvm::Error error =
          compare_operands(options.judge, &connection, base, head).moveInto(response))
    return error;
  response.set_base_choice("The base is " + options.base + ", as given.");
  return response;
}

llvm::Error append_step_summary(const v1::CompareResponse &response, size_t limit) {
  std::string path = llvm::sys::Process::GetEnv("GITHUB_STEP_SUMMARY").value_or("");
  if (path.empty())
    return llvm::Error::success();
  if (llvm::Error error =
          write_file(path, render(response, "markdown", limit) + "\n", llvm::sys::fs::OF_Append))
    return fail(ErrorKind::run_failed, "cannot write " + llvm::toString(std::move(error)));
  return llvm::Error::success();
}

llvm::Expected<ExitCode> ci(CiOptions &options) {
  options.judge.gate.max_drop = options.judge.gate.max_drop.value_or(default_max_drop);
  Interrupts interrupts;
  llvm::Expected<Measurement> measured = measure(options.measure, interrupts.token());
  if (!measured)
    return measured.takeError();
  auto &[identity, connection, run] = *measured;
  identity = identity.at(run.commit(), "");
  ExitCode own_code = tell_outcome(run);

  llvm::Expected<v1::CompareResponse> response = judge_run(options, connection, identity, run);
  // The run is saved after the comparison, whose base may be the same file.
  if (!options.save.empty() && has_results(run))
    if (llvm::Error error = save_run(connection, selector_of(run), options.save))
      return llvm::joinErrors(std::move(error), response.takeError());
  if (!response)
    return response.takeError();
  response->set_pull_request(identity.pipeline().pull_request);
  llvm::Expected<ExitCode> code =
      write_reports(options.judge, options.measure.output.format, *response);
  if (!code)
    return code;
  if (llvm::Error error = append_step_summary(*response, options.judge.limit))
    return error;
  return *code != ExitCode::fine ? *code : own_code;
}

} // namespace

void add_ci(Command program) {
  auto options = std::make_shared<CiOptions>();
  Command command = program.subcommand("ci", "Measure, compare with the base, report and gate");
  options->measure.add_to(command, comparison_formats());
  options->measure.add_variants_and_audits(command);
  command.option("--base", options->base, "A commit or saved run (default: the merge base)");
  command.option("--save", options->save, "Also write the run to this file");
  command.validate("--save", check_output_path);
  options->judge.add_to(command);
  command.on_run([options] { return ci(*options); });
}

} // namespace dwarfcov
