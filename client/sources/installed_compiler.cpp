#include "client/sources/installed_compiler.h"

#include "support/files.h"
#include "toolchain/toolchain.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Process.h"

namespace dwarfcov {
namespace {

namespace fs = std::filesystem;

bool is_on_path(const fs::path &program) {
  std::string search_path = llvm::sys::Process::GetEnv("PATH").value_or("");
  return llvm::any_of(llvm::split(search_path, ':'), [&](llvm::StringRef directory) {
    return directory.starts_with('/') &&
           real_directory("/", directory.str()) == program.parent_path();
  });
}

bool is_out_of_reach(const fs::path &program, const Project &project) {
  if (is_within(program.native(), project.source_root) ||
      is_within(program.native(), project.build_root) || checkout_of(program.parent_path()))
    return false;
  std::error_code ignored;
  for (fs::path part = program; part.has_relative_path(); part = part.parent_path())
    if ((fs::status(part, ignored).permissions() & fs::perms::others_write) != fs::perms::none)
      return false;
  return true;
}

} // namespace

llvm::Expected<std::string> find_installed_compiler(const SourceUnit &unit,
                                                    const Project &project) {
  std::string name = fs::path(unit.build_compiler).filename();
  if (!is_compiler_name(name))
    return llvm::createStringError("'" + unit.build_compiler +
                                   "' is not named like a gcc or clang, so it is not run");
  std::string named =
      name == unit.build_compiler ? name : absolute_from(unit.directory, unit.build_compiler);
  // Such a link stands for the compiler of the same name on PATH.
  if (llvm::is_contained({"ccache", "distcc"}, fs::path(real_directory("/", named)).filename()))
    named = name;
  llvm::Expected<std::string> found = find_compiler(named);
  if (!found)
    return llvm::createStringError(llvm::toString(found.takeError()) + "; install it");
  std::string path = real_file_path("/", *found);
  if (!is_on_path(path) &&
      !(is_out_of_reach(path, project) && is_out_of_reach(real_directory("/", path), project)))
    return llvm::createStringError(
        path +
        " is not an installed compiler, so it is not run; to trust it, put its directory on PATH");
  return path;
}

} // namespace dwarfcov
