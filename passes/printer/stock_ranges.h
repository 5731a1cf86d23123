// Keeps LLVM's own locations where `best` cannot do better, less those that would mislead.
//
// That is all of them on an architecture that we do not know, in unoptimized code and past the size
// limit. Elsewhere it is those of the few kinds that our trackers cannot follow.
#pragma once

#include "passes/machine/target.h"
#include "passes/printer/histories.h"

namespace dwarfcov {

enum class KeptFromStock : uint8_t { nothing, what_trackers_cannot_follow, everything };

struct StockPolicy {
  KeptFromStock kept = KeptFromStock::nothing;
  bool allows_entry_values = true;
};

/// On 64-bit PowerPC, LLVM takes the low half of a register for that of an SPE register, which the
/// processor lacks. This names the whole register instead.
void widen_powerpc_registers(llvm::MachineInstr &record, const llvm::TargetRegisterInfo &registers);

/// Adds to `ranges`, which are ours, what `policy` keeps of the writer's `history` of the variable.
/// Ours give way to those. Returns false if the history can simply stay as it is.
bool merge_stock_ranges(FinalCode &code, Target &target, StockPolicy policy,
                        const llvm::DbgValueHistoryMap::Entries &history, RecordRanges &ranges);

} // namespace dwarfcov
