#include "report/changes.h"

#include "report/document.h"
#include "report/wording.h"

#include "llvm/Support/xxhash.h"

#include <fmt/format.h>

namespace dwarfcov {

std::string basis_text(const v1::Comparison &comparison) {
  return comparison.basis() == v1::Comparison::BASIS_LINES ? "lines" : "bytes";
}

std::string score_text(const v1::Score &score) {
  return count_text(score.covered()) + "/" + count_text(score.total());
}

std::string verdict_text(const v1::CompareResponse &response) {
  std::string advisory = response.advisory() ? " (advisory)" : "";
  switch (response.verdict()) {
  case v1::CompareResponse::VERDICT_PASSED:
    return "Passed";
  case v1::CompareResponse::VERDICT_REGRESSED:
    return "REGRESSED" + advisory;
  case v1::CompareResponse::VERDICT_PARTIAL:
    return "PARTIAL";
  case v1::CompareResponse::VERDICT_NO_BASE:
    return "NO BASE" + advisory;
  default:
    return "";
  }
}

bool is_partial(const v1::CompareResponse &response) {
  return response.head().state() != v1::Run::STATE_COMPLETE ||
         response.base().state() == v1::Run::STATE_PARTIAL;
}

bool blocks_pipeline(const v1::CompareResponse &response) {
  return response.verdict() == v1::CompareResponse::VERDICT_REGRESSED && !response.advisory();
}

std::string passes_text(const v1::VariableChange &loss) {
  std::vector<std::string> passes;
  for (const v1::LostLine &line : loss.lost_lines())
    if (!line.pass().empty() && !llvm::is_contained(passes, line.pass()))
      passes.push_back(line.pass());
  return fmt::format("{}", fmt::join(passes, " and "));
}

std::vector<LossNotice> loss_notices(const v1::CompareResponse &response) {
  std::vector<LossNotice> notices;
  std::map<std::string, int> repeats;
  for (const v1::VariableChange &change : response.comparison().losses()) {
    if (change.shift().lost() <= change.shift().gained())
      continue;
    const v1::VariableRow &row = change.variable();
    LossNotice notice{.file = row.file(),
                      .line = std::max(row.line(), 1u),
                      .function = clipped(printable(row.function())),
                      .variable = clipped(printable(variable_text(row)))};
    notice.message = fmt::format("Variable {} of {} went from {} to {} {} with a location.",
                                 notice.variable, notice.function, score_text(change.base()),
                                 score_text(change.head()), basis_text(response.comparison()));
    std::vector<uint32_t> lines;
    for (const v1::LostLine &line : change.lost_lines())
      lines.push_back(line.line());
    if (!lines.empty())
      notice.message += fmt::format(" It is missing on line{} {}.", lines.size() == 1 ? "" : "s",
                                    fmt::join(lines, ", "));
    if (std::string passes = passes_text(change); !passes.empty())
      notice.message += " It was lost by " + printable(passes) + ".";
    std::string identity =
        fmt::format("{}\n{}\n{}", row.file(), row.linkage_name(), variable_text(row));
    notice.fingerprint = fmt::format(
        "{:016x}", llvm::xxh3_64bits(identity + "\n" + std::to_string(repeats[identity]++)));
    notices.push_back(std::move(notice));
  }
  return notices;
}

} // namespace dwarfcov
