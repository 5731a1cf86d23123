#include "support/user_directories.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Path.h"

namespace dwarfcov {
namespace {

/// Our folder in the directory that `find` gives, or else in `below_home`. LLVM takes an empty XDG
/// variable for the working directory, which may be a stranger's.
std::string own_folder(llvm::function_ref<bool(llvm::SmallVectorImpl<char> &)> find,
                       const char *below_home) {
  llvm::SmallString<128> path;
  if (!find(path) || path.empty()) {
    llvm::sys::path::home_directory(path);
    llvm::sys::path::append(path, below_home);
  }
  return (path + "/dwarfcov").str();
}

/// LLVM has no call for this one.
bool data_directory(llvm::SmallVectorImpl<char> &path) {
  llvm::append_range(path, llvm::StringRef(std::getenv("XDG_DATA_HOME")));
  return true;
}

} // namespace

std::string database_or_default(const std::string &given) {
  return given.empty() ? own_folder(data_directory, ".local/share") + "/dwarfcov.db" : given;
}

std::string user_settings_file() {
  return own_folder(llvm::sys::path::user_config_directory, ".config") + "/dwarfcov.toml";
}

std::string cache_directory() { return own_folder(llvm::sys::path::cache_directory, ".cache"); }

} // namespace dwarfcov
