// Turns instructions into effects on registers and slots, and finds the live range of each value.
#include "passes/audit/register_values.h"

#include "passes/machine/instructions.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/TargetLowering.h"

namespace dwarfcov {
namespace {

using llvm::MachineInstr;
using llvm::MachineOperand;

bool is_register(const MachineOperand &operand) {
  return operand.isReg() && operand.getReg().isPhysical();
}

std::optional<int> spill_slot_of(const MachineInstr &instruction) {
  if (!instruction.hasOneMemOperand())
    return std::nullopt;
  std::optional<int> slot = frame_index_of(*instruction.memoperands().front());
  return slot && instruction.getMF()->getFrameInfo().isSpillSlotObjectIndex(*slot) ? slot
                                                                                   : std::nullopt;
}

/// The register that a spill stores or a reload fills; none for arithmetic on the slot.
llvm::Register moved_register(const MachineInstr &instruction, const llvm::TargetInstrInfo &info) {
  int slot = 0;
  for (llvm::Register found :
       {info.isStoreToStackSlot(instruction, slot), info.isLoadFromStackSlot(instruction, slot),
        info.isStoreToStackSlotPostFE(instruction, slot),
        info.isLoadFromStackSlotPostFE(instruction, slot)})
    if (found) // ARM answers only yes or no.
      return instruction.readsRegister(found, nullptr) ||
                     instruction.definesRegister(found, nullptr) ||
                     !is_register(instruction.getOperand(0))
                 ? found
                 : instruction.getOperand(0).getReg();
  // Not every target knows its spills once the frame is laid out: a value, a base and an offset.
  if (instruction.getNumExplicitOperands() == 3 && is_register(instruction.getOperand(0)) &&
      instruction.getOperand(2).isImm())
    return instruction.getOperand(0).getReg();
  return {};
}

} // namespace

bool becomes_code(const MachineInstr &instruction) {
  return !instruction.isMetaInstruction() && !instruction.isBundle() && !instruction.isPHI();
}

RegisterValues::RegisterValues(const Snapshot &snapshot,
                               llvm::ArrayRef<const llvm::MachineBasicBlock *> blocks,
                               bool follows_copies)
    : snapshot(snapshot), instruction_info(*blocks[0]->getParent()->getSubtarget().getInstrInfo()),
      register_info(*blocks[0]->getParent()->getSubtarget().getRegisterInfo()),
      stack_pointer(blocks[0]
                        ->getParent()
                        ->getSubtarget()
                        .getTargetLowering()
                        ->getStackPointerRegisterToSaveRestore()),
      follows_copies(follows_copies), unit_cells(register_info.getNumRegUnits(), none) {
  // A write to a register matters only if it has a cell, so all cells are made first.
  for (const llvm::MachineBasicBlock *block : blocks)
    for (const MachineInstr &instruction : block->instrs())
      for (const MachineOperand &operand : instruction.operands())
        if (is_register(operand) && (!operand.isImplicit() || instruction.peekDebugInstrNum()))
          cell_of(operand);
  uint32_t position = 0;
  for (const llvm::MachineBasicBlock *block : blocks) {
    starts.emplace_back(effects.size(), position);
    for (const MachineInstr &instruction : block->instrs())
      add_effects(instruction, position += becomes_code(instruction));
  }
  starts.emplace_back(effects.size(), position);

  dataflow.solve(
      snapshot.graph, 0, blocks.size(), cells,
      [&](uint32_t block, Dataflow::Row row) {
        if (snapshot.graph[block].empty())
          for (uint32_t cell = 0; cell < cells; ++cell)
            row[cell] = dataflow.entry(block)[cell] = entry_value(block, cell);
        for (size_t effect = starts[block].first; effect < starts[block + 1].first; ++effect)
          row[effects[effect].cell] = result_of(effect, row);
      },
      [&](uint32_t block, size_t cell, llvm::ArrayRef<uint32_t> /*incoming*/) {
        return entry_value(block, cell);
      });
  find_live_ranges();
}

uint32_t RegisterValues::slot_cell(int slot) {
  auto [known, is_new] = slot_cells.try_emplace(slot, cells);
  cells += is_new;
  return known->second;
}

uint32_t RegisterValues::cell_of(const MachineOperand &operand) {
  if (operand.isFI())
    return slot_cell(operand.getIndex());
  uint32_t &cell =
      unit_cells[static_cast<unsigned>(*register_info.regunits(operand.getReg()).begin())];
  return cell == none ? cell = cells++ : cell;
}

llvm::ArrayRef<uint32_t> RegisterValues::cells_clobbered_by(const uint32_t *mask) {
  auto [known, is_new] = clobbers.try_emplace(mask);
  for (unsigned unit = 0; is_new && unit < unit_cells.size(); ++unit)
    if (unit_cells[unit] != none &&
        !register_info.hasRegUnit(stack_pointer, static_cast<llvm::MCRegUnit>(unit)) &&
        MachineOperand::clobbersPhysReg(
            mask, *llvm::MCRegUnitRootIterator(static_cast<llvm::MCRegUnit>(unit), &register_info)))
      known->second.push_back(unit_cells[unit]);
  return known->second;
}

RegisterValues::Effect RegisterValues::find_move(const MachineInstr &instruction) {
  if (!follows_copies)
    return {none};
  if (std::optional<llvm::DestSourcePair> copy = instruction_info.isCopyLikeInstr(instruction);
      copy && is_register(*copy->Destination) && is_register(*copy->Source))
    return {cell_of(*copy->Destination), cell_of(*copy->Source)};
  std::optional<int> slot = spill_slot_of(instruction);
  if (!slot)
    return {none};
  llvm::Register moved = moved_register(instruction, instruction_info);
  uint32_t cell = moved.isPhysical() ? cell_of(MachineOperand::CreateReg(moved, false)) : none;
  return instruction.mayStore() ? Effect{slot_cell(*slot), cell} : Effect{cell, slot_cell(*slot)};
}

/// The location lists run on through a call, the prologue and the epilogue, but not through a push.
bool RegisterValues::keeps_frame_locations(const MachineInstr &instruction,
                                           llvm::MCRegister written) const {
  if (instruction.getFlag(MachineInstr::FrameSetup) ||
      instruction.getFlag(MachineInstr::FrameDestroy))
    return written == register_info.getFrameRegister(*instruction.getMF()).asMCReg();
  return written == stack_pointer && instruction.isCall(MachineInstr::IgnoreBundle);
}

void RegisterValues::add_effects(const MachineInstr &instruction, uint32_t position) {
  auto read_operand = [&](const MachineOperand &operand) {
    uint32_t cell = cell_of(operand);
    effects.push_back({cell, cell, position, &operand});
  };
  if (instruction.isDebugInstr()) {
    for (const MachineOperand &operand : instruction.operands())
      if (is_register(operand) || (operand.isFI() && instruction.isDebugPHI()))
        read_operand(operand);
    return;
  }
  if (instruction.isBundle())
    return;

  Effect move = find_move(instruction);
  if (move.cell != none)
    effects.push_back({move.cell, move.source, position});
  for (const MachineOperand &operand : instruction.operands()) {
    if (operand.isRegMask())
      for (uint32_t cell : cells_clobbered_by(operand.getRegMask()))
        effects.push_back({cell, none, position});
    if (!is_register(operand) || !operand.isDef() || instruction.isKill() ||
        keeps_frame_locations(instruction, operand.getReg()))
      continue;
    for (llvm::MCRegUnit unit : register_info.regunits(operand.getReg()))
      if (uint32_t cell = unit_cells[static_cast<unsigned>(unit)];
          cell != none && cell != move.cell)
        effects.push_back({cell, none, position});
  }
  if (instruction.peekDebugInstrNum() != 0)
    for (const MachineOperand &operand : instruction.all_defs())
      if (is_register(operand))
        read_operand(operand);
}

uint32_t RegisterValues::result_of(size_t effect, Dataflow::Row row) const {
  uint32_t source = effects[effect].source;
  return source != none ? row[source] : entry_value(snapshot.graph.size(), 0) + effect;
}

void RegisterValues::find_live_ranges() {
  size_t values = entry_value(snapshot.graph.size(), 0) + effects.size();
  std::vector<uint32_t> holders(values);
  std::vector<uint32_t> held_since(values);
  std::vector<uint32_t> row(cells);
  auto write = [&](uint32_t cell, uint32_t value, uint32_t position, bool is_instruction = false) {
    uint32_t old = std::exchange(row[cell], value);
    if (old == value)
      return;
    if (holders[value]++ == 0)
      held_since[value] = position;
    if (old != 0 && --holders[old] == 0 && held_since[old] != position)
      live_ranges.push_back({old, held_since[old], position, is_instruction});
  };
  for (uint32_t block = 0; block < snapshot.graph.size(); ++block) {
    for (uint32_t cell = 0; cell < cells; ++cell)
      write(cell, dataflow.entry(block)[cell], starts[block].second);
    for (size_t index = starts[block].first; index < starts[block + 1].first; ++index) {
      const Effect &effect = effects[index];
      write(effect.cell, result_of(index, row), effect.position, /*is_instruction=*/true);
      if (effect.operand)
        operand_values[effect.operand] = row[effect.cell];
    }
  }
  for (uint32_t cell = 0; cell < cells; ++cell)
    write(cell, 0, starts.back().second + 1);

  llvm::BitVector is_named(values);
  for (uint32_t value : llvm::make_second_range(operand_values))
    is_named.set(value);
  // A join may name a value that no record does, but only one that a block starts with.
  llvm::erase_if(live_ranges, [&](const LiveRange &range) {
    return !is_named[range.value] && range.value >= entry_value(snapshot.graph.size(), 0);
  });
  llvm::sort(live_ranges, [](const LiveRange &a, const LiveRange &b) {
    return std::tie(a.value, a.from) < std::tie(b.value, b.from);
  });
}

Snapshot::Value RegisterValues::merge(uint32_t block, llvm::ArrayRef<Snapshot::Value> incoming) {
  for (uint32_t cell = 0; cell < cells; ++cell)
    if (dataflow.entry(block)[cell] == entry_value(block, cell) &&
        llvm::all_of(llvm::zip(snapshot.graph[block], incoming), [&](const auto &edge) {
          auto [from, value] = edge;
          return value == 0 || dataflow.exit(from)[cell] == value;
        }))
      return entry_value(block, cell);
  return 0;
}

Status RegisterValues::status_of(Snapshot::Value value, uint32_t position, bool during_call) const {
  auto next = llvm::partition_point(live_ranges, [&](const LiveRange &range) {
    return range.value < value || (range.value == value && range.from <= position);
  });
  if (next == live_ranges.begin() || std::prev(next)->value != value)
    return next != live_ranges.end() && next->value == value ? Status::early : Status::overwritten;
  const LiveRange &range = *std::prev(next);
  return position + (during_call && range.is_overwritten) < range.to ? Status::available
                                                                     : Status::overwritten;
}

} // namespace dwarfcov
