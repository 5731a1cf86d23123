// Searches the working directory for symbolic links, within limits that keep the search quick.
#include "verify/run/folder_plan.h"

#include "support/console.h"
#include "support/files.h"
#include "support/text.h"

#include <set>

namespace dwarfcov::verify {
namespace {

namespace fs = llvm::sys::fs;

constexpr size_t max_entries_in_a_root = 100'000;
constexpr size_t max_entries_in_all = 300'000;
constexpr uint64_t max_copied_bytes = uint64_t{1} << 30;
constexpr size_t max_roots = 256;
constexpr const char *system_folders[] = {"/bin",   "/boot", "/dev",  "/etc", "/lib",
                                          "/lib64", "/proc", "/sbin", "/sys", "/usr"};

bool is_system_path(const std::string &path) {
  return path == "/" ||
         llvm::any_of(system_folders, [&](auto folder) { return is_within(path, folder); });
}

std::string target_of(const std::filesystem::path &link) {
  std::error_code ignored;
  std::string text = std::filesystem::read_symlink(link, ignored);
  // A path such as /dev/stdout must not be resolved, since it means another file to each process.
  return is_within(text, "/dev") || is_within(text, "/proc")
             ? text
             : real_directory(link.parent_path(), text);
}

bool needs_shield(const std::string &target) {
  if (is_system_path(target))
    return false;
  // Writing through a dangling link creates its target.
  if (!fs::exists(target))
    return fs::is_directory(std::filesystem::path(target).parent_path().string());
  return fs::is_directory(target) || (fs::is_regular_file(target) && fs::can_write(target));
}

/// Lists `root` and what is below it. It stops when it has more than `limit` entries below, and
/// goes breadth first, so that the links near the top of a huge folder are still found.
FolderPlan::Entries list_entries(const std::string &root, size_t limit) {
  FolderPlan::Entries entries = {fs::directory_entry(root, /*FollowSymlinks=*/false)};
  for (size_t i = 0; i < entries.size() && entries.size() <= limit + 1; ++i) {
    if (entries[i].type() != fs::file_type::directory_file)
      continue;
    std::error_code error;
    for (fs::directory_iterator child(entries[i].path(), error, /*follow_symlinks=*/false), end;
         !error && child != end && entries.size() <= limit + 1; child.increment(error))
      entries.push_back(*child);
  }
  return entries;
}

uint64_t total_bytes(const FolderPlan::Entries &entries) {
  uint64_t total = 0;
  for (const fs::directory_entry &entry : entries)
    if (uint64_t size = 0;
        entry.type() == fs::file_type::regular_file && !fs::file_size(entry.path(), size))
      total += size;
  return total;
}

class Planner {
public:
  FolderPlan plan;
  /// The links that were found, in the order in which to follow them.
  std::vector<std::string> found_links;

  bool covers(const std::string &path) const {
    return llvm::any_of(plan.roots, [&](const auto &root) { return is_within(path, root.first); });
  }

  /// Returns false if `root` would have to be copied, and is too large for that.
  bool add_root(const std::string &root, bool has_overlay) {
    size_t limit = std::min(max_entries_in_a_root, entries_left);
    FolderPlan::Entries entries = list_entries(root, limit);
    bool is_complete = entries.size() <= limit + 1;
    entries_left -= std::min(entries.size() - 1, limit);
    uint64_t bytes = has_overlay || !is_complete ? 0 : total_bytes(entries);
    if (!has_overlay && (!is_complete || bytes > bytes_left))
      return false;
    bytes_left -= bytes;
    if (!is_complete)
      tell("note: only the first " + count_text(limit, "file") + " of " + root +
           " were searched for links; writes through other links are not thrown away");

    for (const fs::directory_entry &entry : entries)
      if (entry.type() == fs::file_type::symlink_file &&
          plan.links.emplace(entry.path(), target_of(entry.path())).second)
        found_links.push_back(entry.path());
    std::erase_if(plan.roots, [&](const auto &inner) { return is_within(inner.first, root); });
    plan.roots[root] = has_overlay ? FolderPlan::Entries() : std::move(entries);
    return true;
  }

private:
  size_t entries_left = max_entries_in_all;
  uint64_t bytes_left = max_copied_bytes;
};

} // namespace

llvm::Expected<FolderPlan> plan_folder(llvm::function_ref<bool(const std::string &)> can_overlay) {
  Planner planner;
  std::string current = std::filesystem::current_path();
  if (!planner.add_root(current, can_overlay(current)))
    return llvm::createStringError(
        "here the program has to run in a copy of " + current +
        ", which has more than 1 GiB or 100,000 files; run verify in a smaller folder");

  std::set<std::string> unshielded;
  for (size_t i = 0; i < planner.found_links.size(); ++i) {
    const std::string &target = planner.plan.links[planner.found_links[i]];
    if (planner.covers(target) || unshielded.contains(target) || !needs_shield(target))
      continue;
    if (planner.plan.roots.size() > max_roots || !planner.add_root(target, can_overlay(target)))
      unshielded.insert(target);
  }
  if (!unshielded.empty())
    tell("note: links here lead to more than verify can copy, so the program's writes will reach " +
         *unshielded.begin() +
         (unshielded.size() > 1 ? " and " + count_text(unshielded.size() - 1, "other path") : ""));
  return std::move(planner.plan);
}

} // namespace dwarfcov::verify
