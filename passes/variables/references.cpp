// Finds the term of each numbered result, and follows substitutions to it.
#include "passes/variables/references.h"

#include "passes/machine/folded_loads.h"
#include "passes/machine/instructions.h"

#include "llvm/BinaryFormat/Dwarf.h"

namespace dwarfcov {

References::References(Machine &machine) : machine(machine) {
  if (!machine.function.useDebugInstrRef())
    return;
  llvm::sort(machine.function.DebugValueSubstitutions);
  Cursor cursor(machine);
  for (NodeId node : machine.graph.order) {
    cursor.enter(node);
    for (Step step : machine.graph.nodes[node].steps()) {
      cursor.advance(step);
      add_referents(step, cursor);
    }
  }
}

void References::add_referents(Step step, const Cursor &after) {
  const llvm::MachineInstr &instruction = *machine.graph.instructions[step];
  auto add = [&](unsigned number, unsigned operand, Cell cell, unsigned bits) {
    if (cell != none)
      referents[{number, operand}] = {after[cell], std::min(bits, machine.cells[cell].bits), cell,
                                      step};
  };
  auto add_register = [&](unsigned number, unsigned operand, llvm::Register reg) {
    if (reg)
      add(number, operand, machine.cells.of_register(reg), machine.target.shape(reg).bits);
  };

  if (instruction.isDebugPHI()) {
    const llvm::MachineOperand &place = instruction.getOperand(0);
    unsigned number = instruction.getOperand(1).getImm();
    if (place.isReg())
      add_register(number, 0, place.getReg());
    else if (place.isFI() && instruction.getNumOperands() > 2)
      add(number, 0, machine.cells.of_frame_index(place.getIndex()),
          instruction.getOperand(2).getImm());
    return;
  }
  if (instruction.isImplicitDef())
    return;
  for (const llvm::MachineInstr &member : bundle_members(instruction)) {
    unsigned number = member.peekDebugInstrNum();
    if (!number)
      continue;
    for (const llvm::MachineOperand &result : member.all_defs())
      add_register(number, result.getOperandNo(), result.getReg());
    if (unsigned bits = loaded_bits(member))
      referents[{number, loaded_operand()}] = {loaded_at(machine.values, step), bits, none, step};
    // A result may have gone straight to a spill slot.
    for (const Effect &effect : machine.effects.of(step))
      if (machine.cells[effect.cell].is_slot() && member.hasOneMemOperand())
        add(number, llvm::MachineFunction::DebugOperandMemNumber, effect.cell,
            effect.bits ? effect.bits : none);
  }
}

Substitute substitute(const Machine &machine, const llvm::MachineOperand &reference) {
  using Substitution = llvm::MachineFunction::DebugSubstitution;
  llvm::ArrayRef<Substitution> substitutions = machine.function.DebugValueSubstitutions;
  std::pair key(reference.getInstrRefInstrIndex(), reference.getInstrRefOpIndex());
  unsigned bits = none;
  unsigned shift = 0;
  // No chain is longer than the table, unless it is a cycle.
  for (size_t hops = 0; hops < substitutions.size(); ++hops) {
    const Substitution *next = std::ranges::lower_bound(substitutions, key, {}, &Substitution::Src);
    if (next == substitutions.end() || next->Src != key)
      break;
    key = next->Dest;
    if (next->Subreg) {
      bits = std::min(bits, machine.target.registers.getSubRegIdxSize(next->Subreg));
      shift += machine.target.registers.getSubRegIdxOffset(next->Subreg);
    }
  }
  return {key.first, key.second, bits, shift};
}

std::optional<Referent> References::resolve(const llvm::MachineOperand &reference,
                                            const Cursor &cursor) {
  auto [number, operand, bits, shift] = substitute(machine, reference);
  auto found = referents.find({number, operand});
  if (found == referents.end())
    return std::nullopt;
  Referent referent = found->second;
  if (Cell merged = machine.cells.of_reference(number); merged != none)
    referent = {cursor[merged], referent.bits};
  if (shift >= std::min(referent.bits, machine.target.word_bits))
    return std::nullopt;
  if (shift > 0)
    referent.term = machine.values.binary(llvm::dwarf::DW_OP_shr, referent.term, {0, shift},
                                          shift + bits, Upper::zero);
  referent.bits = std::min(referent.bits, bits);
  return referent;
}

} // namespace dwarfcov
