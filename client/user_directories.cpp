#include "client/user_directories.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Path.h"

namespace dwarfcov {
namespace {

std::string user_directory(const char *variable, const char *below_home) {
  if (const char *value = std::getenv(variable); value && *value)
    return std::string(value) + "/dwarfcov";
  llvm::SmallString<128> path;
  llvm::sys::path::home_directory(path);
  llvm::sys::path::append(path, below_home, "dwarfcov");
  return path.str().str();
}

} // namespace

std::string database_or_default(const std::string &given) {
  if (!given.empty())
    return given;
  return user_directory("XDG_DATA_HOME", ".local/share") + "/dwarfcov.db";
}

std::string user_settings_file() {
  return user_directory("XDG_CONFIG_HOME", ".config") + "/dwarfcov.toml";
}

std::string cache_directory() { return user_directory("XDG_CACHE_HOME", ".cache"); }

} // namespace dwarfcov
