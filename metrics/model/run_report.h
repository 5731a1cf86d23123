// A RunReport is one variant of a whole run, made by merging the reports of its units.
//
// An inline function that three units emit ends up in the program once, so it counts once here.
// A call in one unit resolves the entry values of a function in another.
#pragma once

#include "dwarfcov/v1/report.pb.h"
#include "metrics/model/unit_tables.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace dwarfcov {

/// A slice of a listing. Only the rows in the slice are built, which matters for a large binary.
struct Page {
  size_t offset = 0;
  size_t limit = SIZE_MAX;
  /// If this is set, it receives the length of the whole listing.
  size_t *total = nullptr;
  /// If this is set, it narrows and orders the listing first.
  const v1::RowQuery *query = nullptr;
};

class RunReport {
public:
  /// The result does not depend on the order of `units`. Fails if a report is inconsistent.
  static llvm::Expected<RunReport> merge(std::vector<std::shared_ptr<const v1::ObjectReport>> units,
                                         unsigned threads = 1);

  v1::Totals totals() const;
  llvm::Expected<v1::Totals> totals(const v1::Filter &filter) const;
  std::string code_digest() const;
  v1::LineMethod line_method() const;
  /// Returns a message for each part that could not be read. If there is any, the run is partial.
  std::vector<std::string> problems() const;

  /// Listings come worst first, by uncovered bytes, in a total order so that they can be paged.
  /// They fail on a malformed filter.
  llvm::Expected<std::vector<v1::FileRow>> files(const v1::Filter &filter, Page page = {}) const;
  llvm::Expected<std::vector<v1::FunctionRow>> functions(const v1::Filter &filter,
                                                         Page page = {}) const;
  llvm::Expected<std::vector<v1::VariableRow>> variables(const v1::Filter &filter,
                                                         Page page = {}) const;
  /// Visits every matching variable by file and line, without holding all their rows at once.
  llvm::Error for_each_variable(const v1::Filter &filter,
                                llvm::function_ref<void(const v1::VariableRow &)> visit) const;

  struct Variable {
    VariableKey key;
    uint32_t function = 0;
    uint32_t ordinal = 0;
    uint32_t scope_lines = 0;
    uint32_t available_lines = 0;
    /// The variable's slice of `variable_rows`.
    uint32_t first_row = 0;
    uint32_t row_count = 0;
  };

  struct Function {
    FunctionKey key;
    uint32_t first_variable = 0;
    uint32_t variable_count = 0;
    /// The last line that counts towards the line coverage of any of the function's variables.
    uint32_t last_line = 0;
    /// Counts the file's earlier functions of this name.
    uint32_t ordinal = 0;
  };

  /// The functions are sorted by file and line. Some have no variables.
  llvm::ArrayRef<Function> all_functions() const { return merged_functions; }
  /// The variables are sorted by name and ordinal.
  llvm::ArrayRef<Variable> variables_of(const Function &function) const {
    return llvm::ArrayRef(merged_variables).slice(function.first_variable, function.variable_count);
  }
  /// Returns the demangled name. The first call works out those of all functions.
  const std::string &name_of(const Function &function) const;
  Counts counts_of(const Variable &variable) const;
  LineList lines_of(const Variable &variable) const;
  /// Returns the source file of a unit in which the variable is missing on `line`, if one is known.
  std::string unit_missing(const Variable &variable, uint32_t line) const;
  /// Whether a function of this name has code, but no debug info.
  bool is_undescribed(llvm::StringRef function) const;
  /// Returns the hashes of a file's lines, if the reports carry them.
  std::vector<uint32_t> line_hashes(const std::string &file) const;
  v1::VariableRow row_of(const Variable &variable, bool with_lines = false) const;

private:
  struct Row {
    uint32_t unit;
    uint32_t index;
  };

  v1::Totals totals_of(llvm::ArrayRef<const Variable *> variables,
                       bool with_histogram = true) const;
  std::vector<Row> kept_function_rows() const;
  void merge_function(const FunctionKey &key, llvm::ArrayRef<Row> rows);
  /// These return false if a variable's lines are damaged.
  bool count_lines(unsigned threads);
  bool collect_lines(const Variable &variable, LineList &lines) const;

  std::vector<UnitTables> units;
  /// How many columns of Counts every unit has.
  size_t stored_columns = Counts::column_count;
  std::vector<Function> merged_functions;
  std::vector<Variable> merged_variables;
  std::vector<Row> variable_rows;
  /// The units' `undescribed_functions`, sorted.
  std::vector<uint64_t> undescribed;
  struct Names {
    std::once_flag once;
    std::vector<std::string> demangled;
  };
  std::shared_ptr<Names> names = std::make_shared<Names>();
};

} // namespace dwarfcov
