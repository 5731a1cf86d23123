// Questions about a machine instruction that LLVM has no single call for.
#pragma once

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/PseudoSourceValue.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"

namespace dwarfcov {

/// The targets' own headers are not installed, so we know their instructions by name.
inline llvm::StringRef opcode_name(const llvm::MachineInstr &instruction) {
  return instruction.getMF()->getSubtarget().getInstrInfo()->getName(instruction.getOpcode());
}

/// The instructions of the bundle that `head` starts, or `head` alone if it starts none.
inline auto bundle_members(const llvm::MachineInstr &head) {
  return llvm::make_range(head.getIterator(), llvm::getBundleEnd(head.getIterator()));
}

/// The stack object that `access` reads or writes, if it names one.
inline std::optional<int> frame_index_of(const llvm::MachineMemOperand &access) {
  auto *object = llvm::dyn_cast_or_null<llvm::FixedStackPseudoSourceValue>(access.getPseudoValue());
  return object ? std::optional(object->getFrameIndex()) : std::nullopt;
}

inline llvm::DebugVariable variable_of(const llvm::MachineInstr &record) {
  return {record.getDebugVariable(), record.getDebugExpression(),
          record.getDebugLoc()->getInlinedAt()};
}

} // namespace dwarfcov
