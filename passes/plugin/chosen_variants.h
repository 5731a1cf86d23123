// The variants that the command line asks of this compile.
#pragma once

#include "passes/optimizer/watchers.h"
#include "toolchain/variant_table.h"

namespace dwarfcov {

/// The variant that this process prints.
const BuiltInVariant *own_variant();
llvm::ArrayRef<const BuiltInVariant *> forked_variants();
/// Whether any of them uses `best`'s tracker.
bool is_best_tracked();

/// Whether the command line has -dwarfcov-fork.
bool is_forking();
/// Where a forked variant's object goes.
llvm::Expected<std::string> fork_path(const BuiltInVariant &variant);

/// `best` adds records long before the printer, which would disturb the other variants. So if both
/// are wanted, this forks, and leaves each process with the variants of one kind. Call it as early
/// as possible; later calls do nothing.
llvm::Error fork_early();
/// In the child of that fork, saves its object and exits. Otherwise does nothing.
void finish_early_fork();

FaultHandler fault_handler();

} // namespace dwarfcov
