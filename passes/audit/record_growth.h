// Debug records that say nothing, and the passes that add them.
//
//   x = %a
//   x = %a      a duplicate: the same record at the same point
//   call f
//   x = %a      redundant: x is %a already
//   y = %a      redundant: the next record overrides it before any code has run
//   y = %b
#pragma once

#include "passes/audit/sketch.h"

#include <map>

namespace llvm {
class DISubprogram;
namespace json {
class OStream;
}
} // namespace llvm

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

  void update(const Step &step, const Sketch &sketch);

  /// An array of {linkage_name, pass, kind, counts}. Each pass that added waste to a function has
  /// one of the kind "growth" or "blow-up", and one of the kind "emitted" has the unit's final
  /// sums.
  void write(llvm::json::OStream &out) const;

private:
  struct Growth {
    int64_t duplicate = 0;
    int64_t redundant = 0;
    bool is_blow_up = false;
    /// Around the pass's worst run.
    Counts before, after;
  };

  llvm::DenseMap<const llvm::DISubprogram *, Counts> latest;
  /// By function and pass.
  std::map<std::pair<std::string, std::string>, Growth> growths;
  Counts emitted;
};

} // namespace dwarfcov
