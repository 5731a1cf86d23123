#include "metrics/compare/shift.h"

namespace dwarfcov {

Shift shift_of_counts(Share before, Share after) {
  auto excess = [](uint64_t a, uint64_t b) { return a - std::min(a, b); };
  return {.lost = std::min(excess(before.covered, after.covered),
                           excess(after.uncovered(), before.uncovered())),
          .gained = std::min(excess(after.covered, before.covered),
                             excess(before.uncovered(), after.uncovered())),
          .total = std::min(before.total, after.total),
          .kept = std::min(before.covered, after.covered)};
}

Shift shift_of_lines(llvm::ArrayRef<LineCounts> before, llvm::ArrayRef<LineCounts> after,
                     const LineAlignment &alignment, std::vector<uint32_t> &lost_lines) {
  auto share_of = [](const LineCounts &line) { return Share{line.missing_stops == 0, 1}; };
  Shift shift;
  Share removed, added;
  for (const LineCounts &old_line : before) {
    uint32_t number = alignment.head_line_of(old_line.line);
    const LineCounts *line = std::ranges::lower_bound(after, number, {}, &LineCounts::line);
    if (number == 0) {
      removed += share_of(old_line);
    } else if (line != after.end() && line->line == number) {
      Shift own = shift_of_counts(share_of(old_line), share_of(*line));
      shift += own;
      if (own.lost != 0)
        lost_lines.push_back(number);
    }
  }
  for (const LineCounts &line : after)
    if (alignment.is_new(line.line))
      added += share_of(line);
  Shift rest = shift_of_counts(removed, added);
  for (const LineCounts &line : after)
    if (rest.lost != 0 && line.missing_stops != 0 && alignment.is_new(line.line))
      lost_lines.push_back(line.line);
  llvm::sort(lost_lines);
  shift += rest;
  return shift;
}

} // namespace dwarfcov
