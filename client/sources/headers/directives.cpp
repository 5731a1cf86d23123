#include "client/sources/headers/directives.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Regex.h"

namespace dwarfcov {
namespace {

/// A word that needs a full scan where the text before it on its line matches.
struct Hazard {
  llvm::StringRef word;
  llvm::Regex before;
};

bool has_hazard(llvm::StringRef text, const Hazard &hazard) {
  // Only so much of a line is looked at, so that a file of one line takes linear time too.
  constexpr size_t longest_prefix = 200;
  for (size_t at = 0; (at = text.find(hazard.word, at)) != llvm::StringRef::npos; ++at) {
    llvm::StringRef before = text.take_front(at).take_back(longest_prefix);
    if (hazard.before.match(before.substr(before.find_last_of("\r\n") + 1)))
      return true;
  }
  return false;
}

} // namespace

bool needs_full_scan(llvm::StringRef text) {
  constexpr const char *in_condition = "#[ \t]*(el)?if", *anywhere = "^";
  constexpr const char *as_macro = "define[ \t]+[A-Za-z0-9_]+[ \t]+[( ]*$";
  static const Hazard hazards[] = {
      // clang-scan-deps does not know these.
      {"embed", llvm::Regex("(#[ \t]*|__has_)$")},
      {"?\?=", llvm::Regex(anywhere)},
      {"%:", llvm::Regex("^[ \t]*$")},
      {"line", llvm::Regex("#[ \t]*$")},
      // These depend on the text that it leaves out, in which macros are expanded.
      {"__COUNTER__", llvm::Regex(in_condition)},
      {"__COUNTER__", llvm::Regex(as_macro)},
      {"__LINE__", llvm::Regex(in_condition)},
      {"pop_macro", llvm::Regex("[(\"] *$")},
      {"once", llvm::Regex("(_Pragma|PRAGMA) *[(\" ]+$")},
      // "sub/../a.h" needs a directory that its printed path does not name.
      {"/../", llvm::Regex("([^.]|[^.][.])$")},
      {"..", llvm::Regex(as_macro)},
  };
  return llvm::any_of(hazards, [&](const Hazard &hazard) { return has_hazard(text, hazard); });
}

} // namespace dwarfcov
