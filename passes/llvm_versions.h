// All that differs between LLVM 21 and 22, as far as the plugin uses it.
#pragma once

#include "llvm/ADT/ScopeExit.h"
#include "llvm/CodeGen/LexicalScopes.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/DebugInfo.h"

#if LLVM_VERSION_MAJOR >= 22
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

namespace dwarfcov {

/// Returns a guard that calls `action` when it ends, unless it was released.
template <typename Action> auto at_scope_exit(Action action) {
#if LLVM_VERSION_MAJOR >= 22
  return llvm::scope_exit(std::move(action));
#else
  return llvm::make_scope_exit(std::move(action));
#endif
}

inline void find_scopes(const llvm::MachineFunction &function, llvm::LexicalScopes &scopes) {
#if LLVM_VERSION_MAJOR >= 22
  scopes.scanFunction(function);
#else
  scopes.initialize(function);
#endif
}

inline llvm::SmallVector<llvm::DbgVariableRecord *> records_that_use(llvm::Value &value) {
  llvm::SmallVector<llvm::DbgVariableRecord *> records;
#if LLVM_VERSION_MAJOR >= 22
  llvm::findDbgUsers(&value, records);
#else
  llvm::SmallVector<llvm::DbgVariableIntrinsic *> intrinsics;
  llvm::findDbgUsers(intrinsics, &value, &records);
#endif
  return records;
}

inline const llvm::TargetRegisterClass *operand_class(const llvm::MachineFunction &function,
                                                      const llvm::MCInstrDesc &opcode,
                                                      unsigned operand) {
  const llvm::TargetSubtargetInfo &target = function.getSubtarget();
#if LLVM_VERSION_MAJOR >= 22
  return target.getInstrInfo()->getRegClass(opcode, operand);
#else
  return target.getInstrInfo()->getRegClass(opcode, operand, target.getRegisterInfo(), function);
#endif
}

inline void store_to_slot(llvm::MachineInstr &before, llvm::Register reg,
                          const llvm::TargetRegisterClass &kind, int slot) {
  const llvm::TargetSubtargetInfo &target = before.getMF()->getSubtarget();
  target.getInstrInfo()->storeRegToStackSlot(*before.getParent(), before, reg, /*isKill=*/false,
                                             slot, &kind,
#if LLVM_VERSION_MAJOR < 22
                                             target.getRegisterInfo(),
#endif
                                             llvm::Register());
}

/// Returns the blocks that shrink-wrapping has chosen for the prologue, and for the epilogue.
inline auto save_and_restore_points(const llvm::MachineFrameInfo &frame) {
  using Blocks = llvm::SmallVector<const llvm::MachineBasicBlock *>;
#if LLVM_VERSION_MAJOR >= 22
  return std::array{Blocks(llvm::make_first_range(frame.getSavePoints())),
                    Blocks(llvm::make_first_range(frame.getRestorePoints()))};
#else
  return std::array{Blocks(frame.getSavePoint() ? 1 : 0, frame.getSavePoint()),
                    Blocks(frame.getRestorePoint() ? 1 : 0, frame.getRestorePoint())};
#endif
}

} // namespace dwarfcov
