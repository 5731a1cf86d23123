// What each step does to the cells, in terms that no longer depend on the target.
//
//   $w1 = ADDWri $w0, 4, 0          ->   x1 = x0 + 4, in 32 bits, zero above
//   STRXui $x1, $sp, 2 (a spill)    ->   slot = x1
//   BL @f, csr_aapcs                ->   x0 = ?, x1 = ?, ..., v8 = v8, in 64 bits
//
// A step's effects happen one after the other. Every cell that a step may change has one.
#pragma once

#include "passes/machine/cells.h"

namespace dwarfcov {

struct Input {
  /// The cell `none` stands for the number zero.
  Cell cell = none;
  /// If this is not 0, only so many bits are read, and extended by `upper`.
  uint8_t bits = 0;
  Upper upper = Upper::unknown;
};

struct Effect {
  enum class Kind : uint8_t {
    /// A new value of which we know nothing but, perhaps, its upper bits.
    unknown,
    /// left + right * scale + constant
    sum,
    /// left `opcode` (right + constant)
    binary,
    /// left, with the bits that are set in `scale` taken from `constant`
    insertion,
    /// The value that the prologue gave this register.
    frame_restored,
  };
  Cell cell = none;
  Kind kind = Kind::unknown;
  uint8_t opcode = 0;
  Upper upper = Upper::unknown;
  /// Such an effect of a call has already happened while the callee runs.
  bool in_delay_slot = false;
  unsigned bits = 0;
  Input left;
  Input right;
  uint64_t scale = 1;
  uint64_t constant = 0;

  /// How many low bits this copies from `left`.
  unsigned copied_bits() const {
    if (kind != Kind::sum || left.cell == none || right.cell != none || constant != 0)
      return 0;
    return left.bits ? std::min<unsigned>(left.bits, bits) : bits;
  }
};

struct Effects {
  Effects(const llvm::MachineFunction &function, const FlowGraph &graph, Cells &cells,
          Target &target);

  llvm::ArrayRef<Effect> of(Step step) const {
    return llvm::ArrayRef(all).slice(first[step], first[step + 1] - first[step]);
  }
  auto indices(Step begin, Step end) const { return llvm::seq(first[begin], first[end]); }

  std::vector<Effect> all;
  /// For each step, the index of its first effect, with one more entry at the end.
  std::vector<unsigned> first;
  /// For each frame register, the last effect of the prologue on it.
  llvm::SmallDenseMap<Cell, unsigned> end_of_prologue;
};

} // namespace dwarfcov
