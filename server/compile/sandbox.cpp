#include "server/compile/sandbox.h"

#include "support/error.h"
#include "support/files.h"
#include "support/installation.h"

#include "llvm/ADT/StringExtras.h"

#include <unistd.h>

namespace dwarfcov {
namespace {

namespace fs = std::filesystem;

/// Returns a search path for the loader and gcc's driver. Without /proc, $ORIGIN does not work.
std::string directories_of(const std::vector<std::string> &files) {
  // A compiler that brings its own copy of a library must find that before the system's.
  std::set<std::pair<bool, std::string>> directories;
  for (const std::string &file : files)
    directories.emplace(file.starts_with("/lib") || file.starts_with("/usr/lib"),
                        fs::path(file).parent_path());
  return llvm::join(llvm::make_second_range(directories), ":");
}

} // namespace

Invocation sandboxed_unit_program(const SandboxContents &contents, const CompileLimits &limits) {
  Invocation invocation;
  auto add = [&](std::initializer_list<std::string> words) {
    llvm::append_range(invocation.arguments, words);
  };
  // Without --as-pid-1 the CPU time and memory of the compile would be accounted to nobody.
  add({"bwrap", "--die-with-parent", "--as-pid-1", "--unshare-pid", "--unshare-net",
       "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try", "--hostname", "dwarfcov"});
  // No limit on processes binds root, even inside a user namespace, so dwarfcov-unit gets the
  // means to become another user.
  if (geteuid() == 0)
    add({"--cap-drop", "ALL", "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"});
  else
    add({"--unshare-user"});

  std::string tools(sandbox_tools);
  std::string program = tools + std::string(unit_program_file);
  auto bind_read_only = [&](const std::string &source, const std::string &destination) {
    add({"--dir", fs::path(destination).parent_path(), "--ro-bind", source, destination});
  };
  for (const std::string &file : contents.toolchain.files)
    bind_read_only(file, file);
  bind_read_only(private_file(unit_program_file), program);
  for (const std::string &library : contents.toolchain.tool_libraries)
    bind_read_only(library, tools + fs::path(library).filename().string());
  if (contents.toolchain.info.loads_plugin())
    bind_read_only(contents.toolchain.plugin_build, tools + std::string(plugin_file));
  bind_read_only(contents.root + "/task", tools + "task");
  bind_read_only(contents.root + "/host", "/host");
  for (const std::string &directory : contents.server_directories)
    add({"--ro-bind", directory, "/host" + directory});
  for (const char *link : {"/src", "/build"})
    if (fs::is_symlink(contents.root + link))
      add({"--symlink", fs::read_symlink(contents.root + link), link});
  for (const std::string &alias : contents.aliases)
    add({"--dir", fs::path(alias).parent_path(), "--symlink", "/host" + alias, alias});

  std::string output(sandbox_output);
  std::string search_path = directories_of(contents.toolchain.files);
  add({"--dir", "/dev", "--dev-bind", "/dev/null", "/dev/null"});
  add({"--perms", "0777", "--size", std::to_string(limits.output_mib << 20), "--tmpfs", output});
  add({"--remount-ro", "/", "--chdir", contents.working_directory, "--clearenv"});
  add({"--setenv", "PWD", contents.working_directory, "--setenv", "TMPDIR", output});
  // The reader's libraries may be older than the compiler's. So dwarfcov-unit, once it is loaded,
  // makes PATH the search path for libraries too.
  add({"--setenv", "PATH", search_path + ":" + tools});
  add({"--setenv", "LD_LIBRARY_PATH", tools + ":" + search_path});
  add({program, tools + "task"});
  return invocation;
}

llvm::Error check_sandbox(const Toolchain &toolchain) {
  llvm::Expected<ScratchDirectory> scratch = ScratchDirectory::create();
  if (!scratch)
    return scratch.takeError();
  fs::create_directory(scratch->path() + "/host");
  if (llvm::Error error = write_file(scratch->path() + "/task", ""))
    return error;
  llvm::Expected<Outcome> outcome =
      run_checked(sandboxed_unit_program({.toolchain = toolchain, .root = scratch->path()}, {}));
  if (outcome)
    return llvm::Error::success();
  return fail(ErrorKind::not_ready,
              "there is no sandbox to compile in: " + llvm::toString(outcome.takeError()) +
                  ".\nInstall bubblewrap and allow user namespaces. A local run of sources that "
                  "you trust can do without, by --no-sandbox.");
}

} // namespace dwarfcov
