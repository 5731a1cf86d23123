#include "metrics/filter.h"

#include "dwarfcov/v1/report.pb.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/JSON.h"

namespace dwarfcov {
namespace {

/// The demangler recurses once for each character at worst.
constexpr size_t max_demangled_length = 4096;

} // namespace

std::string as_text(llvm::StringRef bytes) {
  return llvm::json::isUTF8(bytes) ? bytes.str() : llvm::json::fixUTF8(bytes);
}

std::string demangled(llvm::StringRef linkage_name, bool with_parameters) {
  std::string name;
  if (linkage_name.size() > max_demangled_length ||
      !llvm::nonMicrosoftDemangle(linkage_name, name, /*CanHaveLeadingDot=*/false, with_parameters))
    return as_text(linkage_name);
  return as_text(name);
}

llvm::Expected<Matcher> Matcher::create(const v1::Filter &filter) {
  Matcher matcher;
  llvm::StringRef path = filter.path();
  path.consume_front("./");
  matcher.path.text = path == "." ? "" : path.size() > 1 ? path.rtrim('/') : path;
  matcher.function.text = filter.function();
  matcher.variable.text = filter.variable();
  for (Pattern *pattern : {&matcher.path, &matcher.function, &matcher.variable}) {
    // In a glob "[]" opens a set that never closes, but here it can only be the operator.
    if (pattern->text.contains("operator[]"))
      continue;
    llvm::Expected<llvm::GlobPattern> glob = llvm::GlobPattern::create(pattern->text);
    if (!glob)
      return llvm::createStringError("bad pattern \"" + pattern->text +
                                     "\": " + llvm::toString(glob.takeError()));
    pattern->glob = std::move(*glob);
  }
  return matcher;
}

bool Matcher::matches_path(llvm::StringRef file) const {
  while (!path.matches(file)) {
    size_t slash = file.rfind('/');
    if (slash == llvm::StringRef::npos || file == "/")
      return false;
    file = file.take_front(std::max<size_t>(slash, 1));
  }
  return true;
}

bool Matcher::matches(const FunctionKey &key) const {
  return matches_path(key.file) &&
         (function.matches(key.name) || function.matches(demangled(key.name, false)) ||
          function.matches(demangled(key.name)));
}

} // namespace dwarfcov
