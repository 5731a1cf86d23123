// A forward dataflow analysis over a range of blocks. Its state is a row of numbers: the value in
// each register, or the location of each variable.
//
// A sweep assumes that a loop leaves each number as it came in. Where a back edge shows otherwise,
// the header's number is pinned to what `join` makes of all its edges, and we sweep again. So no
// sweep ever mixes its own numbers with stale ones.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"

#include <vector>

namespace dwarfcov {

/// Blocks are numbered in reverse post-order, so an edge to the same or a lower one closes a loop.
using Predecessors = llvm::SmallVector<uint32_t, 2>;

class Dataflow {
public:
  using Row = llvm::MutableArrayRef<uint32_t>;
  /// This number stands for a back edge that has not been visited yet.
  static constexpr uint32_t anything = UINT32_MAX;

  /// Solves the blocks from `first` to before `end`, which must hold each back edge into them.
  /// Earlier blocks pass on zeros. `transfer(block, row)` takes a row through a block, and
  /// `join(block, column, incoming)` is asked when the predecessors' numbers differ.
  template <typename Transfer, typename Join>
  void solve(llvm::ArrayRef<Predecessors> graph, uint32_t first, uint32_t end, size_t width,
             Transfer transfer, Join join) {
    this->first = first;
    this->width = width;
    entries.assign((end - first) * width, 0);
    exits.resize(entries.size());
    pinned.assign(entries.size(), false);
    zeros.assign(width, 0);
    for (int sweep = 0; sweep < max_sweeps; ++sweep) {
      for (uint32_t block = first; block < end; ++block) {
        enter(block, graph[block], join);
        llvm::copy(entry(block), exit(block).begin());
        transfer(block, exit(block));
      }
      bool holds = true;
      for (uint32_t block = first; block < end; ++block)
        holds &= check_back_edges(block, graph[block], join);
      if (holds)
        return;
    }
  }

  Row entry(uint32_t block) { return Row(entries).slice((block - first) * width, width); }
  Row exit(uint32_t block) {
    return block < first ? Row(zeros) : Row(exits).slice((block - first) * width, width);
  }

private:
  /// Only a chain of copies around a loop takes more than a few sweeps, one for each link.
  static constexpr int max_sweeps = 24;

  template <typename Join> void enter(uint32_t block, const Predecessors &from, Join &join) {
    Row row = entry(block);
    if (from.size() == 1)
      llvm::copy(exit(from[0]), row.begin());
    if (from.size() <= 1)
      return;
    llvm::SmallVector<const uint32_t *> forward;
    for (uint32_t predecessor : from)
      if (predecessor < block)
        forward.push_back(exit(predecessor).data());
    for (size_t column = 0; column < width; ++column) {
      if (pinned[(block - first) * width + column])
        continue;
      row[column] = forward[0][column];
      if (llvm::any_of(forward,
                       [&](const uint32_t *other) { return other[column] != row[column]; }))
        row[column] = join(block, column, incoming(from, column, block));
    }
  }

  template <typename Join>
  bool check_back_edges(uint32_t block, const Predecessors &from, Join &join) {
    bool holds = true;
    Row row = entry(block);
    for (uint32_t latch : from) {
      for (size_t column = 0; latch >= block && column < width; ++column) {
        if (exit(latch)[column] == row[column])
          continue;
        uint32_t joined = join(block, column, incoming(from, column, anything));
        if (std::exchange(row[column], joined) != joined) {
          pinned[(block - first) * width + column] = true;
          holds = false;
        }
      }
    }
    return holds;
  }

  llvm::ArrayRef<uint32_t> incoming(const Predecessors &from, size_t column, uint32_t solved) {
    scratch.clear();
    for (uint32_t predecessor : from)
      scratch.push_back(predecessor < solved ? exit(predecessor)[column] : anything);
    return scratch;
  }

  uint32_t first = 0;
  size_t width = 0;
  std::vector<uint32_t> entries;
  std::vector<uint32_t> exits;
  std::vector<char> pinned;
  std::vector<uint32_t> zeros;
  llvm::SmallVector<uint32_t> scratch;
};

} // namespace dwarfcov
