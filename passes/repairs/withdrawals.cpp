#include "passes/repairs/withdrawals.h"

#include "passes/repairs/notes.h"

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/InstIterator.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;
using llvm::DIExpression;

/// The values whose upper half is not what the IR computed.
class Taint {
public:
  explicit Taint(const Machine &machine) : machine(machine), is_tainted(machine.values.size()) {}

  bool has(Term term) const { return is_tainted[term.value]; }

  bool add(Term term) {
    if (term.is_constant() || has(term))
      return false;
    is_tainted[term.value] = true;
    return true;
  }

  /// It does not spread to the values in `exact`.
  void spread(const llvm::DenseSet<Value> &exact = {}) {
    for (bool changed = true; changed;) {
      changed = false;
      for (Value value : llvm::seq<Value>(is_tainted.size())) {
        const Definition &definition = machine.values[value];
        if (!exact.contains(value) && !drops_upper_half(definition) &&
            (has(definition.left) || has(definition.right)))
          changed |= add({value});
      }
      for (NodeId node : machine.graph.order)
        for (const Numbering::Phi &phi : machine.numbering.phis(node))
          for (NodeId from : machine.graph.nodes[node].predecessors)
            if (has(machine.numbering.at_end(from, phi.cell)) &&
                !exact.contains(machine.numbering.at_start(phi).value))
              changed |= add(machine.numbering.at_start(phi));
    }
  }

private:
  static bool drops_upper_half(const Definition &definition) {
    return definition.kind == Definition::Kind::extension ||
           (definition.kind == Definition::Kind::binary && definition.opcode == DW_OP_and &&
            definition.right.is_constant() && llvm::isUInt<32>(definition.right.offset));
  }

  const Machine &machine;
  std::vector<bool> is_tainted;
};

/// Adds the values of which every bit goes into one of `used`, through joins and additions.
void add_sources(const Machine &machine, llvm::DenseSet<Value> &used) {
  for (size_t before = 0; std::exchange(before, used.size()) != used.size();) {
    for (Value value : llvm::reverse(llvm::seq<Value>(machine.values.size()))) {
      const Definition &definition = machine.values[value];
      if (definition.kind != Definition::Kind::sum || !used.contains(value))
        continue;
      used.insert(definition.left.value);
      if (definition.right.offset % 2 == 1)
        used.insert(definition.right.value);
    }
    for (NodeId node : llvm::reverse(machine.graph.order))
      for (const Numbering::Phi &phi : machine.numbering.phis(node))
        if (Term start = machine.numbering.at_start(phi);
            !start.is_constant() && used.contains(start.value))
          for (NodeId from : machine.graph.nodes[node].predecessors)
            used.insert(machine.numbering.at_end(from, phi.cell).value);
  }
}

/// The program depends on every bit of an address, and of a word that it stores.
/// So no pass can have changed those. This knows only RISC-V's order of operands.
llvm::DenseSet<Value> find_values_used_whole(const Machine &machine) {
  llvm::DenseSet<Value> result;
  Cursor cursor(machine);
  for (NodeId node : machine.graph.order) {
    cursor.enter(node);
    for (Step step : machine.graph.nodes[node].steps()) {
      const llvm::MachineInstr &instruction = *machine.graph.instructions[step];
      auto cell_of = [&](unsigned index) {
        const llvm::MachineOperand &operand = instruction.getOperand(index);
        return operand.isReg() ? machine.cells.of_register(operand.getReg()) : none;
      };
      const Semantics *row = machine.target.semantics(instruction.getOpcode());
      bool is_store = row && row->operation == Operation::store;
      Cell base = is_store || (row && row->operation == Operation::load) ? cell_of(1) : none;
      // A spill, which has no pointer in the IR, proves nothing.
      if (base != none && instruction.hasOneMemOperand() &&
          instruction.memoperands()[0]->getValue()) {
        result.insert(cursor[base].value);
        if (is_store && row->bits == 64 && cell_of(0) != none)
          result.insert(cursor[cell_of(0)].value);
      }
      cursor.pass(step);
    }
  }
  add_sources(machine, result);
  return result;
}

/// The operations whose low 32 bits do not depend on the width at which they run.
bool is_modular(Operation operation) {
  using enum Operation;
  return llvm::is_contained({add, subtract, multiply, shift_left}, operation);
}

/// The width of what a record's expression computes, or 0 if that is no integer.
uint64_t result_bits(const llvm::DbgVariableRecord &record) {
  if (record.isKillLocation() || record.isDbgDeclare() || record.getNumVariableLocationOps() == 0 ||
      !record.getVariableLocationOp(0)->getType()->isIntegerTy())
    return 0;
  uint64_t bits = record.getVariableLocationOp(0)->getType()->getIntegerBitWidth();
  for (DIExpression::ExprOperand op : record.getExpression()->expr_ops()) {
    if (op.getOp() == DW_OP_LLVM_convert)
      bits = op.getArg(0);
    else if (op.getOp() >= DW_OP_eq && op.getOp() <= DW_OP_ne)
      bits = 1;
    else if (op.getOp() == DW_OP_deref || op.getOp() == DW_OP_LLVM_extract_bits_sext ||
             op.getOp() == DW_OP_LLVM_extract_bits_zext)
      return 0;
  }
  return bits;
}

/// One fragment with a wider value is in order: its low bits are meant. Several of one variable at
/// one place are the parts of one store, and all but the lowest lack their shift.
void list_fragments(const llvm::Instruction &instruction,
                    llvm::DenseMap<llvm::DebugVariable, bool> &is_miscut) {
  std::optional<llvm::DebugVariable> last_wide;
  for (const llvm::DbgVariableRecord &record :
       llvm::filterDbgVars(instruction.getDbgRecordRange())) {
    std::optional<DIExpression::FragmentInfo> fragment = record.getFragment();
    if (!fragment)
      continue;
    llvm::DebugVariable identity(&record);
    uint64_t bits = result_bits(record);
    bool is_wide = bits > fragment->SizeInBits;
    is_miscut[identity] |=
        is_wide && fragment->OffsetInBits % bits != 0 && last_wide && !(*last_wide == identity) &&
        llvm::DebugVariableAggregate(*last_wide) == llvm::DebugVariableAggregate(identity);
    if (is_wide)
      last_wide = identity;
  }
}

/// Whether the form gives the upper half of its result when given those of its operands.
bool works_on_halves(const Form &form) {
  if (form.is_memory || form.operands.empty())
    return true;
  for (DIExpression::expr_op_iterator op(form.ops.begin()); op.getBase() != form.ops.end(); ++op)
    if (!llvm::is_contained<uint64_t>({DW_OP_LLVM_arg, DW_OP_and, DW_OP_or, DW_OP_xor},
                                      op->getOp()))
      return false;
  return true;
}

bool orders_two_values(const Form &form) {
  uint64_t previous = 0;
  for (DIExpression::expr_op_iterator op(form.ops.begin()); op.getBase() != form.ops.end(); ++op) {
    if (llvm::is_contained<uint64_t>({DW_OP_lt, DW_OP_le, DW_OP_gt, DW_OP_ge}, op->getOp()) &&
        previous != DW_OP_constu && previous != DW_OP_consts)
      return true;
    previous = op->getOp();
  }
  return false;
}

} // namespace

void withdraw_narrowed_values(const Machine &machine, const Variables &variables,
                              const Notes &notes, Assignments &assignments) {
  if (notes.opcodes.empty())
    return;
  llvm::DenseSet<const llvm::DILocation *> wide_operations;
  for (const llvm::Instruction &instruction : llvm::instructions(machine.function.getFunction()))
    if (instruction.isBinaryOp() && instruction.getType()->isIntegerTy(64) &&
        instruction.isUsedByMetadata() && instruction.getDebugLoc())
      wide_operations.insert(instruction.getDebugLoc());

  llvm::DenseSet<Value> exact = find_values_used_whole(machine);
  Taint taint(machine);
  for (auto [step, instruction] : llvm::enumerate(machine.graph.instructions)) {
    const Semantics *now = machine.target.semantics(instruction->getOpcode());
    const Semantics *before = machine.target.semantics(notes.opcodes.lookup(instruction));
    if (!now || !before || now->operation != before->operation)
      continue;
    // Instruction selection narrows too, so for an operation that the IR has we go by the IR.
    bool has_changed =
        is_modular(now->operation) && wide_operations.contains(instruction->getDebugLoc())
            ? now->upper == Upper::sign
            : now->upper != before->upper;
    for (unsigned index : machine.effects.indices(step, step + 1)) {
      Term result = machine.numbering.after_effect(index);
      // A new copy or reload can be taken for the deleted instruction whose memory it has.
      bool is_mistaken = now->upper == Upper::unknown && exact.contains(result.value);
      // Adding a constant makes no new value, and the old one is sound.
      if (has_changed && !is_mistaken && result.offset == 0)
        taint.add(result);
    }
  }
  taint.spread(exact);

  for (Assignment &assignment : assignments.all) {
    if (assignment.form == none)
      continue;
    const Form &form = assignments.forms[assignment.form];
    if ((form.is_memory || variables[assignment.variable].bits > 32) &&
        llvm::any_of(assignment.operands,
                     [&](const Assignment::Operand &operand) { return taint.has(operand.term); }) &&
        // A conversion from 32 bits or fewer never looks at the upper half.
        !(form.operands.size() == 1 && form.ops.size() > 3 && form.ops[2] == DW_OP_LLVM_convert &&
          form.ops[3] <= 32))
      assignment.form = none;
  }
}

void withdraw_resized_values(const Machine &machine, const Variables &variables,
                             Assignments &assignments) {
  std::map<unsigned, Taint> widened_to;
  for (auto [step, instruction] : llvm::enumerate(machine.graph.instructions))
    if (const Semantics *row = machine.target.semantics(instruction->getOpcode());
        row && row->operation == Operation::store_widened)
      for (unsigned index : machine.effects.indices(step, step + 1))
        if (machine.cells[machine.effects.all[index].cell].kind == CellInfo::Kind::slot)
          widened_to.try_emplace(row->bits, machine)
              .first->second.add(machine.numbering.after_effect(index));
  for (auto &[bits, taint] : widened_to)
    taint.spread();

  for (Assignment &assignment : assignments.all) {
    if (assignment.form == none || !assignments.forms[assignment.form].is_plain())
      continue;
    unsigned bits = variables[assignment.variable].bits;
    // Up to the size of an address, the missing bits are filled in.
    bool is_cut_short = bits > machine.address_bits &&
                        assignments.forms[assignment.form].operands[0].bits <= machine.address_bits;
    if (is_cut_short || llvm::any_of(widened_to, [&](const auto &entry) {
          return bits < entry.first && entry.second.has(assignment.operands[0].term);
        }))
      assignment.form = none;
  }
}

void withdraw_ambiguous_comparisons(Assignments &assignments) {
  for (Assignment &assignment : assignments.all)
    if (assignment.form != none && orders_two_values(assignments.forms[assignment.form]))
      assignment.form = none;
}

void withdraw_miscut_fragments(const Machine &machine, const Variables &variables,
                               Assignments &assignments) {
  if (llvm::none_of(llvm::seq(variables.size()), [&](Variable variable) {
        return variables[variable].identity.getFragmentOrDefault().OffsetInBits > 0;
      }))
    return;

  llvm::DenseMap<llvm::DebugVariable, bool> is_miscut;
  for (const llvm::Instruction &instruction : llvm::instructions(machine.function.getFunction()))
    list_fragments(instruction, is_miscut);

  for (Assignment &assignment : assignments.all) {
    const llvm::DebugVariable &identity = variables[assignment.variable].identity;
    if (assignment.form == none || identity.getFragmentOrDefault().OffsetInBits == 0)
      continue;
    // The other fragments are the back end's, for values that take several registers.
    const Form &form = assignments.forms[assignment.form];
    auto found = is_miscut.find(identity);
    if (found == is_miscut.end() ? !works_on_halves(form) : found->second && !form.is_memory)
      assignment.form = none;
  }
}

} // namespace dwarfcov
