// What `analyze` answers of one address or of a crash, with the command to run next.
#pragma once

#include "metrics/frames/frame_reader.h"

namespace dwarfcov {

/// `limit` is the most addresses to list for a line, or 0 for all.
llvm::Expected<v1::Backtrace> backtrace_at(const std::string &binary, const std::string &place,
                                           const AnalyzeOptions &options, size_t limit);

llvm::Expected<v1::Backtrace> backtrace_of_core(const std::string &binary, const std::string &core,
                                                const AnalyzeOptions &options);

} // namespace dwarfcov
