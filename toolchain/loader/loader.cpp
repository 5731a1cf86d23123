// The file that users load as the plugin. It asks the compiler for its version of LLVM, and loads
// the build of passes/ for that version, which stands beside it.
//
// It names no symbol of LLVM, so that it loads into any clang, lld or llc, and can say what is
// wrong where a build for another version would end in "undefined symbol".
#include "support/installation.h"
#include "support/version.h"

#include <cstdio>
#include <dlfcn.h>
#include <filesystem>
#include <unistd.h>

namespace dwarfcov {
namespace {

[[noreturn]] void refuse(const std::string &cause) {
  std::fprintf(stderr, "error: dwarfcov " DWARFCOV_VERSION ": %s\n", cause.c_str());
  _exit(1);
}

/// A build for another version lacks symbols, and so fails to load before any of it runs.
void *load_any_build(const std::filesystem::path &folder) {
  for (std::string_view version : plugin_llvm_versions)
    if (void *handle = dlopen((folder / plugin_build_file(version)).c_str(), RTLD_NOW))
      return handle;
  return nullptr;
}

void *load_build() {
  unsigned major = 0, minor = 0, patch = 0;
  // LLVM has had this function since version 16, but a static link may leave it out.
  using GetVersion = void (*)(unsigned *, unsigned *, unsigned *);
  if (auto get_version = reinterpret_cast<GetVersion>(dlsym(RTLD_DEFAULT, "LLVMGetVersion")))
    get_version(&major, &minor, &patch);
  std::string version = std::to_string(major) + "." + std::to_string(minor);

  Dl_info own{};
  dladdr(reinterpret_cast<void *>(&load_build), &own);
  std::filesystem::path folder = std::filesystem::canonical(own.dli_fname).parent_path();
  if (void *handle = major == 0 ? load_any_build(folder) : nullptr)
    return handle;
  std::filesystem::path build = folder / plugin_build_file(version);
  if (!std::filesystem::exists(build))
    refuse("the plugin is for " + std::string(plugin_compilers) + ", and " + folder.string() +
           " has no build of it for this compiler's LLVM" + (major == 0 ? "" : " " + version));
  void *handle = dlopen(build.c_str(), RTLD_LAZY);
  if (!handle)
    refuse(dlerror());
  return handle;
}

/// Loading it registers its options and its hooks in the back end.
void *const loaded_build = load_build();

} // namespace
} // namespace dwarfcov

// What the entry point for -fpass-plugin returns differs between versions. So we do not call the
// build's: the dynamic linker hands it to the compiler in place of ours.
extern "C" {
void *find_entry_point() { return dlsym(dwarfcov::loaded_build, "llvmGetPassPluginInfo"); }
[[gnu::visibility("default"), gnu::ifunc("find_entry_point")]] void llvmGetPassPluginInfo();
}
