// Searches and sorts the rows of any listing, as a v1::RowQuery asks.
#pragma once

#include "dwarfcov/v1/report.pb.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace dwarfcov {

/// Texts are compared without case and with numbers by value. NaN, for not measured, comes last.
struct SortValue {
  SortValue(double number = 0) : number(number) {}
  SortValue(llvm::StringRef text);
  SortValue(const std::string &text) : SortValue(llvm::StringRef(text)) {}

  double number = 0;
  std::string text;
};

class RowQuery {
public:
  /// One bit for each word of the search.
  using Words = uint32_t;

  RowQuery() = default;
  /// Fails unless the query sorts by one of `columns`, or by none.
  static llvm::Expected<RowQuery> create(const v1::RowQuery &query,
                                         llvm::ArrayRef<llvm::StringRef> columns);

  bool searches() const { return !words.empty(); }
  /// Returns the words that `text` does not hold, of those in `missing`.
  Words missing_from(llvm::StringRef text, Words missing = ~Words{0}) const;

  /// Empty if the listing keeps its own order.
  const std::string &column() const { return sort_column; }
  /// Returns a negative number if `a` comes before `b`, and 0 if neither does.
  int compare(const SortValue &a, const SortValue &b) const;

  /// Drops the rows that do not match, and sorts the rest. Equal ones keep their order.
  template <typename Row, typename TextOf, typename ValueOf>
  void apply(std::vector<Row> &rows, TextOf text_of, ValueOf value_of) const {
    if (searches())
      std::erase_if(rows, [&](const Row &row) { return missing_from(text_of(row)) != 0; });
    if (sort_column.empty())
      return;
    std::vector<SortValue> values;
    values.reserve(rows.size());
    for (const Row &row : rows)
      values.push_back(value_of(row));
    std::vector<Row> sorted;
    sorted.reserve(rows.size());
    for (const size_t index : order_of(values))
      sorted.push_back(std::move(rows[index]));
    rows = std::move(sorted);
  }

private:
  std::vector<size_t> order_of(llvm::ArrayRef<SortValue> values) const;

  std::vector<std::string> words;
  std::string sort_column;
  bool descends = false;
};

/// Returns a variable's name as it is shown and searched, such as "i #2".
std::string shown_name(llvm::StringRef name, uint32_t ordinal);

} // namespace dwarfcov
