// Sums a variable's stops by line. Stops come in the order of their addresses, in which lines jump
// about and repeat, so each line of the instance gets a cell and nothing is searched.
#pragma once

#include "metrics/counts.h"

#include "llvm/ADT/STLExtras.h"

#include <vector>

namespace dwarfcov {

class LineSums {
public:
  /// Makes room for ranks below `count`.
  void reserve(size_t count) { cells.resize(std::max(cells.size(), count)); }

  /// `rank` orders the lines of one instance, and `stop` counts one stop.
  void add(uint32_t rank, const LineCounts &stop) {
    LineCounts &cell = cells[rank];
    if (cell.line != 0) {
      cell += stop;
      return;
    }
    cell = stop;
    used.push_back(rank);
  }

  /// Adds the sums to `lines`, and starts anew.
  void move_to(LineList &lines) {
    if (used.empty())
      return;
    // Without a branch on whether a cell is used, the last write may be one too many.
    sorted.resize_for_overwrite(used.size() + 1);
    LineCounts *out = sorted.begin();
    auto [lowest, highest] = std::ranges::minmax(used);
    if (highest - lowest < 8 * used.size()) {
      for (uint32_t rank = lowest; rank <= highest; ++rank) {
        *out = cells[rank];
        out += std::exchange(cells[rank].line, 0) != 0;
      }
    } else {
      llvm::sort(used);
      for (uint32_t rank : used)
        *out++ = std::exchange(cells[rank], {});
    }
    sorted.pop_back();
    used.clear();
    add_lines(lines, sorted);
  }

private:
  /// Line 0 marks an unused cell.
  std::vector<LineCounts> cells;
  llvm::SmallVector<uint32_t, 0> used;
  LineList sorted;
};

} // namespace dwarfcov
