// Reads DBG_VALUE, DBG_VALUE_LIST and DBG_INSTR_REF into assignments.
#include "passes/variables/assignments.h"

#include "passes/variables/references.h"
#include "passes/variables/shadows.h"

#include "llvm/IR/Constants.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;

/// A record's expression with its operands as arguments, and without its fragment.
struct Expression {
  llvm::SmallVector<Operator, 8> ops;
  bool is_memory = false;
  bool is_entry_value = false;
};

Expression normalize(const llvm::MachineInstr &record) {
  static constexpr uint64_t first_argument[] = {DW_OP_LLVM_arg, 0};
  Expression result;
  if (record.isNonListDebugValue())
    result.ops.emplace_back(first_argument);
  bool is_stack_value = false;
  for (Operator op : record.getDebugExpression()->expr_ops()) {
    if (op.getOp() == DW_OP_stack_value)
      is_stack_value = true;
    else if (op.getOp() == DW_OP_LLVM_entry_value)
      result.is_entry_value = true;
    else if (op.getOp() != DW_OP_LLVM_fragment)
      result.ops.push_back(op);
  }
  // Taking out a bit field always yields a value.
  if (is_stack_value || llvm::any_of(result.ops, is_bit_field))
    return result;
  // Otherwise any computation yields an address, and one final dereference merely says so.
  result.is_memory = record.isIndirectDebugValue() ||
                     llvm::any_of(llvm::drop_begin(result.ops),
                                  [](Operator op) { return op.getOp() != DW_OP_LLVM_tag_offset; });
  if (result.is_memory && !record.isIndirectDebugValue() &&
      result.ops.back().getOp() == DW_OP_deref)
    result.ops.pop_back();
  return result;
}

using OpRange = llvm::ArrayRef<Operator>;

class RecordReader {
public:
  RecordReader(Machine &machine, Variables &variables, const CodeHistory &history,
               Assignments &assignments)
      : machine(machine), variables(variables), history(history), assignments(assignments),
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
      cursor.advance(step);
      if (step + 1 < node->end)
        repeat_ready_records(step);
    }
  }

private:
  /// A record that is being read, or that waits for its operands to be computed.
  struct PendingRecord {
    Form form;
    Assignment assignment;
    /// The last step that computes one of its operands, if that is yet to come.
    Step ready_after = 0;
  };

  struct Write {
    Step holds_from = 0;
    CodeHistory::Position position;
    Term term;
  };

  /// Whether the scheduler has put this record after a later one of its variable.
  bool is_outdated(const llvm::MachineInstr &record, Variable variable) {
    CodeHistory::Position position = history.position_of(record);
    latest_records.resize(variables.size());
    if (position.precedes(latest_records[variable].second) &&
        latest_records[variable].first == node)
      return true;
    latest_records[variable] = {node, position};
    return false;
  }

  void read_record(const llvm::MachineInstr &record, Step step) {
    Variable variable = variables.add(subject_of(record.getDebugVariable()),
                                      record.getDebugExpression(), record.getDebugLoc());
    if (variable == none || is_outdated(record, variable))
      return;
    llvm::erase_if(waiting, [&](const PendingRecord &earlier) {
      return earlier.assignment.variable == variable ||
             llvm::is_contained(variables[variable].overlapping, earlier.assignment.variable);
    });

    PendingRecord pending = {.assignment = {.step = step, .variable = variable}};
    if (!read_expression(record, pending)) {
      assignments.all.push_back({.step = step, .variable = variable});
      return;
    }
    // A copy of a plain variable need not hold the rest of its register.
    if (unsigned bits = variables[variable].bits; bits && pending.form.is_plain()) {
      Cell cell = pending.assignment.operands[0].cell;
      bool is_in_whole_word =
          cell != none && bits <= machine.cells[cell].bits && machine.cells[cell].is_integer();
      unsigned &operand_bits = pending.form.operands[0].bits;
      operand_bits = is_in_whole_word ? bits : std::min(bits, operand_bits);
    }
    find_holders(pending);
    pending.assignment.form = assignments.forms.intern(pending.form);
    assignments.all.push_back(pending.assignment);
    if (pending.ready_after > step && pending.ready_after < node->end)
      waiting.push_back(std::move(pending));
  }

  bool read_expression(const llvm::MachineInstr &record, PendingRecord &pending) {
    if (is_beyond_trackers(record, machine.target))
      return false;
    Expression expression = normalize(record);
    pending.form.is_memory = expression.is_memory;
    for (OpRange rest = expression.ops; !rest.empty();) {
      Operator op = rest.consume_front();
      if (op.getOp() != DW_OP_LLVM_arg) {
        op.appendToVector(pending.form.ops);
        continue;
      }
      if (op.getArg(0) >= record.getNumDebugOperands())
        return false;
      const llvm::MachineOperand &operand = record.getDebugOperand(op.getArg(0));
      if (operand.isFPImm() || (operand.isCImm() && operand.getCImm()->getBitWidth() > 64)) {
        pending.form.literal = operand.isFPImm()
                                   ? static_cast<const llvm::Constant *>(operand.getFPImm())
                                   : operand.getCImm();
        return expression.ops.size() == 1;
      }
      if (!read_operand(operand, expression.is_entry_value, rest, pending))
        return false;
    }
    return !pending.form.ops.empty();
  }

  static bool add_constant(PendingRecord &pending, uint64_t constant) {
    pending.form.ops.append({DW_OP_constu, constant});
    return true;
  }

  static bool add_operand(PendingRecord &pending, Form::Operand shape,
                          Assignment::Operand operand) {
    pending.form.ops.append({DW_OP_LLVM_arg, pending.form.operands.size()});
    pending.form.operands.push_back(shape);
    pending.assignment.operands.push_back(std::move(operand));
    return true;
  }

  bool read_operand(const llvm::MachineOperand &operand, bool is_entry_value, OpRange &rest,
                    PendingRecord &pending) {
    if (operand.isImm() || operand.isCImm())
      return add_constant(pending,
                          operand.isImm() ? operand.getImm() : operand.getCImm()->getSExtValue());
    if (operand.isDbgInstrRef()) {
      std::optional<Referent> referent = references.resolve(operand, cursor);
      if (!referent)
        return false;
      pending.ready_after = std::max(pending.ready_after, referent->step);
      // A reference looks through the copy that cleared the upper part of a register.
      if (unsigned bits = variables[pending.assignment.variable].bits;
          referent->bits < bits && bits <= machine.address_bits && rest.empty() &&
          pending.form.operands.empty() && !pending.form.is_memory) {
        referent->term = machine.values.extend(referent->term, referent->bits, Upper::zero);
        referent->bits = bits;
      }
      return add_operand(pending, {referent->bits}, {referent->term, referent->cell});
    }
    if (!operand.isReg() || !operand.getReg().isPhysical())
      return false;
    RegisterShape shape = machine.target.shape(operand.getReg());
    if (shape.is_zero)
      return add_constant(pending, 0);
    Cell cell = machine.cells.of_register(operand.getReg());
    if (cell == none)
      return false;
    if (is_entry_value)
      return add_operand(pending, {shape.bits}, {machine.numbering.at_entry(cell)});
    if (machine.cells[cell].is_frame_base)
      return read_stack_operand(cell, rest, pending);
    return add_operand(pending, {shape.bits}, intended_content(cell, pending));
  }

  bool read_stack_operand(Cell base, OpRange &rest, PendingRecord &pending) {
    int64_t offset = take_offset(rest).value_or(0);
    Cell slot = machine.cells.of_address(base, offset);
    unsigned variable_bits = variables[pending.assignment.variable].bits;
    // The record may name just one half of a spilled pair of registers.
    if (OpRange after = rest; slot != none && pending.form.is_memory)
      if (std::optional<int64_t> inner = take_offset(after);
          inner && after.empty() && uint64_t(*inner) * 8 < machine.cells[slot].bits &&
          machine.cells[slot].bits > machine.address_bits)
        slot = none;
    bool is_the_variable = rest.empty() && pending.form.is_memory;
    bool is_loaded = !rest.empty() && is_load(rest[0]);
    if (slot == none || !(machine.cells[slot].is_spill_slot || is_loaded ||
                          (is_the_variable && variable_bits <= machine.cells[slot].bits)))
      return add_operand(pending, {machine.address_bits, base, offset},
                         {machine.numbering.in_body(base) + offset});

    // No variable can hold the address of a spill slot. So the slot's content is meant even where
    // the back end forgot the dereference, as it does for an expression that it spills.
    unsigned bits = machine.cells[slot].bits;
    if (is_the_variable) {
      pending.form.is_memory = false;
    } else if (is_loaded) {
      if (Operator load = rest.consume_front(); load.getOp() == DW_OP_deref_size)
        bits = std::min<unsigned>(bits, load.getArg(0) * 8);
    }
    // A slot that is shared with a wider value would be more than DWARF's stack can hold.
    if (bits > machine.address_bits && !rest.empty() && rest[0].getOp() == DW_OP_LLVM_convert &&
        rest[0].getArg(0) <= machine.address_bits)
      bits = machine.address_bits;
    return add_operand(pending, {bits}, intended_content(slot, pending));
  }

  void list_writes() {
    writes.clear();
    if (history.positions.empty())
      return;
    for (Step step : node->steps()) {
      const llvm::MachineInstr &head = *machine.graph.instructions[step];
      for (unsigned index : machine.effects.indices(step, step + 1)) {
        const Effect &effect = machine.effects.all[index];
        auto &list = writes[effect.cell];
        if (list.empty())
          list.push_back({.term = cursor[effect.cell]});
        list.push_back({step + 1,
                        history.position_of(effect.in_delay_slot ? *head.getNextNode() : head),
                        machine.numbering.after_effect(index)});
      }
    }
  }

  /// The value that a record means by `cell`. That is usually what the cell holds now, but the
  /// scheduler and the filler of delay slots move writes past records in both directions.
  Assignment::Operand intended_content(Cell cell, PendingRecord &pending) {
    Step step = pending.assignment.step;
    auto found = writes.find(cell);
    if (found == writes.end())
      return {cursor[cell], cell};
    CodeHistory::Position record = history.position_of(*machine.graph.instructions[step]);
    auto write = std::ranges::upper_bound(found->second, step, {}, &Write::holds_from) - 1;
    while (record.precedes(write->position))
      --write;
    while (write + 1 != found->second.end() && write[1].position.precedes(record))
      ++write;
    if (write->holds_from > step)
      pending.ready_after = std::max(pending.ready_after, write->holds_from - 1);
    return {write->term, cell};
  }

  /// Keeps each operand's cell if that holds it now, and looks for all others that do.
  void find_holders(PendingRecord &pending) const {
    for (auto [shape, operand] : llvm::zip(pending.form.operands, pending.assignment.operands)) {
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
      // Many cells may hold a constant, so we only search them if the named one does not.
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

  void repeat_ready_records(Step passed) {
    for (PendingRecord &pending : waiting) {
      if (pending.ready_after != passed)
        continue;
      find_holders(pending);
      pending.assignment.step = passed + 1;
      pending.assignment.is_repeat = true;
      assignments.all.push_back(pending.assignment);
    }
    llvm::erase_if(waiting,
                   [&](const PendingRecord &pending) { return pending.ready_after == passed; });
  }

  Machine &machine;
  Variables &variables;
  const CodeHistory &history;
  Assignments &assignments;
  References references;
  Cursor cursor;
  const Node *node = nullptr;
  std::vector<PendingRecord> waiting;
  /// For each cell that the node writes, what it holds first and after each write.
  llvm::DenseMap<Cell, llvm::SmallVector<Write, 4>> writes;
  std::vector<std::pair<const Node *, CodeHistory::Position>> latest_records;
};

} // namespace

bool is_beyond_trackers(const llvm::MachineInstr &record, Target &target) {
  auto has_no_cell = [&](const llvm::MachineOperand &operand) {
    if (!operand.isReg() || !operand.getReg().isPhysical())
      return operand.isTargetIndex();
    RegisterShape shape = target.shape(operand.getReg());
    return !shape.lowest && !shape.is_zero;
  };
  // The offset of a scalable vector reads the register that holds the vectors' length.
  auto is_unknown = [&](Operator op) {
    return op.getOp() == DW_OP_bregx || (is_bit_field(op) && record.isIndirectDebugValue());
  };
  return llvm::any_of(record.debug_operands(), has_no_cell) ||
         llvm::any_of(record.getDebugExpression()->expr_ops(), is_unknown);
}

llvm::ArrayRef<Assignment> Assignments::in(const Node &node) const {
  auto from = [&](Step step) {
    return std::ranges::lower_bound(all, step, {}, &Assignment::step) - all.begin();
  };
  return llvm::ArrayRef(all).take_front(from(node.end)).drop_front(from(node.begin));
}

Assignments read_assignments(Machine &machine, Variables &variables, const CodeHistory &history) {
  Assignments assignments;
  RecordReader reader(machine, variables, history, assignments);
  for (auto [id, node] : llvm::enumerate(machine.graph.nodes))
    if (node.rank != none)
      reader.read_node(id);
  return assignments;
}

} // namespace dwarfcov
