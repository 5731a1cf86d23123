// Feeds bytes to everything in metrics/ that parses: binaries, the plugin's list of assigned lines,
// and the reports that clients upload.
#include "metrics/compare/compare.h"
#include "metrics/score/analyze.h"
#include "metrics/score/assigned_lines.h"

namespace dwarfcov {
namespace {

void require(bool condition) {
  if (!condition)
    std::abort();
}

/// False if the report is refused.
bool use(const v1::ObjectReport &report) {
  std::optional<RunReport> run =
      llvm::expectedToOptional(RunReport::merge({std::make_shared<v1::ObjectReport>(report)}));
  if (!run)
    return false;
  v1::Totals totals = run->totals();
  require(totals.available_bytes() <= totals.covered_bytes() &&
          totals.covered_bytes() <= totals.scope_bytes());
  v1::Filter filter;
  filter.set_with_lines(true);
  llvm::cantFail(run->variables(filter, {.limit = 3}));
  require(llvm::cantFail(compare_reports(*run, *run, filter, 3)).loss_count() == 0);
  return true;
}

/// Changes one byte of a real report, which random bytes would never come near.
void use_damaged(const v1::ObjectReport &report, uint64_t choice) {
  std::string bytes = report.SerializeAsString();
  bytes[(choice >> 8) % bytes.size()] = static_cast<char>(choice);
  if (v1::ObjectReport damaged; damaged.ParseFromString(bytes))
    use(damaged);
}

} // namespace
} // namespace dwarfcov

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  using namespace dwarfcov;
  google::protobuf::LogSilencer quiet;
  llvm::StringRef bytes(data, size);
  llvm::consumeError(AssignedLines::parse(bytes).takeError());
  AnalyzeOptions options = {.allow_partial = true, .contents = bytes};
  llvm::consumeError(llvm_statistics_of("input", options).takeError());
  if (std::optional<Analysis> analysis = llvm::expectedToOptional(analyze_file("input", options))) {
    for (const v1::ObjectReport &report : analysis->reports) {
      require(use(report));
      use_damaged(report, std::hash<std::string_view>()(bytes));
    }
  }
  return 0;
}
