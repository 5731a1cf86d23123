// Recognizes AMDGPU's moves by the names of their opcodes.
#include "passes/arch/amdgpu/moves.h"

#include "passes/arch/amdgpu/registers.h"
#include "passes/machine/instructions.h"

namespace dwarfcov::amdgpu {
namespace {

/// This is an AsmPrinter flag. Those only choose comments in assembly, and AMDGPU leaves it free.
constexpr uint8_t reaches_all_threads = 1 << 7;

llvm::SmallVector<Move, 2> lane_move(const llvm::MachineInstr &instruction, bool is_write) {
  const llvm::MachineOperand &source = instruction.getOperand(1);
  const llvm::MachineOperand &lane = instruction.getOperand(2);
  if (!source.isReg() || !lane.isImm() ||
      uint64_t(lane.getImm()) >= lanes_per_wave(*instruction.getMF()))
    return {};
  Move move = {.to = {.reg = instruction.getOperand(0).getReg()}, .from = {.reg = source.getReg()}};
  (is_write ? move.to : move.from).lane = lane.getImm();
  return {move};
}

llvm::SmallVector<Move, 2> move_within(Bank bank, const llvm::MachineInstr &instruction) {
  const llvm::TargetRegisterInfo &registers =
      *instruction.getMF()->getSubtarget().getRegisterInfo();
  const llvm::MachineOperand &source = instruction.getOperand(1);
  if (!source.isReg() || !is_in_bank(registers, source.getReg(), bank))
    return {};
  // Pairs are aligned, so the first move cannot overwrite the source of the second.
  llvm::SmallVector<Move, 2> moves;
  for (auto [to, from] : llvm::zip(parts_of(registers, instruction.getOperand(0).getReg()),
                                   parts_of(registers, source.getReg())))
    moves.push_back({.to = {.reg = to}, .from = {.reg = from}});
  return moves;
}

} // namespace

llvm::SmallVector<Move, 2> moves_of(const llvm::MachineInstr &instruction) {
  llvm::StringRef name = opcode_name(instruction);
  if (name == "V_WRITELANE_B32" || name == "V_READLANE_B32")
    return lane_move(instruction, name == "V_WRITELANE_B32");
  if (name == "S_MOV_B32" || name == "S_MOV_B64")
    return move_within(Bank::scalar, instruction);
  // A scalar source is no move: threads that run this at different times get different values.
  if ((name == "V_MOV_B32_e32" || name == "V_MOV_B64_e32") &&
      (instruction.getAsmPrinterFlags() & reaches_all_threads))
    return move_within(Bank::vector, instruction);
  return {};
}

void mark_as_reaching_all_threads(llvm::MachineInstr &instruction) {
  instruction.setAsmPrinterFlag(reaches_all_threads);
}

} // namespace dwarfcov::amdgpu
