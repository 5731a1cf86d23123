// Saves the opcodes and positions of instructions before later passes change them.
#include "passes/variables/code_history.h"

namespace dwarfcov {

using llvm::MachineInstr;

void save_opcodes(const llvm::MachineFunction &function, CodeHistory &history) {
  for (const llvm::MachineBasicBlock &block : function)
    for (const MachineInstr &instruction : block)
      if (llvm::isTargetSpecificOpcode(instruction.getOpcode()))
        history.opcodes[&instruction] = instruction.getOpcode();
}

CodeHistory::Position CodeHistory::position_of(const MachineInstr &instruction) const {
  Position position = positions.lookup(&instruction);
  return position.opcode == instruction.getOpcode() ? position : Position();
}

void save_positions(const llvm::MachineFunction &function, CodeHistory &history) {
  for (const llvm::MachineBasicBlock &block : function) {
    if (llvm::none_of(block, [](const MachineInstr &each) { return each.isDebugValue(); }))
      continue;
    // Positions that were saved earlier are better, unless the block was copied or merged since.
    unsigned saved = history.position_of(block.front()).block;
    if (saved != 0 && llvm::all_of(block, [&](const MachineInstr &each) {
          return each.isTerminator() || history.position_of(each).block == saved;
        }))
      continue;
    ++history.blocks_numbered;
    for (auto [index, instruction] : llvm::enumerate(block))
      history.positions[&instruction] = {history.blocks_numbered, unsigned(index),
                                         instruction.getOpcode()};
  }
}

} // namespace dwarfcov
