// Messages that reach the user as the compiler's own, so that -w and -Werror apply.
#pragma once

#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/LLVMContext.h"

namespace dwarfcov {

inline void warn(llvm::LLVMContext &context, const llvm::Twine &message) {
  context.diagnose(llvm::DiagnosticInfoGeneric("dwarfcov: " + message, llvm::DS_Warning));
}

inline void fail(llvm::LLVMContext &context, const llvm::Twine &message) {
  context.diagnose(llvm::DiagnosticInfoGeneric("dwarfcov: " + message, llvm::DS_Error));
}

} // namespace dwarfcov
