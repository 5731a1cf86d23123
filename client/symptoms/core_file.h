// Unwinds the stack of the thread that crashed, with elfutils.
#pragma once

#include "metrics/frames/frame_reader.h"

namespace dwarfcov {

bool is_core_file(const std::string &path);

struct CrashedStack {
  /// Innermost first, and as far as `main`.
  std::vector<ReturnPoint> frames;
  /// Why the stack ends early, if it does.
  std::string problem;
};

/// `binary` is the program or one of its libraries. Fails unless the core has that very build.
llvm::Expected<CrashedStack> unwind_core(const std::string &core, const std::string &binary);

} // namespace dwarfcov
