// The counts that a report keeps for a variable, and the keys of source variables and functions.
//
// No count is the sum of others, so any set of counts is consistent and two sets simply add.
#pragma once

#include "metrics/model/place.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <array>
#include <numeric>
#include <tuple>

namespace dwarfcov {

/// A stretch of a variable's scope in which it has one location, or none.
struct Segment {
  uint64_t bytes = 0;
  uint64_t calls = 0;
  LocationKind kind = LocationKind::none;
  /// The location reads no register that a callee may overwrite.
  bool survives_calls = true;
};

struct Counts {
  /// The columns of ObjectReport.Variables.counts. The first eight are bytes, indexed by
  /// LocationKind. Reports store columns by position, so a new one goes last. Count it in add()
  /// below, and say in leave_unresolved() what becomes of it.
  enum Column {
    instances = 8,
    available_calls,
    missing_calls,
    without_lines,
    misleading_calls,
    column_count
  };
  /// A report needs this many columns to be of any use. It may lack the later ones.
  static constexpr size_t required_columns = instances + 1;

  std::array<uint64_t, column_count> values = {};

  uint64_t &operator[](Column column) { return values[column]; }
  uint64_t &bytes(LocationKind kind) { return values[static_cast<size_t>(kind)]; }
  uint64_t bytes(LocationKind kind) const { return values[static_cast<size_t>(kind)]; }

  uint64_t scope_bytes() const { return std::reduce(values.begin(), values.begin() + instances); }
  uint64_t covered_bytes() const { return scope_bytes() - bytes(LocationKind::none); }

  void operator+=(const Counts &other) {
    for (size_t column = 0; column < column_count; ++column)
      values[column] += other.values[column];
  }

  void add(const Segment &segment) {
    bytes(segment.kind) += segment.bytes;
    bool is_in_backtrace = is_available(segment.kind) && segment.survives_calls;
    values[is_in_backtrace ? available_calls : missing_calls] += segment.calls;
    values[misleading_calls] += segment.survives_calls ? 0 : segment.calls;
  }

  /// Reclassifies counts whose entry values turn out to have no caller that describes them.
  void leave_unresolved() {
    bytes(LocationKind::unresolved_entry_value) +=
        std::exchange(bytes(LocationKind::entry_value), 0);
    values[missing_calls] += std::exchange(values[available_calls], 0);
    values[misleading_calls] = 0;
  }
};

/// The counts of a variable on one line. A stop is an is_stmt address of that line.
struct LineCounts {
  uint32_t line = 0;
  uint32_t available_stops = 0;
  uint32_t missing_stops = 0;
  Place place;

  void operator+=(const LineCounts &other) {
    available_stops += other.available_stops;
    missing_stops += other.missing_stops;
    place.merge(other.place);
  }

  void leave_unresolved() {
    missing_stops += std::exchange(available_stops, 0);
    place = place.with_kind(LocationKind::unresolved_entry_value);
  }
};

/// A list is sorted by line, and has each line once.
using LineList = llvm::SmallVector<LineCounts, 0>;

inline void add_lines(LineList &lines, llvm::ArrayRef<LineCounts> added) {
  if (lines.empty())
    return lines.append(added.begin(), added.end());
  size_t known = lines.size(), at = 0;
  for (const LineCounts &counts : added) {
    while (at < known && lines[at].line < counts.line)
      ++at;
    if (at < known && lines[at].line == counts.line)
      lines[at] += counts;
    else
      lines.push_back(counts);
  }
  if (lines.size() > known)
    std::ranges::sort(lines, {}, &LineCounts::line);
}

struct FunctionKey {
  /// The linkage name if there is one, and otherwise the plain name.
  llvm::StringRef name;
  llvm::StringRef file;
  uint32_t line = 0;

  bool operator==(const FunctionKey &) const = default;
};

struct VariableKey {
  llvm::StringRef name;
  uint32_t line = 0;
  /// Counts the declarations of this name on this line, which a macro can repeat.
  uint32_t repeat : 31 = 0;
  uint32_t is_parameter : 1 = 0;

  std::strong_ordering operator<=>(const VariableKey &other) const {
    if (line != other.line)
      return line <=> other.line;
    if (int order = name.compare(other.name))
      return order <=> 0;
    return (repeat << 1 | is_parameter) <=> (other.repeat << 1 | other.is_parameter);
  }
  bool operator==(const VariableKey &) const = default;
};

} // namespace dwarfcov
