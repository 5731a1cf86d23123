// Reads the operands of an instruction that computes a register from registers and constants.
#pragma once

#include "passes/machine/effects.h"

#include <optional>

namespace dwarfcov {

/// The effect on the instruction's first operand, unless an operand is a symbol or otherwise
/// beyond what an Effect can say.
std::optional<Effect> decode_arithmetic(const llvm::MachineInstr &instruction, const Semantics &row,
                                        const Cells &cells, Target &target);

} // namespace dwarfcov
