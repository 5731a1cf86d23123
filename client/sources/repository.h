// Reads a checkout's commits, branches and files.
#pragma once

#include "client/sources/git.h"
#include "dwarfcov/v1/submission.pb.h"
#include "llvm/Support/Error.h"

#include <map>
#include <optional>

namespace dwarfcov {

class Repository {
public:
  /// The checkout that holds `directory`, if one does.
  static llvm::Expected<std::optional<Repository>> find(const std::string &directory);

  /// The real path of the checkout's top folder.
  std::string root() const { return git.root(); }
  bool is_shallow() const { return shallow; }
  /// The last part of origin's address, or else the checkout's folder.
  std::string name() const;
  /// The current branch, which is empty on a detached head.
  std::string branch() const;
  /// The full hash of a revision such as "HEAD~2".
  std::optional<std::string> resolve(const std::string &revision) const;
  /// The contents of `path`, which is relative to the root, in a commit.
  std::optional<std::string> file_at(const std::string &hash, const std::string &path) const;
  /// `hash` and its nearest ancestors, as far as this clone has them.
  std::vector<v1::Commit> history(const std::string &hash, size_t limit) const;
  /// The commits of "A..B" along B's first parents, or all of them for "B", newest first. Fails if
  /// there is none.
  llvm::Expected<std::vector<v1::Commit>> first_parents(const std::string &range) const;
  /// The merge base of `revision` and the `others` that this clone has, if its history reaches it.
  std::optional<std::string> merge_base(const std::string &revision,
                                        const std::vector<std::string> &others) const;
  /// Origin's default branch, or else "main" or "master". Empty if there is none of these.
  std::string default_branch() const;
  /// Whether this clone has `branch` with all its history, and the commit is not part of that.
  bool is_missing_from(const std::string &branch, const std::string &hash) const;

  /// Makes a repository in the empty folder `path` that can check out any commit of this one.
  llvm::Expected<Git> make_scratch_clone(const std::string &path,
                                         const std::stop_token &stop) const;
  /// Fetches the last `depth` commits of `hash` and of `branch` from origin, without their files,
  /// into the empty folder `path`. This checkout stays as it is.
  llvm::Expected<Repository> fetch_history(const std::string &path, const std::string &hash,
                                           const std::string &branch, size_t depth) const;

private:
  explicit Repository(Git git) : git(std::move(git)) {}
  llvm::Expected<std::vector<v1::Commit>> list_commits(std::vector<std::string> words) const;

  Git git;
  bool shallow = false;
  /// The folder that all work trees of the repository share.
  std::string common_directory;
  mutable std::map<std::string, std::string> resolved;
};

} // namespace dwarfcov
