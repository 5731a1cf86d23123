// Withdraws assignments that an earlier pass has made wrong, and whose right value is lost. `best`
// shows nothing for them.
#include "passes/repairs/repairs.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;

/// Whether the form gives the upper half of its result when given those of its operands.
bool works_on_halves(const Form &form) {
  if (form.is_memory || form.operands.empty())
    return true;
  return llvm::all_of(operators(form.ops), [](Operator op) {
    return llvm::is_contained<uint64_t>({DW_OP_LLVM_arg, DW_OP_and, DW_OP_or, DW_OP_xor},
                                        op.getOp());
  });
}

bool orders_two_values(const Form &form) {
  uint64_t previous = 0;
  for (Operator op : operators(form.ops)) {
    if (llvm::is_contained<uint64_t>({DW_OP_lt, DW_OP_le, DW_OP_gt, DW_OP_ge}, op.getOp()) &&
        previous != DW_OP_constu && previous != DW_OP_consts)
      return true;
    previous = op.getOp();
  }
  return false;
}

} // namespace

// The record of a deleted comparison says whether it was signed only by the kind of its constant:
//
//   a < b, unsigned   ->   a, b, DW_OP_lt       a debugger compares with the sign
void withdraw_ambiguous_comparisons(RepairContext &context) {
  context.withdraw_if([](const Assignment &, const Form &form) { return orders_two_values(form); });
}

// The record of a spilled variable may name a slot that holds only a part of it:
//
//   movl %edx, 8(%esp); a u64 is at esp + 8       only its low half is
//
// Up to the size of an address, the missing bits are filled in, so those records can stay.
void withdraw_truncated_values(RepairContext &context) {
  unsigned address_bits = context.machine.address_bits;
  context.withdraw_if([&](const Assignment &assignment, const Form &form) {
    return form.is_plain() && context.variables[assignment.variable].bits > address_bits &&
           form.operands[0].bits <= address_bits;
  });
}

// Cutting a variable into fragments can leave each with the expression of the whole:
//
//   bits 0 to 63 = x   ->   bits 0 to 7 = x, bits 8 to 15 = x       the second lacks its shift
void withdraw_miscut_fragments(RepairContext &context) {
  context.withdraw_if([&](const Assignment &assignment, const Form &form) {
    const VariableInfo &variable = context.variables[assignment.variable];
    if (variable.identity.getFragmentOrDefault().OffsetInBits == 0)
      return false;
    // A fragment that the IR lacks is the back end's, for a value that takes several registers.
    const IrRecords::Summary *summary = context.ir.of(variable.identity);
    return summary ? summary->is_miscut && !form.is_memory : !works_on_halves(form);
  });
}

} // namespace dwarfcov
