// Where a debugger finds a variable at some point: the content of one DBG_VALUE.
#pragma once

#include "passes/machine/machine.h"
#include "passes/variables/form.h"

namespace dwarfcov {

struct Location {
  /// `ops` computes the address rather than the value. If it is not set and `ops` only pushes a
  /// register, the variable is in that register.
  bool is_memory = false;
  /// Whether the first register stands for what it held on entry to the function.
  bool is_entry_value = false;
  /// DW_OP_LLVM_arg N pushes registers[N].
  Ops ops;
  llvm::SmallVector<llvm::MCRegister, 2> registers;
  const llvm::Constant *literal = nullptr;
  /// The location is valid until one of these cells is written.
  llvm::SmallVector<Cell, 2> cells;
  /// If it reads a copy in the program's memory, this step may change that.
  Step last_step = none;

  void push_register(const Machine &machine, Cell cell, unsigned bits);
  void push_address(const Machine &machine, Address address);
  /// An entry value can only come first in an expression.
  void push_entry_value(const Machine &machine, Cell cell, unsigned bits);
  /// Pushes a value whose low `bits` are those of `cell`; above them, a slot gives zeros.
  /// This and the next fail for a slot that cannot be reached.
  bool push_cell(const Machine &machine, const Cursor &cursor, Cell cell, unsigned bits);
  /// Makes this the location of a variable that is the low `bits` of `cell`.
  bool place_in(const Machine &machine, const Cursor &cursor, Cell cell, unsigned bits);

  void add(int64_t offset);
  /// Replaces the address on top by so many bits from there, with zeros above.
  void load(const Machine &machine, unsigned bits);
  /// Whether the value on top was loaded from so many bits of memory, and so has zeros above.
  bool ends_in_load_of(unsigned bits) const;
  /// Replaces the bits above the low `bits` of the value on top.
  void extend(const Machine &machine, unsigned bits, Upper upper);

  /// Writes out `form`, calling `push_operand` for each operand but the addresses of stack objects.
  bool fill_in(const Machine &machine, const Cursor &cursor, const Form &form,
               llvm::function_ref<bool(unsigned)> push_operand);

  /// Whether the value takes arithmetic on what some cell holds now.
  bool is_computed() const { return !is_memory && !cells.empty() && ops.size() > 2; }

  bool operator==(const Location &) const = default;
  friend llvm::hash_code hash_value(const Location &location) {
    return llvm::hash_combine(llvm::hash_combine_range(location.ops), location.literal,
                              location.registers.empty() ? 0 : location.registers[0].id());
  }

private:
  bool push_slot_address(const Machine &machine, const Cursor &cursor, Cell slot, unsigned bits);
};

} // namespace dwarfcov
