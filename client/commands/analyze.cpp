#include "client/commands/commands.h"
#include "client/commands/malloc_tuning.h"
#include "client/connection/binaries.h"
#include "client/connection/query.h"
#include "client/symptoms/backtrace.h"
#include "client/symptoms/core_file.h"
#include "report/csv.h"
#include "toolchain/variant_table.h"

#include "llvm/Support/Threading.h"

namespace dwarfcov {
namespace {

struct AnalyzeCommandOptions {
  std::vector<std::string> binaries;
  std::string at;
  AnalyzeOptions reader;
  uint64_t threads = llvm::hardware_concurrency().compute_thread_count();
  uint64_t limit = 10;
  bool record = false;
  /// Telling this command where a run belongs is asking for it to be recorded.
  bool names_destination = false;
  bool no_record = false;
  v1::Filter filter;
  QueryOptions query;

  bool records() const { return !no_record && (record || names_destination); }
  bool filters() const { return filter.ByteSizeLong() != 0; }
};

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
void print(const AnalyzeCommandOptions &options, const Identity &identity,
           const BinaryReports &reports) {
  const v1::Run &run = reports.run;
  const RunReport &merged = reports.merged;
  const OutputOptions &output = options.query.output;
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

llvm::Error print_llvm_statistics(const AnalyzeCommandOptions &options) {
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

llvm::Expected<ExitCode> print_frames(AnalyzeCommandOptions &options, const Identity &identity) {
  std::vector<std::string> files = options.binaries;
  std::ranges::partition(files, std::not_fn(is_core_file));
  if (files.size() != (options.at.empty() ? 2 : 1) || is_core_file(files[0]))
    return llvm::createStringError("name one binary, and either its core file or --at: "
                                   "dwarfcov analyze BINARY CORE");
  const OutputOptions &output = options.query.output;
  if (options.filters() || llvm::is_contained({"csv", "llvm-statistics"}, output.format))
    return llvm::createStringError("frames are printed whole, as text, JSON or Markdown");
  options.reader.source_root = source_root_of(options.reader.source_root, identity);
  llvm::Expected<v1::Backtrace> frames =
      options.at.empty() ? backtrace_of_core(files[0], files[1], options.reader)
                         : backtrace_at(files[0], options.at, options.reader, options.limit);
  if (!frames)
    return frames.takeError();
  output.print(*frames);
  return ExitCode::fine;
}

llvm::Expected<ExitCode> analyze(AnalyzeCommandOptions &options) {
  if (options.binaries.empty())
    return llvm::createStringError("name the binaries to read: dwarfcov analyze BINARY...");
  options.reader.threads = std::clamp<uint64_t>(options.threads, 1, 256);
  tune_malloc(options.reader.threads);
  bool wants_frames = !options.at.empty() || llvm::any_of(options.binaries, is_core_file);
  if (options.query.output.format == "llvm-statistics" && !wants_frames) {
    if (llvm::Error error = print_llvm_statistics(options))
      return error;
    if (!options.records())
      return ExitCode::fine;
  }
  llvm::Expected<Identity> identity = Identity::find(options.query.identity);
  if (!identity)
    return identity.takeError();
  if (wants_frames)
    return print_frames(options, *identity);
  llvm::Expected<BinaryReports> reports = measure_binaries(
      {options.binaries, options.reader, options.query.identity, options.records()}, *identity);
  if (!reports)
    return reports.takeError();
  v1::Run &run = reports->run;
  if (options.records()) {
    options.query.connection.local.create_database = true;
    llvm::Expected<Connection> connection = Connection::open(options.query.connection);
    if (!connection)
      return connection.takeError();
    if (llvm::Error error = record_binaries(*connection, *identity, *reports, {}).moveInto(run))
      return error;
  }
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

} // namespace

void add_analyze(Command program) {
  auto options = std::make_shared<AnalyzeCommandOptions>();
  Command command = program.subcommand("analyze", "Measure binaries that are already built");
  command.option("BINARY", options->binaries,
                 "Executables, libraries, objects or archives; or one and its core file");
  command.option("--at", options->at,
                 "List the frames and variables at ADDRESS, SYMBOL+OFFSET or FILE:LINE");
  command.only_on_command_line("--at");
  command.option("--debug-dir", options->reader.debug_directories,
                 "Where to look for debug, .dwo and dwz files, before /usr/lib/debug");
  command.option("--arch", options->reader.architecture, "The slice of a fat Mach-O file");
  command.option("--source-root", options->reader.source_root,
                 "File names are relative to this (default: the checkout, or this folder)");
  command.flag("--allow-partial", options->reader.allow_partial,
               "Measure what can be read, mark the result partial and exit 3");
  command.option("--threads", options->threads, "Threads to read with");
  command.option("--limit", options->limit, "Rows in each list; 0 for all");
  add_filter_options(command, options->filter);
  command.flag("--record", options->record,
               "Record the result; naming its project, series, commit, parent, branch, "
               "server or database here or in [analyze] implies this");
  options->query.identity.add_for_recording(command);
  options->query.connection.add_to(command);
  command.only_for_command("--record");
  for (const char *name :
       {"--project", "--series", "--commit", "--parent", "--branch", "--server", "--db"})
    command.note_if_given_for_command(name, options->names_destination);
  command.flag("--no-record", options->no_record, "Do not record, whatever else is set");
  options->query.output.add_to(command, {"csv", "llvm-statistics"});
  command.on_run([options] { return analyze(*options); });
}

} // namespace dwarfcov
