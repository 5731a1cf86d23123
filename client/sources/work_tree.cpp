#include "client/sources/work_tree.h"

#include "client/sources/git.h"
#include "support/digest.h"
#include "support/files.h"

#include "llvm/ADT/StringExtras.h"

namespace dwarfcov {
namespace {

namespace fs = std::filesystem;

constexpr size_t paths_per_command = 500;

/// Adds each of `files`, a path with its hash in the index, whose content has another hash now.
llvm::Error add_if_edited(const Git &git, const std::string &root,
                          llvm::ArrayRef<std::pair<std::string, std::string>> files,
                          WorkTreeChanges &changes) {
  for (; !files.empty(); files = files.drop_front(std::min(files.size(), paths_per_command))) {
    std::vector<std::string> words = {"hash-object", "--"};
    llvm::append_range(words, llvm::make_first_range(files.take_front(paths_per_command)));
    llvm::Expected<std::vector<std::string>> hashes = git.list(words, '\n');
    if (!hashes)
      return hashes.takeError();
    for (const auto &[file, hash] : llvm::zip(files, *hashes))
      if (file.second != hash)
        changes.tracked.insert(absolute_from(root, file.first));
  }
  return llvm::Error::success();
}

llvm::Error add_changes(const std::string &root, const std::string &commit,
                        WorkTreeChanges &changes) {
  llvm::Expected<Git> git = Git::with_work_tree(root);
  if (!git)
    return git.takeError();
  auto add_listed = [&](const std::vector<std::string> &words, std::set<std::string> &paths) {
    std::vector<std::string> listed;
    llvm::Error error = git->list(words).moveInto(listed);
    for (const std::string &path : listed)
      paths.insert(absolute_from(root, path));
    return error;
  };
  if (llvm::Error error = add_listed({"diff", "--name-only", "-z", "--no-renames", "--no-ext-diff",
                                      "--no-textconv", "--ignore-submodules=dirty", commit, "--"},
                                     changes.tracked))
    return error;
  if (llvm::Error error =
          add_listed({"ls-files", "-z", "--others", "--exclude-standard"}, changes.untracked))
    return error;

  // An entry is "TAG MODE HASH STAGE", a tab and the path. The tag is H unless git has been told
  // not to look at the file, by --assume-unchanged or a sparse checkout.
  llvm::Expected<std::vector<std::string>> index = git->list({"ls-files", "-z", "-v", "--stage"});
  if (!index)
    return index.takeError();
  std::vector<std::pair<std::string, std::string>> unwatched;
  std::error_code ignored;
  for (llvm::StringRef entry : *index) {
    auto [mode, rest] = entry.drop_front(2).split(' ');
    std::string path = rest.split('\t').second.str();
    if (mode == "160000" && fs::exists(fs::path(root) / path / ".git", ignored)) {
      if (llvm::Error error = add_changes(absolute_from(root, path), "HEAD", changes))
        return error;
    } else if (!entry.starts_with("H") &&
               fs::is_regular_file(fs::symlink_status(fs::path(root) / path, ignored))) {
      unwatched.emplace_back(path, rest.split(' ').first.str());
    }
  }
  return add_if_edited(*git, root, unwatched, changes);
}

} // namespace

llvm::Expected<WorkTreeChanges> changes_since(const std::string &root, const std::string &commit) {
  WorkTreeChanges changes;
  if (llvm::Error error = add_changes(root, commit, changes))
    return llvm::createStringError("cannot tell whether " + root +
                                   " has uncommitted changes: " + llvm::toString(std::move(error)));
  return changes;
}

std::string WorkTreeChanges::digest(const std::string &commit) const {
  KeyBuilder key;
  for (const std::string &path : tracked) {
    std::error_code ignored;
    key.add(path).add(fs::is_regular_file(path, ignored)
                          ? digest_of(llvm::expectedToOptional(read_file(path)).value_or(""))
                          : "");
  }
  return tracked.empty() ? "" : key.add(commit).finish();
}

llvm::Error check_output_path(const std::string &path) {
  std::string reached = "/";
  for (const fs::path &name : fs::current_path() / path) {
    std::string directory = std::exchange(reached, real_directory(reached, name));
    std::optional<std::string> checkout = checkout_of(directory);
    std::error_code ignored;
    // A link that dangles stays unresolved, so nobody knows where it leads.
    if (!checkout || !fs::is_symlink(directory / name, ignored) ||
        (is_within(reached, *checkout) && !is_within(reached, *checkout + "/.git") &&
         !fs::is_symlink(reached, ignored)))
      continue;
    auto tracked =
        Git(*checkout).list({"--literal-pathspecs", "ls-files", "-z", "--", directory / name});
    if (!tracked)
      return tracked.takeError();
    if (!tracked->empty())
      return llvm::createStringError(path +
                                     " leads out of the checkout's files, through its link " +
                                     name.string() + "; name the real place instead");
  }
  return llvm::Error::success();
}

bool contains_path_or_parent(const std::set<std::string> &paths, const std::string &file) {
  return llvm::any_of(path_and_parents(file),
                      [&](llvm::StringRef path) { return paths.contains(path.str()); });
}

} // namespace dwarfcov
