#include "server/compile/unit_tree.h"

#include "server/compile/source_tree.h"
#include "support/limits.h"
#include "support/text.h"
#include "toolchain/flags.h"

#include "llvm/Support/Path.h"

namespace dwarfcov {
namespace {

namespace fs = std::filesystem;

/// The compiler may run as another user, whatever our umask is.
constexpr fs::perms directory_mode{0755}, file_mode{0444};

std::string in_host(const std::string &path) { return "/host" + (path == "/" ? "" : path); }

/// Returns every directory that the unit needs, with all those above it.
std::set<std::string> directories_for(const v1::Plan &plan, const v1::PlannedUnit &unit) {
  std::set<std::string> directories;
  auto add = [&](llvm::StringRef path) {
    for (std::string placed = in_host(absolute_from("/", path.str()));
         placed != "/" && directories.insert(placed).second;)
      placed = llvm::sys::path::parent_path(placed).str();
  };
  for (const v1::File *file : files_of(plan, unit))
    add(llvm::sys::path::parent_path(file->path()));
  for (const auto *list : {&plan.directories(), &plan.server_directories(), &unit.directories()})
    llvm::for_each(*list, add);
  add(plan.source_root());
  add(plan.build_root());
  for (const v1::Link &link : unit.links()) {
    add(llvm::sys::path::parent_path(link.path()));
    add(link.target());
  }
  return directories;
}

} // namespace

UnitTree::Files UnitTree::files_for(const v1::Plan &plan, const v1::PlannedUnit &unit) {
  Files wanted;
  std::map<std::string, int> copies;
  std::map<std::pair<uint32_t, std::string>, std::string> first_names;
  for (const v1::File *file : files_of(plan, unit)) {
    std::string path = in_host(file->path());
    auto [first, is_new] = first_names.try_emplace({file->identity(), file->digest()}, path);
    wanted[path] = file->identity() != 0 && !is_new
                       ? File{.digest = file->digest(), .first_name = first->second}
                       : File{.digest = file->digest(), .earlier_copies = copies[file->digest()]++};
  }
  return wanted;
}

void UnitTree::remove_all_but(const Files &wanted_files,
                              const std::set<std::string> &wanted_directories) {
  for (const std::string &link : std::exchange(links, {}))
    fs::remove(root() + link);
  std::erase_if(files, [&](const auto &entry) {
    const auto &[path, file] = entry;
    auto wanted = wanted_files.find(path);
    if (wanted != wanted_files.end() && wanted->second.digest == file.digest &&
        wanted->second.earlier_copies == file.earlier_copies && wanted->second.first_name.empty() &&
        file.first_name.empty())
      return false;
    fs::remove(root() + path);
    return true;
  });
  // Backwards, a directory comes after all that is in it.
  for (const std::string &directory : llvm::reverse(directories))
    if (!wanted_directories.contains(directory))
      fs::remove(root() + directory);
  std::erase_if(directories, [&](auto &path) { return !wanted_directories.contains(path); });
}

llvm::Error UnitTree::add_files(const Files &wanted, BlobReader read_blob) {
  size_t total_bytes = 0;
  for (const auto &[path, file] : wanted) {
    auto [placed, is_new] = files.try_emplace(path, file);
    bool is_written = is_new && file.first_name.empty();
    std::string content;
    if (is_written) {
      if (llvm::Error error = read_blob(file.digest).moveInto(content))
        return error;
      placed->second.size = content.size();
    }
    total_bytes += placed->second.size;
    if (llvm::Error error = limits::check(total_bytes, limits::unit_input_bytes, "bytes of input"))
      return error;
    if (!is_written)
      continue;
    // clang skips the mark in a source, and not in IR.
    bool is_ir = language_of_file(path) == Language::ir;
    if (llvm::Error error =
            write_file(root() + path, is_ir ? without_byte_order_mark(content) : content))
      return error;
    fs::permissions(root() + path, file_mode);
    // To gcc's "#pragma once", copies of the same date would be one file.
    if (file.earlier_copies != 0)
      fs::last_write_time(root() + path, std::chrono::file_clock::from_sys(std::chrono::sys_seconds(
                                             std::chrono::seconds(file.earlier_copies))));
  }
  for (const auto &[path, file] : wanted)
    if (!file.first_name.empty())
      fs::create_hard_link(root() + file.first_name, root() + path);
  return llvm::Error::success();
}

void UnitTree::add_link(const std::string &path, const fs::path &target) {
  fs::create_directory_symlink(target, root() + path);
  links.push_back(path);
}

llvm::Error UnitTree::fill(const v1::Plan &plan, const v1::PlannedUnit &unit,
                           BlobReader read_blob) {
  if (llvm::Error error = check_planned_paths(plan, unit))
    return error;
  Files wanted_files = files_for(plan, unit);
  std::set<std::string> wanted_directories = directories_for(plan, unit);
  // A flag may give a file's name as a directory. Reporting that is left to the compiler.
  for (const std::string &path : llvm::make_first_range(wanted_files))
    wanted_directories.erase(path);
  remove_all_but(wanted_files, wanted_directories);

  for (const std::string &directory : wanted_directories)
    if (std::error_code ignored;
        !directories.contains(directory) && fs::create_directory(root() + directory, ignored)) {
      fs::permissions(root() + directory, directory_mode);
      directories.insert(directory);
    }
  if (llvm::Error error = add_files(wanted_files, read_blob))
    return error;
  // Links come last, so that nothing is written through one. Being relative, they stay in the tree.
  add_link("/src", "host" + plan.source_root());
  if (!plan.build_root().empty())
    add_link("/build", "host" + plan.build_root());
  for (const v1::Link &link : unit.links())
    add_link(in_host(link.path()),
             fs::path(link.target()).lexically_relative(fs::path(link.path()).parent_path()));
  return llvm::Error::success();
}

std::unique_ptr<UnitTree> SpareTrees::take() {
  std::scoped_lock lock(mutex);
  if (trees.empty())
    return nullptr;
  std::unique_ptr<UnitTree> tree = std::move(trees.back());
  trees.pop_back();
  return tree;
}

void SpareTrees::put(std::unique_ptr<UnitTree> tree) {
  std::scoped_lock lock(mutex);
  trees.push_back(std::move(tree));
}

void SpareTrees::clear() {
  while (take()) {
  }
}

} // namespace dwarfcov
