// Reads and writes whole files, resolves paths, and makes scratch directories.
#pragma once

#include "llvm/Support/Error.h"
#include "llvm/Support/FileSystem.h"

#include <filesystem>
#include <string>

namespace dwarfcov {

llvm::Expected<std::string> read_file(const std::string &path);

/// Writes the file, and creates the directories that lead to it.
llvm::Error write_file(const std::string &path, std::string_view content,
                       llvm::sys::fs::OpenFlags flags = llvm::sys::fs::OF_None);

/// `path` taken from `base`, without "." and ".." or a trailing slash. Does not touch the disk.
std::string absolute_from(const std::string &base, const std::string &path);

/// Whether `path` is `directory` or below it. Both are as absolute_from returns them.
bool is_within(std::string_view path, std::string_view directory);

/// `path` and each directory that it names above it: "a/b/c", "a/b", "a". They point into `path`.
llvm::SmallVector<llvm::StringRef, 8> path_and_parents(llvm::StringRef path);

/// `path` taken from `base`, with its symbolic links resolved as far as it exists.
std::string real_directory(const std::string &base, const std::string &path);
/// Works like real_directory, except that a link in the last component stays.
std::string real_file_path(const std::string &base, const std::string &path);

/// The top of the git checkout that holds the directory `start`.
std::optional<std::string> checkout_of(const std::string &start);

/// $TMPDIR, or /tmp.
std::string scratch_parent();

/// A new directory that only we can enter, removed with everything in it.
class ScratchDirectory {
public:
  static llvm::Expected<ScratchDirectory> create();
  /// Removes the directories that killed processes have left, with other people's sources in them.
  static void remove_abandoned();

  ScratchDirectory(ScratchDirectory &&other) noexcept
      : root(std::exchange(other.root, {})), lock(other.lock) {}
  ~ScratchDirectory();
  const std::string &path() const { return root; }

private:
  explicit ScratchDirectory(std::string root);
  std::string root;
  /// A descriptor that tells remove_abandoned that we are alive.
  int lock;
};

} // namespace dwarfcov
