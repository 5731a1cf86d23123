#include "server/queries/base.h"

#include "server/store/commits.h"
#include "server/store/ranking.h"
#include "server/store/runs.h"
#include "server/store/selection.h"
#include "support/limits.h"
#include "toolchain/variant_table.h"

namespace dwarfcov {

constexpr size_t max_ancestors = 1000;

llvm::Expected<v1::FindBaseResponse> find_base(Transaction &tx,
                                               const v1::FindBaseRequest &request) {
  const v1::RunSelector &selector = request.start();
  if (llvm::Error error = check_name(selector.series(), "series", /*required=*/true))
    return error;
  llvm::Expected<std::vector<Series>> series =
      find_series(tx, selector.project(), selector.series());
  if (!series)
    return series.takeError();
  if (llvm::Error error = limits::check(request.ancestors_size(), max_ancestors, "ancestors"))
    return error;
  if (request.head_run_id() != 0)
    if (llvm::Error error = load_run(tx, request.head_run_id()).takeError())
      return error;

  BaseSearch search{.series = series->front().id,
                    .variant = selector.variant().empty() ? stock_variant : selector.variant(),
                    .branch = request.branch(),
                    .head = static_cast<int64_t>(request.head_run_id())};
  std::optional<Base> base;
  llvm::Expected<int64_t> start = find_commit(tx, *series, selector.commit());
  if (!start && request.ancestors().empty())
    return start.takeError();
  int64_t own = llvm::expectedToOptional(std::move(start)).value_or(0);
  if (search.start = own; own != 0)
    base = find_base(tx, search);
  for (const std::string &ancestor : request.ancestors())
    if (auto known = base ? std::nullopt
                          : tx.find("SELECT id FROM commits WHERE project = ? AND name = ?",
                                    series->front().project, ancestor)) {
      search.start = *known;
      base = find_base(tx, search);
    }
  if (!base)
    return fail(ErrorKind::not_found,
                "neither " + selector.commit() + " nor an ancestor has a complete run");
  v1::FindBaseResponse response;
  response.set_is_ancestor(base->commit != own);
  if (llvm::Error error = load_run(tx, base->run).moveInto(*response.mutable_run()))
    return error;
  return response;
}

} // namespace dwarfcov
