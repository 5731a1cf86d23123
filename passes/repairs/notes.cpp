#include "passes/repairs/notes.h"

#include "llvm/CodeGen/MachineFunction.h"

namespace dwarfcov {

using llvm::MachineInstr;

void note_opcodes(const llvm::MachineFunction &function, Notes &notes) {
  for (const llvm::MachineBasicBlock &block : function)
    for (const MachineInstr &instruction : block)
      if (llvm::isTargetSpecificOpcode(instruction.getOpcode()))
        notes.opcodes[&instruction] = instruction.getOpcode();
}

Notes::Position Notes::position_of(const MachineInstr &instruction) const {
  Position position = positions.lookup(&instruction);
  return position.opcode == instruction.getOpcode() ? position : Position();
}

void note_positions(const llvm::MachineFunction &function, Notes &notes) {
  for (const llvm::MachineBasicBlock &block : function) {
    if (llvm::none_of(block, [](const MachineInstr &each) { return each.isDebugValue(); }))
      continue;
    // An earlier note knows more, unless the block has been copied or merged since.
    unsigned noted = notes.position_of(block.front()).block;
    if (noted != 0 && llvm::all_of(block, [&](const MachineInstr &each) {
          return each.isTerminator() || notes.position_of(each).block == noted;
        }))
      continue;
    ++notes.blocks_numbered;
    for (auto [index, instruction] : llvm::enumerate(block))
      notes.positions[&instruction] = {notes.blocks_numbered, unsigned(index),
                                       instruction.getOpcode()};
  }
}

} // namespace dwarfcov
