// Lists the files, functions, variables and findings in a run's reports, and compares two runs.
#pragma once

#include "dwarfcov/v1/service.pb.h"
#include "metrics/model/run_report.h"
#include "server/store/database.h"
#include "support/lru_cache.h"

namespace dwarfcov {

struct PageCursor;

class ReportQueries {
public:
  llvm::Expected<v1::ListFilesResponse> list_files(Transaction &tx,
                                                   const v1::ListRowsRequest &request);
  llvm::Expected<v1::ListFunctionsResponse> list_functions(Transaction &tx,
                                                           const v1::ListRowsRequest &request);
  llvm::Expected<v1::ListVariablesResponse> list_variables(Transaction &tx,
                                                           const v1::ListRowsRequest &request);
  llvm::Expected<v1::ListFindingsResponse> list_findings(Transaction &tx,
                                                         const v1::ListFindingsRequest &request);
  llvm::Expected<v1::CompareResponse> compare(Transaction &tx, const v1::CompareRequest &request);

private:
  struct Selected {
    v1::Run run;
    std::string variant;
    std::shared_ptr<const RunReport> report;
  };
  template <typename Row>
  using Lister = llvm::Expected<std::vector<Row>> (RunReport::*)(const v1::Filter &, Page) const;

  llvm::Expected<Selected> select(Transaction &tx, const v1::RunSelector &selector);
  /// Parses `page` into `cursor`, and selects the run. Later pages get the first page's run.
  llvm::Expected<Selected> select_for_page(Transaction &tx, v1::RunSelector selector,
                                           const v1::Page &page, PageCursor &cursor);

  template <typename Response, typename Row>
  llvm::Expected<Response> list(Transaction &tx, const v1::ListRowsRequest &request,
                                Lister<Row> lister,
                                google::protobuf::RepeatedPtrField<Row> *(Response::*page)());

  // A run's results never change, and its next page is likely to be asked for.
  LruCache<RunReport> reports{4};
  LruCache<std::vector<v1::Finding>> findings{2};
};

} // namespace dwarfcov
