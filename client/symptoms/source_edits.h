// Edits of a whole source that let C-Vise remove far more. They take the source as clang-format
// lays it out, and may well break it, so each keeps only what `accepts` takes.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

namespace dwarfcov {

using SourceTest = llvm::function_ref<bool(const std::string &)>;

/// Drops `static` and `inline` from functions, which then have code without their callers.
std::string with_external_functions(std::string source, SourceTest accepts);

/// Tries each function that is still used with a body that does nothing, callers first.
std::string with_stubs(std::string source, SourceTest accepts);

/// Tries each expression without what stands before or after one of its operators, longest cuts
/// first. `a * b + c` may become `a`, `c`, `a * b` or `b + c`.
std::string with_shorter_expressions(std::string source, SourceTest accepts);

} // namespace dwarfcov
