// Lists the lines on which a variable has no value yet, which line coverage leaves out. Only the
// front end's IR still tells which they are: there each variable has a stack slot, and each
// assignment is a store.
//
//   10  int sign;
//   11  if (n < 0)
//   12    sign = -1;
//   13  else
//   14    sign = 1;
//   15  return sign;       ->  "f\tsign\t10\t11 12 14\n"
//
// A record has the function's linkage name, the variable's name and line, and the later lines that
// some path reaches with no write to the variable. Writing a part of it counts as a write, and so
// does handing out its address.
//
// clang writes the records to FILE with -fpass-plugin=PLUGIN and -dwarfcov-assigned-lines=FILE.
#pragma once

#include "llvm/IR/PassManager.h"

namespace dwarfcov {

struct AssignedLinesPass : llvm::PassInfoMixin<AssignedLinesPass> {
  static bool is_wanted();
  static bool isRequired() { return true; }
  llvm::PreservedAnalyses run(llvm::Module &module, llvm::ModuleAnalysisManager &analyses);
};

} // namespace dwarfcov
