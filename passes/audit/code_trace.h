// Records a hash of each function's code after each pass, leaving out debug info. The traces of two
// compiles, with and without -g, first differ at the pass that lets debug info change the code.
#pragma once

#include "passes/audit/instrumentation.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/JSON.h"

#include <map>
#include <vector>

namespace dwarfcov {

class CodeTrace {
public:
  void update(const PassRun &run);

  /// Writes the JSON form of the message CodeTrace in explain.proto.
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
