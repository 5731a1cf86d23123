#include "client/connection/audits.h"

#include "client/connection/pages.h"

namespace dwarfcov {

llvm::Expected<v1::AuditReport> fetch_audit(Connection &connection, const v1::Run &run,
                                            const std::string &variant, const std::string &audit,
                                            const v1::Filter &filter, uint64_t limit) {
  v1::AuditReport report;
  *report.mutable_run() = run;
  report.set_variant(variant);
  if (run.variants().empty())
    return report;
  for (const v1::VariantResult &result : run.variants())
    for (const v1::Audit &summary : result.audits())
      if (llvm::StringRef(result.name()).equals_insensitive(variant) && summary.name() == audit)
        *report.mutable_audit() = summary;

  v1::ListFindingsRequest request;
  request.mutable_run()->set_run_id(run.id());
  request.mutable_run()->set_variant(variant);
  request.set_audit(audit);
  *request.mutable_filter() = filter;
  llvm::Expected<uint64_t> total =
      fetch(connection, &Connection::Stub::ListFindings, &v1::ListFindingsResponse::findings,
            request, limit == 0 ? UINT64_MAX : limit,
            [&](const v1::Finding &finding) { *report.mutable_audit()->add_findings() = finding; });
  if (!total)
    return total.takeError();
  report.set_total_findings(*total);
  return report;
}

} // namespace dwarfcov
