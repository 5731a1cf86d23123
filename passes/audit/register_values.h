// After register allocation, a variable is available while its value is in some register or spill
// slot. This numbers the values, follows them through copies, and finds where each is held.
//
//   $rbx = COPY $rdi      the argument is in two places
//   CALL f                now only in $rbx
//   $rbx = MOV64ri 0      overwritten
//
// The result bounds what LiveDebugValues can find, and needs no frame layout.
#pragma once

#include "passes/audit/snapshot.h"

#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"

namespace dwarfcov {

/// Whether the instruction has a position in a snapshot.
bool becomes_code(const llvm::MachineInstr &instruction);

class RegisterValues {
public:
  /// Without `follows_copies`, each write makes a new value.
  RegisterValues(const Snapshot &snapshot, llvm::ArrayRef<const llvm::MachineBasicBlock *> blocks,
                 bool follows_copies);

  /// What the register or frame index holds once its instruction has run. This is known for the
  /// operands of debug instructions, and the definitions of the instructions that they refer to.
  Snapshot::Value value_of(const llvm::MachineOperand &operand) const {
    return operand_values.lookup(&operand);
  }
  Snapshot::Value merge(uint32_t block, llvm::ArrayRef<Snapshot::Value> incoming);
  Status status_of(Snapshot::Value value, uint32_t position, bool during_call) const;

private:
  static constexpr uint32_t none = UINT32_MAX;

  /// Gives `cell` the value of `source`, or else a new one. With `operand`, it only reads the cell.
  struct Effect {
    uint32_t cell;
    uint32_t source = none;
    uint32_t position = 0;
    const llvm::MachineOperand *operand = nullptr;
  };
  struct LiveRange {
    uint32_t value, from, to;
    /// Otherwise it lasts as long as its block, and `to` is where the next one starts.
    bool is_overwritten;
  };

  uint32_t cell_of(const llvm::MachineOperand &operand);
  uint32_t slot_cell(int slot);
  void add_effects(const llvm::MachineInstr &instruction, uint32_t position);
  bool keeps_frame_locations(const llvm::MachineInstr &instruction, llvm::MCRegister written) const;
  Effect find_move(const llvm::MachineInstr &instruction);
  llvm::ArrayRef<uint32_t> cells_clobbered_by(const uint32_t *mask);
  uint32_t entry_value(uint32_t block, uint32_t cell) const { return 1 + block * cells + cell; }
  uint32_t result_of(size_t effect, Dataflow::Row row) const;
  void find_live_ranges();

  const Snapshot &snapshot;
  const llvm::TargetInstrInfo &instruction_info;
  const llvm::TargetRegisterInfo &register_info;
  llvm::MCRegister stack_pointer;
  bool follows_copies;
  /// The number of cells. A register has the cell of its lowest unit.
  uint32_t cells = 0;
  std::vector<uint32_t> unit_cells;
  llvm::DenseMap<int, uint32_t> slot_cells;
  llvm::DenseMap<const uint32_t *, std::vector<uint32_t>> clobbers;
  std::vector<Effect> effects;
  /// For each block and the end, its first effect and its first position.
  std::vector<std::pair<uint32_t, uint32_t>> starts;
  Dataflow dataflow;
  llvm::DenseMap<const llvm::MachineOperand *, uint32_t> operand_values;
  std::vector<LiveRange> live_ranges;
};

} // namespace dwarfcov
