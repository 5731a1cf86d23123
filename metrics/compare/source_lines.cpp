#include "metrics/compare/source_lines.h"

#include "support/text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

namespace dwarfcov {
namespace {

/// An edit of more than about 4,000 lines of one function is taken to have replaced them all.
constexpr size_t max_table_cells = size_t{1} << 24;

using Matches = std::vector<std::pair<size_t, size_t>>;

/// Returns the positions of a longest common subsequence, in order.
Matches common_lines(llvm::ArrayRef<uint32_t> a, llvm::ArrayRef<uint32_t> b) {
  size_t start = std::ranges::mismatch(a, b).in1 - a.begin(), end = 0;
  while (start + end < std::min(a.size(), b.size()) && a.rbegin()[end] == b.rbegin()[end])
    ++end;
  Matches matches;
  for (size_t at = 0; at < start; ++at)
    matches.emplace_back(at, at);
  if (size_t rows = a.size() - start - end, columns = b.size() - start - end;
      (rows + 1) * (columns + 1) <= max_table_cells) {
    std::vector<uint16_t> table((rows + 1) * (columns + 1));
    auto length = [&](size_t i, size_t j) -> uint16_t & { return table[i * (columns + 1) + j]; };
    for (size_t i = rows; i-- > 0;)
      for (size_t j = columns; j-- > 0;)
        length(i, j) = a[start + i] == b[start + j] ? length(i + 1, j + 1) + 1
                                                    : std::max(length(i + 1, j), length(i, j + 1));
    for (size_t i = 0, j = 0; i < rows && j < columns;) {
      if (a[start + i] == b[start + j])
        matches.emplace_back(start + i++, start + j++);
      else
        ++(length(i + 1, j) >= length(i, j + 1) ? i : j);
    }
  }
  for (; end > 0; --end)
    matches.emplace_back(a.size() - end, b.size() - end);
  return matches;
}

} // namespace

std::vector<uint32_t> hash_lines(llvm::StringRef text) {
  std::vector<uint32_t> hashes;
  for (llvm::StringRef line : llvm::split(without_byte_order_mark(text), '\n'))
    hashes.push_back(line.trim().empty() ? 0 : llvm::xxh3_64bits(line.trim()) | 1);
  return hashes;
}

llvm::ArrayRef<uint32_t> SourceLines::of_file(llvm::StringRef file) {
  auto [entry, is_new] = files.try_emplace(file);
  if (is_new)
    entry->second = report.line_hashes(file.str());
  if (is_new && entry->second.empty() && load)
    entry->second = load(file.str());
  return entry->second;
}

llvm::ArrayRef<uint32_t> SourceLines::of(const RunReport::Function &function, size_t count) {
  llvm::ArrayRef<uint32_t> lines = of_file(function.key.file);
  uint32_t first = function.key.line, last = std::max(first, function.last_line);
  if (first == 0 || last > lines.size())
    return {};
  return lines.drop_front(first - 1).take_front(std::max<size_t>(last - first + 1, count));
}

LineAlignment::LineAlignment(llvm::ArrayRef<uint32_t> base, uint32_t base_line,
                             llvm::ArrayRef<uint32_t> head, uint32_t head_line) {
  auto pair_up = [&](size_t from, size_t to) {
    partners[base_line + from] = {static_cast<uint32_t>(head_line + to), base[from] == head[to]};
    paired_head_lines.insert(head_line + to);
  };
  Matches matches = common_lines(base, head);
  edited = base.size() - matches.size();
  matches.emplace_back(base.size(), head.size());
  for (size_t from = 0, to = 0; auto [next_from, next_to] : matches) {
    if (next_from - from == next_to - to)
      while (from < next_from)
        pair_up(from++, to++);
    if (next_from < base.size())
      pair_up(next_from, next_to);
    from = next_from + 1;
    to = next_to + 1;
  }
}

} // namespace dwarfcov
