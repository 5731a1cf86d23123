// Names the value of a load that has become an operand of another instruction, so that no register
// ever holds it. Only its copy in memory can show it.
//
//   n = p->length; ... n + 1      ->      add eax, [rdi + 4]
#pragma once

#include "passes/machine/flow_graph.h"
#include "passes/machine/values.h"

#include "llvm/BinaryFormat/Dwarf.h"

namespace dwarfcov {

/// A reference to this operand of an instruction means what that has read from memory.
inline unsigned loaded_operand() { return llvm::MachineFunction::DebugOperandMemNumber + 1; }

/// The opcode of such a value's definition, from which nothing can compute it.
constexpr unsigned folded_load_opcode = llvm::dwarf::DW_OP_deref;

inline Term loaded_at(Values &values, Step step) {
  return values.binary(folded_load_opcode, {}, {0, step}, values.word_bits, Upper::zero);
}

/// How many bits the instruction reads, or 0 unless that is one place and all it does to memory.
inline unsigned loaded_bits(const llvm::MachineInstr &instruction) {
  if (!instruction.hasOneMemOperand() || instruction.mayStore() || instruction.isCall())
    return 0;
  llvm::LocationSize size = instruction.memoperands()[0]->getSizeInBits();
  return size.isPrecise() && !size.isScalable() ? size.getValue().getFixedValue() : 0;
}

} // namespace dwarfcov
