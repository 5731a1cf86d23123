#include "metrics/audit/merge.h"

#include "metrics/audit/pass_blame.h"
#include "metrics/model/filter.h"
#include "support/error.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

#include <map>

namespace dwarfcov {
namespace {

/// These limits keep a run's summaries within one message, whatever names its units' counts have.
constexpr size_t max_audits = 16;
constexpr size_t max_counts = 2000;

std::vector<llvm::StringRef> audit_names(const std::vector<UnitReport> &units) {
  llvm::SetVector<llvm::StringRef, std::vector<llvm::StringRef>> names;
  for (const UnitReport &unit : units)
    for (const v1::Audit &audit : unit.report->audits())
      names.insert(audit.name());
  return names.takeVector();
}

llvm::Expected<v1::Audit> merge_audit(llvm::StringRef name, const std::vector<UnitReport> &units,
                                      const RunReport &run) {
  v1::Audit merged;
  merged.set_name(name.str());
  llvm::MapVector<llvm::StringRef, uint64_t> sums;
  auto by_name = llvm::to_vector(llvm::make_pointer_range(units));
  llvm::sort(by_name, [](const UnitReport *a, const UnitReport *b) {
    return std::tie(a->unit, a) < std::tie(b->unit, b);
  });
  for (const UnitReport &unit : llvm::make_pointee_range(by_name)) {
    for (const v1::Audit &audit : unit.report->audits()) {
      if (audit.name() != name)
        continue;
      merged.set_failed(merged.failed() || audit.failed());
      for (const v1::Count &count : audit.counts())
        sums[count.name()] += count.value();
      for (const v1::Finding &finding : audit.findings())
        (*merged.add_findings() = finding).set_unit(unit.unit);
    }
  }
  // A variable in a header is one variable however many units lose it.
  if (name == "explain")
    return attribute_line_gap(run, merged.findings());
  if (name == "calls")
    return attribute_call_gap(run, merged.findings());
  for (auto [counted, sum] : sums)
    add_count(merged, counted, sum);
  if (name == "records")
    sort_record_findings(merged);
  return merged;
}

/// A finding names its variable by the line of the declaration, and links need the ordinals.
void add_ordinals(const RunReport &run, std::vector<v1::Finding> &findings) {
  std::multimap<std::pair<llvm::StringRef, llvm::StringRef>, v1::Finding *> by_function;
  for (v1::Finding &finding : findings)
    by_function.emplace(
        std::pair<llvm::StringRef, llvm::StringRef>(finding.file(), finding.linkage_name()),
        &finding);
  for (const RunReport::Function &function : run.all_functions())
    for (auto [key, finding] :
         llvm::make_range(by_function.equal_range({function.key.file, function.key.name}))) {
      llvm::ArrayRef<RunReport::Variable> variables = run.variables_of(function);
      auto named =
          std::ranges::equal_range(variables, llvm::StringRef(finding->variable()), std::less(),
                                   [](const RunReport::Variable &each) { return each.key.name; });
      if (auto found = llvm::find_if(
              named,
              [&](const RunReport::Variable &each) { return each.key.line == finding->line(); });
          found != named.end()) {
        finding->set_ordinal(found->ordinal);
        finding->set_function_ordinal(function.ordinal);
      }
    }
}

} // namespace

v1::Sizes merge_sizes(const std::vector<UnitReport> &units) {
  uint64_t code_bytes = 0;
  uint64_t location_list_bytes = 0;
  llvm::StringMap<uint64_t> largest_copies;
  for (const UnitReport &unit : units) {
    const v1::ObjectReport &report = *unit.report;
    code_bytes += report.sizes().code_bytes();
    location_list_bytes += report.sizes().location_list_bytes();
    llvm::SmallVector<llvm::StringRef, 0> strings;
    if (report.groups().name_size() != 0)
      llvm::StringRef(report.strings()).split(strings, '\0');
    for (auto [name, bytes] : llvm::zip(report.groups().name(), report.groups().code_bytes())) {
      uint64_t &largest = largest_copies[name < strings.size() ? strings[name] : ""];
      code_bytes -= std::min({largest, bytes, code_bytes});
      largest = std::max(largest, bytes);
    }
  }
  v1::Sizes sizes;
  sizes.set_code_bytes(code_bytes);
  sizes.set_location_list_bytes(location_list_bytes);
  return sizes;
}

llvm::Error summarize_audits(const std::vector<UnitReport> &units, const RunReport &run,
                             v1::VariantResult &variant) {
  for (llvm::StringRef name : audit_names(units)) {
    v1::Audit &audit = *variant.add_audits();
    if (llvm::Error error = merge_audit(name, units, run).moveInto(audit))
      return error;
    audit.clear_findings();
    if (std::cmp_greater(variant.audits_size(), max_audits) ||
        std::cmp_greater(audit.counts_size(), max_counts))
      return fail(ErrorKind::over_limit, "a run may have " + llvm::Twine(max_audits) +
                                             " audits of " + llvm::Twine(max_counts) +
                                             " counts each");
  }
  return llvm::Error::success();
}

llvm::Expected<std::vector<v1::Finding>> merge_findings(const std::string &audit,
                                                        const std::vector<UnitReport> &units,
                                                        const RunReport &run,
                                                        const v1::Filter &filter) {
  llvm::Expected<Matcher> matcher = Matcher::create(filter);
  if (!matcher)
    return matcher.takeError();
  if (std::vector<llvm::StringRef> names = audit_names(units); !llvm::is_contained(names, audit))
    return fail(ErrorKind::not_found,
                "the run has no audit '" + audit + "' of this variant" +
                    (names.empty() ? "; measure takes options such as --explain that add one"
                                   : ", but has " + llvm::join(names, ", ")));
  llvm::Expected<v1::Audit> merged = merge_audit(audit, units, run);
  if (!merged)
    return merged.takeError();
  std::vector<v1::Finding> findings;
  for (v1::Finding &finding : *merged->mutable_findings())
    if (matcher->matches(FunctionKey{finding.linkage_name().empty() ? finding.function()
                                                                    : finding.linkage_name(),
                                     finding.file().empty() ? finding.unit() : finding.file()}) &&
        matcher->matches(VariableKey{.name = finding.variable()}))
      findings.push_back(std::move(finding));
  add_ordinals(run, findings);
  return findings;
}

} // namespace dwarfcov
