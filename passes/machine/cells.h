// The places in which a function keeps values: registers and spill slots.
//
// Registers that share their lowest bit are one cell, of which each shows the low part. So AL, EAX
// and RAX are one cell and AH another; on ARM, S0, D0 and Q0 are one and S1 another. Writing a
// register replaces its own cell, and may clobber the upper part of others.
#pragma once

#include "passes/machine/flow_graph.h"
#include "passes/machine/target.h"

namespace dwarfcov {

using Cell = unsigned;

/// A place in the frame, at an offset from the register `base`.
struct Address {
  Cell base;
  int64_t offset;
};

struct CellInfo {
  enum class Kind : uint8_t {
    integer_register,
    other_register,
    slot,
    /// This is no real place. It carries the value of a DBG_PHI that tail duplication has cloned.
    reference,
  };
  struct Member {
    llvm::MCRegister reg;
    unsigned bits;
  };

  Kind kind;
  unsigned bits = 0;
  /// The registers that make up a register's cell, from the narrowest to the widest.
  llvm::SmallVector<Member, 4> members;
  /// A slot is at this offset from what `base` holds between the prologue and the epilogue.
  Cell base = none;
  int64_t offset = 0;
  /// A slot that is no spill slot holds an incoming argument.
  bool is_spill_slot = false;
  /// Whether slots or other stack objects are addressed from this register.
  bool is_frame_base = false;
  /// Whether this register brings an argument that a debugger can ask the caller for.
  bool has_entry_value = false;

  /// A lane of a GPU's vector register `base` is a slot that a debugger cannot reach.
  bool is_lane() const { return is_slot() && !members.empty(); }
  bool is_slot() const { return kind == Kind::slot; }
  bool is_integer() const { return kind == Kind::integer_register; }
  /// The narrowest register that shows so many bits.
  llvm::MCRegister register_for(unsigned wanted_bits) const;
};

/// A cell of which only the low `kept_bits` outlive some write.
struct Clobber {
  Cell cell;
  unsigned kept_bits;
};

class Cells {
public:
  Cells(const llvm::MachineFunction &function, Target &target, bool allows_entry_values = true);

  const CellInfo &operator[](Cell cell) const { return cells[cell]; }
  unsigned size() const { return cells.size(); }

  /// Each of these returns `none` if there is no such cell.
  Cell of_register(llvm::MCRegister reg) const;
  Cell of_frame_index(int index) const { return by_frame_index.lookup_or(index, none); }
  Cell of_address(Cell base, int64_t offset) const {
    return by_address.lookup_or({base, offset}, none);
  }
  Cell of_lane(llvm::MCRegister reg, unsigned lane) const {
    return by_lane.lookup_or({reg.id(), lane}, none);
  }
  Cell of_reference(unsigned number) const { return by_reference.lookup_or(number, none); }

  /// The results are valid until the next call.
  llvm::ArrayRef<Clobber> clobbered_by_write(llvm::MCRegister reg);
  llvm::ArrayRef<Clobber> clobbered_by_call(const uint32_t *preserved_mask);

  /// This is false if the caller that a debugger finds may have passed other arguments.
  const bool allows_entry_values;
  Cell stack_pointer = none;
  llvm::SmallVector<Cell, 2> frame_bases;

private:
  Cell add_register(llvm::MCRegister reg);
  void add_lanes(const llvm::MachineInstr &instruction, const LaneModel &lanes);
  void add_slots(const llvm::MachineFunction &function);
  std::vector<Clobber> clobbers(llvm::function_ref<bool(llvm::MCRegister)> is_written) const;

  Target &target;
  std::vector<CellInfo> cells;
  llvm::DenseMap<unsigned, Cell> by_register;
  llvm::DenseMap<int, Cell> by_frame_index;
  llvm::DenseMap<std::pair<Cell, int64_t>, Cell> by_address;
  llvm::DenseMap<std::pair<unsigned, unsigned>, Cell> by_lane;
  llvm::DenseMap<unsigned, Cell> by_reference;
  llvm::DenseMap<unsigned, std::vector<Clobber>> write_clobbers;
  llvm::DenseMap<const uint32_t *, std::vector<Clobber>> call_clobbers;
};

} // namespace dwarfcov
