// Counts what `llvm-dwarfdump --statistics` does, by its definitions and with its faults, so that a
// history that it began can go on. docs/guides/analyze.md says where ours differ.
#pragma once

#include "metrics/dwarf/debug_info.h"

#include <array>
#include <unordered_map>
#include <unordered_set>

namespace dwarfcov::dwarfdump {

/// Members with a constant value count as variables too.
enum Role { parameter, local, member, role_count };

struct RoleCounts {
  enum Column {
    scope_bytes,
    covered_bytes,
    entry_value_bytes,
    /// The bytes of all listed locations, whether in scope or not.
    listed_bytes,
    /// These four leave out artificial variables.
    entries,
    with_source_location,
    with_type,
    with_location,
    column_count
  };
  using Histogram = std::array<uint64_t, 12>;

  std::array<uint64_t, column_count> values = {};
  Histogram histogram = {}, histogram_without_entry_values = {};
};

struct FunctionCounts {
  uint64_t out_of_line_copies = 0;
  uint64_t inlined_copies = 0;
  bool has_source_location = false;
};

/// This stands for the function of a variable that is in none.
constexpr uint64_t global_scope = 0;

struct Statistics {
  enum Column {
    inlined_with_origin,
    global_variables,
    variables_with_location,
    inlined_call_sites,
    call_sites,
    call_site_parameters,
    function_bytes,
    inlined_bytes,
    line_bytes,
    line_zero_bytes,
    line_rows,
    statement_rows,
    column_count
  };

  std::array<uint64_t, column_count> values = {};
  std::array<RoleCounts, role_count> roles;
  /// Functions, variables and places in the source are known by hashes of what identifies them.
  std::unordered_map<uint64_t, FunctionCounts> functions;
  std::unordered_map<uint64_t, uint64_t> function_by_variable;
  std::unordered_set<uint64_t> places, places_on_line_zero;

  void add(Statistics &&other);
};

/// llvm-dwarfdump prints "overflowed" for a sum that reaches the top.
inline void add_to(uint64_t &sum, uint64_t part) { sum = llvm::SaturatingAdd(sum, part); }

/// Throws unless all of the units can be read.
Statistics collect_statistics(const DebugInfo &info, unsigned threads);

/// Returns llvm-dwarfdump's JSON object, with `file` as the name of the object.
std::string to_json(const Statistics &counts, const DebugInfo &info, llvm::StringRef file);

} // namespace dwarfcov::dwarfdump
