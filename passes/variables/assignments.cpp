#include "passes/variables/assignments.h"

#include "passes/repairs/notes.h"
#include "passes/variables/references.h"

#include "llvm/CodeGen/MachineBasicBlock.h"
#include "llvm/IR/Constants.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;
using llvm::DIExpression;

/// A record's expression with its operands as arguments, and without its fragment.
struct Expression {
  llvm::SmallVector<DIExpression::ExprOperand, 8> ops;
  bool is_memory = false;
  bool is_entry_value = false;
};

Expression normalize(const llvm::MachineInstr &record) {
  static constexpr uint64_t first_argument[] = {DW_OP_LLVM_arg, 0};
  Expression result;
  if (record.isNonListDebugValue())
    result.ops.emplace_back(first_argument);
  bool is_stack_value = false;
  for (DIExpression::ExprOperand op : record.getDebugExpression()->expr_ops()) {
    if (op.getOp() == DW_OP_stack_value)
      is_stack_value = true;
    else if (op.getOp() == DW_OP_LLVM_entry_value)
      result.is_entry_value = true;
    else if (op.getOp() != DW_OP_LLVM_fragment)
      result.ops.push_back(op);
  }
  if (is_stack_value)
    return result;
  // Otherwise any computation yields an address, and one final dereference merely says so.
  result.is_memory = record.isIndirectDebugValue() ||
                     llvm::any_of(llvm::drop_begin(result.ops), [](DIExpression::ExprOperand op) {
                       return op.getOp() != DW_OP_LLVM_tag_offset;
                     });
  if (result.is_memory && !record.isIndirectDebugValue() &&
      result.ops.back().getOp() == DW_OP_deref)
    result.ops.pop_back();
  return result;
}

using OpRange = llvm::ArrayRef<DIExpression::ExprOperand>;

/// Takes one addition or subtraction of a constant off the front of `rest`.
std::optional<int64_t> take_offset(OpRange &rest) {
  if (!rest.empty() && rest[0].getOp() == DW_OP_plus_uconst)
    return rest.consume_front().getArg(0);
  if (rest.size() < 2 || rest[0].getOp() != DW_OP_constu || rest[1].getOp() != DW_OP_minus)
    return std::nullopt;
  int64_t offset = -rest[0].getArg(0);
  rest = rest.drop_front(2);
  return offset;
}

class Reader {
public:
  Reader(Machine &machine, Variables &variables, const Notes &notes, Assignments &assignments)
      : machine(machine), variables(variables), notes(notes), assignments(assignments),
        references(machine), cursor(machine) {}

  void read_node(NodeId id) {
    node = &machine.graph.nodes[id];
    cursor.enter(id);
    waiting.clear();
    list_writes();
    for (Step step : node->steps()) {
      const llvm::MachineInstr &instruction = *machine.graph.instructions[step];
      if (instruction.isDebugValueLike())
        read_record(instruction, step);
      cursor.pass(step);
      if (step + 1 < node->end)
        repeat_what_was_waiting(step);
    }
  }

private:
  /// A record in the making.
  struct Draft {
    Form form;
    Assignment assignment;
    /// The last step that computes one of its operands, if that is yet to come.
    Step ready_after = 0;
  };

  struct Write {
    Step holds_from = 0;
    Notes::Position position;
    Term term;
  };

  /// Whether the scheduler has put this record after a later one of its variable.
  bool is_outdated(const llvm::MachineInstr &record, Variable variable) {
    Notes::Position position = notes.position_of(record);
    latest_records.resize(variables.size());
    if (position.precedes(latest_records[variable].second) &&
        latest_records[variable].first == node)
      return true;
    latest_records[variable] = {node, position};
    return false;
  }

  void read_record(const llvm::MachineInstr &record, Step step) {
    Variable variable =
        variables.add(record.getDebugVariable(), record.getDebugExpression(), record.getDebugLoc());
    if (variable == none || is_outdated(record, variable))
      return;
    llvm::erase_if(waiting, [&](const Draft &earlier) {
      return earlier.assignment.variable == variable ||
             llvm::is_contained(variables[variable].overlapping, earlier.assignment.variable);
    });

    Draft draft = {.assignment = {.step = step, .variable = variable}};
    if (!read_expression(record, draft)) {
      assignments.all.push_back({.step = step, .variable = variable});
      return;
    }
    // A copy of a plain variable need not hold the rest of its register.
    if (unsigned bits = variables[variable].bits; bits && draft.form.is_plain()) {
      Cell cell = draft.assignment.operands[0].cell;
      bool is_in_whole_word = cell != none && bits <= machine.cells[cell].bits &&
                              machine.cells[cell].kind == CellInfo::Kind::integer_register;
      unsigned &operand_bits = draft.form.operands[0].bits;
      operand_bits = is_in_whole_word ? bits : std::min(bits, operand_bits);
    }
    find_holders(draft);
    draft.assignment.form = assignments.forms.intern(draft.form);
    assignments.all.push_back(draft.assignment);
    if (draft.ready_after > step && draft.ready_after < node->end)
      waiting.push_back(std::move(draft));
  }

  bool read_expression(const llvm::MachineInstr &record, Draft &draft) {
    Expression expression = normalize(record);
    draft.form.is_memory = expression.is_memory;
    for (OpRange rest = expression.ops; !rest.empty();) {
      DIExpression::ExprOperand op = rest.consume_front();
      if (op.getOp() != DW_OP_LLVM_arg) {
        op.appendToVector(draft.form.ops);
        continue;
      }
      if (op.getArg(0) >= record.getNumDebugOperands())
        return false;
      const llvm::MachineOperand &operand = record.getDebugOperand(op.getArg(0));
      if (operand.isFPImm() || (operand.isCImm() && operand.getCImm()->getBitWidth() > 64)) {
        draft.form.literal = operand.isFPImm()
                                 ? static_cast<const llvm::Constant *>(operand.getFPImm())
                                 : operand.getCImm();
        return expression.ops.size() == 1;
      }
      if (!read_operand(operand, expression.is_entry_value, rest, draft))
        return false;
    }
    return !draft.form.ops.empty();
  }

  static bool add_constant(Draft &draft, uint64_t constant) {
    draft.form.ops.append({DW_OP_constu, constant});
    return true;
  }

  static bool add_operand(Draft &draft, Form::Operand shape, Assignment::Operand operand) {
    draft.form.ops.append({DW_OP_LLVM_arg, draft.form.operands.size()});
    draft.form.operands.push_back(shape);
    draft.assignment.operands.push_back(std::move(operand));
    return true;
  }

  bool read_operand(const llvm::MachineOperand &operand, bool is_entry_value, OpRange &rest,
                    Draft &draft) {
    if (operand.isImm() || operand.isCImm())
      return add_constant(draft,
                          operand.isImm() ? operand.getImm() : operand.getCImm()->getSExtValue());
    if (operand.isDbgInstrRef()) {
      std::optional<Referent> referent = references.resolve(operand, cursor);
      if (!referent)
        return false;
      draft.ready_after = std::max(draft.ready_after, referent->step);
      // A reference looks through the copy that cleared the upper half of a register.
      if (referent->bits == 32 && variables[draft.assignment.variable].bits == 64 && rest.empty() &&
          draft.form.operands.empty()) {
        referent->term = machine.values.extend(referent->term, 32, Upper::zero);
        referent->bits = 64;
      }
      return add_operand(draft, {referent->bits}, {referent->term, referent->cell});
    }
    if (!operand.isReg() || !operand.getReg().isPhysical())
      return false;
    RegisterShape shape = machine.target.shape(operand.getReg());
    if (shape.is_zero)
      return add_constant(draft, 0);
    Cell cell = machine.cells.of_register(operand.getReg());
    if (cell == none)
      return false;
    if (is_entry_value)
      return add_operand(draft, {shape.bits}, {machine.numbering.at_entry(cell)});
    if (machine.cells[cell].is_frame_base)
      return read_stack_operand(cell, rest, draft);
    return add_operand(draft, {shape.bits}, content_meant(cell, draft));
  }

  bool read_stack_operand(Cell base, OpRange &rest, Draft &draft) {
    int64_t offset = take_offset(rest).value_or(0);
    Cell slot = machine.cells.of_address(base, offset);
    unsigned variable_bits = variables[draft.assignment.variable].bits;
    // One half of a spilled pair of registers.
    if (OpRange after = rest; slot != none && draft.form.is_memory)
      if (std::optional<int64_t> inner = take_offset(after);
          inner && after.empty() && uint64_t(*inner) * 8 < machine.cells[slot].bits &&
          machine.cells[slot].bits > machine.address_bits)
        slot = none;
    bool is_the_variable = rest.empty() && draft.form.is_memory;
    bool is_loaded =
        !rest.empty() && (rest[0].getOp() == DW_OP_deref || rest[0].getOp() == DW_OP_deref_size);
    if (slot == none || !(machine.cells[slot].is_spill_slot || is_loaded ||
                          (is_the_variable && variable_bits <= machine.cells[slot].bits)))
      return add_operand(draft, {machine.address_bits, base, offset},
                         {machine.numbering.in_body(base) + offset});

    // No variable can hold the address of a spill slot. So the slot's content is meant even where
    // the back end forgot the dereference, as it does for an expression that it spills.
    unsigned bits = machine.cells[slot].bits;
    if (is_the_variable) {
      draft.form.is_memory = false;
    } else if (is_loaded) {
      if (DIExpression::ExprOperand load = rest.consume_front(); load.getOp() == DW_OP_deref_size)
        bits = std::min<unsigned>(bits, load.getArg(0) * 8);
    }
    // A slot that is shared with a wider value would be more than DWARF's stack can hold.
    if (bits > machine.address_bits && !rest.empty() && rest[0].getOp() == DW_OP_LLVM_convert &&
        rest[0].getArg(0) <= machine.address_bits)
      bits = machine.address_bits;
    return add_operand(draft, {bits}, content_meant(slot, draft));
  }

  void list_writes() {
    writes.clear();
    if (notes.positions.empty())
      return;
    for (Step step : node->steps()) {
      const llvm::MachineInstr &head = *machine.graph.instructions[step];
      for (unsigned index : machine.effects.indices(step, step + 1)) {
        const Effect &effect = machine.effects.all[index];
        auto &list = writes[effect.cell];
        if (list.empty())
          list.push_back({.term = cursor[effect.cell]});
        list.push_back({step + 1,
                        notes.position_of(effect.in_delay_slot ? *head.getNextNode() : head),
                        machine.numbering.after_effect(index)});
      }
    }
  }

  /// Usually what the cell holds now. But the scheduler and the filler of delay slots move writes
  /// past records in both directions.
  Assignment::Operand content_meant(Cell cell, Draft &draft) {
    Step step = draft.assignment.step;
    auto found = writes.find(cell);
    if (found == writes.end())
      return {cursor[cell], cell};
    Notes::Position record = notes.position_of(*machine.graph.instructions[step]);
    auto write = std::ranges::upper_bound(found->second, step, {}, &Write::holds_from) - 1;
    while (record.precedes(write->position))
      --write;
    while (write + 1 != found->second.end() && write[1].position.precedes(record))
      ++write;
    if (write->holds_from > step)
      draft.ready_after = std::max(draft.ready_after, write->holds_from - 1);
    return {write->term, cell};
  }

  /// Keeps each operand's cell if that holds it now, and looks for all others that do.
  void find_holders(Draft &draft) const {
    for (auto [shape, operand] : llvm::zip(draft.form.operands, draft.assignment.operands)) {
      if (shape.frame_base != none)
        continue;
      Term wanted = machine.values.narrow(operand.term, shape.bits);
      auto holds = [&, bits = shape.bits](Cell cell) {
        return machine.cells[cell].bits >= bits &&
               machine.values.narrow(cursor[cell], bits) == wanted;
      };
      if (operand.cell != none && !holds(operand.cell))
        operand.cell = none;
      operand.copies.clear();
      // Many cells hold some constant, so we only look among them for want of the named one.
      if (operand.cell != none && wanted.is_constant())
        continue;
      cursor.for_each_holder(machine.values.core(wanted), [&, &found = operand](Cell cell) {
        if (cell == found.cell || !holds(cell))
          return;
        if (found.cell == none)
          found.cell = cell;
        else
          found.copies.push_back(cell);
      });
    }
  }

  void repeat_what_was_waiting(Step passed) {
    for (Draft &draft : waiting) {
      if (draft.ready_after != passed)
        continue;
      find_holders(draft);
      draft.assignment.step = passed + 1;
      draft.assignment.is_repeat = true;
      assignments.all.push_back(draft.assignment);
    }
    llvm::erase_if(waiting, [&](const Draft &draft) { return draft.ready_after == passed; });
  }

  Machine &machine;
  Variables &variables;
  const Notes &notes;
  Assignments &assignments;
  References references;
  Cursor cursor;
  const Node *node = nullptr;
  std::vector<Draft> waiting;
  /// For each cell that the node writes, what it holds first and after each write.
  llvm::DenseMap<Cell, llvm::SmallVector<Write, 4>> writes;
  std::vector<std::pair<const Node *, Notes::Position>> latest_records;
};

} // namespace

bool Form::reads_memory() const {
  for (DIExpression::expr_op_iterator op(ops.begin()); op.getBase() != ops.end(); ++op)
    if (op->getOp() == DW_OP_deref || op->getOp() == DW_OP_deref_size)
      return true;
  return is_memory;
}

llvm::ArrayRef<Assignment> Assignments::in(const Node &node) const {
  auto from = [&](Step step) {
    return std::ranges::lower_bound(all, step, {}, &Assignment::step) - all.begin();
  };
  return llvm::ArrayRef(all).take_front(from(node.end)).drop_front(from(node.begin));
}

Assignments read_assignments(Machine &machine, Variables &variables, const Notes &notes) {
  Assignments assignments;
  Reader reader(machine, variables, notes, assignments);
  for (auto [id, node] : llvm::enumerate(machine.graph.nodes))
    if (node.rank != none)
      reader.read_node(id);
  return assignments;
}

} // namespace dwarfcov
