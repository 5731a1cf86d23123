#include "dwarfcov/v1/admin.pb.h"
#include "report/describe.h"

#include "llvm/Support/Chrono.h"
#include "llvm/Support/FormatVariadic.h"

#include <fmt/format.h>

namespace dwarfcov {
namespace {

std::string date_text(std::time_t time) {
  return time == 0 ? "" : llvm::formatv("{0:%Y-%m-%d}", llvm::sys::toUtcTime(time)).str();
}

Table run_table(const google::protobuf::RepeatedPtrField<v1::RunName> &runs) {
  Table table{
      .columns = {{"run", Table::Align::right}, {"project"}, {"series"}, {"branch"}, {"commit"}}};
  for (const v1::RunName &run : runs)
    table.rows.push_back({std::to_string(run.id()), run.project(), run.series(), run.branch(),
                          commit_text(run.commit())});
  return table;
}

} // namespace

Document describe(const v1::ListTokensResponse &tokens) {
  Table table{.columns = {{"token", Table::Align::right},
                          {"project"},
                          {"scopes"},
                          {"name"},
                          {"created"},
                          {"revoked"},
                          {"state"}}};
  for (const v1::Token &token : tokens.tokens())
    table.rows.push_back({std::to_string(token.id()),
                          token.project().empty() ? "(all)" : token.project(),
                          fmt::format("{}", fmt::join(token.scopes(), ",")), token.name(),
                          date_text(token.created_time()), date_text(token.revoked_time()),
                          token.suspended() ? "suspended" : ""});
  Document document;
  if (table.rows.empty())
    document.paragraph("There are no tokens.");
  else
    document.table(std::move(table));
  return document;
}

Document describe(const v1::ExpireResponse &expired) {
  Document document;
  document.paragraph(fmt::format("Expired the sources of {} and the detail of {}, which freed {}.",
                                 count_text(expired.runs_losing_sources(), "run"),
                                 count_text(expired.runs_losing_detail()),
                                 count_text(expired.freed_bytes(), "byte")));
  if (!expired.spared_runs().empty()) {
    document.heading("Spared, as the bases of future commits");
    document.table(run_table(expired.spared_runs()));
  }
  return document;
}

Document describe(const v1::DeleteResponse &deleted) {
  Document document;
  document.paragraph(
      fmt::format("{} {}, with the sources and results of {} that no other run has.{}",
                  deleted.deleted() ? "Deleted" : "This would delete",
                  count_text(deleted.run_count(), "run"), count_text(deleted.unit_count(), "unit"),
                  deleted.deleted() ? " Backups still have them." : " Add --yes to do it."));
  document.table(run_table(deleted.runs()));
  if (uint64_t more = deleted.run_count() - deleted.runs_size())
    document.paragraph("And " + count_text(more) + " more.");
  return document;
}

Document describe(const v1::RenameResponse &renamed) {
  Document document;
  document.paragraph(fmt::format("Renamed, with {} and {}.", count_text(renamed.run_count(), "run"),
                                 count_text(renamed.token_count(), "token")));
  return document;
}

Document describe(const v1::Diagnosis &diagnosis) {
  Table table{.columns = {{"check"}, {"result"}, {"finding"}}};
  for (const v1::Diagnosis::Check &check : diagnosis.checks())
    table.rows.push_back({check.subject(),
                          !check.passed()          ? "FAILED"
                          : check.advice().empty() ? "ok"
                                                   : "missing",
                          check.advice().empty() ? check.finding() : ""});
  Document document;
  document.table(std::move(table));
  for (const v1::Diagnosis::Check &check : diagnosis.checks()) {
    if (check.advice().empty())
      continue;
    document.heading(check.subject());
    document.paragraph(check.finding());
    document.paragraph("To fix: " + check.advice());
  }
  return document;
}

} // namespace dwarfcov
