// Walks a function's IR once, and sums up the records of each variable and fragment.
#include "passes/repairs/ir_records.h"

#include "passes/variables/form.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;
using llvm::DbgVariableRecord;

/// A record's expression without the conversions that cannot change the variable: the low bits of a
/// sum, a product or a mask depend only on the low bits of the operands.
Ops significant_ops(const DbgVariableRecord &record) {
  const llvm::DIExpression &expression = *record.getExpression();
  uint64_t bits = record.getFragmentSizeInBits().value_or(UINT64_MAX);
  Ops ops;
  for (Operator op : expression.expr_ops()) {
    if (op.getOp() == DW_OP_LLVM_convert && op.getArg(0) >= bits)
      continue;
    if (!llvm::is_contained<uint64_t>({DW_OP_LLVM_arg, DW_OP_constu, DW_OP_plus_uconst, DW_OP_plus,
                                       DW_OP_minus, DW_OP_mul, DW_OP_and, DW_OP_or, DW_OP_xor,
                                       DW_OP_stack_value, DW_OP_LLVM_fragment},
                                      op.getOp()))
      return Ops(expression.getElements());
    op.appendToVector(ops);
  }
  return ops;
}

bool give_same_value(const DbgVariableRecord &record, const DbgVariableRecord &first) {
  return record.isDbgValue() && !record.isKillLocation() &&
         record.getRawLocation() == first.getRawLocation() &&
         (record.getExpression() == first.getExpression() ||
          significant_ops(record) == significant_ops(first));
}

/// Whether a record, if it ends up naming a register as it stands, means 32 bits and zeros.
bool is_zero_extended_if_plain(const DbgVariableRecord &record) {
  if (!record.isDbgValue() || record.getFragment())
    return false;
  if (record.isKillLocation() || record.getExpression()->isImplicit())
    return true;
  if (record.hasArgList() || record.getExpression()->getNumElements() != 0)
    return false;
  if (const auto *number = llvm::dyn_cast<llvm::ConstantInt>(record.getValue()))
    return number->getValue().isIntN(32);
  const auto *extension = llvm::dyn_cast<llvm::ZExtInst>(record.getValue());
  return extension && extension->getSrcTy()->isIntegerTy() &&
         extension->getSrcTy()->getIntegerBitWidth() <= 32;
}

bool is_never_in_memory(const DbgVariableRecord &record) {
  return record.isDbgValue() && llvm::none_of(record.getExpression()->expr_ops(), is_load) &&
         llvm::none_of(record.location_ops(), [](const llvm::Value *value) {
           const auto *argument = llvm::dyn_cast<llvm::Argument>(value);
           return argument && argument->hasPassPointeeByValueCopyAttr();
         });
}

/// The width of what a record's expression computes, or 0 if that is no integer.
uint64_t result_bits(const DbgVariableRecord &record) {
  if (record.isKillLocation() || record.isDbgDeclare() || record.getNumVariableLocationOps() == 0 ||
      !record.getVariableLocationOp(0)->getType()->isIntegerTy())
    return 0;
  uint64_t bits = record.getVariableLocationOp(0)->getType()->getIntegerBitWidth();
  for (Operator op : record.getExpression()->expr_ops()) {
    if (op.getOp() == DW_OP_LLVM_convert)
      bits = op.getArg(0);
    else if (is_comparison(op))
      bits = 1;
    else if (op.getOp() == DW_OP_deref || is_bit_field(op))
      return 0;
  }
  return bits;
}

} // namespace

IrRecords::IrRecords(const Machine &machine) : may_diverge(machine.target.architecture->lanes) {
  for (const llvm::Instruction &instruction : llvm::instructions(machine.function.getFunction())) {
    std::optional<llvm::DebugVariable> last_wide;
    for (const DbgVariableRecord &record : llvm::filterDbgVars(instruction.getDbgRecordRange()))
      add(record, last_wide);
  }
}

/// `last_wide` is the last fragment before the same instruction that was given a wider value.
void IrRecords::add(const DbgVariableRecord &record,
                    std::optional<llvm::DebugVariable> &last_wide) {
  llvm::DebugVariable identity(&record);
  if (is_shadow(record.getVariable()))
    shadowed.insert({source_variable(record.getVariable()), identity.getInlinedAt()});
  Summary *summary = &summaries[identity];
  const DbgVariableRecord *first = summary->single_record.value_or(&record);
  summary->single_record = first && give_same_value(record, *first) ? first : nullptr;

  if (std::optional<llvm::DIExpression::FragmentInfo> fragment = identity.getFragment()) {
    // One fragment with a wider value is in order: its low bits are meant. Several of one variable
    // at one place are the parts of one store, and all but the lowest lack their shift.
    llvm::DebugVariableAggregate whole(identity);
    if (uint64_t bits = result_bits(record); bits > fragment->SizeInBits) {
      summary->is_miscut |= fragment->OffsetInBits % bits != 0 && last_wide &&
                            *last_wide != identity &&
                            llvm::DebugVariableAggregate(*last_wide) == whole;
      last_wide = identity;
    }
    summary = &summaries[whole];
  }
  summary->is_zero_extended = summary->is_zero_extended && is_zero_extended_if_plain(record);
  summary->is_never_in_memory = summary->is_never_in_memory && is_never_in_memory(record);
}

const IrRecords::Summary *IrRecords::of(const llvm::DebugVariable &fragment) const {
  auto found = summaries.find(fragment);
  return found == summaries.end() ? nullptr : &found->second;
}

IrRecords::Summary IrRecords::of_whole(const VariableInfo &variable) const {
  const Summary *summary = of(llvm::DebugVariableAggregate(variable.identity));
  return summary ? *summary : Summary{.is_zero_extended = false, .is_never_in_memory = false};
}

const DbgVariableRecord *IrRecords::single_record_of(const VariableInfo &variable) const {
  if (may_diverge || !variable.overlapping.empty())
    return nullptr;
  return summaries.lookup(variable.identity).single_record.value_or(nullptr);
}

} // namespace dwarfcov
