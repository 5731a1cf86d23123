#include "metrics/model/file_names.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Path.h"

namespace dwarfcov {
namespace {

std::string normalized(llvm::StringRef path) {
  llvm::SmallString<256> text = path;
  llvm::replace(text, '\\', '/');
  llvm::sys::path::remove_dots(text, /*remove_dot_dot=*/true);
  return text.str().str();
}

std::string as_prefix(llvm::StringRef folder) {
  return folder.empty() ? "" : llvm::StringRef(normalized(folder)).rtrim('/').str() + "/";
}

} // namespace

std::string join_path(llvm::StringRef folder, llvm::StringRef name) {
  if (folder.empty() || name.starts_with("/") ||
      llvm::sys::path::is_absolute(name, llvm::sys::path::Style::windows))
    return name.str();
  return (folder + (folder.ends_with("/") ? "" : "/") + name).str();
}

FileNames::FileNames(llvm::StringRef source_root, llvm::StringRef system_root)
    : source_prefix(as_prefix(source_root)), system_prefix(as_prefix(system_root)) {}

llvm::StringRef FileNames::name_of(llvm::StringRef path) {
  std::lock_guard lock(mutex);
  auto [known, is_new] = names_by_path.try_emplace(path);
  if (is_new) {
    std::string name = normalized(path);
    if (!system_prefix.empty() && name.starts_with(system_prefix))
      name.erase(0, system_prefix.size() - 1);
    else if (name.starts_with(source_prefix))
      name.erase(0, source_prefix.size());
    known->second = names.insert(name).first->getKey();
  }
  return known->second;
}

} // namespace dwarfcov
