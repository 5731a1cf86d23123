#include "client/symptoms/source_edits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

#include <set>

namespace dwarfcov {
namespace {

/// Returns `source` with zeros inside its string and character literals.
std::string with_blank_literals(std::string source) {
  for (size_t at = 0; (at = source.find_first_of("\"'", at)) != std::string::npos; ++at)
    for (char quote = source[at++]; at < source.size() && source[at] != quote;) {
      size_t size = source[at] == '\\' ? 2 : 1;
      source.replace(at, size, size, '0');
      at += size;
    }
  return source;
}

/// Goes forwards or backwards from `at`, and returns the first place outside the expression.
size_t edge_of_expression(llvm::StringRef code, size_t at, int direction) {
  for (int depth = 0; at < code.size(); at += direction) {
    depth += direction *
             (llvm::StringRef("([").contains(code[at]) - llvm::StringRef(")]").contains(code[at]));
    llvm::StringRef before = code.take_front(at + 1);
    bool ends_assignment =
        before.ends_with("= ") &&
        !llvm::is_contained({" == ", " != ", " <= ", " >= "}, before.take_back(4));
    if (depth < 0 || (depth == 0 && (llvm::StringRef(";,?:{}").contains(code[at]) ||
                                     ends_assignment || before.ends_with(" return "))))
      break;
  }
  return at;
}

/// Returns the parts of `code` that could go, longest first. Only those with a name save lines.
std::vector<llvm::StringRef> list_cuts(llvm::StringRef code) {
  std::vector<llvm::StringRef> cuts;
  llvm::Regex binary(" ([-+*/%&|^<>]|<<|>>|&&|\\|\\||[<>=!]=)[ \n]");
  llvm::SmallVector<llvm::StringRef> match;
  for (llvm::StringRef rest = code; binary.match(rest, &match);) {
    size_t begin = match[0].begin() - code.begin(), end = begin + match[0].size();
    cuts.push_back(code.slice(begin, edge_of_expression(code, end, 1)));
    cuts.push_back(code.slice(edge_of_expression(code, begin, -1) + 1, end));
    rest = code.drop_front(end);
  }
  std::erase_if(cuts, [](llvm::StringRef cut) { return llvm::none_of(cut, llvm::isAlpha); });
  std::ranges::sort(cuts, std::greater(),
                    [](llvm::StringRef cut) { return std::pair(cut.size(), cut.data()); });
  return cuts;
}

} // namespace

std::string with_external_functions(std::string source, SourceTest accepts) {
  llvm::Regex internal("^static (inline )?([^=(]*\\()");
  std::string result;
  for (llvm::StringRef line : llvm::split(llvm::StringRef(source).rtrim('\n'), '\n'))
    result += internal.sub("\\2", line) + "\n";
  return accepts(result) ? std::move(result) : std::move(source);
}

std::string with_stubs(std::string source, SourceTest accepts) {
  // A definition starts and ends in the first column, and the rest of its head is indented.
  llvm::Regex head("\n([A-Za-z_][^=;{}\n]*[ *&:])?([A-Za-z0-9_]+)\\([^;{}]*\\)[a-z ]* \\{\n");
  constexpr llvm::StringRef tail = "\n}\n";
  struct Definition {
    std::string name;
    bool is_void;
    size_t body_begin, body_end;
  };
  std::vector<Definition> definitions;
  source.insert(0, "\n");
  llvm::SmallVector<llvm::StringRef> parts;
  for (llvm::StringRef rest = source; head.match(rest, &parts);) {
    size_t begin = parts[0].end() - source.data(), end = source.find(tail, begin - 1);
    if (end == std::string::npos)
      break;
    definitions.push_back({parts[2].str(), parts[1].ends_with("void "), begin, end + 1});
    rest = llvm::StringRef(source).drop_front(end + 1);
  }

  for (const Definition &function : llvm::reverse(definitions)) {
    llvm::StringRef stub = function.is_void ? "" : "  return 0;\n";
    size_t size = function.body_end - function.body_begin;
    std::string stubbed = std::string(source).replace(function.body_begin, size, stub);
    if (size > stub.size() && llvm::StringRef(stubbed).count(function.name) > 1 && accepts(stubbed))
      source = std::move(stubbed);
  }
  return source.substr(1);
}

std::string with_shorter_expressions(std::string source, SourceTest accepts) {
  // A cut is known by its text and by what follows, which most other cuts leave alone.
  constexpr size_t context_bytes = 16;
  std::set<std::string> tried;
  for (bool has_shrunk = true; std::exchange(has_shrunk, false);) {
    std::string code = with_blank_literals(source);
    for (llvm::StringRef cut : list_cuts(code)) {
      size_t begin = cut.data() - code.data();
      std::string shorter = std::string(source).erase(begin, cut.size());
      has_shrunk =
          tried.insert(source.substr(begin, cut.size() + context_bytes)).second && accepts(shorter);
      if (has_shrunk) {
        source = std::move(shorter);
        break;
      }
    }
  }
  return source;
}

} // namespace dwarfcov
