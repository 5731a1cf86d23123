// Feeds bytes to the client as compile_commands.json, and follows each command to its reduced
// flags.

#include "client/sources/compile_database.h"
#include "client/sources/project.h"
#include "support/files.h"

namespace dwarfcov {
namespace {

/// A word such as @/dev/stdin would have the fuzzer read a file that is not its own.
bool names_response_file(const CompileCommand &command) {
  return llvm::any_of(command.words, [](llvm::StringRef word) { return word.starts_with('@'); });
}

/// The server reduces the client's flags again, and must accept them.
void check_reduced_flags(const SourceUnit &unit) {
  std::vector<std::string> words;
  for (const Flag &flag : unit.flags.flags)
    llvm::append_range(words, flag.words());
  if (llvm::Error error = parse_flags(words, unit.directory).takeError())
    llvm::report_fatal_error(std::move(error));
}

} // namespace
} // namespace dwarfcov

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  using namespace dwarfcov;
  static const ScratchDirectory build = llvm::cantFail(ScratchDirectory::create());
  std::string path = build.path() + "/compile_commands.json";
  std::filesystem::remove(path); // Overwriting a file would make ext4 wait for the disk.
  llvm::cantFail(write_file(path, {data, size}));

  std::optional<std::vector<CompileCommand>> commands =
      llvm::expectedToOptional(read_compile_database(build.path()));
  if (!commands || llvm::any_of(*commands, names_response_file))
    return 0;
  ProjectOptions options = {.build_directory = build.path(), .without = {"-fipa-*"}};
  if (std::optional<Project> project =
          llvm::expectedToOptional(load_project(options, build.path())))
    llvm::for_each(project->units, check_reduced_flags);
  return 0;
}
