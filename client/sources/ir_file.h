// Checks a .ll or .bc file before it is measured.
#pragma once

#include "llvm/Support/Error.h"

namespace dwarfcov {

/// Returns its target, which may be empty. Fails unless our LLVM reads it, and it has variables.
llvm::Expected<std::string> check_ir_file(const std::string &path);

} // namespace dwarfcov
