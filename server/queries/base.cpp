#include "server/queries/base.h"

#include "server/store/commits.h"
#include "server/store/ranking.h"
#include "server/store/runs.h"
#include "server/store/selection.h"
#include "support/error.h"
#include "toolchain/variant_table.h"

namespace dwarfcov {

llvm::Expected<v1::FindBaseResponse> find_base(Transaction &tx,
                                               const v1::FindBaseRequest &request) {
  const v1::RunSelector &selector = request.start();
  if (llvm::Error error = check_name(selector.series(), "series", /*required=*/true))
    return error;
  llvm::Expected<std::vector<Series>> series =
      find_series(tx, selector.project(), selector.series());
  if (!series)
    return series.takeError();
  llvm::Expected<int64_t> start = find_commit(tx, *series, selector.commit());
  if (!start)
    return start.takeError();

  if (request.head_run_id() != 0)
    if (llvm::Error error = load_run(tx, request.head_run_id()).takeError())
      return error;

  std::optional<Base> base = find_base(
      tx, BaseSearch{.series = series->front().id,
                     .start = *start,
                     .variant = selector.variant().empty() ? stock_variant : selector.variant(),
                     .branch = request.branch(),
                     .head = static_cast<int64_t>(request.head_run_id())});
  if (!base)
    return fail(ErrorKind::not_found,
                "neither " + selector.commit() + " nor an ancestor has a complete run");
  v1::FindBaseResponse response;
  response.set_is_ancestor(base->commit != *start);
  if (llvm::Error error = load_run(tx, base->run).moveInto(*response.mutable_run()))
    return error;
  return response;
}

} // namespace dwarfcov
