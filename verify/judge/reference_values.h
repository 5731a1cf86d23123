// What the variables of a user's program hold, learned by stepping through its unoptimized build.
//
// Calls cannot be matched one to one with an optimized build's, so we keep sets: the values of each
// field in the whole run, at each line, and when its scope ends.
//
// Some values mean nothing: those of unassigned variables, and those computed from an address or a
// process id. So we run twice, at other addresses and with another byte in fresh memory, and trust
// only what both runs agree on.
#pragma once

#include "verify/judge/call_log.h"
#include "verify/judge/value_set.h"
#include "verify/options.h"

namespace dwarfcov::verify {

struct LineValues {
  /// A line with more values than this is taken to allow every value that the field ever holds.
  static constexpr size_t max_values = 256;

  ValueSet values;
  /// Whether the field had no value yet at some visit, so that it may show anything.
  bool may_be_unassigned = false;
  /// Whether at some visit the field had only what an earlier pass through its block left.
  bool has_stale_value = false;
  bool is_truncated = false;
};

struct FieldValues {
  /// The key in `lines` for the end of the variable's scope.
  static constexpr unsigned at_exit = UINT_MAX;

  ValueSet held;
  /// Whether `held` may lack a value that is right.
  bool is_unreliable = false;
  std::map<unsigned, LineValues> lines;
};

struct VariableValues {
  const Variable *variable = nullptr;
  std::vector<FieldValues> fields;
};

struct HotFunction {
  std::string name;
  ReferenceTime released = 0;
};

struct ReferenceValues {
  /// The key is Variable::key. These point into the executable, which must outlive them.
  std::unordered_map<uint64_t, VariableValues> variables;
  /// The symbols of the functions that ran.
  std::set<std::string> functions;
  /// The lines that made a call, keyed by the Scope::key of their function.
  std::map<uint64_t, std::set<unsigned>> calling_lines;
  /// The functions that used up their share of the step budget, keyed likewise.
  std::map<uint64_t, HotFunction> hot_functions;
  /// This is kept only under a step budget.
  CallLog calls;
  /// The byte that filled fresh memory.
  uint8_t fill_byte = 0;
  uint64_t instructions = 0;

  /// Whether we have all that the variables of `function` held in a call that ended at `time`.
  bool is_complete(const Scope &function, ReferenceTime time) const {
    auto hot = hot_functions.find(function.key);
    return hot == hot_functions.end() || time <= hot->second.released;
  }
};

/// Returns the part of a value that we compare. Builds share no addresses, so a pointer is only
/// null (0) or not (1).
inline uint64_t comparable(uint64_t bits, const Field &field) {
  return field.kind == Field::Kind::pointer ? bits != 0 : bits;
}

/// Runs an unoptimized build to its end. An error message is meant to follow "the program ".
llvm::Expected<ReferenceValues> record_reference(const Executable &executable, Machine &machine,
                                                 uint8_t fill_byte, const Options &options);

/// Leaves in `first` only what a second run, with the opposite fill byte, confirms.
void confirm_reference(ReferenceValues &first, ReferenceValues second);

} // namespace dwarfcov::verify
