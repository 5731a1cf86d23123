// Makes a cell for each register that a function mentions, and for each slot that only it writes.
#include "passes/machine/cells.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetFrameLowering.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/Target/TargetMachine.h"

namespace dwarfcov {
namespace {

constexpr unsigned widest_cell_bits = 512;

/// An argument that no instruction reads is not live. Then only its record, which comes before all
/// code, names its register.
llvm::SmallVector<llvm::MCRegister> argument_registers(const llvm::MachineFunction &function) {
  llvm::SmallVector<llvm::MCRegister> result(
      llvm::make_first_range(function.getRegInfo().liveins()));
  for (const llvm::MachineInstr &record : function.front()) {
    if (!record.isMetaInstruction())
      break;
    if (record.isNonListDebugValue() && record.getDebugOperand(0).isReg() &&
        record.getDebugOperand(0).getReg().isPhysical() && !record.isIndirectDebugValue() &&
        record.getDebugVariable()->isParameter() && !record.getDebugLoc()->getInlinedAt())
      result.push_back(record.getDebugOperand(0).getReg());
  }
  return result;
}

} // namespace

llvm::MCRegister CellInfo::register_for(unsigned wanted_bits) const {
  for (Member member : members)
    if (member.bits >= wanted_bits)
      return member.reg;
  return members.back().reg;
}

Cells::Cells(const llvm::MachineFunction &function, Target &target, bool allows_entry_values)
    : allows_entry_values(allows_entry_values), target(target) {
  if (target.stack_pointer)
    stack_pointer = add_register(target.stack_pointer);
  llvm::MapVector<unsigned, unsigned> phi_counts;
  for (const llvm::MachineBasicBlock &block : function) {
    for (const llvm::MachineInstr &instruction : block.instrs()) {
      for (const llvm::MachineOperand &operand : instruction.operands())
        if (operand.isReg() && operand.getReg().isPhysical())
          add_register(operand.getReg());
      if (target.architecture->lanes)
        add_lanes(instruction, *target.architecture->lanes);
      if (instruction.isDebugPHI())
        ++phi_counts[instruction.getOperand(1).getImm()];
    }
  }

  if (allows_entry_values && function.getTarget().Options.ShouldEmitDebugEntryValues()) {
    for (llvm::MCRegister reg : argument_registers(function)) {
      Cell cell = add_register(reg);
      if (cell != none && cell != stack_pointer)
        cells[cell].has_entry_value = target.starts_dwarf_register(reg);
    }
  }
  add_slots(function);
  for (auto [number, count] : phi_counts) {
    if (count > 1) {
      by_reference[number] = cells.size();
      cells.push_back({.kind = CellInfo::Kind::reference, .bits = widest_cell_bits});
    }
  }
}

Cell Cells::add_register(llvm::MCRegister reg) {
  if (auto known = by_register.find(reg.id()); known != by_register.end())
    return known->second;
  RegisterShape shape = target.shape(reg);
  if (!shape.lowest || shape.bits > widest_cell_bits)
    return by_register[reg.id()] = none;

  Cell cell = cells.size();
  if (reg == shape.lowest)
    cells.push_back({.kind = shape.integer ? CellInfo::Kind::integer_register
                                           : CellInfo::Kind::other_register});
  else
    cell = add_register(shape.lowest);
  by_register[reg.id()] = cell;
  if (cell == none)
    return none;

  CellInfo &info = cells[cell];
  info.bits = std::max(info.bits, shape.bits);
  info.members.insert(
      std::ranges::upper_bound(info.members, shape.bits, {}, &CellInfo::Member::bits),
      {reg, shape.bits});
  for (llvm::MCRegister part : target.registers.subregs(reg))
    if (target.shape(part).lowest == shape.lowest)
      add_register(part);
  if (shape.integer)
    add_register(shape.integer);
  return cell;
}

void Cells::add_lanes(const llvm::MachineInstr &instruction, const LaneModel &lanes) {
  for (const llvm::MachineOperand &operand : instruction.operands())
    if (operand.isReg() && operand.getReg().isPhysical() && of_register(operand.getReg()) == none)
      for (llvm::MCRegister part : lanes.parts_of(target.registers, operand.getReg()))
        add_register(part);
  for (auto [to, from] : lanes.moves_of(instruction))
    for (auto [reg, lane] : {to, from})
      if (lane && by_lane.try_emplace({reg.id(), *lane}, cells.size()).second)
        cells.push_back({.kind = CellInfo::Kind::slot,
                         .bits = lanes.bits,
                         .members = {{reg, lanes.bits}},
                         .base = of_register(reg),
                         .offset = *lane});
}

void Cells::add_slots(const llvm::MachineFunction &function) {
  const llvm::MachineFrameInfo &frame = function.getFrameInfo();
  const llvm::TargetFrameLowering &lowering = *function.getSubtarget().getFrameLowering();
  llvm::SmallDenseSet<int, 16> saves_of_callers_registers;
  for (const llvm::CalleeSavedInfo &saved : frame.getCalleeSavedInfo())
    if (!saved.isSpilledToReg())
      saves_of_callers_registers.insert(saved.getFrameIdx());

  for (int index : llvm::seq(frame.getObjectIndexBegin(), frame.getObjectIndexEnd())) {
    if (frame.isDeadObjectIndex(index) || frame.isVariableSizedObjectIndex(index) ||
        frame.getStackID(index) != llvm::TargetStackID::Default ||
        saves_of_callers_registers.contains(index))
      continue;
    llvm::Register reg;
    llvm::StackOffset offset = lowering.getFrameIndexReference(function, index, reg);
    Cell base = reg.isPhysical() ? add_register(reg) : none;
    if (base == none)
      continue;
    if (!std::exchange(cells[base].is_frame_base, true))
      frame_bases.push_back(base);

    // Any store may change an object whose address the program can take.
    bool is_private = frame.isSpillSlotObjectIndex(index) ||
                      (frame.isImmutableObjectIndex(index) && !frame.isAliasedObjectIndex(index));
    uint64_t bits = frame.getObjectSize(index) * 8;
    if (!is_private || offset.getScalable() || bits == 0 || bits > widest_cell_bits)
      continue;
    auto [entry, is_new] = by_address.try_emplace({base, offset.getFixed()}, cells.size());
    by_frame_index[index] = entry->second;
    if (is_new)
      cells.push_back({.kind = CellInfo::Kind::slot,
                       .bits = unsigned(bits),
                       .base = base,
                       .offset = offset.getFixed(),
                       .is_spill_slot = frame.isSpillSlotObjectIndex(index)});
  }
}

Cell Cells::of_register(llvm::MCRegister reg) const {
  return by_register.lookup_or(reg.id(), none);
}

std::vector<Clobber> Cells::clobbers(llvm::function_ref<bool(llvm::MCRegister)> is_written) const {
  std::vector<Clobber> result;
  for (auto [cell, info] : llvm::enumerate(cells)) {
    unsigned kept_bits = 0;
    for (CellInfo::Member member : info.members) {
      if (is_written(member.reg)) {
        result.push_back({Cell(cell), kept_bits < member.bits ? kept_bits : 0});
        break;
      }
      kept_bits = member.bits;
    }
  }
  return result;
}

llvm::ArrayRef<Clobber> Cells::clobbered_by_write(llvm::MCRegister reg) {
  auto [entry, is_new] = write_clobbers.try_emplace(reg.id());
  if (is_new)
    entry->second = clobbers(
        [&](llvm::MCRegister member) { return target.registers.regsOverlap(member, reg); });
  return entry->second;
}

llvm::ArrayRef<Clobber> Cells::clobbered_by_call(const uint32_t *preserved_mask) {
  auto [entry, is_new] = call_clobbers.try_emplace(preserved_mask);
  if (is_new)
    entry->second = clobbers([&](llvm::MCRegister member) {
      return of_register(member) != stack_pointer &&
             llvm::MachineOperand::clobbersPhysReg(preserved_mask, member);
    });
  return entry->second;
}

} // namespace dwarfcov
