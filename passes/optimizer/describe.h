// Writes a formula as a record's expression.
#pragma once

#include "passes/optimizer/formulas.h"

namespace dwarfcov {

/// `holder_of` gives the value of the IR that may stand for a formula, or null if that has to be
/// computed from its operands. The result is empty if DWARF cannot do so, or would take long.
Description describe(const Formulas &formulas, FormulaId id,
                     llvm::function_ref<llvm::Value *(FormulaId)> holder_of);

} // namespace dwarfcov
