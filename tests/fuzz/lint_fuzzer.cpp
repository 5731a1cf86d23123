// Feeds bytes to lint, as a binary.
#include "metrics/lint/lint.h"

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  using namespace dwarfcov;
  LintOptions options = {.reader = {.contents = llvm::StringRef(data, size)}, .strict = true};
  llvm::consumeError(lint_file("input", options).takeError());
  return 0;
}
