// Gives each source file one name, which does not depend on where the project was checked out.
//
//   with the source root /src:  /src/lib/../x.h  ->  x.h
#pragma once

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Allocator.h"

#include <mutex>
#include <string>

namespace dwarfcov {

/// Returns `name` below `folder`, unless it is absolute on POSIX or on Windows.
std::string join_path(llvm::StringRef folder, llvm::StringRef name);

class FileNames {
public:
  /// `system_root` is a folder that stands for "/". Either may be empty.
  FileNames(llvm::StringRef source_root, llvm::StringRef system_root);

  /// Returns equal names at the same address. Several threads may call this at once.
  llvm::StringRef name_of(llvm::StringRef path);

private:
  std::string source_prefix, system_prefix;
  std::mutex mutex;
  llvm::StringSet<llvm::BumpPtrAllocator> names;
  llvm::StringMap<llvm::StringRef, llvm::BumpPtrAllocator> names_by_path;
};

} // namespace dwarfcov
