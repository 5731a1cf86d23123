#include "client/ci/comparison.h"

#include "client/ci/base.h"
#include "client/ci/saved_file.h"
#include "client/connection/binaries.h"
#include "client/sources/work_tree.h"
#include "metrics/compare/build_variant.h"
#include "report/badge.h"
#include "report/changes.h"
#include "report/ci_formats.h"
#include "support/output_file.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Support/Threading.h"

#include "llvm/ADT/StringExtras.h"

namespace dwarfcov {
namespace {

constexpr size_t max_changes = 1000;

/// One variant of a saved run, ready to compare.
struct LoadedRun {
  std::shared_ptr<const v1::SavedRun> saved;
  std::string variant;
  RunReport report;
  std::map<std::string, std::vector<uint32_t>> line_hashes;

  ComparedRun view() {
    return {saved->run(), variant, report, [this](const auto &file) { return line_hashes[file]; }};
  }
};

llvm::Expected<LoadedRun> load_binary(const Operand &operand) {
  BinaryOptions options{.files = {operand.file}};
  options.reader.list_undescribed = true;
  options.reader.threads = llvm::hardware_concurrency().compute_thread_count();
  llvm::Expected<BinaryReports> reports = measure_binaries(options, *operand.identity);
  if (!reports)
    return reports.takeError();
  auto saved = std::make_shared<v1::SavedRun>();
  LoadedRun loaded{.saved = saved, .report = std::move(reports->merged)};
  v1::Run &run = *saved->mutable_run() = reports->run;
  run.set_commit(as_text(operand.file));
  run.set_series("binaries");
  *run.mutable_variants(0)->mutable_totals() = loaded.report.totals();
  if (llvm::Error error = select_variant(run, operand.selector.variant()).moveInto(loaded.variant))
    return within(operand.file, std::move(error));
  return loaded;
}

llvm::Expected<LoadedRun> load(Connection *connection, const Operand &operand) {
  if (operand.identity)
    return load_binary(operand);
  LoadedRun loaded{.saved = operand.saved};
  if (!loaded.saved) {
    llvm::Expected<v1::SavedRun> saved = operand.file.empty()
                                             ? fetch_run(*connection, operand.selector)
                                             : read_saved_run(operand.file);
    if (!saved)
      return saved.takeError();
    loaded.saved = std::make_shared<v1::SavedRun>(std::move(*saved));
  }
  if (llvm::Error error =
          select_variant(loaded.saved->run(), operand.selector.variant()).moveInto(loaded.variant))
    return within(operand.file, std::move(error));
  std::vector<std::shared_ptr<const v1::ObjectReport>> units;
  for (const v1::ObjectReport &report : loaded.saved->reports())
    if (report.variant() == loaded.variant)
      units.emplace_back(loaded.saved, &report);
  if (llvm::Error error = RunReport::merge(std::move(units)).moveInto(loaded.report))
    return within(operand.file, std::move(error));
  for (const v1::SavedRun::Source &source : loaded.saved->sources())
    llvm::append_range(loaded.line_hashes[source.file()], source.line_hashes());
  return loaded;
}

llvm::Expected<v1::CompareResponse> compare_locally(const v1::CompareRequest &request,
                                                    Connection *connection, Operand base,
                                                    const Operand &head) {
  llvm::Expected<LoadedRun> after = load(connection, head);
  if (!after)
    return after.takeError();
  if (base.selector.series().empty())
    base.selector.set_series(after->saved->run().series());
  llvm::Expected<LoadedRun> before = load(connection, base);
  if (!before)
    return reclassify(before.takeError(), ErrorKind::not_found, ErrorKind::base_missing);
  return compare_and_judge(before->view(), after->view(), request);
}

ExitCode exit_code_of(const v1::CompareResponse &response) {
  if (blocks_pipeline(response))
    return ExitCode::finding;
  if (is_partial(response))
    return ExitCode::run_failed;
  return response.verdict() == v1::CompareResponse::VERDICT_NO_BASE && !response.advisory()
             ? ExitCode::base_missing
             : ExitCode::fine;
}

llvm::Error check_report(const std::string &report) {
  std::vector<std::string> formats = {"text", "json", "markdown"};
  llvm::append_range(formats, comparison_formats());
  if (auto [format, file] = llvm::StringRef(report).split('=');
      file.empty() || !llvm::is_contained(formats, format.lower()))
    return llvm::createStringError("takes FORMAT=FILE, not '" + report + "'; the formats are " +
                                   llvm::join(formats, ", "));
  return check_output_path(llvm::StringRef(report).split('=').second.str());
}

} // namespace

void GateOptions::add_to(Command &command) {
  command.option("--variant", variant,
                 variant.empty() ? "The variant to compare (default: stock, but for the gate of a "
                                   "compilation database build)"
                                 : "The variant to compare");
  command.option("--max-drop", max_drop, "Percentage points that matched variables may lose");
  command.option("--max-function-drop", max_function_drop, "The same for each function");
  command.option("--max-lost-lines", max_lost_lines,
                 "Lines that matched variables may lose in all");
  command.option("--include", include, "Count only files that match; repeat for more");
  command.option("--exclude", exclude, "Never count files that match; repeat for more");
  for (const char *name : {"--include", "--exclude"})
    command.validate(name, check_glob);
  command.flag("--changed-functions-only", changed_functions_only,
               "Leave out functions whose source text is unchanged");
  add_filter_options(command, filter);
}

v1::CompareRequest GateOptions::request() const {
  v1::CompareRequest request;
  *request.mutable_filter() = filter;
  request.set_max_changes(max_changes);
  if (max_drop)
    request.set_max_drop(*max_drop);
  if (max_function_drop)
    request.set_max_function_drop(*max_function_drop);
  if (max_lost_lines)
    request.set_max_lost_lines(std::min<double>(*max_lost_lines, UINT32_MAX));
  request.set_default_limits(default_limits);
  request.mutable_include()->Add(include.begin(), include.end());
  request.mutable_exclude()->Add(exclude.begin(), exclude.end());
  request.set_changed_functions_only(changed_functions_only);
  return request;
}

void JudgeOptions::add_to(Command &command) {
  gate.add_to(command);
  command.flag("--advisory", advisory, "Report a regression or a missing base, but exit 0");
  command.option("--base-variant", base_variant, "Another variant for the base");
  command.option("--base-series", base_series, "Another series for the base");
  command.option("--base-branch", base_branch,
                 "Where to look for the merge base (default: the target or default branch)");
  command.option("--limit", limit, "How many losses and gains to list; 0 for up to 1000");
  command.option("--report", reports,
                 "Also write FORMAT=FILE, such as sarif=out.sarif; repeatable");
  command.validate("--report", check_report);
}

std::vector<std::string> comparison_formats() {
  return {"junit", "sarif", "gitlab", "html", "badge"};
}

Operand Operand::named(const std::string &name, const Identity &identity) {
  std::error_code ignored;
  bool is_revision = identity.checkout() && identity.checkout()->resolve(name);
  if (!is_revision &&
      (std::filesystem::is_regular_file(name, ignored) || name.starts_with('/') ||
       name.starts_with("./") || name.ends_with(".dwarfcov") || name.ends_with(".o"))) {
    llvm::file_magic magic;
    bool is_binary = std::filesystem::is_regular_file(name, ignored) &&
                     !llvm::identify_magic(name, magic) && magic != llvm::file_magic::unknown;
    return {.file = name, .identity = is_binary ? &identity : nullptr};
  }
  Operand operand;
  operand.selector.set_project(identity.project());
  operand.selector.set_commit(identity.commit(name));
  return operand;
}

llvm::Expected<v1::CompareResponse>
compare_operands(const JudgeOptions &options, Connection *connection, Operand base, Operand head) {
  if (options.falls_back_on_stock)
    return compare_build_or_stock([&](const char *variant) {
      JudgeOptions settled = options;
      settled.falls_back_on_stock = false;
      settled.gate.variant = variant;
      return compare_operands(settled, connection, base, head);
    });
  head.selector.set_variant(options.gate.variant);
  base.selector.set_variant(options.base_variant.empty() ? options.gate.variant
                                                         : options.base_variant);
  base.selector.set_series(options.base_series);
  v1::CompareRequest request = options.gate.request();
  if (!base.file.empty() || !head.file.empty())
    return compare_locally(request, connection, base, head);

  *request.mutable_base() = base.selector;
  *request.mutable_head() = head.selector;
  return connection->call(&Connection::Stub::Compare, request);
}

llvm::Expected<v1::CompareResponse> compare_with_base(const JudgeOptions &options,
                                                      Connection &connection,
                                                      const Identity &identity,
                                                      const v1::Run &head) {
  v1::CompareResponse response;
  if (llvm::Error error =
          select_variant(head, options.gate.variant).moveInto(*response.mutable_head_variant()))
    return error;
  v1::RunSelector wanted;
  wanted.set_project(head.project());
  wanted.set_series(options.base_series.empty() ? head.series() : options.base_series);
  wanted.set_variant(options.falls_back_on_stock    ? stock_variant
                     : options.base_variant.empty() ? options.gate.variant
                                                    : options.base_variant);
  llvm::Expected<ChosenBase> base =
      choose_base(connection, identity, wanted, head.id(), options.base_branch);
  if (!base)
    return base.takeError();

  if (base->run.run_id() == 0) {
    *response.mutable_head() = head;
    response.set_has_history(base->has_history);
    response.set_verdict(head.state() == v1::Run::STATE_COMPLETE
                             ? v1::CompareResponse::VERDICT_NO_BASE
                             : v1::CompareResponse::VERDICT_PARTIAL);
  } else {
    Operand before{.selector = base->run}, after{.selector = selector_of(head)};
    if (llvm::Error error =
            compare_operands(options, &connection, before, after).moveInto(response))
      return error;
  }
  response.set_base_choice(base->explanation);
  return response;
}

std::string render(v1::CompareResponse response, const std::string &format, size_t limit) {
  if (format == "junit")
    return to_junit(response);
  if (format == "sarif")
    return to_sarif(response);
  if (format == "gitlab")
    return to_code_quality(response);
  if (format == "badge")
    return to_badge(response.head(), response.head_variant());
  if (response.has_comparison() && limit != 0)
    keep_first_changes(*response.mutable_comparison(), limit);
  return format == "json"       ? to_json(response)
         : format == "markdown" ? to_comment(response)
         : format == "html"     ? describe(response).html()
                                : describe(response).text();
}

llvm::Expected<ExitCode> write_reports(const JudgeOptions &options, const std::string &format,
                                       v1::CompareResponse &response, const Pipeline &pipeline) {
  response.set_advisory(options.advisory);
  response.set_pull_request(pipeline.pull_request);
  // GitLab calls fixed whatever the target branch's report has and a merge request's lacks.
  auto text_in = [&](const std::string &own_format) {
    return own_format == "gitlab" && pipeline.is_gitlab_baseline
               ? "[]\n"
               : render(response, own_format, options.limit);
  };
  if (format != "text" && !response.base_choice().empty())
    tell(response.base_choice());
  llvm::outs() << text_in(format);
  for (llvm::StringRef report : options.reports) {
    auto [own_format, file] = report.split('=');
    if (llvm::Error error = write_output_file(file.str(), text_in(own_format.lower())))
      return error;
  }
  return exit_code_of(response);
}

} // namespace dwarfcov
