// bin/dwarfcov. The whole program, lib/dwarfcov/dwarfcov, loads some seventy shared libraries, most
// of them for gRPC. That takes a quarter as long as reading the debug info of libc. So this one
// does a plain `analyze` by itself, and hands every other command line over, unread.
#include "client/cli/settings.h"
#include "client/commands/plain_analyze.h"
#include "support/installation.h"

#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Support/FileSystem.h"

#include <cstring>
#include <unistd.h>

namespace dwarfcov {
namespace {

bool is_plain_argument(llvm::StringRef word) {
  if (word.starts_with('-'))
    return llvm::is_contained(plain_analyze_options, word.split('=').first);
  llvm::file_magic magic;
  return !llvm::sys::fs::is_regular_file(word) || llvm::identify_magic(word, magic) ||
         magic != llvm::file_magic::elf_core;
}

/// Only the whole program knows every setting. To a command with no options, each one in a file is
/// an error.
bool has_settings() {
  for (char **variable = environ; *variable; ++variable)
    if (llvm::StringRef(*variable).starts_with("DWARFCOV_"))
      return true;
  return llvm::errorToBool(read_settings("analyze", {{"analyze", {}}}).takeError());
}

void add_plain_analyze(Command program) {
  auto options = std::make_shared<PlainAnalyzeOptions>();
  options->add_command(program).on_run([options]() -> llvm::Expected<ExitCode> {
    if (llvm::Error error = options->prepare())
      return error;
    return analyze_binaries(*options);
  });
}

} // namespace
} // namespace dwarfcov

int main(int argc, char **argv) {
  using namespace dwarfcov;
  if (argc > 2 && llvm::StringRef(argv[1]) == "analyze" &&
      std::all_of(argv + 2, argv + argc, is_plain_argument) && !has_settings())
    return run_command_line(argc, argv, add_plain_analyze);

  std::string whole = private_file("dwarfcov");
  execv(whole.c_str(), argv);
  tell("dwarfcov: cannot run " + whole + ": " + std::strerror(errno) +
       "; bin/dwarfcov needs lib/dwarfcov beside its own folder");
  return static_cast<int>(ExitCode::bad_input);
}
