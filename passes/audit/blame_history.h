// Finds the pass that made each variable unavailable on each line.
//
//   x on line 12:   front end   sroa   instcombine   gvn   regalloc   emitted
//                   yes         yes    no            yes   no         no        -> regalloc
//
// The blame goes to the pass before which the variable was last available on that line. Only the
// lines that are still there at the end are written out, so deleted code blames no pass. An inlined
// instance starts with the history of the code that it was copied from.
#pragma once

#include "passes/audit/availability.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/JSON.h"

#include <deque>
#include <map>

namespace dwarfcov {

class BlameHistory {
public:
  void update(const PassRun &run, const Snapshot &snapshot);

  /// Writes an object {linkage_name, variable, line, pass, kind, lines} for each loss. Those of one
  /// variable come in the order in which the passes ran. The losses are either those at stops, or
  /// those during calls.
  void write(llvm::json::OStream &out, bool during_calls) const;

private:
  struct Loss {
    llvm::StringRef pass;
    const char *kind;
  };
  struct SourceFunction {
    explicit SourceFunction(const llvm::DISubprogram &subprogram) : declarations(subprogram) {}
    Declarations declarations;
    llvm::DenseMap<uint32_t, uint32_t> line_rows;
  };
  struct History {
    SourceFunction *source = nullptr;
    /// For each of the source's line rows, each variable's index into `losses`; 0 if available.
    std::vector<uint32_t> blame;
    std::vector<Availability::Records> records;
    bool is_tracked = false;
  };

  History &history_of(const Instance &instance);
  void update(const PassRun &run, const Availability &availability, History &history);
  uint32_t loss_by(const PassRun &run, const char *kind);

  AvailabilityAnalysis analysis;
  std::map<const llvm::DISubprogram *, SourceFunction> sources;
  std::deque<History> histories;
  llvm::DenseMap<std::pair<const void *, const void *>, History *> by_instance;
  /// The key is a hash of the source positions of the calls through which an instance was inlined.
  llvm::DenseMap<uint64_t, History *> by_path;
  llvm::StringSet<> pass_names;
  std::vector<Loss> losses = {{}};
  size_t first_loss_of_run = 1;
  /// For each variable and line that is missing in the end, the first loss among its instances.
  llvm::MapVector<const llvm::DILocalVariable *, std::map<uint32_t, uint32_t>> final_blame;
};

llvm::json::Object describe_finding(const llvm::DILocalVariable &variable, llvm::StringRef pass,
                                    llvm::StringRef kind);

} // namespace dwarfcov
