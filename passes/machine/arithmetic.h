// Reads the operands of an instruction that computes a register from registers and constants.
#pragma once

#include "passes/machine/effects.h"

namespace dwarfcov {

/// An operand stands for input * scale + constant, where one of the two summands is zero.
struct SourceOperand {
  Input input;
  uint64_t scale = 1;
  uint64_t constant = 0;

  bool is_constant() const { return input.cell == none; }
  SourceOperand times(uint64_t factor) const { return {input, scale * factor, constant * factor}; }
};

/// The effect on the instruction's first operand, unless an operand is a symbol or otherwise
/// beyond what an Effect can say.
std::optional<Effect> decode_arithmetic(const llvm::MachineInstr &instruction, Semantics row,
                                        const Cells &cells, Target &target);

} // namespace dwarfcov
