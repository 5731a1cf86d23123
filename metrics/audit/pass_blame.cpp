#include "metrics/audit/pass_blame.h"

#include "metrics/model/filter.h"

#include "llvm/ADT/STLExtras.h"

#include <map>
#include <set>

namespace dwarfcov {
namespace {

constexpr std::string_view unexplained = "unexplained";

using Blames = llvm::ArrayRef<const v1::Finding *>;

class BlamesByVariable {
public:
  explicit BlamesByVariable(const Findings &blames) {
    for (const v1::Finding &blame : blames)
      if (blame.pass() != unexplained)
        lists[{blame.line(), blame.variable(), blame.linkage_name()}].push_back(&blame);
  }

  Blames of(const v1::VariableRow &row) const {
    auto found = lists.find({row.line(), row.name(), row.linkage_name()});
    return found == lists.end() ? Blames() : Blames(found->second);
  }

private:
  std::map<std::tuple<uint32_t, std::string_view, std::string_view>,
           std::vector<const v1::Finding *>>
      lists;
};

std::set<uint32_t> missing_lines(const v1::VariableRow &variable) {
  std::set<uint32_t> missing;
  for (const v1::LineRow &line : variable.lines())
    if (line.available_stops() != line.stops())
      missing.insert(line.line());
  return missing;
}

/// The plugin does not know whether an entry value resolves, nor where a variable is yet
/// unassigned.
std::set<uint32_t> lines_missing_in_calls(const v1::VariableRow &variable, Blames blames) {
  std::set<uint32_t> missing;
  if (variable.lines().empty() ||
      variable.totals().available_calls() == variable.totals().scope_calls())
    return missing;
  bool has_entry_value = variable.totals().entry_value_bytes() != 0;
  for (const v1::Finding *blame : blames)
    for (uint32_t line : blame->lines())
      if (line >= variable.lines(0).line() && !(has_entry_value && blame->kind() == "overwritten"))
        missing.insert(line);
  for (uint32_t line : missing_lines(variable))
    missing.erase(line);
  return missing;
}

/// Splits the `missing` lines of `variable` among `blames`.
std::vector<v1::Finding> split_missing_lines(const v1::VariableRow &variable,
                                             std::set<uint32_t> missing, Blames blames) {
  std::vector<v1::Finding> losses;
  auto add = [&](std::string_view pass, std::string_view how, uint32_t line) {
    if (losses.empty() || losses.back().pass() != pass || losses.back().kind() != how) {
      v1::Finding &loss = losses.emplace_back();
      loss.set_pass(std::string(pass));
      loss.set_kind(std::string(how));
      loss.set_file(variable.file());
      loss.set_line(variable.line());
      loss.set_function(variable.function());
      loss.set_linkage_name(variable.linkage_name());
      loss.set_variable(variable.name());
    }
    losses.back().add_lines(line);
  };
  for (const v1::Finding *blame : blames)
    if (blame->file().empty() || blame->file() == variable.file())
      for (uint32_t line : blame->lines())
        if (missing.erase(line))
          add(blame->pass(), blame->kind(), line);
  for (uint32_t line : missing)
    add(unexplained, "", line);
  for (v1::Finding &loss : losses)
    llvm::sort(*loss.mutable_lines());
  return losses;
}

uint64_t wasted_records(const v1::Finding &finding) {
  return count_of(finding, "duplicate") + count_of(finding, "redundant");
}

} // namespace

llvm::Expected<v1::Audit> attribute_line_gap(const RunReport &report, const Findings &blames) {
  BlamesByVariable by_variable(blames);
  uint64_t scope_lines = 0;
  uint64_t gap_lines = 0;
  std::map<std::string, uint64_t> lines_by_cause = {{"unexplained_lines", 0}};
  std::multimap<uint64_t, std::vector<v1::Finding>, std::greater<>> losses_by_gap;
  v1::Filter everything;
  everything.set_with_lines(true);
  if (llvm::Error error = report.for_each_variable(everything, [&](const v1::VariableRow &row) {
        uint64_t gap = row.totals().scope_lines() - row.totals().available_lines();
        scope_lines += row.totals().scope_lines();
        gap_lines += gap;
        if (gap == 0)
          return;
        auto losses = losses_by_gap.emplace(
            gap, split_missing_lines(row, missing_lines(row), by_variable.of(row)));
        for (const v1::Finding &loss : losses->second)
          lines_by_cause[loss.pass() == unexplained ? "unexplained_lines"
                                                    : loss.pass() + "/" + loss.kind()] +=
              loss.lines_size();
      }))
    return error;

  v1::Audit audit;
  audit.set_name("explain");
  add_count(audit, "scope_lines", scope_lines);
  add_count(audit, "gap_lines", gap_lines);
  for (const auto &[cause, lines] : lines_by_cause)
    add_count(audit, cause, lines);
  for (std::vector<v1::Finding> &losses : llvm::make_second_range(losses_by_gap))
    for (v1::Finding &loss : losses)
      *audit.add_findings() = std::move(loss);
  return audit;
}

llvm::Expected<v1::Audit> attribute_call_gap(const RunReport &report, const Findings &blames) {
  BlamesByVariable by_variable(blames);
  v1::Audit audit;
  audit.set_name("calls");
  std::map<std::string, uint64_t> lines_by_cause = {{"call_lines", 0}};
  v1::Filter everything;
  everything.set_with_lines(true);
  if (llvm::Error error = report.for_each_variable(everything, [&](const v1::VariableRow &row) {
        Blames own = by_variable.of(row);
        for (v1::Finding &loss : split_missing_lines(row, lines_missing_in_calls(row, own), own)) {
          for (const std::string &name :
               {std::string("call_lines"), loss.pass() + "/" + loss.kind()})
            lines_by_cause[name] += loss.lines_size();
          *audit.add_findings() = std::move(loss);
        }
      }))
    return error;
  for (const auto &[cause, lines] : lines_by_cause)
    add_count(audit, cause, lines);
  return audit;
}

v1::Audit audit_records(const Findings &written) {
  v1::Audit audit;
  audit.set_name("records");
  std::map<std::string, uint64_t> by_pass;
  uint64_t blow_ups = 0;
  for (const v1::Finding &finding : written) {
    if (finding.kind() == "emitted") {
      audit.mutable_counts()->MergeFrom(finding.counts());
      continue;
    }
    (*audit.add_findings() = finding).set_function(demangled(finding.linkage_name()));
    blow_ups += finding.kind() == "blow-up";
    for (const char *waste : {"duplicate", "redundant"})
      if (uint64_t added = count_of(finding, waste))
        by_pass[finding.pass() + "/" + waste] += added;
  }
  add_count(audit, "blow_ups", blow_ups);
  for (const auto &[cause, added] : by_pass)
    add_count(audit, cause, added);
  return audit;
}

v1::Audit audit_faults(const Findings &written) {
  v1::Audit audit;
  audit.set_name("faults");
  for (const v1::Finding &finding : written)
    if (finding.kind() != "doubtful")
      (*audit.add_findings() = finding).set_function(demangled(finding.linkage_name()));
  add_count(audit, "wrong_values", audit.findings_size());
  return audit;
}

void sort_record_findings(v1::Audit &audit) {
  auto rank = [](const v1::Finding *finding) {
    return std::tuple(finding->kind() != "blow-up", ~wasted_records(*finding),
                      std::tie(finding->unit(), finding->linkage_name(), finding->pass()));
  };
  Findings &findings = *audit.mutable_findings();
  std::sort(findings.pointer_begin(), findings.pointer_end(),
            [&](const v1::Finding *a, const v1::Finding *b) { return rank(a) < rank(b); });
}

} // namespace dwarfcov
