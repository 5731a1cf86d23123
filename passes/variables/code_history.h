// The facts about a function that earlier points of the back end know, and later passes destroy.
//
// The passes that save these facts for the ladder change nothing, so that `stock` stays the
// compiler as shipped when one compile forks into several variants.
#pragma once

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/IR/DebugInfoMetadata.h"

namespace dwarfcov {

class IrRecords;

struct CodeHistory {
  /// A variable that the source assigns before a call, and whose record now follows the call.
  struct LateRecord {
    /// The memory of a deleted instruction is reused, so its address alone proves nothing.
    const llvm::DILocation *call_location;
    const llvm::DILocalVariable *variable;
    const llvm::DIExpression *expression;
    const llvm::DILocation *location;
    /// The call that the record now follows, or null if other records could be taken for it.
    const llvm::MachineInstr *last_call;
  };
  llvm::DenseMap<const llvm::MachineInstr *, llvm::SmallVector<LateRecord, 1>> late_records;

  /// What instruction selection chose, on targets where a later pass changes an operation's width.
  llvm::DenseMap<const llvm::MachineInstr *, unsigned> opcodes;

  /// Where an instruction or record stood before scheduling and before delay slots were filled.
  struct Position {
    unsigned block = 0;
    unsigned index = 0;
    unsigned opcode = 0;

    /// Positions in different blocks have no order.
    bool precedes(Position other) const {
      return block != 0 && block == other.block && index < other.index;
    }
  };
  llvm::DenseMap<const llvm::MachineInstr *, Position> positions;
  unsigned blocks_numbered = 0;

  /// The IR stays as it is once instructions are selected, so the first repairs read it for all.
  mutable std::shared_ptr<const IrRecords> ir;

  Position position_of(const llvm::MachineInstr &instruction) const;
};

/// These two run just after instruction selection.
void save_late_records(const llvm::MachineFunction &function, CodeHistory &history);
void save_opcodes(const llvm::MachineFunction &function, CodeHistory &history);
/// This runs before the scheduler that follows allocation, and before delay slots are filled.
void save_positions(const llvm::MachineFunction &function, CodeHistory &history);

} // namespace dwarfcov
