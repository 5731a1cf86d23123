// Has the inliner count the stores of `keep` in a function's size. They are only added in the back
// end, but each inlined copy of the function needs its own.
#pragma once

#include "llvm/IR/PassInstrumentation.h"

namespace dwarfcov::keep {

void charge_inliner_for_stores(llvm::PassInstrumentationCallbacks &callbacks);

} // namespace dwarfcov::keep
