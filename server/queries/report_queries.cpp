#include "server/queries/report_queries.h"

#include "metrics/audit/merge.h"
#include "metrics/compare/gate.h"
#include "metrics/model/row_query.h"
#include "proto/audit_counts.h"
#include "server/queries/paging.h"
#include "server/queries/saved_run.h"
#include "server/store/selection.h"
#include "server/store/units.h"
#include "support/error.h"
#include "support/text.h"

#include "llvm/ADT/StringExtras.h"

namespace dwarfcov {
namespace {

/// The columns are the findings' own fields, and then the names of their counts.
llvm::Error search_findings(const v1::RowQuery &given, std::vector<const v1::Finding *> &findings) {
  std::vector<llvm::StringRef> columns = {"function", "variable", "place",  "kind",
                                          "pass",     "lines",    "message"};
  for (const v1::Finding *finding : findings)
    for (const v1::Count &count : finding->counts())
      if (count.name() == llvm::StringRef(given.sort()).ltrim('-') &&
          columns.back() != count.name())
        columns.emplace_back(count.name());
  llvm::Expected<RowQuery> query = RowQuery::create(given, columns);
  if (!query)
    return query.takeError();
  auto texts_of = [](const v1::Finding *row) {
    return std::map<std::string, std::string>{
        {"function", row->function()},
        {"variable", row->variable().empty() ? "" : shown_name(row->variable(), row->ordinal())},
        {"place", row->file().empty() ? row->unit() : place_text(row->file(), row->line())},
        {"kind", row->kind()},
        {"pass", row->pass()},
        {"message", row->message()}};
  };
  query->apply(
      findings,
      [&](const v1::Finding *row) {
        return llvm::join(llvm::make_second_range(texts_of(row)), "\n");
      },
      [&](const v1::Finding *row) -> SortValue {
        if (auto texts = texts_of(row); texts.contains(query->column()))
          return texts[query->column()];
        return query->column() == "lines" ? row->lines_size() : count_of(*row, query->column());
      });
  return llvm::Error::success();
}

} // namespace

llvm::Expected<ReportQueries::Selected> ReportQueries::select(Transaction &tx,
                                                              const v1::RunSelector &selector) {
  Selected selected;
  if (llvm::Error error = select_run(tx, selector).moveInto(selected.run))
    return error;
  if (llvm::Error error =
          select_variant(selected.run, selector.variant()).moveInto(selected.variant))
    return error;
  auto merge = [&]() -> llvm::Expected<RunReport> {
    auto units = load_reports(tx, selected.run.id(), selected.variant);
    if (!units)
      return units.takeError();
    return merge_units(*units);
  };
  if (llvm::Error error =
          reports.get(std::to_string(selected.run.id()) + " " + selected.variant, merge)
              .moveInto(selected.report))
    return error;
  return selected;
}

llvm::Expected<ReportQueries::Selected> ReportQueries::select_for_page(Transaction &tx,
                                                                       v1::RunSelector selector,
                                                                       const v1::Page &page,
                                                                       PageCursor &cursor) {
  if (llvm::Error error = PageCursor::from(page).moveInto(cursor))
    return error;
  if (cursor.anchor != 0)
    selector.set_run_id(cursor.anchor);
  llvm::Expected<Selected> selected = select(tx, selector);
  if (selected)
    cursor.anchor = selected->run.id();
  return selected;
}

template <typename Response, typename Row>
llvm::Expected<Response>
ReportQueries::list(Transaction &tx, const v1::ListRowsRequest &request, Lister<Row> lister,
                    google::protobuf::RepeatedPtrField<Row> *(Response::*page)()) {
  PageCursor cursor;
  llvm::Expected<Selected> selected = select_for_page(tx, request.run(), request.page(), cursor);
  if (!selected)
    return selected.takeError();

  size_t total = 0;
  // One row more than the page holds tells whether another page follows.
  llvm::Expected<std::vector<Row>> rows =
      (*selected->report.*lister)(request.filter(), {.offset = static_cast<size_t>(cursor.offset),
                                                     .limit = static_cast<size_t>(cursor.size + 1),
                                                     .total = &total,
                                                     .query = &request.query()});
  if (!rows)
    return rows.takeError();
  Response response;
  response.set_total(total);
  response.set_next_page_token(cursor.fill<Row>(*rows, *(response.*page)()));
  return response;
}

llvm::Expected<v1::ListFilesResponse>
ReportQueries::list_files(Transaction &tx, const v1::ListRowsRequest &request) {
  return list(tx, request, &RunReport::files, &v1::ListFilesResponse::mutable_files);
}

llvm::Expected<v1::ListFunctionsResponse>
ReportQueries::list_functions(Transaction &tx, const v1::ListRowsRequest &request) {
  return list(tx, request, &RunReport::functions, &v1::ListFunctionsResponse::mutable_functions);
}

llvm::Expected<v1::ListVariablesResponse>
ReportQueries::list_variables(Transaction &tx, const v1::ListRowsRequest &request) {
  return list(tx, request, &RunReport::variables, &v1::ListVariablesResponse::mutable_variables);
}

llvm::Expected<v1::ListFindingsResponse>
ReportQueries::list_findings(Transaction &tx, const v1::ListFindingsRequest &request) {
  PageCursor cursor;
  v1::RunSelector selector = request.run();
  selector.set_audit(request.audit());
  llvm::Expected<Selected> selected = select_for_page(tx, selector, request.page(), cursor);
  if (!selected)
    return selected.takeError();

  auto merge = [&]() -> llvm::Expected<std::vector<v1::Finding>> {
    auto units = load_reports(tx, cursor.anchor, selected->variant);
    if (!units)
      return units.takeError();
    return merge_findings(request.audit(), *units, *selected->report, request.filter());
  };
  auto rows = findings.get(std::to_string(cursor.anchor) + " " + selected->variant + " " +
                               request.audit() + " " + request.filter().SerializeAsString(),
                           merge);
  if (!rows)
    return rows.takeError();
  std::vector<const v1::Finding *> shown(llvm::pointer_iterator((*rows)->begin()),
                                         llvm::pointer_iterator((*rows)->end()));
  if (llvm::Error error = search_findings(request.query(), shown))
    return error;
  std::vector<v1::Finding> rest;
  for (const v1::Finding *finding : cursor.rest_of(shown))
    rest.push_back(*finding);
  v1::ListFindingsResponse response;
  response.set_total(shown.size());
  response.set_next_page_token(cursor.fill<v1::Finding>(rest, *response.mutable_findings()));
  return response;
}

llvm::Expected<v1::CompareResponse> ReportQueries::compare(Transaction &tx,
                                                           const v1::CompareRequest &request) {
  llvm::Expected<Selected> head = select(tx, request.head());
  if (!head)
    return within("head", head.takeError());
  v1::RunSelector selector = request.base();
  if (selector.project().empty())
    selector.set_project(head->run.project());
  if (selector.series().empty())
    selector.set_series(head->run.series());
  if (selector.variant().empty())
    selector.set_variant(head->variant);
  llvm::Expected<Selected> base = select(tx, selector);
  if (!base)
    return within("base",
                  reclassify(base.takeError(), ErrorKind::not_found, ErrorKind::base_missing));
  llvm::Error damage = llvm::Error::success();
  auto side_of = [&](const Selected &selected) {
    return ComparedRun{selected.run, selected.variant, *selected.report,
                       [&, id = selected.run.id()](const std::string &file) {
                         std::vector<uint32_t> hashes;
                         if (!damage)
                           damage = load_line_hashes(tx, id, file).moveInto(hashes);
                         return hashes;
                       }};
  };
  llvm::Expected<v1::CompareResponse> response =
      compare_and_judge(side_of(*base), side_of(*head), request);
  if (damage)
    return llvm::joinErrors(response.takeError(), std::move(damage));
  return response;
}

} // namespace dwarfcov
