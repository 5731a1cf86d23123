#include "server/compile/layout.h"

#include "support/files.h"

#include "llvm/ADT/STLExtras.h"

namespace dwarfcov {
namespace {

constexpr std::string_view reserved[] = {"/bin",  "/build", "/dev",   "/dwarfcov", "/etc", "/host",
                                         "/lib",  "/lib32", "/lib64", "/libx32",   "/out", "/proc",
                                         "/sbin", "/src",   "/sys",   "/usr"};
constexpr std::string_view aliasable_in_usr[] = {"/usr/include", "/usr/local/include",
                                                 "/usr/local/src", "/usr/src"};

std::string below(const std::string &path, const std::string &root) {
  return root == "/" ? path : path.substr(root.size());
}

/// Returns /opt/llvm for /opt/llvm/bin/clang: a compiler looks there for its parts and settings.
std::string installation_of(const std::string &file) {
  size_t end = std::min(file.find("/bin/"), file.find("/lib"));
  return file.substr(0, end == std::string::npos ? file.rfind('/') : end);
}

} // namespace

bool Layout::is_in_project(const std::string &client_path) const {
  return is_within(client_path, source_root) || is_within(client_path, build_root);
}

std::string Layout::place(const std::string &client_path) const {
  if (is_within(client_path, source_root))
    return "/src" + below(client_path, source_root);
  if (is_within(client_path, build_root))
    return "/build" + below(client_path, build_root);
  return "/host" + client_path;
}

std::string Layout::name(const std::string &client_path) const {
  std::string placed = place(client_path);
  if (placed.starts_with("/src/"))
    return placed.substr(5);
  return placed.starts_with("/build/") ? placed : client_path;
}

std::string alias_for(const std::string &client_path, const std::vector<std::string> &toolchain) {
  auto holds_path = [&](std::string_view directory) { return is_within(client_path, directory); };
  auto leads_to_toolchain = [&](std::string_view directory) {
    return llvm::any_of(toolchain, [&](const std::string &f) { return is_within(f, directory); });
  };
  if (const auto *free = llvm::find_if(aliasable_in_usr, holds_path);
      free != std::end(aliasable_in_usr))
    return leads_to_toolchain(*free) ? "" : std::string(*free);
  if (llvm::any_of(reserved, holds_path) ||
      llvm::any_of(toolchain, [&](const std::string &f) { return holds_path(installation_of(f)); }))
    return "";
  for (size_t end = 0; end != std::string::npos;) {
    end = client_path.find('/', end + 1);
    if (std::string prefix = client_path.substr(0, end); !leads_to_toolchain(prefix))
      return prefix;
  }
  return "";
}

} // namespace dwarfcov
