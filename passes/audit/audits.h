// The plugin's audits, which observe a compile and change nothing in it. Each is off without its
// option, and needs -fpass-plugin as well as -fplugin to see the optimizer.
//
//   -dwarfcov-explain=FILE      which pass lost which variable, and which added useless records
//   -dwarfcov-code-trace=FILE   each function's code after each pass, as a hash
#pragma once

#include "passes/optimizer/corrections.h"
#include "llvm/IR/PassInstrumentation.h"

namespace dwarfcov {

void add_optimizer_audits(llvm::PassInstrumentationCallbacks &callbacks);

/// For a forked compiler, whose parent writes the files.
void stop_audits();

bool is_explain_wanted();
/// Tells `explain` of a wrong value.
void note_fault(llvm::StringRef pass, const llvm::DILocalVariable &variable, Fault fault);

} // namespace dwarfcov
