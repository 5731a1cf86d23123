// Translates AMDGPU's debug records into what the tracker reads, and its results into what DWARF
// can say of this machine.
//
// clang ends each expression with the address space of the variable's stack slot, and that stays
// when the variable moves to a register, where it makes the value look like an address. We take it
// off. We also cut a tuple into its registers, since each may move on its own:
//
//   $sgpr4_sgpr5, (constu 5, swap, xderef)   ->   $sgpr4, (fragment 0, 32)
//                                                 $sgpr5, (fragment 32, 32)
#pragma once

#include "passes/machine/instructions.h"

namespace dwarfcov::amdgpu {

void prepare_records_for_tracker(llvm::MachineFunction &function);
void finish_tracked_record(llvm::MachineInstr &record);

/// Copies of a function's records, so that the later passes can have them as LLVM left them.
class SavedRecords {
public:
  explicit SavedRecords(llvm::MachineFunction &function);
  /// Replaces all records by the saved ones.
  void restore();

private:
  struct Saved {
    llvm::MachineInstr *copy;
    llvm::MachineBasicBlock *block;
    /// The next instruction that is not such a record.
    llvm::MachineBasicBlock::instr_iterator next;
    bool is_in_bundle;
  };
  llvm::MachineFunction &function;
  std::vector<Saved> records;
};

/// Moves records behind their bundle. The printer does not look into one, and would miss them.
void move_records_out_of_bundles(llvm::MachineBasicBlock &block);

bool is_frame_register(const llvm::MachineOperand &operand);
/// Whether the variable simply is the operand.
bool is_plain(const llvm::DIExpression &expression);

/// Builds a plain record for the variable of `model`, which is not yet in any block.
llvm::MachineInstr *build_record(const llvm::MachineInstr &model, llvm::MCRegister reg,
                                 std::optional<llvm::DIExpression::FragmentInfo> fragment);

/// Replaces `record` by one for each 32 bits of its variable, which `parts` hold, lowest first.
llvm::SmallVector<llvm::MachineInstr *, 4>
replace_by_pieces(llvm::MachineInstr &record, llvm::ArrayRef<llvm::MCRegister> parts);

} // namespace dwarfcov::amdgpu
