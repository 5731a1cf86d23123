// What reading hands to scoring: one out-of-line function with everything inlined into it. Nothing
// here depends on the object's format or on how DWARF encoded it.
#pragma once

#include "metrics/model/counts.h"
#include "metrics/model/entry_values.h"
#include "metrics/model/ranges.h"

#include <vector>

namespace dwarfcov {

struct SourceFunction {
  /// Equal file names have the same address.
  FunctionKey key;
  /// It is defined inside another function, as a lambda is.
  bool is_nested = false;
};

struct SourceVariable {
  VariableKey key;
  const SourceFunction *function = nullptr;
};

struct Body {
  /// Of one of the lists below.
  struct Span {
    uint32_t first = 0;
    uint32_t count = 0;
  };

  /// A copy of a function. The first is the body's own, and a parent precedes its children.
  struct Instance {
    const SourceFunction *function;
    Span scope;
  };

  struct Variable {
    const SourceVariable *source;
    uint32_t instance;
    Span scope;
    /// As listed: they may overlap, and leave the scope. The first that applies counts.
    Span locations;
  };

  struct Location {
    Range range;
    Place place;
    bool survives_calls = true;
    /// The argument bits that an entry value needs.
    uint64_t needs = 0;
  };

  /// An is_stmt row of the line table.
  struct Stop {
    uint64_t address;
    const char *file;
    uint32_t line;
    /// False if another row has the same address, so that this one describes no instruction.
    bool has_code;
  };

  /// See CodeMap::group_at.
  llvm::StringRef group;
  /// How callers know this function; see Arguments.
  uint64_t callee_hash = 0;
  std::vector<Instance> instances;
  std::vector<Variable> variables;
  /// Each scope is a set of its own.
  std::vector<Range> ranges;
  std::vector<Location> locations;
  /// These two are sorted by address. A call is at its return address less one.
  std::vector<Stop> stops;
  std::vector<uint64_t> calls;
  std::vector<Supply> supplies;

  template <typename Item> static Span span_from(size_t first, const std::vector<Item> &list) {
    return {static_cast<uint32_t>(first), static_cast<uint32_t>(list.size() - first)};
  }
  RangeSpan ranges_of(Span scope) const {
    return RangeSpan(ranges).slice(scope.first, scope.count);
  }
  llvm::ArrayRef<Location> locations_of(const Variable &variable) const {
    return llvm::ArrayRef(locations).slice(variable.locations.first, variable.locations.count);
  }
  RangeSpan code() const { return ranges_of(instances.front().scope); }

  /// Keeps the memory for the next body.
  void clear() {
    instances.clear();
    variables.clear();
    ranges.clear();
    locations.clear();
    stops.clear();
    calls.clear();
    supplies.clear();
  }
};

} // namespace dwarfcov
