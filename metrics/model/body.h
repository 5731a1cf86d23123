// A Body is one out-of-line function with everything inlined into it, as the reader passes it to
// the scorer. Nothing here depends on the object's format or on how DWARF encoded it.
#pragma once

#include "metrics/abi/abi.h"
#include "metrics/model/counts.h"
#include "metrics/model/entry_values.h"
#include "metrics/model/ranges.h"

#include <vector>

namespace dwarfcov {

struct SourceFunction {
  /// Equal file names in these keys have the same address, so pointers can be compared.
  FunctionKey key;
  /// The function is defined inside another, as a lambda is.
  bool is_nested = false;
  /// Where a scorer last put this, which spares it a hash table. The scorer checks it before use.
  /// A declaration belongs to the reader of one unit, and so to one thread.
  mutable uint32_t scorer_index = 0;
};

struct SourceVariable {
  VariableKey key;
  const SourceFunction *function = nullptr;
  /// See SourceFunction::scorer_index.
  mutable uint32_t scorer_index = 0;
};

struct Body {
  /// A slice of `ranges` or `locations`.
  struct Span {
    uint32_t first = 0;
    uint32_t count = 0;
  };

  /// A copy of a function. The first is the body's own, and a parent precedes its children.
  struct Instance {
    const SourceFunction *function;
    Span scope;
    /// Where an inlined copy is called. The file is a number in the unit's line table.
    uint32_t call_file = 0;
    uint32_t call_line = 0;
  };

  struct Variable {
    const SourceVariable *source;
    uint32_t instance;
    Span scope;
    /// The locations may overlap and leave the scope. The first one that applies counts.
    Span locations;
  };

  struct Location {
    Range range;
    Place place;
    Survival survival = all_calls;
    /// The argument bits that an entry value needs.
    uint64_t needs = 0;

    /// Where a call has another convention, the reader has made a location for it alone.
    bool survives_calls() const { return survival & usual_convention; }
  };

  /// A place where a debugger stops, which is an is_stmt row of the line table.
  struct Stop {
    uint64_t address;
    const char *file;
    uint32_t line;
    /// This is false if the next row has the same address, so that this one has no instruction.
    bool has_code;
  };

  /// The name under which the linker keeps one copy of this code, if any; see CodeMap::group_at.
  llvm::StringRef group;
  /// The hash by which callers identify this function; see Arguments::function.
  uint64_t callee_hash = 0;
  std::vector<Instance> instances;
  std::vector<Variable> variables;
  /// The ranges of all scopes. Those of one scope are adjacent and normalized.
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

  /// Empties the body, but keeps its memory for the next one.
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
