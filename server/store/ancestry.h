// Which commits make up a branch's history, and in what order, however they were uploaded.
//
//   a - b ----- m - c   main        x was measured on its own branch, so main's history is
//        \     /                    a b m c. Had x been measured on main, it would be a b x m c.
//         - x -
//
// Where the known parents run out, as in a shallow clone, the history goes on with the branch's
// latest earlier commit, unless that one is known to be a descendant.
#pragma once

#include "server/store/database.h"

namespace dwarfcov {

struct History {
  struct Entry {
    int64_t commit = 0;
    bool placed_by_time = false;
  };
  /// The measured commits, each after its ancestors.
  std::vector<Entry> entries;
  bool truncated = false;
};

/// Returns the last `limit` commits up to `head`, and reads little more of the graph than those.
History load_history(Transaction &tx, int64_t series, const std::string &branch, int64_t head,
                     size_t limit);

} // namespace dwarfcov
