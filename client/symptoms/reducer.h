// Has C-Vise shrink one source, with `dwarfcov reduce --still` as the test of each candidate.
#pragma once

#include "client/symptoms/probe.h"

namespace dwarfcov {

struct Reducer {
  /// `run` may add flags to it.
  Probe &probe;
  std::string pass;
  /// A scratch folder that has the source under the name of `best`.
  std::string work;
  /// This file always holds the smallest source that has shown the symptom.
  std::string best;
  uint64_t jobs = 1;

  static llvm::Error check_programs();
  llvm::Error run() const;
  /// Leaves the probe only `flags`, if `best` shows the symptom with those.
  void restore_flags(const std::vector<std::string> &flags) const;
};

size_t count_lines(const std::string &path);

} // namespace dwarfcov
