// Notes and progress for the user, on standard error.
#pragma once

#include "llvm/ADT/Twine.h"

#include <chrono>
#include <optional>

namespace dwarfcov {

/// Writes a line to standard error.
void tell(const llvm::Twine &message);

/// A count that rises: one line that is rewritten on a terminal, and a line now and then elsewhere.
class ProgressLine {
public:
  explicit ProgressLine(std::string activity) : activity(std::move(activity)) {}
  ~ProgressLine();
  void update(uint64_t done, uint64_t total, const std::string &detail = "");

private:
  std::string activity;
  std::string last_line;
  std::optional<std::chrono::steady_clock::time_point> last_shown;
};

} // namespace dwarfcov
