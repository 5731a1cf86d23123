#include "support/installation.h"

#include <filesystem>

namespace dwarfcov {

std::string private_file(std::string_view name) {
  std::filesystem::path directory = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  if (directory.filename() == "bin")
    directory = directory.parent_path() / "lib/dwarfcov";
  return directory / name;
}

} // namespace dwarfcov
