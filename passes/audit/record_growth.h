// Counts the debug records that say nothing, and finds the passes that add them.
//
//   x = %a
//   x = %a      a duplicate: the same record at the same point
//   call f
//   x = %a      redundant: x is %a already
//   y = %a      redundant: the next record overrides it before any code has run
//   y = %b
#pragma once

#include "passes/audit/snapshot.h"

#include "llvm/Support/JSON.h"

#include <map>

namespace dwarfcov {

class RecordGrowth {
public:
  struct Counts {
    int64_t instructions = 0;
    int64_t records = 0;
    int64_t duplicate = 0;
    int64_t redundant = 0;

    int64_t wasted() const { return duplicate + redundant; }
  };

  void update(const PassRun &run, const Snapshot &snapshot);

  /// Writes objects {linkage_name, pass, kind, counts}. Each pass that added waste to a function
  /// has one of the kind "growth" or "blow-up", and the one of the kind "emitted" has the final
  /// sums.
  void write(llvm::json::OStream &out) const;

private:
  struct Growth {
    int64_t duplicate = 0;
    int64_t redundant = 0;
    bool is_blow_up = false;
    /// The counts before and after the pass's worst run.
    Counts before, after;
  };

  llvm::DenseMap<const llvm::DISubprogram *, Counts> latest;
  /// The key is the name of the function and that of the pass.
  std::map<std::pair<std::string, std::string>, Growth> growths;
  Counts emitted;
};

} // namespace dwarfcov
