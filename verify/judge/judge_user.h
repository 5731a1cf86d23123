// Steps through an optimized build of a user's program, and judges the readings at each statement
// and in each epilogue by an unoptimized build's values.
//
// A value that the variable has at this line is right. One that it never holds is wrong, unless it
// is in memory or a constant. Any other value may only show that the compiler reordered things: it
// ran this line early, late or on a path that does not need it, or has yet to store. Such a value
// is suspect, and we keep watching it. It is cleared when the variable changes, or reaches a line
// that the value matches. It is wrong if it lasts until an event that no compiler moves:
//
//   - a call that has an effect;
//   - the end of the function, if the variable never ends with that value.
#pragma once

#include "verify/judge/reference_values.h"
#include "verify/judge/verdict_recorder.h"

namespace dwarfcov::verify {

/// Given a function that runs, returns the address at which to report its entry, or nothing to skip
/// it.
using FunctionFilter = llvm::function_ref<std::optional<uint64_t>(const Function &)>;

/// What one run has checked.
struct Progress {
  uint64_t instructions = 0;
  /// The names of the functions that used up their share of the step budget, by Scope::key.
  std::map<uint64_t, std::string> hot_functions;
  /// For each function, the calls that were stepped to their ends and compared with the reference.
  std::map<uint64_t, uint64_t> whole_calls;
};

/// An error message is meant to follow "the program ".
llvm::Expected<Progress> judge_user(const ReferenceValues &reference,
                                    const SameCodeVariants &variants, Machine &machine,
                                    VerdictRecorder &recorder, FunctionFilter filter,
                                    const Options &options);

} // namespace dwarfcov::verify
