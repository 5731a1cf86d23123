// Sums a variable's stops by line. Stops come in the order of their addresses, where lines are
// unordered and repeat, so each line of the instance gets a cell and nothing is searched.
#pragma once

#include "metrics/model/counts.h"

#include "llvm/ADT/STLExtras.h"

#include <bit>
#include <vector>

namespace dwarfcov {

class LineSums {
public:
  /// Makes room for ranks below `count`.
  void reserve(size_t count) {
    cells.resize(std::max(cells.size(), count));
    sorted.resize(cells.size());
    used.resize(cells.size() / 64 + 1);
  }

  /// `rank` orders the lines of one instance, and `stop` counts one stop.
  [[gnu::always_inline]] void add(uint32_t rank, const LineCounts &stop) {
    uint64_t &word = used[rank / 64], bit = uint64_t{1} << rank % 64;
    if (word == 0) [[unlikely]]
      used_words.push_back(rank / 64);
    word |= bit;
    // Whether a line comes for the first time is a toss-up, so that takes no branch.
    LineCounts &cell = cells[rank];
    cell.line = stop.line;
    cell.place = __builtin_unpredictable(cell.place.bits() == 0) ? stop.place : cell.place;
    cell += stop;
  }

  /// Adds the sums to `lines`, and starts anew.
  void move_to(LineList &lines) {
    if (used_words.empty())
      return;
    if (used_words.size() > 1)
      llvm::sort(used_words);
    LineCounts *out = sorted.data();
    for (size_t word : used_words)
      for (uint64_t bits = std::exchange(used[word], 0); bits; bits &= bits - 1)
        *out++ = std::exchange(cells[64 * word + std::countr_zero(bits)], {});
    used_words.clear();
    add_lines(lines, {sorted.data(), out});
  }

private:
  /// A cell that is not in use is all zeros.
  std::vector<LineCounts> cells, sorted;
  /// `used` has a bit for each cell, and `used_words` lists its words that are not zero.
  std::vector<uint64_t> used;
  llvm::SmallVector<uint32_t, 0> used_words;
};

} // namespace dwarfcov
