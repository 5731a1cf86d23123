// Decides which functions and variables a v1::Filter lets through, and how names are shown.
#pragma once

#include "metrics/model/counts.h"
#include "support/text.h"

#include "llvm/Support/Error.h"
#include "llvm/Support/GlobPattern.h"

namespace dwarfcov {

namespace v1 {
class Filter;
}

/// Drops the hash that ends rustc's names, which changes with the compiler and its flags.
llvm::StringRef without_rust_hash(llvm::StringRef linkage_name);
std::string demangled(llvm::StringRef linkage_name, bool with_parameters = true);

template <typename Message> void set_function_and_file(Message &message, const FunctionKey &key) {
  message.set_function(demangled(key.name));
  message.set_linkage_name(as_text(key.name));
  message.set_file(as_text(key.file));
}

class Matcher {
public:
  /// `filter` must outlive the matcher.
  static llvm::Expected<Matcher> create(const v1::Filter &filter);
  /// Compiles one of a filter's patterns. `text` must outlive the result.
  static llvm::Expected<llvm::GlobPattern> compile(llvm::StringRef text);

  bool matches(const FunctionKey &key) const;
  bool matches(const VariableKey &key) const { return variable.matches(key.name); }

private:
  struct Pattern {
    llvm::StringRef text;
    llvm::GlobPattern glob;

    /// A name such as "operator[]" also matches itself.
    bool matches(llvm::StringRef name) const {
      return text.empty() || name == text || glob.match(name);
    }
  };

  bool matches_path(llvm::StringRef file) const;

  Pattern path, function, variable;
};

} // namespace dwarfcov
