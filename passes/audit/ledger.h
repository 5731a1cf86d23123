// Who took each line from each variable.
//
//   x on line 12:   front end   sroa   instcombine   gvn   regalloc   emitted
//                   yes         yes    no            yes   no         no        -> regalloc
//
// The blame goes to the pass before which the variable was last available on that line. Only the
// lines that are still there at the end are written out, so deleted code blames nobody. An inlined
// copy starts with the history of the code that it was copied from.
#pragma once

#include "passes/audit/judge.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringSet.h"

#include <deque>
#include <map>

namespace llvm::json {
class OStream;
}

namespace dwarfcov {

class Ledger {
public:
  void update(const Step &step, const Sketch &sketch);

  /// An array of {linkage_name, variable, line, pass, kind, lines}; for each variable, in the order
  /// in which the passes ran.
  void write(llvm::json::OStream &out) const;

private:
  struct Loss {
    llvm::StringRef pass;
    const char *how;
  };
  struct Source {
    explicit Source(const llvm::DISubprogram &subprogram) : declarations(subprogram) {}
    Declarations declarations;
    llvm::DenseMap<uint32_t, uint32_t> line_rows;
  };
  struct History {
    Source *source = nullptr;
    /// For each of the source's line rows, each variable's index into `losses`; 0 if available.
    std::vector<uint32_t> blame;
    std::vector<Verdict::Records> records;
    bool is_tracked = false;
  };

  History &history_of(const Copy &copy);
  void update(const Step &step, const Verdict &verdict, History &history);
  uint32_t loss_by(const Step &step, const char *how);

  Judge judge;
  std::deque<Source> sources;
  std::deque<History> histories;
  llvm::DenseMap<const llvm::DISubprogram *, Source *> source_of;
  llvm::DenseMap<std::pair<const void *, const void *>, History *> by_copy;
  /// By a hash of the source positions of the calls through which a copy was inlined.
  llvm::DenseMap<uint64_t, History *> by_path;
  llvm::StringSet<> pass_names;
  std::vector<Loss> losses = {{}};
  size_t first_loss_of_step = 1;
  /// For each variable and line that is missing in the end, the first loss among its copies.
  llvm::MapVector<const llvm::DILocalVariable *, std::map<uint32_t, uint32_t>> outcome;
};

} // namespace dwarfcov
