#include "client/sources/headers/batch_scan.h"

#include "support/files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

#include <set>

namespace dwarfcov {
namespace {

/// How the files of a batch were really spelled, by the trace of its process.
class Spellings {
public:
  explicit Spellings(DiskState &disk) : disk(disk) {}

  void add(const std::string &spelled) {
    const DiskState::Entry &found = disk.entry(spelled);
    if (found.kind != DiskState::Entry::Kind::file)
      return;
    std::string printed = absolute_from("/", spelled);
    names_by_inode[found.inode].insert(printed);
    size_t climb = spelled.find("/../");
    if (climb == std::string::npos)
      return;
    climbs_by_start[absolute_from("/", spelled.substr(0, climb))].push_back(spelled);
    if (!disk.resolve_directory(llvm::sys::path::parent_path(spelled).str()).links.empty())
      misprinted.insert(printed);
  }

  /// Whether the file that is printed as `path` was read by that name alone, and no other file was.
  bool is_certain(const std::string &path) const {
    auto names = names_by_inode.find(disk.entry(path).inode);
    return names != names_by_inode.end() && names->second.size() == 1 &&
           names->second.contains(path) && !misprinted.contains(path);
  }

  /// Adds the names by which `files` are reached upwards from a directory of the search path, which
  /// must exist for that. Any other ".." starts from the directory of one of `files`.
  void add_climbs(const Scan &scan, std::set<std::string> &files) const {
    for (const std::string &directory : scan.search_path)
      if (auto climbs = climbs_by_start.find(directory); climbs != climbs_by_start.end())
        for (const std::string &spelled : climbs->second)
          if (files.contains(absolute_from("/", spelled)))
            files.insert(spelled);
  }

private:
  DiskState &disk;
  llvm::StringMap<llvm::StringSet<>> names_by_inode;
  llvm::StringMap<std::vector<std::string>> climbs_by_start;
  llvm::StringSet<> misprinted;
};

bool can_be_batched(const Scan &scan) {
  return llvm::none_of(scan.command, [](llvm::StringRef word) {
    return word.contains("../") || word.contains("/..") || word.ends_with("=..") ||
           !llvm::json::isUTF8(word);
  });
}

/// The target of each rule is the scan's position.
std::string compilation_database(llvm::ArrayRef<const Scan *> scans) {
  llvm::json::Array entries;
  for (auto [position, scan] : llvm::enumerate(scans)) {
    if (!can_be_batched(*scan))
      continue;
    std::vector<std::string> words = scan->command;
    // The search for a gcc takes hundreds of lookups, and with -nostdinc it decides nothing.
    words.insert(words.end(), {"--gcc-toolchain=/dev/null", "-M", "-MT", std::to_string(position)});
    entries.push_back(llvm::json::Object{
        {"directory", scan->directory}, {"file", scan->command.back()}, {"arguments", words}});
  }
  return llvm::formatv("{0}", llvm::json::Value(std::move(entries)));
}

/// Splits at the line ends that no backslash continues.
std::vector<llvm::StringRef> split_rules(llvm::StringRef text) {
  std::vector<llvm::StringRef> rules;
  for (size_t start = 0, end = 0; (end = text.find('\n', end + 1)) != llvm::StringRef::npos;)
    if (text[end - 1] != '\\')
      rules.push_back(text.slice(std::exchange(start, end + 1), end));
  return rules;
}

} // namespace

BatchResult scan_together(llvm::ArrayRef<const Scan *> scans, DiskState &disk,
                          const CompileLimits &limits, const std::stop_token &stop) {
  std::string program = std::filesystem::path(real_directory("/", scans.front()->command[0]))
                            .replace_filename("clang-scan-deps");
  std::optional<ScratchDirectory> scratch = llvm::expectedToOptional(ScratchDirectory::create());
  std::string database = scratch ? scratch->path() + "/commands.json" : "";
  if (!scratch || !llvm::sys::fs::can_execute(program) ||
      llvm::errorToBool(write_file(database, compilation_database(scans))))
    return {};
  // A unit that fails has no rule, and its own scan will say why.
  std::optional<Outcome> outcome = llvm::expectedToOptional(
      run_traced({program, "-j", "1", "-compilation-database", database}, "/", limits, stop));
  if (!outcome || outcome->end != Outcome::End::exited)
    return {};

  auto [rules, trace] = llvm::StringRef(outcome->out).split('\0');
  Spellings spellings(disk);
  std::set<std::string> lookups;
  for_each_lookup(trace, "/", [&](const std::string &path, char /*letter*/) {
    if (is_within(path, scratch->path()))
      return;
    spellings.add(path);
    lookups.insert(disk.shortest_missing_part(path));
  });

  BatchResult result{.lookups = {lookups.begin(), lookups.end()}};
  for (llvm::StringRef rule : split_rules(rules)) {
    std::vector<std::string> printed = parse_make_rule(rule);
    size_t position = 0;
    if (rule.split(':').first.getAsInteger(10, position) || position >= scans.size() ||
        printed.empty() || llvm::any_of(printed, [&](const std::string &path) {
          return !spellings.is_certain(path) || disk.file(path).needs_full_scan;
        }))
      continue;
    std::set<std::string> files(printed.begin(), printed.end());
    spellings.add_climbs(*scans[position], files);
    result.answers.push_back({scans[position], {files.begin(), files.end()}});
  }
  return result;
}

} // namespace dwarfcov
