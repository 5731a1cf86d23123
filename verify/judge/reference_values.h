// What the variables of a user's program hold, learned by stepping through its unoptimized build.
//
// Calls cannot be matched one to one with an optimized build's, so we keep sets: the values of each
// field in the whole run, at each line, and when its scope ends.
//
// Some values mean nothing: those of unassigned variables, and those computed from an address or a
// process id. So we run twice, at other addresses and with another byte in fresh memory, and trust
// only what both runs agree on.
#pragma once

#include "verify/debugger/machine.h"
#include "verify/debugger/value_set.h"

namespace dwarfcov::verify {

struct LineValues {
  /// Past this many, the line stands for every value that the field ever holds.
  static constexpr size_t max_values = 256;

  ValueSet values;
  /// At some visit the field has no value yet, so it may show anything.
  bool is_open = false;
  /// At some visit it has only what an earlier pass through its block left.
  bool has_leftover = false;
  bool is_crowded = false;
};

struct FieldValues {
  /// The key in `lines` for the end of the variable's scope.
  static constexpr unsigned at_exit = UINT_MAX;

  ValueSet held;
  /// Then `held` may lack a value that is right.
  bool is_unreliable = false;
  std::map<unsigned, LineValues> lines;
};

struct VariableValues {
  const Variable *variable = nullptr;
  std::vector<FieldValues> fields;
};

struct Reference {
  /// By Variable::key. The executable must outlive these.
  std::unordered_map<uint64_t, VariableValues> variables;
  /// The symbols of those that ran.
  std::set<std::string> functions;
  /// By Scope::key, the lines that made a call.
  std::map<uint64_t, std::set<unsigned>> calling_lines;
  /// The byte that filled fresh memory.
  uint8_t filler = 0;
  uint64_t instructions = 0;
};

/// What we compare of a value. Builds share no addresses, so a pointer is only null (0) or not (1).
inline uint64_t comparable(uint64_t bits, const Field &field) {
  return field.kind == Field::Kind::pointer ? bits != 0 : bits;
}

/// Runs an unoptimized build to its end. An error reads on from "the program ".
llvm::Expected<Reference> observe_reference(const Executable &executable, Machine &machine,
                                            uint8_t filler, uint64_t max_instructions);

/// Leaves in `first` what a second run, with the opposite filler, confirms.
void confirm_reference(Reference &first, Reference second);

} // namespace dwarfcov::verify
