// Repairs records that instruction selection has made say more than the IR did.
#include "passes/machine/instructions.h"
#include "passes/repairs/repairs.h"

#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/TargetFrameLowering.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;

using Place = std::pair<Cell, int64_t>;

/// For each place in which the caller may have put an argument, when it stops holding that.
struct ArgumentWrites {
  explicit ArgumentWrites(const Machine &machine) {
    const llvm::MachineFunction &function = machine.function;
    const llvm::MachineFrameInfo &frame = function.getFrameInfo();
    auto place_of = [&](int index) {
      llvm::Register base;
      llvm::StackOffset offset =
          function.getSubtarget().getFrameLowering()->getFrameIndexReference(function, index, base);
      return Place(machine.cells.of_register(base), offset.getFixed());
    };
    for (int index : llvm::seq(frame.getObjectIndexBegin(), 0))
      if (!frame.isDeadObjectIndex(index) && frame.isAliasedObjectIndex(index))
        at_any_time.insert(place_of(index));
    for (auto [step, instruction] : llvm::enumerate(machine.graph.instructions))
      for (const llvm::MachineMemOperand *access : instruction->memoperands())
        if (std::optional<int> index = frame_index_of(*access);
            index && access->isStore() && frame.isFixedObjectIndex(*index) &&
            !frame.isSpillSlotObjectIndex(*index))
          by_stores[place_of(*index)].push_back(step);
  }

  /// The program has the address of these places, so any store may change them.
  llvm::SmallDenseSet<Place> at_any_time;
  llvm::SmallDenseMap<Place, llvm::SmallVector<Step, 2>> by_stores;
};

} // namespace

// Selection drops an extension with zeros if no instruction reads them, which matters on targets
// that otherwise extend with the sign:
//
//   v = zext(w)   ->   v = $17, which holds w       we show $17 & 0xffffffff
void restore_zero_extensions(RepairContext &context) {
  auto &[machine, variables, history, ir, assignments, added] = context;
  if (machine.target.architecture->upper_half == Upper::zero || machine.address_bits != 64)
    return;

  for (Assignment &assignment : assignments.all) {
    const VariableInfo &variable = variables[assignment.variable];
    if (assignment.form == none || variable.bits != 64 ||
        !assignments.forms[assignment.form].is_plain() || !ir.of_whole(variable).is_zero_extended)
      continue;
    Form form = assignments.forms[assignment.form];
    form.ops.append(
        {DW_OP_LLVM_convert, 32, DW_ATE_unsigned, DW_OP_LLVM_convert, 64, DW_ATE_unsigned});
    assignment.form = assignments.forms.intern(std::move(form));
  }
}

// The place in which an argument arrives can become the home of another variable, or take the
// argument of a tail call:
//
//   v = argument   ->   v = [sp + 32]; [sp + 32] = 7
//
// We withdraw `v` at the store, or altogether if any store may be the one.
void withdraw_reused_arguments(RepairContext &context) {
  auto &[machine, variables, history, ir, assignments, added] = context;
  ArgumentWrites writes(machine);
  if (writes.at_any_time.empty() && writes.by_stores.empty())
    return;

  llvm::DenseSet<std::pair<Variable, Step>> ended;
  for (Assignment &assignment : assignments.all) {
    if (assignment.form == none || !assignments.forms[assignment.form].reads_memory() ||
        !ir.of_whole(variables[assignment.variable]).is_never_in_memory)
      continue;
    for (Form::Operand operand : assignments.forms[assignment.form].operands) {
      Place place = {operand.frame_base, operand.frame_offset};
      if (operand.frame_base == none)
        continue;
      if (writes.at_any_time.contains(place))
        assignment.form = none;
      for (Step store : writes.by_stores.lookup(place))
        if (store >= assignment.step &&
            store + 1 < machine.graph.nodes[machine.graph.node_of_step[store]].end &&
            ended.insert({assignment.variable, store}).second)
          added.push_back({.step = store + 1, .variable = assignment.variable});
    }
  }
}

} // namespace dwarfcov
