// Finds what a generated program's variables hold by interpreting it, without any compiler.
//
// A compiler may reorder nearly everything, but not the calls of ext. They divide a run into
// intervals that are the same in every build: interval k ends when call k starts.
#pragma once

#include "verify/generated/program.h"

#include <set>

namespace dwarfcov::verify::generated {

struct ExternalCall {
  /// The runtime's ext_state when the call starts.
  uint32_t state = 0;
  uint32_t argument = 0;
  /// For each scalar, the bits of its current value, or nothing if its variable is not live.
  std::vector<std::optional<uint64_t>> current;
  /// For each scalar, whether it lacks a value at some time in the interval before the call.
  std::vector<bool> was_unassigned;
};

struct ExecutionTrace {
  /// For each scalar, the bits of every value that it holds during the run.
  std::vector<std::set<uint64_t>> held;
  std::vector<ExternalCall> calls;
};

ExecutionTrace interpret(const Program &program);

} // namespace dwarfcov::verify::generated
