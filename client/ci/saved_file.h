// Writes and reads saved runs: a line that names the format, and then a SavedRun packed by zstd.
#pragma once

#include "client/connection/connection.h"

namespace dwarfcov {

llvm::Expected<v1::SavedRun> fetch_run(Connection &connection, const v1::RunSelector &selector);

/// Returns the content of the file that holds `saved`.
std::string pack_saved_run(const v1::SavedRun &saved);

llvm::Error save_run(Connection &connection, const v1::RunSelector &selector,
                     const std::string &path);

llvm::Expected<v1::SavedRun> read_saved_run(const std::string &path);

} // namespace dwarfcov
