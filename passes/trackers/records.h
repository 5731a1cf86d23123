// Turns locations into LLVM's debug records.
#pragma once

#include "passes/trackers/location_table.h"

namespace dwarfcov {

/// Builds a DBG_VALUE that is in no block. If `location` is null, it says that there is none.
llvm::MachineInstr *build_record(llvm::MachineFunction &function, const VariableInfo &variable,
                                 const Location *location);

/// Replaces the function's records by those of `table`, for a compile that prints machine IR and no
/// object. What holds only inside a call stands before that call.
void show_in_machine_ir(const LocationTable &table, const Machine &machine);

} // namespace dwarfcov
