// Lists the records of virtual scalar registers, and looks those up in the allocator's results.
#include "passes/arch/amdgpu/scalar_allocation.h"

#include "passes/arch/amdgpu/records.h"
#include "passes/arch/amdgpu/registers.h"

#include "llvm/CodeGen/MachineRegisterInfo.h"

namespace dwarfcov::amdgpu {
namespace {

/// The one operand of `record`, if that is a virtual scalar register.
const llvm::MachineOperand *scalar_operand(const llvm::MachineInstr &record) {
  if (!record.isNonListDebugValue() || record.isIndirectDebugValue())
    return nullptr;
  const llvm::MachineOperand &operand = record.getDebugOperand(0);
  if (!operand.isReg() || !operand.getReg().isVirtual())
    return nullptr;
  const llvm::MachineRegisterInfo &info = record.getMF()->getRegInfo();
  const llvm::TargetRegisterClass *candidates = info.getRegClassOrNull(operand.getReg());
  return candidates &&
                 is_in_bank(*info.getTargetRegisterInfo(), candidates->getRegister(0), Bank::scalar)
             ? &operand
             : nullptr;
}

/// The parts of a tuple live and die apart, and a dead one's register may be given to another.
bool is_live(const llvm::LiveInterval &interval, llvm::LaneBitmask part, llvm::SlotIndex index) {
  if (!interval.hasSubRanges())
    return interval.Query(index).valueOutOrDead();
  return llvm::any_of(interval.subranges(), [&](const llvm::LiveInterval::SubRange &range) {
    return (range.LaneMask & part).any() && range.Query(index).valueOutOrDead();
  });
}

void take_live_parts(ScalarAssignment &assignment, const llvm::LiveInterval &interval,
                     llvm::MCRegister tuple, const llvm::TargetRegisterInfo &registers) {
  llvm::MCRegister wanted =
      assignment.subregister ? registers.getSubReg(tuple, assignment.subregister) : tuple;
  if (!wanted || !interval.Query(assignment.index).valueOutOrDead())
    return;
  auto parts = parts_of(registers, wanted);
  assignment.parts.resize(parts.size());
  for (auto [part, found] : llvm::zip(parts, assignment.parts)) {
    llvm::LaneBitmask mask =
        part == tuple ? llvm::LaneBitmask::getAll()
                      : registers.getSubRegIndexLaneMask(registers.getSubRegIndex(tuple, part));
    if (is_live(interval, mask, assignment.index))
      found = part;
  }
}

} // namespace

std::vector<ScalarAssignment> list_scalar_assignments(const llvm::MachineFunction &function,
                                                      const llvm::SlotIndexes &indexes) {
  std::vector<ScalarAssignment> all;
  for (const llvm::MachineBasicBlock &block : function) {
    llvm::DenseMap<llvm::DebugVariableAggregate, llvm::SmallVector<size_t, 2>> by_variable;
    llvm::SlotIndex index = indexes.getMBBStartIdx(&block);
    for (const llvm::MachineInstr &record : block) {
      if (!record.isDebugOrPseudoInstr())
        index = indexes.getInstructionIndex(record).getRegSlot();
      if (!record.isDebugValue())
        continue;
      const llvm::MachineOperand *operand = scalar_operand(record);
      llvm::DebugVariableAggregate whole(variable_of(record));
      if (!operand && !by_variable.contains(whole))
        continue;
      // Of two assignments at one place, the second wins.
      for (size_t earlier : llvm::reverse(by_variable[whole])) {
        if (all[earlier].index != index)
          break;
        if (all[earlier].expression->fragmentsOverlap(record.getDebugExpression()))
          all[earlier].value = {};
      }
      by_variable[whole].push_back(all.size());
      all.push_back({.variable = variable_of(record),
                     .expression = record.getDebugExpression(),
                     .location = record.getDebugLoc(),
                     .index = index,
                     .value = operand ? operand->getReg() : llvm::Register(),
                     .subregister = operand ? operand->getSubReg() : 0});
    }
  }
  return all;
}

void find_parts(llvm::MutableArrayRef<ScalarAssignment> assignments, const llvm::VirtRegMap &round,
                const llvm::LiveIntervals &intervals) {
  // The allocator splits a register into several, each of which holds it for a while.
  llvm::DenseMap<llvm::Register, llvm::SmallVector<llvm::Register, 1>> splits;
  for (unsigned index : llvm::seq(round.getRegInfo().getNumVirtRegs()))
    if (llvm::Register reg = llvm::Register::index2VirtReg(index);
        round.hasPhys(reg) && intervals.hasInterval(reg))
      splits[round.getOriginal(reg)].push_back(reg);
  for (ScalarAssignment &assignment : assignments)
    if (auto found = splits.find(assignment.value); found != splits.end())
      for (llvm::Register reg : found->second)
        take_live_parts(assignment, intervals.getInterval(reg), round.getPhys(reg),
                        round.getTargetRegInfo());
}

} // namespace dwarfcov::amdgpu
