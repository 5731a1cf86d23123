// Steps through an optimized build of a user's program, and judges the readings at each statement
// and in each epilogue by an unoptimized build's values.
//
// A value that the variable has at this line is right. One that it never holds is wrong, unless it
// is in memory or a constant. The rest may only show that the compiler reordered things: it ran
// this line early, late or on a path that does not need it, or has yet to store. So such a reading
// is a suspicion, and we watch on. It is dropped when the variable changes or reaches a line where
// its value fits. It is confirmed if the value lasts until an event that no compiler moves:
//
//   - a call that has an effect;
//   - the end of the function, if the variable never ends with that value.
#pragma once

#include "verify/judge/reference_values.h"
#include "verify/judge/verdict_recorder.h"

namespace dwarfcov::verify {

/// For a function that runs, the address at which to report its entry; nothing to pass it over.
using FunctionFilter = llvm::function_ref<std::optional<uint64_t>(const Function &)>;

/// Returns the number of instructions checked. An error reads on from "the program ".
llvm::Expected<uint64_t> judge_user(const Reference &reference, const Twins &twins,
                                    Machine &machine, Scoreboard &scoreboard, FunctionFilter filter,
                                    uint64_t max_instructions);

} // namespace dwarfcov::verify
