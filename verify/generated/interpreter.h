// What a generated program's variables hold, found by interpreting it. No compiler has a say in it.
//
// A compiler may reorder nearly everything, but not the calls of ext. They divide a run into
// intervals that are the same in every build: interval k ends when call k starts.
#pragma once

#include "verify/debugger/value_set.h"
#include "verify/generated/program.h"

namespace dwarfcov::verify::generated {

struct ExternalCall {
  /// The runtime's ext_state when the call starts.
  uint32_t state = 0;
  uint32_t argument = 0;
  /// By slot, the bits of the current value; nothing if the variable is not live.
  std::vector<std::optional<uint64_t>> current;
  /// By slot, whether it lacks a value at some time in the interval before the call.
  std::vector<bool> was_unassigned;
};

struct History {
  /// By slot.
  std::vector<ValueSet> held;
  std::vector<ExternalCall> calls;
};

History interpret(const Program &program);

} // namespace dwarfcov::verify::generated
