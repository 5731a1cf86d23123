// What the plugin knows of one architecture beyond LLVM's target-independent hooks.
//
// Each entry of arch/ derives a class from Architecture, and registers it under the name that
// llvm::Triple::getArchTypePrefix gives. arch/mips.cpp is a short example. An architecture without
// an entry gets the defaults here, and is tracked through the copies that LLVM recognizes.
#pragma once

#include "passes/machine/semantics.h"

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/Support/Registry.h"

#include <map>

namespace dwarfcov {

struct CellInfo;
class Cells;
struct Pipeline;
struct RepairContext;
class Target;

struct RegisterShape {
  /// The smallest register that shares this one's lowest bit, such as AL for RAX. It is invalid
  /// for a register that never holds a variable.
  llvm::MCRegister lowest;
  /// The full integer register with the same lowest bit, if there is one.
  llvm::MCRegister integer;
  unsigned bits = 0;
  bool is_zero = false;
};

/// A copy between two registers, either of which may be one lane of a vector register.
struct Move {
  struct Place {
    llvm::MCRegister reg;
    std::optional<unsigned> lane;
  };
  Place to;
  Place from;
};

/// How to read a GPU's code, in which a tuple of registers is not one cell but several, and the
/// lanes of vector registers serve as spill slots.
struct LaneModel {
  /// The registers of `bits` that make up `reg`.
  llvm::SmallVector<llvm::MCRegister, 4> (*parts_of)(const llvm::TargetRegisterInfo &registers,
                                                     llvm::MCRegister reg);
  /// The moves that are all that `instruction` does. Any other instruction only overwrites.
  llvm::SmallVector<Move, 2> (*moves_of)(const llvm::MachineInstr &instruction);
  unsigned bits;
};

/// The address base + index * scale + offset. A register that is absent counts as zero.
struct MemoryOperand {
  llvm::Register base;
  int64_t offset = 0;
  llvm::Register index = {};
  uint64_t scale = 1;
};

/// What a block's branch depends on: the difference of two registers, or one alone.
struct BranchTest {
  /// The registers are meant as they are just before this instruction.
  const llvm::MachineInstr *before;
  llvm::Register left;
  llvm::Register right = {};
  /// The successors that are reached with just one difference, and that difference.
  std::map<const llvm::MachineBasicBlock *, int64_t> distances = {};
};

struct Architecture {
  static std::unique_ptr<Architecture> create(const llvm::Triple &triple);
  virtual ~Architecture() = default;

  /// How far below the stack pointer memory is safe from signal handlers.
  virtual unsigned red_zone_bytes(const llvm::MachineFunction & /*function*/) const { return 0; }
  virtual int64_t bytes_popped_by_callee(const llvm::MachineInstr & /*call*/,
                                         const Cells & /*cells*/, Target & /*target*/) const {
    return 0;
  }
  /// Whether a store into the frame that has lost its memory operand may change `slot`.
  virtual bool may_store_to(const llvm::MachineInstr & /*store*/, const CellInfo & /*slot*/,
                            const Cells & /*cells*/) const {
    return true;
  }

  /// Whether a callee's unwind rules may lead a debugger to the wrong copy of this register.
  virtual bool is_misread_in_callers(const llvm::MachineFunction & /*function*/,
                                     int /*dwarf_register*/) const {
    return false;
  }

  /// The address of an instruction that the table has as a plain load or store.
  virtual std::optional<MemoryOperand> memory_operand(const llvm::MachineInstr &access) const;

  virtual std::optional<BranchTest> read_branch(const llvm::MachineBasicBlock & /*block*/) const {
    return std::nullopt;
  }

  /// Adds the passes that this architecture needs before the tracker.
  virtual void add_passes(Pipeline & /*pipeline*/) const {}
  /// Returns a pass to run after a module pass of ours, if that would reorder the functions.
  virtual llvm::Pass *create_function_order_pass() const { return nullptr; }
  /// Calls `track`, with the debug records translated for it. They must be as before afterwards.
  virtual void run_tracker(llvm::MachineFunction & /*function*/, llvm::Pass & /*running*/,
                           llvm::function_ref<void()> track) const {
    track();
  }
  /// Translates back a record that was built from a tracker's location.
  virtual void finish_record(llvm::MachineInstr & /*record*/) const {}

  /// The operand that names a global, if the instruction's result is simply its address.
  virtual const llvm::MachineOperand *
  loaded_address(const llvm::MachineInstr & /*instruction*/) const {
    return nullptr;
  }

  /// Withdraws the assignments that only this architecture's back end makes wrong.
  virtual void repair_assignments(RepairContext & /*context*/) const {}

  /// Whether this has an entry in arch/.
  bool is_known() const { return !instructions.empty() || lanes; }

  llvm::ArrayRef<Semantics> instructions;
  /// The upper half of a 64-bit register in which an instruction computed a 32-bit value.
  Upper upper_half = Upper::unknown;
  /// The index of the operand that a store writes to memory.
  unsigned stored_operand = 0;
  /// Whether TargetInstrInfo::isCopyInstr reports only true copies.
  bool has_reliable_copy_hook = true;
  /// This is only set for a GPU, whose threads run in waves.
  std::optional<LaneModel> lanes;
};

using Architectures = llvm::Registry<Architecture>;

} // namespace dwarfcov
