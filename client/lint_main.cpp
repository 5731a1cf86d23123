// The helper program behind `dwarfcov lint`, which spares the other commands from loading LLVM's
// disassemblers. It writes one file's Audit to standard output, or a message to standard error.
//
//   dwarfcov-lint FILE SOURCE_ROOT ARCHITECTURE THREADS strict|usual DEBUG_DIRECTORY...
#include "metrics/lint/lint.h"

#include "llvm/Support/raw_ostream.h"

int main(int argc, char **argv) {
  using namespace dwarfcov;
  std::vector<std::string> words(argv + 1, argv + argc);
  LintOptions options;
  if (words.size() < 5 || llvm::StringRef(words[3]).getAsInteger(10, options.reader.threads)) {
    llvm::errs() << "this program is part of `dwarfcov lint`\n";
    return 2;
  }
  options.reader.source_root = words[1];
  options.reader.architecture = words[2];
  options.strict = words[4] == "strict";
  options.reader.debug_directories.assign(words.begin() + 5, words.end());
  llvm::Expected<v1::Audit> audit = lint_file(words[0], options);
  if (!audit) {
    llvm::errs() << llvm::toString(audit.takeError());
    return 2;
  }
  llvm::outs() << audit->SerializeAsString();
  return 0;
}
