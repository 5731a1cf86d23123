// Follows a function's return address with the tracker's value numbering.
//
// The address arrives in s[30:31]. A function that calls others keeps it in two lanes meanwhile,
// and .debug_frame has no rule for that:
//
//   v_writelane v40, s30, 0; v_writelane v40, s31, 1     s[30:31]
//   s_swappc s[30:31], s[16:17]                          v40[0:1]
//   v_readlane s5, v40, 1; v_readlane s4, v40, 0         v40[0:1]
//   s_setpc s[4:5]                                       s[4:5]
//
// A place is named only if it holds the incoming address on every path.
#pragma once

#include "llvm/CodeGen/MachineFunction.h"

namespace dwarfcov::amdgpu {

struct Storage {
  /// The numbers are those of amdgpu.proto. `scattered` stands for any other two places.
  enum class Kind { unknown = 0, incoming_pair = 1, other_pair = 2, lanes = 3, scattered = 4 };
  Kind kind = Kind::unknown;
  /// The place in assembler syntax, such as "s[30:31]", "v40[0:1]" or "v40[63], v41[0]".
  std::string place;

  bool operator==(const Storage &) const = default;
};

struct Return {
  llvm::MachineInstr *instruction;
  /// The pair that the return jumps through, or that a tail call hands on.
  std::string through;
  bool is_proven;
};

struct ReturnAddress {
  /// Each instruction at which the address changes its storage, in layout order.
  std::vector<std::pair<llvm::MachineInstr *, Storage>> storages;
  std::vector<Return> returns;
};

/// Kernels and shaders have no return address.
bool has_return_address(const llvm::MachineFunction &function);

ReturnAddress follow_return_address(llvm::MachineFunction &function);

} // namespace dwarfcov::amdgpu
