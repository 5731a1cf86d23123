// Checks the locations and call sites of one unit's functions.
#pragma once

#include "metrics/dwarf/machine_code.h"
#include "metrics/lint/counters.h"
#include "metrics/lint/linked_symbols.h"

namespace dwarfcov::lint {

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
  const LinkedSymbols &symbols;
  bool strict = false;
};

UnitFaults lint_unit(const Unit &unit, llvm::ArrayRef<const char *> functions,
                     const LintContext &context, CodeReader &reader);

} // namespace dwarfcov::lint
