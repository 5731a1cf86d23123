// The files of one unit, recreated in a scratch directory as layout.h describes.
//
// Units that follow each other share most of their headers. So a tree can be made over for the next
// unit, by changing only what differs. It then holds exactly what a new one would.
#pragma once

#include "dwarfcov/v1/job.pb.h"
#include "support/files.h"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <map>
#include <mutex>
#include <set>

namespace dwarfcov {

using BlobReader = llvm::function_ref<llvm::Expected<std::string>(const std::string &digest)>;

class UnitTree {
public:
  explicit UnitTree(ScratchDirectory scratch) : scratch(std::move(scratch)) {}

  /// Makes ROOT/host hold the unit's files, and the links ROOT/src and ROOT/build. After a failure,
  /// or once anything else could write there, the tree must not be used again.
  llvm::Error fill(const v1::Plan &plan, const v1::PlannedUnit &unit, BlobReader read_blob);
  const std::string &root() const { return scratch.path(); }

private:
  struct File {
    std::string digest;
    /// How many files before it in the unit have the same content.
    int earlier_copies = 0;
    /// The file of which this is a second name, if it is one.
    std::string first_name = {};
    size_t size = 0;
  };
  using Files = std::map<std::string, File>;

  static Files files_for(const v1::Plan &plan, const v1::PlannedUnit &unit);
  void remove_all_but(const Files &wanted_files, const std::set<std::string> &wanted_directories);
  llvm::Error add_files(const Files &wanted, BlobReader read_blob);
  void add_link(const std::string &path, const std::filesystem::path &target);

  ScratchDirectory scratch;
  /// What is on disk, by paths below the root.
  Files files;
  std::set<std::string> directories;
  std::vector<std::string> links;
};

/// The trees that no compile is using. It is thread-safe.
class SpareTrees {
public:
  std::unique_ptr<UnitTree> take();
  void put(std::unique_ptr<UnitTree> tree);
  /// Call this when there is no more work, so that nobody's sources stay on the disk.
  void clear();

private:
  std::mutex mutex;
  std::vector<std::unique_ptr<UnitTree>> trees;
};

} // namespace dwarfcov
