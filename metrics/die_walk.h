// Byte coverage by a plain walk over LLVM's DWARFDie.
#pragma once

#include "metrics/counts.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Object/ObjectFile.h"

namespace dwarfcov {

struct WalkedVariable {
  FunctionKey function;
  VariableKey variable;
  uint64_t scope_bytes = 0;
  uint64_t covered_bytes = 0;
};

/// Visits every variable instance of `object`.
void walk_variables(const llvm::object::ObjectFile &object,
                    llvm::function_ref<void(const WalkedVariable &)> visit);

} // namespace dwarfcov
