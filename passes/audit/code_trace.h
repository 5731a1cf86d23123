// A hash of each function's code after each pass, blind to debug info. The traces of two compiles,
// with and without -g, part at the pass that lets debug info change the code.
#pragma once

#include "passes/audit/watch.h"

#include "llvm/ADT/StringMap.h"

#include <map>
#include <vector>

namespace llvm::json {
class OStream;
}

namespace dwarfcov {

class CodeTrace {
public:
  void update(const Step &step);

  /// A CodeTrace of explain.proto.
  void write(llvm::json::OStream &out) const;

private:
  struct Change {
    uint32_t step;
    uint64_t hash;
    uint64_t time;
  };
  struct Function {
    std::vector<uint32_t> passes;
    std::vector<Change> changes;
  };

  llvm::StringMap<uint32_t> pass_numbers;
  std::vector<llvm::StringRef> passes;
  std::map<std::string, Function, std::less<>> functions;
  uint64_t time = 0;
};

} // namespace dwarfcov
