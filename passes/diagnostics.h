// Messages to the user.
#pragma once

#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/LLVMContext.h"

namespace dwarfcov {

/// This is no diagnostic of the compiler's, so that it never fails a build with -Werror.
inline void note(const llvm::Twine &message) {
  llvm::errs() << ("note: dwarfcov: " + message + "\n").str();
}

inline void fail(llvm::LLVMContext &context, const llvm::Twine &message) {
  context.diagnose(llvm::DiagnosticInfoGeneric("dwarfcov: " + message, llvm::DS_Error));
}

} // namespace dwarfcov
