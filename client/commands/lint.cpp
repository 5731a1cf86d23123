#include "client/cli/output.h"
#include "client/commands/commands.h"
#include "proto/audit_counts.h"
#include "support/installation.h"
#include "support/process.h"

#include "metrics/lint/counters.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Threading.h"

#include <filesystem>
#include <set>

namespace dwarfcov {
namespace {

namespace fs = std::filesystem;

struct LintCommandOptions {
  std::vector<std::string> binaries;
  std::vector<std::string> debug_directories;
  std::string architecture;
  std::string source_root;
  bool strict = false;
  uint64_t threads = llvm::hardware_concurrency().compute_thread_count();
  uint64_t limit = 20;
  OutputOptions output;
};

llvm::Expected<v1::Audit> lint_in_helper(const std::string &binary,
                                         const LintCommandOptions &options) {
  std::string root = options.source_root.empty() ? "." : options.source_root;
  Invocation helper = {.arguments = {private_file("dwarfcov-lint"), binary,
                                     fs::weakly_canonical(fs::absolute(root)), options.architecture,
                                     std::to_string(std::clamp<uint64_t>(options.threads, 1, 256)),
                                     options.strict ? "strict" : "usual"},
                       .timeout = std::chrono::hours(1)};
  llvm::append_range(helper.arguments, options.debug_directories);
  llvm::Expected<Outcome> outcome = run_process(helper);
  if (!outcome)
    return outcome.takeError();
  if (outcome->end == Outcome::End::exited && outcome->code == 2)
    return llvm::createStringError(outcome->err);
  v1::Audit audit;
  if (!outcome->succeeded() || !audit.ParseFromString(outcome->out))
    return fail(ErrorKind::run_failed,
                binary + ": the reader " + outcome->describe_end() + "\n" + outcome->err);
  return audit;
}

void add_audit(v1::Audit &sum, const v1::Audit &part) {
  v1::Audit before = std::exchange(sum, part);
  for (v1::Count &count : *sum.mutable_counts())
    count.set_value(count.value() + count_of(before, count.name()));
  before.mutable_findings()->MergeFrom(part.findings());
  sum.mutable_findings()->Swap(before.mutable_findings());
  sum.set_failed(before.failed() || part.failed());
}

/// Shows up to --limit findings of each kind, so that a common kind cannot hide a rare one.
Document describe(const v1::Audit &audit, const LintCommandOptions &options) {
  Document document;
  bool has_several_files = llvm::any_of(audit.findings(), [&](const v1::Finding &finding) {
    return finding.unit() != audit.findings(0).unit();
  });
  Table totals = {.columns = {{"kind"}, {"findings", Table::Align::right}}};
  for (llvm::StringRef kind :
       llvm::ArrayRef(lint::counter_names).take_front(lint::Counter("functions").index)) {
    uint64_t count = count_of(audit, kind);
    totals.rows.push_back({kind.str(), count_text(count)});
    Table table = {.columns = {{"file"}, {"declared at"}, {"function"}, {"variable"}, {"fault"}}};
    for (const v1::Finding &finding : audit.findings())
      if (finding.kind() == kind && (options.limit == 0 || table.rows.size() < options.limit))
        table.rows.push_back(
            {has_several_files ? finding.unit() : "",
             finding.file().empty() ? "" : place_text(finding.file(), finding.line()),
             finding.function(), finding.variable(),
             finding.message() + (finding.listing().empty() ? "" : ": " + finding.listing(0))});
    if (count == 0)
      continue;
    uint64_t unlisted = count - table.rows.size();
    document.heading(kind.str());
    document.table(std::move(table));
    if (unlisted != 0)
      document.paragraph("And " + count_text(unlisted) + " more" +
                         (options.limit == 0 ? "." : "; --limit 0 lists all."));
  }

  document.paragraph("Checked " + count_text(count_of(audit, "locations"), "location") + " and " +
                     count_text(count_of(audit, "call-site-values"), "call-site value") + " in " +
                     count_text(count_of(audit, "functions"), "function") + ".");
  document.table(std::move(totals));
  if (uint64_t count = count_of(audit, "strict-only"))
    document.paragraph("Wrong only while a frame is set up or taken down: " +
                       count_text(count, "stack location") + "; --strict lists them.");
  return document;
}

llvm::Expected<ExitCode> run_lint(const LintCommandOptions &options) {
  if (options.binaries.empty())
    return llvm::createStringError("name the binaries to check: dwarfcov lint BINARY...");
  v1::Audit sum;
  std::set<fs::path> seen;
  for (const std::string &binary : options.binaries) {
    if (std::error_code ignored; !seen.insert(fs::canonical(binary, ignored)).second)
      continue;
    llvm::Expected<v1::Audit> audit = lint_in_helper(binary, options);
    if (!audit)
      return audit.takeError();
    if (count_of(*audit, "locations") == 0)
      tell("note: " + binary + ": no variable has a location, so there is little to check");
    if (uint64_t count = count_of(*audit, "undecoded-functions"))
      tell("note: " + binary + ": the code of " + count_text(count, "function") +
           " is missing or cannot be decoded, so only ranges and expressions are checked there");
    add_audit(sum, *audit);
  }
  options.output.print(sum, options);
  return sum.failed() ? ExitCode::finding : ExitCode::fine;
}

} // namespace

void add_lint(Command program) {
  auto options = std::make_shared<LintCommandOptions>();
  Command command =
      program.subcommand("lint", "Find locations that cannot be right, without running anything");
  command.option("BINARY", options->binaries, "Executables, libraries, objects or archives");
  command.flag("--strict", options->strict,
               "Also report stack locations that are wrong only in a prologue or an epilogue");
  command.option("--debug-dir", options->debug_directories,
                 "Where to look for debug, .dwo and dwz files, before /usr/lib/debug");
  command.option("--arch", options->architecture, "The slice of a fat Mach-O file");
  command.option("--source-root", options->source_root,
                 "File names are relative to this (default: this folder)");
  command.option("--threads", options->threads, "Threads to read with");
  command.option("--limit", options->limit, "Findings to list of each kind; 0 for all");
  options->output.add_to(command);
  command.on_run([options] { return run_lint(*options); });
}

} // namespace dwarfcov
