// Hands our locations to the DWARF writer while the assembly printer runs.
//
// Until then the code has LLVM's own records and none of ours, exactly as it would without the
// plugin. So no pass can act on what we have found, and the code cannot change.
#pragma once

#include "passes/printer/step_index.h"
#include "passes/repairs/call_sites.h"
#include "passes/trackers/location_table.h"
#include "passes/variables/address_constants.h"
#include "toolchain/variant_table.h"

#include <map>

namespace llvm {
class AsmPrinter;
}

namespace dwarfcov {

/// What the trackers have found in one function.
struct TrackedFunction {
  Target *target = nullptr;
  /// There is no index and no table if the function was not tracked.
  std::unique_ptr<StepIndex> index;
  std::map<const BuiltInVariant *, LocationTable> tables;

  // The rest is for `best`.
  std::vector<CallDescription> calls;
  bool has_untrackable_records = false;
  bool allows_entry_values = true;
};

struct TrackedModule {
  /// The variant to print. This changes in a forked compiler.
  const BuiltInVariant *variant;
  std::map<const llvm::Function *, TrackedFunction> functions = {};
  AddressConstants addresses = {};
  /// Whether a function's entry is removed once it is printed.
  bool frees_functions = true;
};

/// Has `printer` take the locations of its functions from `tracked`. It must write DWARF.
void add_printer_handlers(llvm::AsmPrinter &printer, std::shared_ptr<TrackedModule> tracked);

/// Whether gdb can read location lists in the object that this function is compiled to.
bool are_lists_readable(const llvm::MachineFunction &function);

} // namespace dwarfcov
