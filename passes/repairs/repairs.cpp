#include "passes/repairs/repairs.h"

#include "passes/repairs/late_records.h"
#include "passes/repairs/source_values.h"
#include "passes/repairs/steady.h"
#include "passes/repairs/withdrawals.h"

#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/TargetFrameLowering.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;
using Home = llvm::MachineFunction::VariableDbgInfo;

bool starts_body(const llvm::MachineInstr &instruction) {
  return !instruction.isMetaInstruction() && instruction.getDebugLoc() &&
         !instruction.getFlag(llvm::MachineInstr::FrameSetup);
}

/// The record of an argument on the stack only follows the prologue, though its slot is there
/// first.
void start_stack_arguments_at_entry(const Machine &machine, const Variables &variables,
                                    const Assignments &assignments,
                                    std::vector<Assignment> &added) {
  const Node &entry = machine.graph.nodes[1];
  Node prologue = {.begin = entry.begin, .end = entry.begin};
  while (prologue.end < entry.end && !starts_body(*machine.graph.instructions[prologue.end]))
    ++prologue.end;
  llvm::SmallDenseSet<Variable> seen;
  for (const Assignment &assignment : assignments.in(prologue)) {
    const VariableInfo &variable = variables[assignment.variable];
    if (!seen.insert(assignment.variable).second || assignment.form == none ||
        assignment.step == entry.begin || !assignments.forms[assignment.form].is_plain() ||
        !variable.identity.getVariable()->isParameter() || variable.identity.getInlinedAt() ||
        !variable.overlapping.empty())
      continue;
    Value argument = machine.values.core(assignment.operands[0].term);
    Cell cell = argument - machine.numbering.at_entry(0).value;
    if (cell < machine.cells.size() && machine.cells[cell].kind == CellInfo::Kind::slot &&
        !machine.cells[cell].is_spill_slot) {
      added.push_back(assignment);
      added.back().step = entry.begin;
      added.back().is_repeat = true;
    }
  }
}

/// The instructions at which a frame register does not hold what it does in the body, in order.
llvm::SmallDenseMap<Cell, std::vector<Step>> find_steps_off_frame(const Machine &machine) {
  llvm::SmallDenseMap<Cell, std::vector<Step>> result;
  Cursor cursor(machine);
  for (auto [id, node] : llvm::enumerate(machine.graph.nodes)) {
    if (node.rank == none)
      continue;
    cursor.enter(id);
    for (Step step : node.steps()) {
      for (Cell base : machine.cells.frame_bases)
        if (cursor[base] != machine.numbering.in_body(base) &&
            !machine.graph.instructions[step]->isMetaInstruction())
          result[base].push_back(step);
      cursor.pass(step);
    }
  }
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
  for (llvm::DIExpression::ExprOperand op : home.Expr->expr_ops()) {
    if (op.getOp() == DW_OP_plus_uconst || op.getOp() == DW_OP_deref)
      op.appendToVector(form.ops);
    else if (op.getOp() != DW_OP_LLVM_fragment)
      return std::nullopt;
  }
  return form;
}

/// A variable that always lives in one stack object has no records: the printer gives it one
/// address for its whole scope. That is wrong in an epilogue, on a shrink-wrapped path, and while
/// arguments are pushed. We track such a variable like any other if its scope has one of those.
void track_stack_homes(Machine &machine, Variables &variables, Assignments &assignments,
                       std::vector<Assignment> &added) {
  auto &homes = machine.function.getVariableDbgInfo();
  Step first = machine.graph.nodes[1].begin;
  if (homes.empty() || first == machine.graph.nodes[1].end)
    return;
  auto whole = [](const Home &home) { return std::pair(home.Var, home.Loc->getInlinedAt()); };
  llvm::DenseSet<std::pair<const llvm::DILocalVariable *, const llvm::DILocation *>> wrong,
      untouchable;
  for (Variable variable : llvm::seq(variables.size()))
    untouchable.insert(
        {variables[variable].identity.getVariable(), variables[variable].identity.getInlinedAt()});

  auto off_frame = find_steps_off_frame(machine);
  for (const Home &home : homes) {
    if (!home.Var)
      continue;
    unsigned known = variables.size();
    std::optional<Form> form = form_of(machine, home);
    Variable variable = variables.add(home.Var, home.Expr, home.Loc);
    if (!form || variable != known)
      untouchable.insert(whole(home));
    else if (llvm::any_of(off_frame[form->operands[0].frame_base], [&](Step step) {
               return variables.scope_of(variable).meets(step, step + 1);
             }))
      wrong.insert(whole(home));
  }

  llvm::erase_if(homes, [&](const Home &home) {
    if (!home.Var || !wrong.contains(whole(home)) || untouchable.contains(whole(home)))
      return false;
    Form form = *form_of(machine, home);
    Term address =
        machine.numbering.in_body(form.operands[0].frame_base) + form.operands[0].frame_offset;
    added.push_back({first,
                     variables.add(home.Var, home.Expr, home.Loc),
                     assignments.forms.intern(std::move(form)),
                     {{address}}});
    return true;
  });
}

} // namespace

void repair_assignments(Machine &machine, Variables &variables, const Notes &notes,
                        Assignments &assignments) {
  SteadyVariables steady(machine, variables);
  restore_emptied_records(machine, variables, steady, assignments);
  restore_zero_extensions(machine, variables, assignments);
  withdraw_ambiguous_comparisons(assignments);
  withdraw_narrowed_values(machine, variables, notes, assignments);
  withdraw_resized_values(machine, variables, assignments);
  withdraw_miscut_fragments(machine, variables, assignments);

  std::vector<Assignment> added;
  withdraw_reused_arguments(machine, variables, assignments, added);
  start_stack_arguments_at_entry(machine, variables, assignments, added);
  track_stack_homes(machine, variables, assignments, added);
  advance_late_records(machine, variables, steady, notes, assignments, added);

  // A withdrawal comes last, and so wins.
  std::ranges::sort(added, {}, [](const Assignment &each) {
    return std::tuple(each.step, each.form, each.variable);
  });
  std::vector<Assignment> merged;
  merged.reserve(assignments.all.size() + added.size());
  std::ranges::merge(assignments.all, added, std::back_inserter(merged), {}, &Assignment::step,
                     &Assignment::step);
  assignments.all = std::move(merged);
}

} // namespace dwarfcov
