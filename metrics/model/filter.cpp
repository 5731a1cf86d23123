#include "metrics/model/filter.h"

#include "dwarfcov/v1/report.pb.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"

namespace dwarfcov {
namespace {

/// Longer names stay mangled, since the demangler may recurse once for each character.
constexpr size_t max_demangled_length = 4096;

/// rustc's default mangling uses these escapes for what a C++ name cannot hold.
constexpr std::pair<llvm::StringRef, llvm::StringRef> rust_escapes[] = {
    {"_$LT$", "<"}, {"_$u7b$", "{"}, {"$LT$", "<"},  {"$GT$", ">"},  {"$RF$", "&"},
    {"$BP$", "*"},  {"$LP$", "("},   {"$RP$", ")"},  {"$C$", ","},   {"..", "::"},
    {"$u20$", " "}, {"$u27$", "'"},  {"$u2b$", "+"}, {"$u3b$", ";"}, {"$u3d$", "="},
    {"$u5b$", "["}, {"$u5d$", "]"},  {"$u7b$", "{"}, {"$u7d$", "}"}};

std::string unescape_rust(llvm::StringRef name) {
  std::string plain;
  while (!name.empty()) {
    const auto *escape =
        llvm::find_if(rust_escapes, [&](const auto &pair) { return name.starts_with(pair.first); });
    bool is_escape = escape != std::end(rust_escapes);
    plain += is_escape ? escape->second : name.take_front();
    name = name.drop_front(is_escape ? escape->first.size() : 1);
  }
  return plain;
}

} // namespace

llvm::StringRef without_rust_hash(llvm::StringRef linkage_name) {
  llvm::StringRef hash = linkage_name.take_back(20);
  if (hash.size() == 20 && hash.consume_front("17h") && hash.consume_back("E") &&
      llvm::all_of(hash, llvm::isHexDigit))
    return linkage_name.drop_back(20);
  return linkage_name;
}

std::string demangled(llvm::StringRef linkage_name, bool with_parameters) {
  if (llvm::StringRef path = without_rust_hash(linkage_name);
      path.size() < linkage_name.size() && linkage_name.size() <= max_demangled_length)
    return as_text(unescape_rust(llvm::demangle((path + "E").str())));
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
  for (Pattern *pattern : {&matcher.path, &matcher.function, &matcher.variable})
    if (llvm::Error error = compile(pattern->text).moveInto(pattern->glob))
      return error;
  return matcher;
}

llvm::Expected<llvm::GlobPattern> Matcher::compile(llvm::StringRef text) {
  // In a glob "[]" opens a set that never closes, but here it can only be the operator.
  if (text.contains("operator[]"))
    return llvm::GlobPattern();
  llvm::Expected<llvm::GlobPattern> glob = llvm::GlobPattern::create(text);
  if (!glob)
    return llvm::createStringError("bad pattern \"" + text +
                                   "\": " + llvm::toString(glob.takeError()));
  return glob;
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
