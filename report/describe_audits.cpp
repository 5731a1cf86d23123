#include "proto/audit_counts.h"
#include "report/audits.h"
#include "report/describe.h"
#include "report/wording.h"

#include <fmt/format.h>

namespace dwarfcov {
namespace {

using enum Table::Align;

/// A count named PASS/KIND is part of a breakdown.
bool is_breakdown(const v1::Count &count) { return count.name().find('/') != std::string::npos; }

std::string spaced(std::string name) {
  std::ranges::replace(name, '_', ' ');
  return name;
}

void add_once(std::vector<std::string> &names, const std::string &name) {
  if (std::ranges::find(names, name) == names.end())
    names.push_back(name);
}

std::string counts_text(const v1::Audit &audit, bool with_zeros = true) {
  std::vector<std::string> parts;
  for (const v1::Count &count : audit.counts())
    if (!is_breakdown(count) && (with_zeros || count.value() != 0))
      parts.push_back(spaced(count.name()) + " " + count_text(count.value()));
  return fmt::format("{}", fmt::join(parts, ", "));
}

void add_code_differences(Document &document, const v1::AuditReport &report) {
  const v1::Audit &audit = report.audit();
  std::string functions = count_text(count_of(audit, "functions"), "function");
  if (!audit.failed()) {
    document.paragraph("-g changes nothing: code, data and relocations are the same in " +
                       functions + ".");
    return;
  }
  document.paragraph(
      fmt::format("-g CHANGES {} of {}, and {}. Below, - is without -g and + is with it.",
                  count_text(count_of(audit, "differing_functions")), functions,
                  count_text(count_of(audit, "differing_data"), "data object")));
  for (const v1::Finding &finding : audit.findings()) {
    document.heading(
        fmt::format("{} in {}: {}", finding.function(), finding.unit(), finding.message()));
    if (!finding.pass().empty())
      document.paragraph("The two compiles diverge at: " + finding.pass());
    document.listing({finding.listing().begin(), finding.listing().end()});
  }
  if (const v1::Toolchain &toolchain = report.run().setup().toolchain(); !toolchain.loads_plugin())
    document.paragraph("No pass is named, because " + toolchain.version() +
                       " cannot load the plugin.");
}

void add_pass_totals(Document &document, const v1::Audit &records) {
  std::map<std::string, std::pair<uint64_t, uint64_t>> by_pass;
  for (const v1::Count &count : records.counts()) {
    if (!is_breakdown(count))
      continue;
    auto &[duplicate, redundant] = by_pass[count.name().substr(0, count.name().rfind('/'))];
    (count.name().ends_with("/duplicate") ? duplicate : redundant) += count.value();
  }
  std::multimap<uint64_t, std::vector<std::string>, std::greater<>> ranked;
  for (const auto &[pass, added] : by_pass)
    ranked.insert(
        {added.first + added.second, {pass, count_text(added.first), count_text(added.second)}});
  Table table{.columns = {{"pass", left}, {"duplicates added", right}, {"redundant added", right}}};
  for (const auto &[added, row] : ranked)
    table.rows.push_back(row);
  document.table(std::move(table));
}

void add_plain_findings(Document &document, const v1::Audit &audit) {
  document.paragraph(audit.name() + ": " + counts_text(audit));
  std::vector<std::string> counted;
  for (const v1::Finding &finding : audit.findings())
    for (const v1::Count &count : finding.counts())
      add_once(counted, count.name());
  Table table{.columns = {{"kind"}, {"place"}, {"function"}, {"variable"}, {"pass"}}};
  for (const std::string &name : counted)
    table.columns.push_back({spaced(name), right});
  table.columns.push_back({"message"});
  for (const v1::Finding &finding : audit.findings()) {
    table.rows.push_back(
        {finding.kind(),
         finding.file().empty() ? finding.unit() : place_text(finding.file(), finding.line()),
         finding.function(), finding.variable(), finding.pass()});
    for (const std::string &name : counted)
      table.rows.back().push_back(count_text(count_of(finding, name)));
    table.rows.back().push_back(finding.message());
  }
  document.table(std::move(table));
  for (const v1::Finding &finding : audit.findings()) {
    if (finding.listing().empty())
      continue;
    document.heading(finding.function());
    document.listing({finding.listing().begin(), finding.listing().end()});
  }
}

/// An audit's sums, and the few passes that had the most in any commit.
std::vector<std::string> trended_counts(const std::vector<std::map<std::string, uint64_t>> &points,
                                        std::vector<std::string> sums) {
  constexpr size_t passes_shown = 4;
  std::multimap<uint64_t, std::string, std::greater<>> ranked;
  for (const auto &counts : points)
    for (const auto &[name, value] : counts)
      ranked.emplace(value, name);
  size_t columns = sums.size() + passes_shown;
  for (const auto &[value, name] : ranked)
    if (sums.size() < columns)
      add_once(sums, name);
  return sums;
}

} // namespace

Document describe(const v1::AuditReport &report) {
  Document document = start_describing(report.run());
  const v1::Audit &audit = report.audit();
  if (audit.name() == "explain") {
    v1::Explanation explanation;
    rank_passes(audit, explanation);
    group_losses_by_variable(audit, 0, explanation);
    add_losses(document, explanation);
  } else if (audit.name() == "records") {
    add_record_growth(document, audit);
    add_pass_totals(document, audit);
  } else if (audit.name() == "check-codegen") {
    add_code_differences(document, report);
  } else if (report.has_audit()) {
    add_plain_findings(document, audit);
  }
  if (std::cmp_less(audit.findings_size(), report.total_findings()))
    document.paragraph(fmt::format("That is {} of {}; --limit 0 lists all.",
                                   count_text(audit.findings_size()),
                                   count_text(report.total_findings(), "finding")));
  return document;
}

void add_audit_summaries(Document &document, const v1::Run &run) {
  Table table{
      .columns = {
          {"audit"}, {"variant"}, {"verdict"}, {"counts (`show --audit NAME` has the rest)"}}};
  for (const v1::VariantResult &variant : run.variants())
    for (const v1::Audit &audit : variant.audits())
      table.rows.push_back({audit.name(), variant.name(), audit.failed() ? "FAILED" : "",
                            counts_text(audit, /*with_zeros=*/false)});
  document.table(std::move(table));
}

void add_disabled_passes(Document &document, const v1::Run &run, const v1::VariantResult &stock) {
  auto line_coverage = [](const v1::VariantResult &variant) {
    return percent(variant.totals().available_lines(), variant.totals().scope_lines());
  };
  Table table{.columns = {{"what this pass does", left},
                          {"to line coverage", right},
                          {"to byte coverage", right},
                          {"to code bytes", right}}};
  for (const v1::VariantResult &without : run.variants()) {
    if (without.disabled_pass().empty())
      continue;
    if (without.code_digest() == stock.code_digest() &&
        without.totals().SerializeAsString() == stock.totals().SerializeAsString()) {
      document.paragraph(without.name() +
                         " changed nothing: the code and the coverage are stock's.");
      continue;
    }
    int64_t added = stock.sizes().code_bytes() - without.sizes().code_bytes();
    table.rows.push_back(
        {without.disabled_pass(), change_text(line_coverage(without), line_coverage(stock)),
         change_text(byte_coverage(without.totals()), byte_coverage(stock.totals())),
         fmt::format("{:+} ({:+.2f}%)", added,
                     100.0 * added / std::max<uint64_t>(1, without.sizes().code_bytes()))});
  }
  document.table(std::move(table));
}

Document describe(const v1::Trend &trend, const std::string &name) {
  Table table{.columns = {{"commit"}, {"variant"}}};
  std::vector<std::map<std::string, uint64_t>> points;
  std::vector<std::string> sums, notes;
  for (const v1::TrendPoint &point : trend.points()) {
    auto audit = std::ranges::find(point.audits(), name, &v1::Audit::name);
    if (audit == point.audits().end())
      continue;
    table.rows.push_back({commit_text(point.commit()), point.variant()});
    notes.push_back(
        fmt::format("{}{}", point.partial() ? "PARTIAL " : "", audit->failed() ? "FAILED " : ""));
    for (const std::string &change : point.changes())
      notes.back() += "new " + change + " ";
    points.emplace_back();
    for (const v1::Count &count : audit->counts()) {
      points.back()[count.name().substr(0, count.name().rfind('/'))] += count.value();
      if (!is_breakdown(count))
        add_once(sums, count.name());
    }
  }
  for (const std::string &counted : trended_counts(points, sums)) {
    table.columns.push_back({spaced(counted), right});
    for (size_t row = 0; row < points.size(); ++row)
      table.rows[row].push_back(count_text(points[row][counted]));
  }
  table.columns.push_back({"note"});
  for (size_t row = 0; row < points.size(); ++row)
    table.rows[row].push_back(notes[row]);

  Document document;
  document.heading(fmt::format("{}{}{}, {}: {}, oldest first", trend.project(),
                               trend.branch().empty() ? "" : " on ", trend.branch(), trend.series(),
                               name));
  document.table(std::move(table));
  return document;
}

} // namespace dwarfcov
