// Notes a substitution at each such deletion, and adds those that LLVM has not made itself.
#include "passes/selection/replacement_watch.h"

#include "llvm/CodeGen/MachineRegisterInfo.h"

namespace dwarfcov {
namespace {

using llvm::MachineOperand;

/// The one other result that defines the same register. Copies do not last, so it is their source.
MachineOperand *find_successor(const MachineOperand &result, llvm::MachineRegisterInfo &registers) {
  if (!result.getReg().isVirtual() || result.getSubReg())
    return nullptr;
  MachineOperand *successor = nullptr;
  for (MachineOperand &other : registers.def_operands(result.getReg()))
    if (&other != &result && std::exchange(successor, &other))
      return nullptr;
  while (successor && successor->getParent()->isFullCopy()) {
    llvm::Register source = successor->getParent()->getOperand(1).getReg();
    successor = source.isVirtual() && registers.isSSA() ? registers.getOneDef(source) : nullptr;
  }
  return successor && !successor->getSubReg() && successor->getParent() != result.getParent()
             ? successor
             : nullptr;
}

} // namespace

void ReplacementWatch::start(llvm::MachineFunction &function) {
  found.clear();
  if (function.useDebugInstrRef())
    function.setDelegate(this);
}

void ReplacementWatch::MF_HandleRemoval(llvm::MachineInstr &instruction) {
  unsigned number = instruction.peekDebugInstrNum();
  if (!number)
    return;
  for (const MachineOperand &result : instruction.all_defs())
    if (MachineOperand *successor = find_successor(result, instruction.getMF()->getRegInfo());
        successor && successor->getParent()->peekDebugInstrNum() != number)
      found.emplace_back(
          std::pair(number, result.getOperandNo()),
          std::pair(successor->getParent()->getDebugInstrNum(), successor->getOperandNo()), 0);
}

void ReplacementWatch::stop(llvm::MachineFunction &function) {
  if (!function.useDebugInstrRef())
    return;
  function.resetDelegate(this);
  if (found.empty())
    return;
  // An instruction that was only taken out to be moved still has its number.
  llvm::DenseSet<unsigned> known;
  for (const llvm::MachineFunction::DebugSubstitution &own : function.DebugValueSubstitutions)
    known.insert(own.Src.first);
  known.insert_range(llvm::make_first_range(function.DebugPHIPositions));
  for (const llvm::MachineBasicBlock &block : function)
    for (const llvm::MachineInstr &instruction : block)
      if (unsigned number = instruction.peekDebugInstrNum())
        known.insert(number);
  for (const llvm::MachineFunction::DebugSubstitution &each : found)
    if (!known.contains(each.Src.first))
      function.makeDebugValueSubstitution(each.Src, each.Dest);
}

} // namespace dwarfcov
