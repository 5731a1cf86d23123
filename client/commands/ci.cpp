// `dwarfcov ci`: the one step of a pipeline, which measures, finds the base, reports and gates.

#include "client/ci/comparison.h"
#include "client/ci/saved_file.h"
#include "client/ci/worst_losses.h"
#include "client/cli/interrupts.h"
#include "client/commands/commands.h"
#include "client/commands/malloc_tuning.h"
#include "client/connection/binaries.h"
#include "client/connection/measuring.h"
#include "client/sources/work_tree.h"
#include "metrics/compare/build_variant.h"
#include "support/files.h"

#include "llvm/Support/Process.h"

namespace dwarfcov {
namespace {

struct CiOptions {
  MeasureCommandOptions measure = {.for_gate = true};
  JudgeOptions judge = {.gate = {.variant = "", .default_limits = true}};
  std::vector<std::string> binaries;
  std::vector<std::string> debug_directories;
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

llvm::Expected<Measurement> measure_what_was_built(const CiOptions &options) {
  const MeasureCommandOptions &measure = options.measure;
  if (!measure.project.flags.empty())
    return llvm::createStringError("--binary compiles nothing, so it takes no flags after \"--\"");
  BinaryOptions binaries{
      .files = options.binaries,
      .reader = {.source_root = measure.project.source_root,
                 .debug_directories = options.debug_directories,
                 .allow_no_variables = true,
                 .threads = std::clamp<unsigned>(measure.connection.local.workers, 1, 256)},
      .identity = measure.identity,
      .for_recording = true};
  llvm::append_range(binaries.files, measure.project.files);
  tune_malloc(binaries.reader.threads);
  llvm::Expected<Identity> identity = Identity::find(measure.identity);
  if (!identity)
    return identity.takeError();
  llvm::Expected<BinaryReports> reports = measure_binaries(binaries, *identity);
  if (!reports)
    return reports.takeError();
  ConnectionOptions to_record = measure.connection;
  to_record.local.create_database = true;
  to_record.local.workers = 0;
  llvm::Expected<Connection> connection = Connection::open(to_record);
  if (!connection)
    return connection.takeError();
  llvm::Expected<v1::Run> run = record_binaries(*connection, *identity, *reports, measure.gate);
  if (!run)
    return run.takeError();
  return Measurement{std::move(*identity),
                     std::move(*connection),
                     std::move(*run),
                     {.source_root = reports->source_root}};
}

/// The gate judges the build, unless the user has asked for other code: that for another target,
/// or that of the compiler whose commits are measured.
void choose_variant(CiOptions &options) {
  MeasureCommandOptions &measure = options.measure;
  std::string &variant = options.judge.gate.variant;
  bool has_build = options.binaries.empty() && !measure.project.build_directory.empty();
  if (variant.empty()) {
    bool follows_compiler = !measure.identity.repository.empty() && !measure.toolchain.empty();
    variant =
        has_build && measure.target.empty() && !follows_compiler ? build_variant : stock_variant;
    options.judge.falls_back_on_stock =
        variant == build_variant && options.judge.base_variant.empty();
  }
  measure.needs_build = has_build && llvm::StringRef(variant).equals_insensitive(build_variant);
}

void suggest_own_compiler(const v1::Run &run) {
  if (run.progress().failed() != 0 && run.setup().build_compilers_size() == 1 &&
      !is_built_by_toolchain(run.setup()))
    tell("note: " + run.setup().toolchain().version() +
         " compiles each unit too. If only the build's " + run.setup().build_compilers(0) +
         " can, name that with --toolchain.");
}

llvm::Expected<ExitCode> ci(CiOptions &options) {
  choose_variant(options);
  options.measure.gate = options.judge.gate.request();
  options.measure.gate.mutable_head()->set_variant(options.judge.gate.variant);
  // Reading binaries leaves nothing to cancel, so there a signal simply ends the program.
  std::optional<Interrupts> interrupts;
  std::stop_token stop =
      options.binaries.empty() ? interrupts.emplace().token() : std::stop_token();
  llvm::Expected<Measurement> measured =
      options.binaries.empty() ? measure(options.measure, stop) : measure_what_was_built(options);
  if (!measured)
    return measured.takeError();
  auto &[identity, connection, run, project] = *measured;
  identity = identity.at(run.commit(), "");
  ExitCode own_code = tell_outcome(run);
  suggest_own_compiler(run);

  llvm::Expected<v1::CompareResponse> response = judge_run(options, connection, identity, run);
  // The run is saved after the comparison, whose base may be the same file.
  if (!options.save.empty() && has_results(run))
    if (llvm::Error error = save_run(connection, selector_of(run), options.save))
      return llvm::joinErrors(std::move(error), response.takeError());
  if (!response)
    return response.takeError();
  if (!options.binaries.empty() && run.variants(0).totals().variables() == 0 &&
      response->reasons().empty())
    return llvm::createStringError(
        options.binaries.front() +
        ": has no variables to gate on; compile with -g, and do not strip it");
  add_lost_lines_text(*response, connection, options.binaries.empty() ? "" : project.source_root);
  add_guilty_passes(*response, options.measure, *measured, stop);
  llvm::Expected<ExitCode> code =
      write_reports(options.judge, options.measure.output.format, *response, identity.pipeline());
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
  command.option("--binary", options->binaries,
                 "Compile nothing, and gate on these files of the build");
  command.exclusive("--binary", "--build-dir");
  command.option("--debug-dir", options->debug_directories,
                 "Where to look for their debug files, before /usr/lib/debug");
  command.option("--base", options->base, "A commit or saved run (default: the merge base)");
  command.option("--save", options->save, "Also write the run to this file");
  command.validate("--save", check_output_path);
  options->judge.add_to(command);
  command.on_run([options] { return ci(*options); });
}

} // namespace dwarfcov
