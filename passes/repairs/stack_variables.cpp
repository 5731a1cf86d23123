// Repairs the locations of variables on the stack, which LLVM starts too late or keeps too long.
#include "passes/repairs/repairs.h"

#include "passes/variables/shadows.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/TargetFrameLowering.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;
using Home = llvm::MachineFunction::VariableDbgInfo;

bool starts_body(const llvm::MachineInstr &instruction) {
  return !instruction.isMetaInstruction() && instruction.getDebugLoc() &&
         !instruction.getFlag(llvm::MachineInstr::FrameSetup);
}

/// The instructions at which a frame register does not hold what it does in the body.
llvm::SmallDenseMap<Cell, std::vector<Step>> find_steps_off_frame(const Machine &machine) {
  llvm::SmallDenseMap<Cell, std::vector<Step>> result;
  for_each_step(
      machine, [&](Step step, const llvm::MachineInstr &instruction, const Cursor &cursor) {
        for (Cell base : machine.cells.frame_bases)
          if (cursor[base] != machine.numbering.in_body(base) && !instruction.isMetaInstruction())
            result[base].push_back(step);
      });
  return result;
}

std::optional<Form> form_of(const Machine &machine, const Home &home) {
  const llvm::MachineFunction &function = machine.function;
  if (!home.inStackSlot() || function.getFrameInfo().isDeadObjectIndex(home.getStackSlot()))
    return std::nullopt;
  llvm::Register reg;
  llvm::StackOffset offset = function.getSubtarget().getFrameLowering()->getFrameIndexReference(
      function, home.getStackSlot(), reg);
  Cell base = machine.cells.of_register(reg);
  if (base == none || !machine.cells[base].is_frame_base || offset.getScalable())
    return std::nullopt;
  Form form = {true, {DW_OP_LLVM_arg, 0}, {{machine.address_bits, base, offset.getFixed()}}};
  for (Operator op : home.Expr->expr_ops()) {
    if (op.getOp() == DW_OP_plus_uconst || op.getOp() == DW_OP_deref)
      op.appendToVector(form.ops);
    else if (op.getOp() != DW_OP_LLVM_fragment)
      return std::nullopt;
  }
  return form;
}

} // namespace

/// The record of an argument on the stack follows the prologue, though its slot is there before. So
/// does that of a shadow.
void start_arguments_at_entry(RepairContext &context) {
  auto &[machine, variables, history, ir, assignments, added] = context;
  const Node &entry = machine.graph.nodes[1];
  Node prologue = {.begin = entry.begin, .end = entry.begin};
  while (prologue.end < entry.end && !starts_body(*machine.graph.instructions[prologue.end]))
    ++prologue.end;
  llvm::SmallDenseSet<Variable> seen;
  for (const Assignment &assignment : assignments.in(prologue)) {
    const VariableInfo &variable = variables[assignment.variable];
    if (!seen.insert(assignment.variable).second || assignment.form == none ||
        assignment.step == entry.begin || !assignments.forms[assignment.form].is_plain() ||
        !source_variable(variable.identity.getVariable())->isParameter() ||
        variable.identity.getInlinedAt() || !variable.overlapping.empty())
      continue;
    Cell cell = machine.entry_cell(machine.values.core(assignment.operands[0].term));
    if (cell != none && assignment.operands[0].term.offset == 0 &&
        (machine.cells[cell].is_slot() ? !machine.cells[cell].is_spill_slot
                                       : is_shadow(variable.identity.getVariable()))) {
      added.push_back(assignment);
      added.back().step = entry.begin;
      added.back().is_repeat = true;
    }
  }
}

/// A variable that always lives in one stack object has no records: the printer gives it one
/// address for its whole scope. That is wrong in an epilogue, on a shrink-wrapped path, and while
/// arguments are pushed. We track such a variable like any other if its scope has one of those.
void track_stack_homes(RepairContext &context) {
  auto &[machine, variables, history, ir, assignments, added] = context;
  const auto &homes = machine.function.getVariableDbgInfo();
  Step first = machine.graph.nodes[1].begin;
  if (homes.empty() || first == machine.graph.nodes[1].end)
    return;
  auto whole = [](const Home &home) {
    return llvm::DebugVariable(home.Var, std::nullopt, home.Loc->getInlinedAt());
  };
  llvm::DenseSet<llvm::DebugVariable> wrong, excluded;
  for (Variable variable : llvm::seq(variables.size()))
    excluded.insert(llvm::DebugVariableAggregate(variables[variable].identity));

  excluded.insert_range(assignments.tracked_homes);
  auto off_frame = find_steps_off_frame(machine);
  for (const Home &home : homes) {
    if (!home.Var || is_shadow(home.Var))
      continue;
    unsigned known = variables.size();
    std::optional<Form> form = form_of(machine, home);
    Variable variable = variables.add(home.Var, home.Expr, home.Loc);
    if (!form || variable != known)
      excluded.insert(whole(home));
    else if (llvm::any_of(off_frame[form->operands[0].frame_base], [&](Step step) {
               return variables.scope_of(variable).meets(step, step + 1);
             }))
      wrong.insert(whole(home));
  }

  for (const Home &home : homes) {
    if (!home.Var || !wrong.contains(whole(home)) || excluded.contains(whole(home)))
      continue;
    Form form = *form_of(machine, home);
    Term address =
        machine.numbering.in_body(form.operands[0].frame_base) + form.operands[0].frame_offset;
    added.push_back({first,
                     variables.add(home.Var, home.Expr, home.Loc),
                     assignments.forms.intern(std::move(form)),
                     {{address}}});
    assignments.tracked_homes.insert(whole(home));
  }
}

} // namespace dwarfcov
