// How a variable is got from its operands, wherever those happen to be.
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

#include <unordered_map>

namespace llvm {
class Constant;
} // namespace llvm

namespace dwarfcov {

using Ops = llvm::SmallVector<uint64_t, 6>;

struct Form {
  struct Operand {
    /// How many of its low bits matter.
    unsigned bits = 0;
    /// If not `none`, the operand is the address of a stack object, at this offset from what this
    /// frame register holds in the function's body.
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
  bool reads_memory() const;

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
