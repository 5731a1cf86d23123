// Walks the function, and writes a record wherever the printer's view of a location would be wrong.
#include "passes/trackers/record_writer.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/CodeGen/DebugHandlerBase.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/IR/Constants.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;
using llvm::MachineInstr;
using llvm::MachineOperand;

MachineOperand constant_operand(const Location &location, const VariableInfo &variable) {
  if (const auto *real = llvm::dyn_cast_or_null<llvm::ConstantFP>(location.literal))
    return MachineOperand::CreateFPImm(real);
  if (location.literal)
    return MachineOperand::CreateCImm(llvm::cast<llvm::ConstantInt>(location.literal));
  uint64_t number = location.ops[1];
  const llvm::DIType *type = variable.identity.getVariable()->getType();
  if (location.ops.size() == 2 && variable.bits > 0 && variable.bits < 64 && type)
    number = llvm::DebugHandlerBase::isUnsignedDIType(type)
                 ? number & llvm::maskTrailingOnes<uint64_t>(variable.bits)
                 : llvm::SignExtend64(number, variable.bits);
  return MachineOperand::CreateImm(number);
}

/// Builds a DBG_VALUE. If `location` is null, the record says that the variable has none.
MachineInstr *build_record(llvm::MachineFunction &function, const VariableInfo &variable,
                           const Location *location) {
  llvm::SmallVector<MachineOperand, 2> operands;
  Ops ops;
  bool is_list = false;
  bool is_indirect = false;
  if (!location) {
    operands.push_back(MachineOperand::CreateReg(0, false));
  } else if (location->literal) {
    operands.push_back(constant_operand(*location, variable));
  } else {
    for (llvm::MCRegister reg : location->registers)
      operands.push_back(MachineOperand::CreateReg(reg, false));
    if (operands.empty())
      operands.push_back(constant_operand(*location, variable));
    // The short kind of record pushes its one operand first, and only then.
    for (Operator op : llvm::drop_begin(operators(location->ops)))
      is_list |= op.getOp() == DW_OP_LLVM_arg;
    if (location->is_entry_value)
      ops = {DW_OP_LLVM_entry_value, 1};
    llvm::append_range(ops, llvm::drop_begin(location->ops, is_list ? 0 : 2));
    if (!location->is_memory) {
      if (location->ops.size() > 2 || location->is_entry_value)
        ops.push_back(DW_OP_stack_value);
    } else if (is_list || location->registers.empty()) {
      ops.push_back(DW_OP_deref);
    } else {
      is_indirect = true;
    }
  }
  if (auto fragment = variable.identity.getFragment())
    ops.append({DW_OP_LLVM_fragment, fragment->OffsetInBits, fragment->SizeInBits});

  unsigned opcode = is_list ? llvm::TargetOpcode::DBG_VALUE_LIST : llvm::TargetOpcode::DBG_VALUE;
  return llvm::BuildMI(function, variable.location,
                       function.getSubtarget().getInstrInfo()->get(opcode), is_indirect, operands,
                       variable.identity.getVariable(),
                       llvm::DIExpression::get(variable.location->getContext(), ops));
}

class RecordWriter {
public:
  RecordWriter(Tracker &tracker, const Assignments &assignments)
      : tracker(tracker), machine(tracker.machine), variables(tracker.variables), cursor(machine),
        frame_register(machine.target.registers.getFrameRegister(machine.function)),
        emitted(variables.size()), readers(machine.cells.size()) {
    for (const Assignment &assignment : assignments.all)
      emitted[assignment.variable].assignment_count += !assignment.is_repeat;
  }

  void write_node(NodeId id) {
    const Node &node = machine.graph.nodes[id];
    if (node.block != block)
      start_block(node.block);
    tracker.enter(id);
    cursor.enter(id);
    if (node.block != machine.graph.nodes[id - 1].block || id == 1)
      llvm::append_range(touched, tracker.candidates());
    else // The analysis may have dropped some variables where it cut the block.
      llvm::append_range(touched, opened);

    for (Step step : node.steps()) {
      tracker.assign_before(step, touched);
      if (!machine.graph.instructions[step]->isMetaInstruction())
        update_before(step);
      update_progress(*machine.graph.instructions[step]);
      tracker.advance(step);
      cursor.advance(step);
      invalidate_after(step);
    }
  }

private:
  struct Emitted {
    Location location;
    /// Whether the printer takes `location` to hold at this point.
    bool is_open = false;
    bool was_ever_open = false;
    bool is_due = false;
    unsigned assignment_count = 0;
  };

  void start_block(llvm::MachineBasicBlock *next) {
    block = next;
    block_end = machine.graph.instructions.size();
    for (Variable variable : opened)
      emitted[variable].is_open = false;
    opened.clear();
    for (Cell cell : cells_with_readers)
      readers[cell].clear();
    cells_with_readers.clear();
    awaiting.clear();
    unlocated.clear();
    touched.assign(constants_from_entry.begin(), constants_from_entry.end());
    is_past_branch = false;
  }

  void update_progress(const MachineInstr &instruction) {
    if (instruction.isMetaInstruction() || progress == Progress::in_body)
      return;
    bool has_line = instruction.getDebugLoc() && !instruction.getFlag(MachineInstr::FrameSetup);
    progress = has_line ? Progress::in_body : Progress::in_prologue;
  }

  /// The end of the steps of the block that has `step`.
  Step end_of_block(Step step) const {
    const std::vector<Node> &nodes = machine.graph.nodes;
    NodeId id = machine.graph.node_of_step[step];
    while (id + 1 < nodes.size() && nodes[id + 1].block == nodes[id].block)
      ++id;
    return nodes[id].end;
  }

  void update_before(Step step) {
    MachineInstr &instruction = *machine.graph.instructions[step];
    // Later passes expect nothing between the branches that end a block.
    if (is_past_branch)
      return;
    is_past_branch = instruction.isTerminator() && !instruction.isBundled();
    if (block_end == machine.graph.instructions.size())
      block_end = end_of_block(step);

    // While a callee runs, a debugger looks at the caller as if it stood at the call.
    llvm::SmallVector<Cell> lost_in_slot;
    llvm::SmallVector<Cell, 64> lost_in_call;
    if (instruction.isCall() && !instruction.isReturn()) {
      for (const Effect &effect : machine.effects.of(step)) {
        if (effect.in_delay_slot)
          lost_in_slot.push_back(effect.cell);
        bool keeps_low_part = effect.left.cell == effect.cell && !effect.in_delay_slot;
        if (keeps_low_part || (!effect.in_delay_slot && !tracker.prepares_for_calls()))
          continue;
        lost_in_call.push_back(effect.cell);
        llvm::append_range(touched, readers[effect.cell]);
      }
    }

    const Semantics *row = machine.target.semantics(instruction.getOpcode());
    bool displaces_stack = row && row->operation == Operation::push_and_pop;
    if (displaces_stack)
      llvm::append_range(touched, readers[machine.cells.stack_pointer]);

    llvm::SmallVector<Variable> due;
    for (Variable variable : touched)
      if (!std::exchange(emitted[variable].is_due, true))
        due.push_back(variable);
    touched.clear();
    llvm::SmallVector<std::pair<Variable, Location>, 8> found;
    llvm::SmallVector<Variable> lost;
    for (Variable variable : due) {
      emitted[variable].is_due = false;
      if (!variables.scope_of(variable).meets(step, block_end))
        continue;
      std::optional<Location> location = locate(variable, step, lost_in_call);
      // An entry value may not resolve, so it never displaces a register that holds the variable.
      if (lost_in_call.size() > lost_in_slot.size() && (!location || location->is_entry_value))
        if (std::optional<Location> brief = locate(variable, step, lost_in_slot);
            !location || (brief && brief->ops.size() == 2))
          location = std::move(brief);
      if (displaces_stack && location &&
          llvm::is_contained(location->cells, machine.cells.stack_pointer))
        location.reset();
      await_better(variable, location);
      if (location)
        found.emplace_back(variable, std::move(*location));
      else
        lost.push_back(variable);
      if (!lost_in_slot.empty() || displaces_stack)
        touched.push_back(variable);
    }
    write_changes(instruction, found, lost);
  }

  std::optional<Location> locate(Variable variable, Step step, llvm::ArrayRef<Cell> avoided) {
    const Emitted &last = emitted[variable];
    return tracker.locate({variable, step, avoided, last.was_ever_open ? &last.location : nullptr},
                          cursor);
  }

  void await_better(Variable variable, const std::optional<Location> &location) {
    if (!location)
      unlocated.insert(variable);
    if (location && !location->is_entry_value)
      return;
    llvm::SmallVector<Value> cores;
    tracker.list_awaited(variable, cores);
    for (Value core : cores)
      awaiting[core].push_back(variable);
  }

  void write_changes(MachineInstr &before,
                     llvm::MutableArrayRef<std::pair<Variable, Location>> found,
                     llvm::ArrayRef<Variable> lost) {
    auto write = [&](Variable variable, const Location *location) {
      block->insert(llvm::MachineBasicBlock::iterator(before),
                    build_record(machine.function, variables[variable], location));
    };
    // A record also ends the fragments that it overlaps.
    for (const auto &[variable, location] : found)
      for (Variable other : variables[variable].overlapping)
        emitted[other].is_open = false;
    for (Variable variable : lost) {
      bool is_overlapped = llvm::any_of(variables[variable].overlapping,
                                        [&](Variable other) { return emitted[other].is_open; });
      bool needs_gap = !is_overlapped && constants_from_entry.remove(variable);
      if (std::exchange(emitted[variable].is_open, false) || needs_gap)
        write(variable, nullptr);
    }

    for (auto &[variable, location] : found) {
      Emitted &last = emitted[variable];
      for (Cell cell : location.cells) {
        if (readers[cell].empty())
          cells_with_readers.push_back(cell);
        if (!llvm::is_contained(readers[cell], variable))
          readers[cell].push_back(variable);
      }
      if (last.is_open && last.location == location)
        continue;
      // The printer stretches a constant over the whole scope if it is the only location and
      // starts in the entry block, and back to the function's start if it is a parameter's first.
      if (location.registers.empty() && last.assignment_count > 1) {
        if (!last.was_ever_open && variables[variable].identity.getVariable()->isParameter())
          write(variable, nullptr);
        if (block->pred_empty())
          constants_from_entry.insert(variable);
      } else {
        constants_from_entry.remove(variable);
        // It also stretches an only location that starts in the prologue back over all of that.
        const llvm::DebugVariable &identity = variables[variable].identity;
        if (!last.was_ever_open && progress == Progress::in_prologue &&
            !location.registers.empty() && !identity.getInlinedAt() &&
            llvm::isa<llvm::DISubprogram>(identity.getVariable()->getScope()))
          write(variable, nullptr);
      }
      write(variable, &location);
      last.location = std::move(location);
      last.is_open = last.was_ever_open = true;
      opened.push_back(variable);
    }
  }

  /// Whether the printer notices that `instruction` overwrites `reg`.
  bool printer_sees_write(const MachineInstr &instruction, llvm::MCRegister reg) const {
    bool is_stack_pointer = reg == machine.target.stack_pointer;
    bool builds_frame = instruction.getFlag(MachineInstr::FrameSetup) ||
                        instruction.getFlag(MachineInstr::FrameDestroy);
    return llvm::any_of(instruction.operands(), [&](const MachineOperand &operand) {
      if (operand.isRegMask())
        return !is_stack_pointer && operand.clobbersPhysReg(reg);
      return operand.isReg() && operand.isDef() &&
             machine.target.registers.regsOverlap(operand.getReg(), reg) &&
             !(instruction.isCall() && operand.getReg() == machine.target.stack_pointer) &&
             !(builds_frame && operand.getReg() == frame_register);
    });
  }

  void invalidate_readers(const MachineInstr &instruction, Cell cell) {
    for (Variable variable : readers[cell]) {
      Emitted &last = emitted[variable];
      if (!last.location.is_entry_value && !instruction.isMetaInstruction() &&
          llvm::any_of(last.location.registers,
                       [&](llvm::MCRegister reg) { return printer_sees_write(instruction, reg); }))
        last.is_open = false;
      touched.push_back(variable);
    }
    readers[cell].clear();
  }

  void invalidate_after(Step step) {
    const MachineInstr &instruction = *machine.graph.instructions[step];
    // A call on MIPS64 claims to write half of the stack pointer, and the printer believes it.
    if (instruction.isCall() && machine.cells.stack_pointer != none &&
        printer_sees_write(instruction, machine.target.stack_pointer))
      invalidate_readers(instruction, machine.cells.stack_pointer);

    for (const Effect &effect : machine.effects.of(step)) {
      invalidate_readers(instruction, effect.cell);
      // Setting up the frame makes its objects reachable, and reading a lane makes its value so.
      if (machine.cells[effect.cell].is_frame_base ||
          (effect.left.cell != none && machine.cells[effect.left.cell].is_lane()))
        llvm::append_range(touched, unlocated.takeVector());
      if (auto waiting = awaiting.find(machine.values.core(cursor[effect.cell]));
          waiting != awaiting.end()) {
        touched.append(waiting->second);
        awaiting.erase(waiting);
      }
    }
  }

  Tracker &tracker;
  Machine &machine;
  const Variables &variables;
  Cursor cursor;
  const llvm::Register frame_register;
  std::vector<Emitted> emitted;
  llvm::SetVector<Variable> constants_from_entry;
  enum class Progress { at_entry, in_prologue, in_body } progress = Progress::at_entry;

  // The other members describe the current block.
  llvm::MachineBasicBlock *block = nullptr;
  Step block_end = 0;
  bool is_past_branch = false;
  /// Variables whose location may have changed.
  llvm::SmallVector<Variable> touched;
  std::vector<Variable> opened;
  std::vector<llvm::SmallVector<Variable, 4>> readers;
  std::vector<Cell> cells_with_readers;
  llvm::SetVector<Variable> unlocated;
  llvm::DenseMap<Value, llvm::SmallVector<Variable, 2>> awaiting;
};

} // namespace

void write_records(Tracker &tracker, const Assignments &assignments) {
  const FlowGraph &graph = tracker.machine.graph;
  RecordWriter writer(tracker, assignments);
  for (NodeId id : llvm::seq<NodeId>(1, graph.nodes.size()))
    if (graph.nodes[id].rank != none)
      writer.write_node(id);
  for (MachineInstr *instruction : graph.instructions)
    if (instruction->isDebugValueLike() || instruction->isDebugPHI())
      instruction->eraseFromParent();
}

} // namespace dwarfcov
