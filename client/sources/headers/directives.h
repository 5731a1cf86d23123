// Tells the files whose directives alone may not show what the preprocessor reads.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace dwarfcov {

/// Errs towards true, which only costs time.
bool needs_full_scan(llvm::StringRef text);

} // namespace dwarfcov
