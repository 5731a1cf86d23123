// Evaluates a DWARF expression symbolically, over terms instead of numbers.
#include "passes/trackers/fold.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;

/// Reads postfix operators from the end, so that each knows how many of its bits are wanted.
class Folder {
public:
  Folder(Machine &machine, const Form &form, const Assignment &assignment)
      : values(machine.values), upper_half(machine.target.architecture->upper_half),
        address_bits(machine.address_bits), form(form), assignment(assignment),
        ops(operators(form.ops)) {}

  std::optional<Term> fold_all(unsigned bits) {
    std::optional<Term> term = take(bits ? std::max(bits, width_of_last_steps(ops)) : 0);
    return ops.empty() ? term : std::nullopt;
  }

private:
  std::optional<Term> take(unsigned bits) {
    if (ops.empty() || bits == 0 || bits > address_bits)
      return std::nullopt;
    Operator op = ops.pop_back_val();
    switch (op.getOp()) {
    case DW_OP_LLVM_arg:
      return operand(op.getArg(0), bits);
    case DW_OP_constu:
    case DW_OP_consts:
      return Term{0, op.getArg(0)};
    case DW_OP_plus_uconst:
      if (std::optional<Term> term = take(bits))
        return *term + op.getArg(0);
      return std::nullopt;
    case DW_OP_not:
      if (std::optional<Term> term = take(bits))
        return values.sum({0, ~uint64_t(0)}, *term, -1, bits);
      return std::nullopt;
    case DW_OP_LLVM_convert:
      return conversion(op, bits);
    case DW_OP_plus:
    case DW_OP_minus:
    case DW_OP_mul:
    case DW_OP_and:
    case DW_OP_or:
    case DW_OP_xor:
    case DW_OP_shl:
    case DW_OP_shr:
      return binary(op.getOp(), bits, Upper::zero);
    case DW_OP_shra:
    case DW_OP_div:
    case DW_OP_mod: // The optimizer writes this for a signed remainder, and for no other.
      return binary(op.getOp(), bits, Upper::sign);
    case DW_OP_LLVM_extract_bits_zext:
      return bit_field(op, Upper::zero);
    case DW_OP_LLVM_extract_bits_sext:
      return bit_field(op, Upper::sign);
    case DW_OP_eq:
    case DW_OP_ne:
    case DW_OP_lt:
    case DW_OP_le:
    case DW_OP_gt:
    case DW_OP_ge:
      return comparison(op.getOp());
    default:
      return std::nullopt;
    }
  }

  Term operand(unsigned index, unsigned bits) {
    Term term = assignment.operands[index].term;
    unsigned known_bits = form.operands[index].bits;
    if (known_bits >= bits)
      return term;
    return values.extend(term, known_bits, upper_half == Upper::sign ? Upper::sign : Upper::zero);
  }

  std::optional<Term> bit_field(Operator op, Upper upper) {
    unsigned end = op.getArg(0) + op.getArg(1);
    std::optional<Term> word = take(end);
    if (!word)
      return std::nullopt;
    return values.extend(values.binary(DW_OP_shr, *word, {0, op.getArg(0)}, end, Upper::zero),
                         op.getArg(1), upper);
  }

  /// Conversions come in pairs: from one width, to another.
  std::optional<Term> conversion(Operator to, unsigned bits) {
    if (ops.empty() || ops.back().getOp() != DW_OP_LLVM_convert)
      return std::nullopt;
    auto upper = [](Operator op) {
      return op.getArg(1) == DW_ATE_signed ? Upper::sign : Upper::zero;
    };
    Operator from = ops.pop_back_val();
    std::optional<Term> term = take(from.getArg(0));
    for (Operator step : {from, to})
      if (term && step.getArg(0) < bits)
        term = values.extend(*term, step.getArg(0), upper(step));
    return term;
  }

  std::optional<Term> binary(unsigned opcode, unsigned bits, Upper signedness) {
    std::optional<Term> right = take(bits);
    std::optional<Term> left = take(bits);
    if (!left || !right)
      return std::nullopt;
    // Such a shift shows that the expression is wider than we took it to be.
    if ((opcode == DW_OP_shr || opcode == DW_OP_shra) && right->is_constant() &&
        right->offset >= bits)
      return std::nullopt;
    return values.binary(opcode, *left, *right, bits, signedness);
  }

  /// Only a constant on the right tells a signed comparison from an unsigned one.
  std::optional<Term> comparison(unsigned opcode) {
    if (ops.empty() || form.operands.empty())
      return std::nullopt;
    Operator right = ops.back();
    bool is_equality = opcode == DW_OP_eq || opcode == DW_OP_ne;
    if (!is_equality && right.getOp() != DW_OP_consts && right.getOp() != DW_OP_constu)
      return std::nullopt;
    unsigned bits = form.operands[0].bits;
    for (Operator op : ops)
      if (op.getOp() == DW_OP_LLVM_convert)
        bits = op.getArg(0);
    return binary(opcode, bits, right.getOp() == DW_OP_consts ? Upper::sign : Upper::zero);
  }

  Values &values;
  const Upper upper_half;
  const unsigned address_bits;
  const Form &form;
  const Assignment &assignment;
  llvm::SmallVector<Operator, 8> ops;
};

} // namespace

std::optional<Term> fold(Machine &machine, const Form &form, const Assignment &assignment,
                         unsigned bits) {
  return Folder(machine, form, assignment).fold_all(bits);
}

bool assign_same_value(Machine &machine, const Assignments &assignments, const Assignment &one,
                       const Assignment &other, unsigned bits) {
  const Values &values = machine.values;
  const Form &form = assignments.forms[one.form];
  if (one.form == other.form)
    return llvm::all_of(llvm::enumerate(form.operands), [&](auto operand) {
      return values.narrow(one.operands[operand.index()].term, operand.value().bits) ==
             values.narrow(other.operands[operand.index()].term, operand.value().bits);
    });
  std::optional<Term> first = fold(machine, form, one, bits);
  std::optional<Term> second = fold(machine, assignments.forms[other.form], other, bits);
  return first && second && form.is_memory == assignments.forms[other.form].is_memory &&
         values.narrow(*first, bits) == values.narrow(*second, bits);
}

} // namespace dwarfcov
