#include "client/commands/plain_analyze.h"

#include "client/commands/malloc_tuning.h"
#include "client/connection/binaries.h"
#include "report/csv.h"
#include "toolchain/variant_table.h"

#include "llvm/Support/Threading.h"

namespace dwarfcov {
namespace {

v1::Overview overview_of(const v1::Run &run, const RunReport &merged, v1::Filter filter,
                         size_t limit) {
  filter.set_with_lines(!filter.variable().empty());
  v1::Overview overview;
  *overview.mutable_run() = run;
  overview.set_variant(stock_variant);
  auto list = [&](auto lister, auto &rows) {
    size_t total = 0;
    Page page = {.limit = limit == 0 ? SIZE_MAX : limit, .total = &total};
    for (auto &row : llvm::cantFail((merged.*lister)(filter, page)))
      *rows.Add() = std::move(row);
    return total;
  };
  overview.set_total_files(list(&RunReport::files, *overview.mutable_files()));
  overview.set_total_functions(list(&RunReport::functions, *overview.mutable_functions()));
  overview.set_total_variables(list(&RunReport::variables, *overview.mutable_variables()));
  return overview;
}

/// Prints the result. The filter's globs must have been validated.
void print(const PlainAnalyzeOptions &options, const Identity &identity,
           const BinaryReports &reports) {
  const v1::Run &run = reports.run;
  const RunReport &merged = reports.merged;
  const OutputOptions &output = options.output;
  if (output.format == "json") {
    output.print(run);
  } else if (output.format == "csv") {
    llvm::outs() << csv_header();
    llvm::cantFail(merged.for_each_variable(
        options.filter, [](const v1::VariableRow &row) { llvm::outs() << csv_row(row); }));
  } else if (output.format != "llvm-statistics") {
    v1::Overview overview = overview_of(run, merged, options.filter, options.limit);
    output.print(overview, run.variants(0).totals(), [&](const std::string &file) {
      return identity.source(reports.source_root, run.commit(), file);
    });
  }
}

llvm::Error print_llvm_statistics(const PlainAnalyzeOptions &options) {
  if (options.filters() || options.reader.allow_partial)
    return llvm::createStringError("--format llvm-statistics counts whole files, so it takes "
                                   "neither filters nor --allow-partial");
  std::string all;
  for (const std::string &binary : options.binaries) {
    llvm::Expected<std::string> text = llvm_statistics_of(binary, options.reader);
    if (!text)
      return text.takeError();
    all += *text;
  }
  llvm::outs() << all;
  return llvm::Error::success();
}

} // namespace

Command PlainAnalyzeOptions::add_command(Command program) {
  threads = llvm::hardware_concurrency().compute_thread_count();
  Command command = program.subcommand("analyze", "Measure binaries that are already built");
  command.option("BINARY", binaries,
                 "Executables, libraries, objects or archives; or one and its core file");
  command.option("--debug-dir", reader.debug_directories,
                 "Where to look for debug, .dwo and dwz files, before /usr/lib/debug");
  command.option("--arch", reader.architecture, "The slice of a fat Mach-O file");
  command.option("--source-root", reader.source_root,
                 "File names are relative to this (default: the checkout, or this folder)");
  command.flag("--allow-partial", reader.allow_partial,
               "Measure what can be read, mark the result partial and exit 3");
  command.option("--threads", threads, "Threads to read with");
  command.option("--limit", limit, "Rows in each list; 0 for all");
  output.add_to(command, {"csv", "llvm-statistics"});
  return command;
}

llvm::Error PlainAnalyzeOptions::prepare() {
  if (binaries.empty())
    return llvm::createStringError("name the binaries to read: dwarfcov analyze BINARY...");
  reader.threads = std::clamp<uint64_t>(threads, 1, 256);
  tune_malloc(reader.threads);
  return llvm::Error::success();
}

llvm::Expected<ExitCode> analyze_binaries(const PlainAnalyzeOptions &options,
                                          const Recorder &record) {
  if (options.output.format == "llvm-statistics") {
    if (llvm::Error error = print_llvm_statistics(options))
      return error;
    if (!record)
      return ExitCode::fine;
  }
  llvm::Expected<Identity> identity = Identity::find(options.identity);
  if (!identity)
    return identity.takeError();
  llvm::Expected<BinaryReports> reports = measure_binaries(
      {options.binaries, options.reader, options.identity, record != nullptr}, *identity);
  if (!reports)
    return reports.takeError();
  v1::Run &run = reports->run;
  if (record)
    if (llvm::Error error = record(*identity, *reports).moveInto(run))
      return error;
  if (run.variants_size() != 1)
    return fail(ErrorKind::run_failed, "the server's answer lacks the run's totals");
  *run.mutable_variants(0)->mutable_totals() =
      options.filters() ? llvm::cantFail(reports->merged.totals(options.filter))
                        : reports->merged.totals();
  if (options.filters())
    run.add_notes("these totals are of the variables that match the filter");
  ExitCode code = tell_outcome(run);
  print(options, *identity, *reports);
  return code;
}

} // namespace dwarfcov
