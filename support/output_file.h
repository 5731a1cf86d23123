// Writes a file that the user has asked for, such as a report or a saved run.
//
// The content goes to a temporary file beside it, which gets the name only once it is on the disk.
// So after a failure or a crash, the name holds either the earlier file or the whole new one.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

namespace dwarfcov {

/// A failure to write has the kind `run_failed`. A device or a pipe is written in place.
llvm::Error write_output_file(const std::string &path,
                              llvm::function_ref<llvm::Error(llvm::raw_ostream &)> write);
llvm::Error write_output_file(const std::string &path, llvm::StringRef content);

} // namespace dwarfcov
