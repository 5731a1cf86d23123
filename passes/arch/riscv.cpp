// RISC-V's instructions, and the repair of values whose width its back end changes.
#include "passes/plugin/pipeline.h"
#include "passes/repairs/repairs.h"
#include "passes/repairs/taint.h"

#include "llvm/IR/InstIterator.h"

namespace dwarfcov {
namespace {

using enum Operation;
using enum Upper;
using namespace llvm::dwarf;

constexpr Semantics table[] = {
    {"ADD ADDI", add},
    {"ADDW ADDIW", add, 32, sign},
    {"ADD_UW", add, 64, unknown, nullptr, 32, zero},
    {"SUB", subtract},
    {"SUBW", subtract, 32, sign},
    {"MUL", multiply},
    {"MULW", multiply, 32, sign},
    {"AND ANDI", bit_and},
    {"OR ORI", bit_or},
    {"XOR XORI", bit_xor},
    {"SLLI", shift_left},
    {"SLLIW", shift_left, 32, sign},
    {"SRLI", shift_right},
    {"SRLIW", shift_right, 32, sign},
    {"SRAI", shift_right_signed},
    {"SRAIW", shift_right_signed, 32, sign},
    {.names = "LUI", .operation = scale, .bits = 32, .upper = sign, .amount = 12},
    {.names = "SH1ADD", .operation = scale_and_add, .amount = 1},
    {.names = "SH2ADD", .operation = scale_and_add, .amount = 2},
    {.names = "SH3ADD", .operation = scale_and_add, .amount = 3},
    {"SEXT_B", move, 8, sign},
    {"SEXT_H", move, 16, sign},
    {"FMV_W_X", move, 32},
    {"FMV_X_W", move, 32, sign},
    {"FMV_D_X FMV_X_D", move, 64},
    {"LD FLD", load, 64},
    {"LW", load, 32, sign},
    {"LWU", load, 32, zero},
    {"FLW", load, 32},
    {"LH", load, 16, sign},
    {"LHU", load, 16, zero},
    {"LB", load, 8, sign},
    {"LBU", load, 8, zero},
    {"SD FSD", store, 64},
    {"SW FSW", store, 32},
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

/// The program depends on every bit of an address, and of a word that it stores. So no pass can
/// have changed those values.
llvm::DenseSet<Value> find_values_used_whole(const Machine &machine) {
  llvm::DenseSet<Value> result;
  for_each_step(machine, [&](Step, const llvm::MachineInstr &instruction, const Cursor &cursor) {
    auto cell_of = [&](unsigned index) {
      const llvm::MachineOperand &operand = instruction.getOperand(index);
      return operand.isReg() ? machine.cells.of_register(operand.getReg()) : none;
    };
    const Semantics *row = machine.target.semantics(instruction.getOpcode());
    bool is_store = row && row->operation == store;
    Cell base = is_store || (row && row->operation == load) ? cell_of(1) : none;
    // A spill, which has no pointer in the IR, proves nothing.
    if (base != none && instruction.hasOneMemOperand() &&
        instruction.memoperands()[0]->getValue()) {
      result.insert(cursor[base].value);
      if (is_store && row->bits == 64 && cell_of(0) != none)
        result.insert(cursor[cell_of(0)].value);
    }
  });
  add_sources(machine, result);
  return result;
}

/// Whether the operation's low 32 bits are the same at whatever width it runs.
bool is_modular(Operation operation) {
  return llvm::is_contained({add, subtract, multiply, shift_left}, operation);
}

/// The back end narrows or widens an operation if no instruction reads the upper half of its
/// result:
///
///   x20 = ADD x10, x15   ->   x20 = ADDW x10, x15       a 64-bit variable in x20 is now wrong
void withdraw_narrowed_values(RepairContext &context) {
  auto &[machine, variables, history, ir, assignments, added] = context;
  if (history.opcodes.empty())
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
    const Semantics *before = machine.target.semantics(history.opcodes.lookup(instruction));
    if (!now || !before || now->operation != before->operation)
      continue;
    // Instruction selection narrows too, so for an operation that the IR has we go by the IR.
    bool has_changed =
        is_modular(now->operation) && wide_operations.contains(instruction->getDebugLoc())
            ? now->upper == sign
            : now->upper != before->upper;
    for (unsigned index : machine.effects.indices(step, step + 1)) {
      Term result = machine.numbering.after_effect(index);
      // A new copy or reload can be taken for the deleted instruction whose memory it has.
      bool is_mistaken = now->upper == unknown && exact.contains(result.value);
      // Adding a constant makes no new value, and the old one is sound.
      if (has_changed && !is_mistaken && result.offset == 0)
        taint.add(result);
    }
  }
  taint.spread(exact);

  context.withdraw_if([&](const Assignment &assignment, const Form &form) {
    // A conversion from 32 bits or fewer never looks at the upper half.
    bool reads_low_half = form.operands.size() == 1 && form.ops.size() > 3 &&
                          form.ops[2] == DW_OP_LLVM_convert && form.ops[3] <= 32;
    return (form.is_memory || variables[assignment.variable].bits > 32) && !reads_low_half &&
           llvm::any_of(assignment.operands, [&](const Assignment::Operand &operand) {
             return taint.has(operand.term);
           });
  });
}

struct RiscV final : Architecture {
  RiscV() { instructions = table; }

  void add_passes(Pipeline &pipeline) const override {
    pipeline.save_history_before(llvm::PostRASchedulerID, save_positions);
    if (pipeline.repairs && pipeline.triple.isRISCV64())
      pipeline.save_history_after(llvm::FinalizeISelID, save_opcodes);
  }

  void repair_assignments(RepairContext &context) const override {
    withdraw_narrowed_values(context);
  }
};

const Architectures::Add<RiscV> registration("riscv", "RISC-V");

} // namespace
} // namespace dwarfcov
