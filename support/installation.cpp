#include "support/installation.h"

#include <filesystem>

namespace dwarfcov {
namespace {

/// This is read at the start, since the link loses its mount point once `verify` has left the mount
/// namespace that it started in. The sandbox has no /proc, and needs no path.
const std::filesystem::path own_path = [] {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored);
}();

} // namespace

std::string own_program() { return own_path; }

std::string private_file(std::string_view name) {
  std::filesystem::path directory = own_path.parent_path();
  if (directory.filename() == "bin")
    directory = directory.parent_path() / "lib/dwarfcov";
  return directory / name;
}

} // namespace dwarfcov
