// Finds the garbage that a backtrace shows of a frame while one of its calls runs.
//
// A callee cannot change a variable that is in a register. So if a register that the location names
// is different when the callee ends than when it started, and so is the value, that value is wrong.
// This needs no reference, and so holds for pointers too.
#pragma once

#include "verify/judge/observation.h"

namespace dwarfcov::verify {

class CallWatch {
public:
  /// `observations` are those of the caller's `frame` when the callee starts.
  CallWatch(Frame &frame, std::vector<Observation> observations);

  /// The field that shows garbage in `view`, which is that of `variant` in the observation at
  /// `index`, when the callee ends.
  std::optional<unsigned> find_garbage(Frame &frame, size_t index, size_t variant,
                                       const Observation::View &view) const;
  /// What that field showed when the callee started.
  std::string describe_before(size_t index, size_t variant, unsigned field) const;

  uint64_t return_address;
  uint64_t stack_pointer;

private:
  std::vector<Observation> before;
  std::map<unsigned, std::optional<Register>> scratch_registers;
};

} // namespace dwarfcov::verify
