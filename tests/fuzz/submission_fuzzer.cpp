// Feeds text to the small parsers of a submission: flags, variants, paths and make rules.

#include "client/sources/headers/header_scan.h"
#include "server/compile/source_tree.h"
#include "toolchain/flags.h"
#include "toolchain/variants.h"

#include "llvm/ADT/StringExtras.h"

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  using namespace dwarfcov;
  std::string text(data, size);
  std::vector<std::string> words;
  for (llvm::StringRef word : llvm::split(text, '\n'))
    words.push_back(word.str());

  parse_make_rule(text);
  llvm::consumeError(parse_variants(words, true).takeError());
  if (std::optional<std::string> path =
          llvm::expectedToOptional(checked_path(text, {.source_root = "/p"}));
      path && (*path + "/").find("/../") != std::string::npos)
    abort();
  // Whatever gets through must not make the compiler read further flags from a file.
  if (std::optional<Flags> flags = llvm::expectedToOptional(parse_flags(words, "/p")))
    for (const Flag &flag : flags->flags)
      for (const std::string &word : flag.words())
        if (word.starts_with('@'))
          abort();
  return 0;
}
