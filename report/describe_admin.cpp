#include "dwarfcov/v1/admin.pb.h"
#include "report/describe.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

namespace dwarfcov {
namespace {

std::string date_text(std::time_t time) {
  return time == 0 ? "" : fmt::format("{:%Y-%m-%d}", fmt::gmtime(time));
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
  return document;
}

Document describe(const v1::Diagnosis &diagnosis) {
  Table table{.columns = {{"check"}, {"result"}, {"finding"}}};
  for (const v1::Diagnosis::Check &check : diagnosis.checks())
    table.rows.push_back(
        {check.subject(), check.passed() ? "ok" : "FAILED", check.passed() ? check.finding() : ""});
  Document document;
  document.table(std::move(table));
  for (const v1::Diagnosis::Check &check : diagnosis.checks()) {
    if (check.passed())
      continue;
    document.heading(check.subject());
    document.paragraph(check.finding());
    document.paragraph("To fix: " + check.advice());
  }
  return document;
}

} // namespace dwarfcov
