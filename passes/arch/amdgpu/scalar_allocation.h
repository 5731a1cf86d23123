// Finds out which registers the variables of scalar values were given.
//
// AMDGPU allocates scalar registers first and vector registers last, and LLVM only writes debug
// records after the last round. By then the first round's choices are forgotten, so each of these
// variables comes out with no location:
//
//   DBG_VALUE %7, "n"      first round: %7 -> s4      last round: DBG_VALUE $noreg, "n"
#pragma once

#include "llvm/CodeGen/LiveIntervals.h"
#include "llvm/CodeGen/VirtRegMap.h"
#include "llvm/IR/DebugInfoMetadata.h"

namespace dwarfcov::amdgpu {

struct ScalarAssignment {
  llvm::DebugVariable variable;
  const llvm::DIExpression *expression;
  llvm::DebugLoc location;
  /// The index of the instruction before the assignment, or of its block's start.
  llvm::SlotIndex index;
  /// The virtual register, which is invalid if the assignment only ends an earlier one.
  llvm::Register value;
  unsigned subregister = 0;
  /// Where each 32 bits of the value are, lowest first. Those that are nowhere are invalid.
  llvm::SmallVector<llvm::MCRegister, 2> parts;
};

/// Call this just before allocation. LLVM merges records that have no location, so the list also
/// has whatever follows such an assignment to the same variable in its block.
std::vector<ScalarAssignment> list_scalar_assignments(const llvm::MachineFunction &function,
                                                      const llvm::SlotIndexes &indexes);

/// Fills in each assignment's `parts`. Call this just after the first round of allocation.
void find_parts(llvm::MutableArrayRef<ScalarAssignment> assignments, const llvm::VirtRegMap &round,
                const llvm::LiveIntervals &intervals);

} // namespace dwarfcov::amdgpu
