#include "metrics/model/row_query.h"

#include "support/limits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Unicode.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace dwarfcov {
namespace {

constexpr size_t max_words = 30;

std::string without_case(llvm::StringRef text) {
  std::wstring characters;
  if (llvm::isASCII(text) || !llvm::ConvertUTF8toWide(text, characters))
    return text.lower();
  for (wchar_t &character : characters)
    character = llvm::sys::unicode::foldCharSimple(character);
  std::string folded;
  llvm::convertWideToUTF8(characters, folded);
  return folded;
}

} // namespace

SortValue::SortValue(llvm::StringRef text) : text(without_case(text)) {}

llvm::Expected<RowQuery> RowQuery::create(const v1::RowQuery &query,
                                          llvm::ArrayRef<llvm::StringRef> columns) {
  if (llvm::Error error =
          limits::check(query.search().size(), limits::path_bytes, "bytes in a search"))
    return error;
  RowQuery result;
  llvm::SmallVector<llvm::StringRef> given;
  llvm::SplitString(query.search(), given);
  // The "#2" of "i #2" belongs to the name before it.
  for (llvm::StringRef word : given)
    if (word.starts_with('#') && !result.words.empty())
      result.words.back() += " " + without_case(word);
    else
      result.words.push_back(without_case(word));
  if (llvm::Error error = limits::check(result.words.size(), max_words, "words in a search"))
    return error;
  llvm::StringRef column = query.sort();
  result.descends = column.consume_front("-");
  result.sort_column = column;
  if (!query.sort().empty() && !llvm::is_contained(columns, column))
    return llvm::createStringError("cannot sort by '" + column.take_front(limits::name_bytes) +
                                   "'; the columns are " + llvm::join(columns, ", "));
  return result;
}

RowQuery::Words RowQuery::missing_from(llvm::StringRef text, Words missing) const {
  missing &= (Words{1} << words.size()) - 1;
  std::string folded = missing == 0 ? "" : without_case(text);
  for (size_t at = 0; at < words.size(); ++at)
    if (missing >> at & 1 && folded.find(words[at]) != std::string::npos)
      missing &= ~(Words{1} << at);
  return missing;
}

int RowQuery::compare(const SortValue &a, const SortValue &b) const {
  int sign = descends ? -1 : 1;
  if (int order = llvm::StringRef(a.text).compare_numeric(b.text))
    return sign * order;
  double x = a.number, y = b.number;
  return std::isnan(x) || std::isnan(y) ? std::isnan(x) - std::isnan(y)
                                        : sign * ((x > y) - (x < y));
}

std::vector<size_t> RowQuery::order_of(llvm::ArrayRef<SortValue> values) const {
  std::vector<size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](size_t a, size_t b) {
    const int difference = compare(values[a], values[b]);
    return difference != 0 ? difference < 0 : a < b;
  });
  return order;
}

std::string shown_name(llvm::StringRef name, uint32_t ordinal) {
  return (name.empty() ? "(unnamed)" : name.str()) +
         (ordinal == 0 ? "" : " #" + std::to_string(ordinal + 1));
}

} // namespace dwarfcov
