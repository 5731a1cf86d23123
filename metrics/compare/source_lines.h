// Tells which lines of a function are the same on both sides of a comparison, by their hashes.
//
//   base  10 a = g();   11 use(a);                 12 return a;
//   head  20 a = g();   21 log();    22 use(a);    23 return 0;
//
// 10 is 20 and 11 is 22. 12 is 23, since as many lines stand in its place. 21 is new.
#pragma once

#include "metrics/model/run_report.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringMap.h"

namespace dwarfcov {

/// Returns a hash of each line without its indentation. That of a blank line is 0.
std::vector<uint32_t> hash_lines(llvm::StringRef text);

/// The text of one run's files.
class SourceLines {
public:
  /// Returns the hashes of a file's lines, or none if the run lacks its text.
  using Loader = std::function<std::vector<uint32_t>(const std::string &file)>;
  explicit SourceLines(const RunReport &report, Loader load = {})
      : report(report), load(std::move(load)) {}

  const RunReport &report;

  llvm::ArrayRef<uint32_t> of_file(llvm::StringRef file);
  /// Returns a function's lines up to its last with variables, and at least `count` if the file has
  /// them. Empty if its text is not known.
  llvm::ArrayRef<uint32_t> of(const RunReport::Function &function, size_t count = 1);

private:
  Loader load;
  llvm::StringMap<std::vector<uint32_t>> files;
};

class LineAlignment {
public:
  /// The two texts start at the lines `base_line` and `head_line`.
  LineAlignment(llvm::ArrayRef<uint32_t> base, uint32_t base_line, llvm::ArrayRef<uint32_t> head,
                uint32_t head_line);

  /// Returns the head's line for one of the base, or 0 if it has none.
  uint32_t head_line_of(uint32_t base_line) const { return partners.lookup(base_line).line; }
  bool is_unchanged(uint32_t base_line) const { return partners.lookup(base_line).has_same_text; }
  /// How many lines of the base were edited or removed.
  size_t edited_lines() const { return edited; }
  bool is_new(uint32_t head_line) const { return !paired_head_lines.contains(head_line); }

private:
  struct Partner {
    uint32_t line = 0;
    bool has_same_text = false;
  };
  llvm::DenseMap<uint64_t, Partner> partners;
  llvm::DenseSet<uint64_t> paired_head_lines;
  size_t edited = 0;
};

} // namespace dwarfcov
