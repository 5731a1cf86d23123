// A form says how a variable is computed from its operands, wherever those happen to be.
//
// LLVM has three kinds of record and several ways to say "in memory". A form has one of each:
//
//   DBG_VALUE $rax, $noreg, ()                    ->   value:  arg 0
//   DBG_VALUE $rsp, 0, (plus_uconst 8)  (a slot)  ->   value:  arg 0, where the operand is the slot
//   DBG_VALUE $rax, $noreg, (plus_uconst 4, deref) ->  memory: arg 0, plus_uconst 4
//
// Constants are written into the expression, and the fragment belongs to the variable.
#pragma once

#include "passes/machine/cells.h"

#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/IR/DebugInfoMetadata.h"

#include <unordered_map>

namespace dwarfcov {

/// The elements of a DWARF expression, as in a DIExpression: each operator, then its arguments.
using Ops = llvm::SmallVector<uint64_t, 6>;
using Operator = llvm::DIExpression::ExprOperand;

inline llvm::iterator_range<llvm::DIExpression::expr_op_iterator> operators(const Ops &ops) {
  return {llvm::DIExpression::expr_op_iterator(ops.begin()),
          llvm::DIExpression::expr_op_iterator(ops.end())};
}

inline bool is_load(Operator op) {
  return op.getOp() == llvm::dwarf::DW_OP_deref || op.getOp() == llvm::dwarf::DW_OP_deref_size;
}

/// LLVM writes DW_OP_mod for a signed remainder, which a debugger then takes without the sign.
inline bool is_remainder(Operator op) { return op.getOp() == llvm::dwarf::DW_OP_mod; }

inline bool is_bit_field(Operator op) {
  return op.getOp() == llvm::dwarf::DW_OP_LLVM_extract_bits_sext ||
         op.getOp() == llvm::dwarf::DW_OP_LLVM_extract_bits_zext;
}

inline bool is_comparison(Operator op) {
  return op.getOp() >= llvm::dwarf::DW_OP_eq && op.getOp() <= llvm::dwarf::DW_OP_ne;
}

/// A variable may be the low part of a wider result. A shift down or a division then brings in bits
/// from above it, so we need the width at which it ran. This is 0 if it does not matter.
inline unsigned width_of_last_steps(llvm::ArrayRef<Operator> ops) {
  using namespace llvm::dwarf;
  bool looks_up = false;
  for (Operator op : llvm::reverse(ops)) {
    if (op.getOp() == DW_OP_LLVM_convert)
      return looks_up ? op.getArg(0) : 0;
    looks_up |=
        llvm::is_contained<uint64_t>({DW_OP_shr, DW_OP_shra, DW_OP_div, DW_OP_mod}, op.getOp());
  }
  return 0;
}

/// Takes one addition or subtraction of a constant off the front of `rest`.
inline std::optional<int64_t> take_offset(llvm::ArrayRef<Operator> &rest) {
  if (!rest.empty() && rest[0].getOp() == llvm::dwarf::DW_OP_plus_uconst)
    return rest.consume_front().getArg(0);
  if (rest.size() < 2 || rest[0].getOp() != llvm::dwarf::DW_OP_constu ||
      rest[1].getOp() != llvm::dwarf::DW_OP_minus)
    return std::nullopt;
  int64_t offset = -rest[0].getArg(0);
  rest = rest.drop_front(2);
  return offset;
}

/// A record's expression, with placeholders for its operands. It has nothing to do with DW_FORM.
struct Form {
  struct Operand {
    /// How many of the operand's low bits matter.
    unsigned bits = 0;
    /// If this is not `none`, the operand is the address of a stack object, at `frame_offset` from
    /// what this frame register holds in the function's body.
    Cell frame_base = none;
    int64_t frame_offset = 0;

    bool operator==(const Operand &) const = default;
  };

  /// The expression yields the variable's address, rather than its value.
  bool is_memory = false;
  Ops ops;
  llvm::SmallVector<Operand, 1> operands;
  /// A floating-point or wide constant, which `ops` then leaves out.
  const llvm::Constant *literal = nullptr;

  /// Whether the variable simply is its one operand.
  bool is_plain() const { return !is_memory && ops.size() == 2 && operands.size() == 1; }
  bool reads_memory() const { return is_memory || llvm::any_of(operators(ops), is_load); }

  /// Whether `sources`, which are pairs that start with an operand's index, cover every operand
  /// that is not an address in the frame.
  template <class Pairs> bool is_covered_by(const Pairs &sources) const {
    return llvm::all_of(llvm::seq(operands.size()), [&](size_t index) {
      return operands[index].frame_base != none ||
             llvm::is_contained(llvm::make_first_range(sources), index);
    });
  }

  bool operator==(const Form &) const = default;
  friend llvm::hash_code hash_value(const Form &form) {
    return llvm::hash_combine(form.is_memory, llvm::hash_combine_range(form.ops), form.literal,
                              form.operands.empty() ? 0 : form.operands[0].frame_offset);
  }
};

/// Gives equal items equal numbers. References to items stay valid.
template <class Item> class Pool {
public:
  unsigned intern(Item item) {
    auto [entry, is_new] = numbers.try_emplace(std::move(item), items.size());
    if (is_new)
      items.push_back(&entry->first);
    return entry->second;
  }
  const Item &operator[](unsigned number) const { return *items[number]; }

private:
  struct Hash {
    size_t operator()(const Item &item) const { return hash_value(item); }
  };
  std::unordered_map<Item, unsigned, Hash> numbers;
  std::vector<const Item *> items;
};

using FormId = unsigned;

} // namespace dwarfcov
