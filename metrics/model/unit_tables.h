// Reads the tables of an ObjectReport. Reports come from clients, so nothing is indexed before
// every length and index has been checked.
#pragma once

#include "dwarfcov/v1/report.pb.h"
#include "metrics/model/counts.h"
#include "metrics/model/entry_values.h"

#include "llvm/Support/Error.h"

#include <memory>

namespace dwarfcov {

class UnitTables {
public:
  /// `count_sum` adds up every count of the reports opened so far, so that no total can overflow.
  static llvm::Expected<UnitTables> open(std::shared_ptr<const v1::ObjectReport> report,
                                         uint64_t &count_sum);

  const v1::ObjectReport &report() const { return *source; }
  llvm::StringRef string(uint32_t index) const { return strings[index]; }

  /// Returns how many columns of Counts the report has. A report without variables lacks none.
  size_t stored_columns() const;

  FunctionKey function_key(uint32_t function) const;
  /// Returns the first row of `function`. Its rows end where those of the next begin.
  uint32_t first_variable(uint32_t function) const { return variable_starts[function]; }
  VariableKey variable_key(uint32_t variable, uint32_t function_line) const;

  void add_supplies(std::vector<Supply> &supplies) const;
  /// Decides which entry values resolve. Call this before counts() and read_lines().
  void resolve_entry_values(const DescribedArguments &described);
  Counts counts(uint32_t variable) const;
  /// Replaces the contents of `lines`. Returns false if the report is damaged there.
  bool read_lines(uint32_t variable, LineList &lines) const;

private:
  bool is_unresolved(uint32_t variable) const { return unmet_needs[need_column[variable]]; }

  std::shared_ptr<const v1::ObjectReport> source;
  /// These columns are read most, and indexing a RepeatedField is a call into libprotobuf.
  llvm::ArrayRef<uint32_t> need_column;
  std::array<llvm::ArrayRef<uint64_t>, Counts::column_count> count_columns;
  /// This stands in for the columns that the report lacks, so that reading a row needs no test.
  std::shared_ptr<std::vector<uint64_t>> zeros;
  std::vector<llvm::StringRef> strings;
  std::vector<uint32_t> variable_starts, line_starts;
  std::vector<bool> unmet_needs;
};

} // namespace dwarfcov
