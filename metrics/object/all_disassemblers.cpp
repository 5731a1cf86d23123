// This is a file of its own so that a program which does not call it links none of them.
#include "metrics/object/disassembler.h"

#include "llvm/Support/TargetSelect.h"

#include <mutex>

namespace dwarfcov {

void enable_all_disassemblers() {
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::InitializeAllTargetInfos();
    llvm::InitializeAllTargetMCs();
    llvm::InitializeAllDisassemblers();
  });
}

} // namespace dwarfcov
