// Takes a run out of the store, so that it can be compared without one.
#pragma once

#include "dwarfcov/v1/service.pb.h"
#include "server/store/database.h"

namespace dwarfcov {

/// Hashes each line of a source file, ignoring indentation and line ends. A blank line's hash is 0.
/// The result is empty if the run lacks the file's text.
llvm::Expected<std::vector<uint32_t>> load_line_hashes(Transaction &tx, int64_t run,
                                                       const std::string &file);

/// Returns the run as a serialized SavedRun.
llvm::Expected<std::string> export_run(Transaction &tx, const v1::RunSelector &selector);

} // namespace dwarfcov
