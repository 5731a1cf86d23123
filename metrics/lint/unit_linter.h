// Checks the locations and call sites of one unit's functions.
#pragma once

#include "metrics/lint/machine_code.h"

namespace dwarfcov::lint {

/// The first five are kinds of finding.
enum class Counter {
  stack_pointer,
  clobbered_register,
  call_site_value,
  range,
  malformed,
  functions,
  locations,
  call_site_values,
  strict_only,
  undecoded_functions,
};
constexpr std::array counter_names = {
    "stack-pointer", "clobbered-register", "call-site-value", "range",
    "malformed",     "functions",          "locations",       "call-site-values",
    "strict-only",   "undecoded-functions"};

struct Fault {
  Counter kind;
  /// The variable, call site or scope, and the function or inlined copy that it is in.
  EntryRef subject;
  EntryRef function;
  std::string message;
  /// The bytes of a malformed expression.
  llvm::StringRef expression = {};
};

struct UnitFaults {
  static constexpr size_t max_listed = 10'000;

  std::array<uint64_t, counter_names.size()> counts = {};
  std::vector<Fault> faults;
};

struct LintContext {
  const CodeMap &code_map;
  const MachineCode &code;
  bool strict = false;
};

UnitFaults lint_unit(const Unit &unit, llvm::ArrayRef<const char *> functions,
                     const LintContext &context, CodeReader &reader);

} // namespace dwarfcov::lint
