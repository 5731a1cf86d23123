// What `llvm-dwarfdump --statistics`, the peer, counts. These are its definitions, faults included,
// so that a history that it began can go on. docs/guides/analyze.md says where ours differ.
#pragma once

#include "metrics/dwarf/debug_info.h"

#include <array>
#include <unordered_map>
#include <unordered_set>

namespace dwarfcov::peer {

/// Members with a constant value count as variables too.
enum Role { parameter, local, member, role_count };

struct RoleCounts {
  enum Column {
    scope_bytes,
    covered_bytes,
    entry_value_bytes,
    /// Whether in scope or not.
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

/// Stands for the function of what is in none.
constexpr uint64_t global_scope = 0;

struct Counts {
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

  void add(Counts &&other);
};

/// The peer prints "overflowed" for a sum that reaches the top.
inline void add_to(uint64_t &sum, uint64_t part) { sum = llvm::SaturatingAdd(sum, part); }

/// Refuses unless all of `info` can be read.
Counts count(const DebugInfo &info, unsigned threads);

/// The peer's JSON object, with the name `file`.
std::string to_json(const Counts &counts, const DebugInfo &info, llvm::StringRef file);

} // namespace dwarfcov::peer
