#include "metrics/score/analyze.h"

#include "client/commands/commands.h"
#include "client/commands/malloc_tuning.h"
#include "client/connection/query.h"
#include "client/connection/submit.h"
#include "metrics/audit/merge.h"
#include "metrics/model/run_report.h"
#include "metrics/score/measure.h"
#include "report/csv.h"
#include "support/digest.h"
#include "support/files.h"
#include "support/text.h"
#include "toolchain/variant_table.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Threading.h"

namespace dwarfcov {
namespace {

namespace fs = std::filesystem;

/// A binary can name any number of compilers and flags, and a run's setup has a limit.
constexpr size_t max_setup_words = 100;
constexpr size_t max_setup_word_bytes = 100;

struct AnalyzeCommandOptions {
  std::vector<std::string> binaries;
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

/// The reports that were read from all the binaries.
struct BinaryReports {
  std::vector<std::shared_ptr<const v1::ObjectReport>> objects;
  std::vector<std::string> names;
  std::set<std::string> producers;
  /// A message for each binary of which nothing could be read.
  std::vector<std::string> problems;
};

std::string name_of(const std::string &binary) {
  return as_text(fs::path(llvm::StringRef(binary).rtrim('/').str()).filename().native());
}

llvm::Expected<BinaryReports> read_binaries(const AnalyzeCommandOptions &options) {
  BinaryReports reports;
  std::set<fs::path> seen;
  for (const std::string &binary : options.binaries) {
    // A glob such as libz.so* names one file several times.
    std::error_code error;
    if (!seen.insert(fs::canonical(binary, error)).second && !error)
      continue;
    llvm::Expected<Analysis> analysis = analyze_file(binary, options.reader);
    if (!analysis && !options.reader.allow_partial)
      return analysis.takeError();
    if (!analysis) {
      reports.problems.push_back(as_text(llvm::toString(analysis.takeError())));
      continue;
    }
    reports.producers.merge(analysis->producers);
    for (v1::ObjectReport &report : analysis->reports) {
      reports.names.push_back(name_of(binary) + "#" + std::to_string(reports.names.size() + 1));
      reports.objects.push_back(std::make_shared<v1::ObjectReport>(std::move(report)));
    }
  }
  if (reports.objects.empty())
    return llvm::createStringError(reports.problems.empty() ? options.binaries.front() +
                                                                  ": has no debug info, and no code"
                                                            : reports.problems.front());
  return reports;
}

/// gcc names its flags after its version, and so does clang with -grecord-command-line.
v1::Setup setup_of(const std::set<std::string> &producers) {
  std::set<llvm::StringRef> compilers, flags;
  for (llvm::StringRef producer : producers) {
    llvm::StringRef compiler = producer.split(" -").first;
    compilers.insert(compiler);
    for (llvm::StringRef word : llvm::split(producer.drop_front(compiler.size()), ' '))
      if (word.starts_with("-") && !word.contains('/') && word.size() <= max_setup_word_bytes)
        flags.insert(word);
  }
  v1::Setup setup;
  setup.set_metric_version(metric_version);
  std::string version = llvm::join(compilers, "; ");
  setup.mutable_toolchain()->set_digest(digest_of(version));
  setup.mutable_toolchain()->set_version(
      as_text(version.substr(0, max_setup_words * max_setup_word_bytes / 10)));
  for (llvm::StringRef flag : flags)
    if (static_cast<size_t>(setup.flags_size()) < max_setup_words)
      setup.add_flags(flag.str());
  return setup;
}

/// Builds the run as it would be recorded.
v1::Run make_run(const AnalyzeCommandOptions &options, const Identity &identity,
                 const BinaryReports &reports, const RunReport &merged) {
  v1::Run run;
  run.set_project(identity.project());
  run.set_series(!options.query.identity.series.empty() ? options.query.identity.series
                 : options.binaries.size() == 1         ? name_of(options.binaries.front())
                                                        : "binaries");
  run.set_commit(identity.commit(options.query.identity.commit));
  run.set_branch(identity.branch());
  run.mutable_notes()->Add(reports.problems.begin(), reports.problems.end());
  for (const std::string &problem : merged.problems())
    run.add_notes(problem);
  run.set_state(run.notes().empty() ? v1::Run::STATE_COMPLETE : v1::Run::STATE_PARTIAL);
  run.mutable_progress()->set_units(reports.objects.size());
  run.mutable_progress()->set_finished(reports.objects.size());
  *run.mutable_setup() = setup_of(reports.producers);
  v1::VariantResult &stock = *run.add_variants();
  stock.set_name(stock_variant);
  stock.set_debug_only(true);
  stock.set_code_digest(merged.code_digest());
  std::vector<UnitReport> units;
  units.reserve(reports.objects.size());
  for (const auto &[name, report] : llvm::zip(reports.names, reports.objects))
    units.push_back({name, report});
  *stock.mutable_sizes() = merge_sizes(units);
  return run;
}

RunInputs inputs_of(const RunReport &merged, const std::string &source_root) {
  std::set<llvm::StringRef> files;
  for (const RunReport::Function &function : merged.all_functions())
    files.insert(function.key.file);
  RunInputs inputs{.kind = RunInputs::Kind::binaries};
  for (llvm::StringRef file : files)
    inputs.files.push_back(absolute_from(source_root, file.str()));
  return inputs;
}

llvm::Expected<v1::Run> record(ConnectionOptions options, const Identity &identity,
                               const RunInputs &inputs, const BinaryReports &reports,
                               const v1::Run &run) {
  llvm::Expected<RunOrigin> run_origin = identity.origin_for(inputs);
  if (!run_origin)
    return run_origin.takeError();
  options.local.create_database = true;
  llvm::Expected<Connection> connection = Connection::open(options);
  if (!connection)
    return connection.takeError();
  v1::RecordRequest request;
  *request.mutable_origin() = run_origin->origin;
  request.mutable_origin()->set_series(run.series());
  *request.mutable_setup() = run.setup();
  *request.mutable_notes() = run.notes();
  if (!run_origin->note.empty())
    request.add_notes(run_origin->note);
  request.set_partial(run.state() == v1::Run::STATE_PARTIAL);
  std::vector<std::pair<std::string, const v1::ObjectReport *>> units;
  for (const auto &[name, report] : llvm::zip(reports.names, reports.objects))
    units.emplace_back(name, report.get());
  return record_reports(*connection, std::move(request), units);
}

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
void print(const AnalyzeCommandOptions &options, const Identity &identity, const v1::Run &run,
           const RunReport &merged) {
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
      return identity.source(options.reader.source_root, run.commit(), file);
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

llvm::Expected<ExitCode> analyze(AnalyzeCommandOptions &options) {
  if (options.binaries.empty())
    return llvm::createStringError("name the binaries to read: dwarfcov analyze BINARY...");
  options.reader.threads = std::clamp<uint64_t>(options.threads, 1, 256);
  tune_malloc(options.reader.threads);
  options.reader.debug_directories.emplace_back("/usr/lib/debug");
  if (options.query.output.format == "llvm-statistics") {
    if (llvm::Error error = print_llvm_statistics(options))
      return error;
    if (!options.records())
      return ExitCode::fine;
  }
  llvm::Expected<Identity> identity = Identity::find(options.query.identity);
  if (!identity)
    return identity.takeError();
  std::string &root = options.reader.source_root;
  root = root.empty() ? identity->root() : fs::absolute(root).native();

  llvm::Expected<BinaryReports> reports = read_binaries(options);
  if (!reports)
    return reports.takeError();
  llvm::Expected<RunReport> merged = RunReport::merge(reports->objects, options.reader.threads);
  if (!merged)
    return merged.takeError();
  v1::Run run = make_run(options, *identity, *reports, *merged);
  if (options.records())
    if (llvm::Error error =
            record(options.query.connection, *identity, inputs_of(*merged, root), *reports, run)
                .moveInto(run))
      return error;
  if (run.variants_size() != 1)
    return fail(ErrorKind::run_failed, "the server's answer lacks the run's totals");
  *run.mutable_variants(0)->mutable_totals() =
      options.filters() ? llvm::cantFail(merged->totals(options.filter)) : merged->totals();
  if (options.filters())
    run.add_notes("these totals are of the variables that match the filter");
  ExitCode code = tell_outcome(run);
  print(options, *identity, run, *merged);
  return code;
}

} // namespace

void add_analyze(Command program) {
  auto options = std::make_shared<AnalyzeCommandOptions>();
  Command command = program.subcommand("analyze", "Measure binaries that are already built");
  command.option("BINARY", options->binaries, "Executables, libraries, objects or archives");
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
