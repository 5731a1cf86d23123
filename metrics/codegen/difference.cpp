#include "metrics/codegen/difference.h"

#include "metrics/codegen/listing.h"
#include "metrics/model/filter.h"
#include "metrics/object/read_error.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FormatVariadic.h"

namespace dwarfcov {
namespace {

using Lines = llvm::ArrayRef<ListedLine>;

constexpr int max_listed_lines = 60;
constexpr size_t context_lines = 2;
/// How far ahead to look for the place where two listings agree again.
constexpr size_t window_lines = 200;

struct Edit {
  char mark;
  const ListedLine *line;
};

/// Adds the edits for the start of two listings that begin differently, from their longest common
/// subsequence within a window. Removes the lines that it covers from both.
template <typename Same> void align_start(Lines &a, Lines &b, Same same, std::vector<Edit> &edits) {
  size_t rows = std::min(a.size(), window_lines), columns = std::min(b.size(), window_lines);
  std::vector<std::vector<uint16_t>> common(rows + 1, std::vector<uint16_t>(columns + 1));
  for (size_t i = rows; i-- > 0;)
    for (size_t j = columns; j-- > 0;)
      common[i][j] = same(a[i], b[j]) ? common[i + 1][j + 1] + 1
                                      : std::max(common[i + 1][j], common[i][j + 1]);
  size_t i = 0, j = 0;
  while ((i < rows || j < columns) && !(i < rows && j < columns && same(a[i], b[j]))) {
    if (j == columns || (i < rows && common[i + 1][j] >= common[i][j + 1]))
      edits.push_back({'-', &a[i++]});
    else
      edits.push_back({'+', &b[j++]});
  }
  a = a.drop_front(i);
  b = b.drop_front(j);
}

/// Adds the first differences, and returns whether there are any.
bool list_edits(Lines a, Lines b, bool with_targets, v1::Finding &finding) {
  auto same = [&](const ListedLine &x, const ListedLine &y) {
    return x.text == y.text && (!with_targets || x.target == y.target);
  };
  std::vector<Edit> edits;
  for (int hunks = 0; (!a.empty() || !b.empty()) && hunks <= max_listed_lines;) {
    if (!a.empty() && !b.empty() && same(a.front(), b.front())) {
      edits.push_back({' ', &a.consume_front()});
      b = b.drop_front();
    } else {
      align_start(a, b, same, edits);
      ++hunks;
    }
  }
  std::optional<size_t> last_listed;
  for (size_t at = 0; at < edits.size(); ++at) {
    if (llvm::all_of(llvm::ArrayRef(edits)
                         .take_front(at + context_lines + 1)
                         .drop_front(at - std::min(at, context_lines)),
                     [](const Edit &edit) { return edit.mark == ' '; }))
      continue;
    bool is_full = finding.listing_size() >= max_listed_lines;
    if (is_full || (last_listed && *last_listed + 1 != at))
      finding.add_listing(is_full ? "  ... and more" : "  ...");
    if (is_full)
      break;
    const ListedLine &line = *edits[at].line;
    finding.add_listing(as_text(
        llvm::formatv("{0} {1,5:x-}  {2}{3}", edits[at].mark, line.offset, line.text, line.target)
            .str()));
    last_listed = at;
  }
  return last_listed.has_value();
}

v1::Finding finding_for(const CodePiece &piece, const llvm::Twine &message) {
  v1::Finding finding;
  finding.set_kind(piece.is_function ? "code" : "data");
  finding.set_linkage_name(as_text(piece.name));
  finding.set_function(demangled(piece.name));
  finding.set_message(message.str());
  return finding;
}

class Comparer {
public:
  Comparer(const ObjectContents &without, const ObjectContents &with)
      : without(without), with(with) {}

  v1::Audit run() {
    llvm::StringMap<const CodePiece *> unmatched;
    for (const CodePiece &piece : with.pieces())
      unmatched[piece.name] = &piece;
    for (const CodePiece &piece : without.pieces()) {
      auto other = unmatched.find(piece.name);
      if (other == unmatched.end()) {
        add(finding_for(piece, "only without -g"), piece.follows_code);
      } else {
        compare(piece, *other->second);
        unmatched.erase(other);
      }
    }
    for (const CodePiece &piece : with.pieces())
      if (unmatched.contains(piece.name))
        add(finding_for(piece, "only with -g"), piece.follows_code);

    v1::Audit audit;
    audit.set_name("check-codegen");
    audit.mutable_findings()->Swap(causes.empty() ? &consequences : &causes);
    audit.set_failed(!audit.findings().empty());
    int64_t functions = std::ranges::count(audit.findings(), "code", &v1::Finding::kind);
    add_count(audit, "functions",
              std::ranges::count(without.pieces(), true, &CodePiece::is_function));
    add_count(audit, "differing_functions", functions);
    add_count(audit, "differing_data", audit.findings_size() - functions);
    return audit;
  }

private:
  void add(v1::Finding finding, bool is_consequence) {
    *(is_consequence ? consequences : causes).Add() = std::move(finding);
  }

  void compare(const CodePiece &a, const CodePiece &b) {
    if (a.size == b.size && a.bytes == b.bytes && a.relocations == b.relocations) {
      if (a.offset != b.offset || a.section.getAlignment() != b.section.getAlignment() ||
          unwrap(a.section.getName()) != unwrap(b.section.getName()))
        add(finding_for(a, "the same, but placed elsewhere"), true);
      return;
    }
    v1::Finding finding = finding_for(
        a, a.size == b.size
               ? llvm::formatv("{0} bytes either way", a.size).str()
               : llvm::formatv("{0} bytes without -g, {1} with it", a.size, b.size).str());
    add_count(finding, "bytes_without", a.size);
    add_count(finding, "bytes_with", b.size);
    std::vector<ListedLine> before = list_piece(without, a), after = list_piece(with, b);
    bool reads_differently =
        list_edits(before, after, false, finding) || list_edits(before, after, true, finding);
    if (!reads_differently)
      finding.set_message(finding.message() + "; the same instructions, encoded differently");
    add(std::move(finding), a.follows_code || (!reads_differently && a.size == b.size));
  }

  const ObjectContents &without;
  const ObjectContents &with;
  Findings causes, consequences;
};

} // namespace

llvm::Expected<v1::Audit> compare_code(const std::string &without_debug_info,
                                       const std::string &with_debug_info) try {
  return Comparer(ObjectContents(without_debug_info), ObjectContents(with_debug_info)).run();
} catch (const ReadError &failure) {
  return llvm::createStringError("cannot compare the objects: %s", failure.what());
}

} // namespace dwarfcov
