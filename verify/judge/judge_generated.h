// Steps through a generated program, and judges each reading by the interpreter's trace.
//
// Between two calls of ext the compiler may order things as it likes, so a value is wrong only if
// the variable never holds it. Once ext has overwritten the scratch registers, every frame above it
// must still show the current values.
#pragma once

#include "verify/generated/interpreter.h"
#include "verify/judge/verdict_recorder.h"

namespace dwarfcov::verify {

/// Returns the number of instructions checked. An error message is meant to follow "the program ".
llvm::Expected<uint64_t> judge_generated(const generated::Program &program,
                                         const SameCodeVariants &variants, Machine &machine,
                                         VerdictRecorder &recorder, uint64_t max_instructions);

} // namespace dwarfcov::verify
