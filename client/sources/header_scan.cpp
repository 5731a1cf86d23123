#include "client/sources/header_scan.h"

#include "client/sources/lookup_trace.h"
#include "support/digest.h"
#include "support/files.h"
#include "support/installation.h"
#include "support/user_directories.h"
#include "toolchain/target.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Path.h"

#include <sys/stat.h>

namespace dwarfcov {
namespace {

using Kind = DiskState::Entry::Kind;

struct ScanResult {
  std::vector<std::string> files;
  /// The other paths that the compiler tried. Empty if it could not be traced.
  std::vector<std::string> lookups;
};

/// Returns a digest of everything on disk that decides `result`.
std::string fingerprint(const ScanResult &result, DiskState &disk) {
  KeyBuilder key;
  llvm::StringMap<size_t> identities;
  for (const std::string &path : result.files) {
    const DiskState::File &file = disk.file(path);
    key.add(path)
        .add(file.digest)
        .add(disk.resolve_directory(llvm::sys::path::parent_path(path).str()).real_path);
    key.add(std::to_string(identities.try_emplace(file.identity, identities.size()).first->second));
  }
  for (const std::string &path : result.lookups)
    key.add(path + static_cast<char>(disk.entry(path).kind));
  return key.finish();
}

/// Nothing can appear below a missing directory before that does, so it stands for all below it.
std::string shortest_missing_part(std::string path, DiskState &disk) {
  for (std::string parent; !(parent = llvm::sys::path::parent_path(path).str()).empty() &&
                           disk.entry(parent).kind == Kind::missing;)
    path = parent;
  return path;
}

/// Sorts the paths in the output of dwarfcov-trace into files that were read and other lookups.
ScanResult read_trace(const Scan &scan, llvm::StringRef output, DiskState &disk) {
  auto absolute = [&](llvm::StringRef path) {
    return (std::filesystem::path(scan.directory) / path.str()).string();
  };
  auto [rule, trace] = output.split('\0');
  std::set<std::string> files, lookups;
  llvm::StringSet<> inodes;
  for (const std::string &file : parse_make_rule(rule))
    inodes.insert(disk.entry(*files.insert(absolute(file)).first).inode);
  bool saw_source = false;
  for (llvm::StringRef entry : llvm::split(trace, '\0')) {
    std::string path = absolute(entry.substr(1));
    if (entry.empty() || is_within(path, "/proc") || is_within(path, "/sys"))
      continue;
    saw_source |= path == scan.command.back();
    // -M leaves out a file's second name, and gcc's also what __has_include has found.
    if (const DiskState::Entry &found = disk.entry(path);
        found.kind == Kind::file && (entry[0] == gcc_header_lookup || inodes.contains(found.inode)))
      files.insert(path);
    else
      lookups.insert(shortest_missing_part(path, disk));
  }
  if (!saw_source)
    lookups.clear();
  return {{files.begin(), files.end()}, {lookups.begin(), lookups.end()}};
}

llvm::Expected<ScanResult> preprocess(const Scan &scan, DiskState &disk,
                                      const CompileLimits &limits, const std::stop_token &stop) {
  Invocation invocation{
      .arguments = {private_file(trace_program_file), std::to_string(limits.memory_mib << 20)},
      .directory = scan.directory,
      .environment = compiler_environment(),
      .timeout = std::chrono::seconds(limits.seconds),
      .max_output_bytes = size_t{1} << 30,
      .stop = stop};
  llvm::append_range(invocation.arguments, scan.command);
  invocation.arguments.insert(invocation.arguments.end(), {"-M", "-MT", "unit"});
  if (!std::filesystem::is_directory(scan.directory))
    return llvm::createStringError("its directory " + scan.directory + " does not exist");
  llvm::Expected<Outcome> outcome = run_process(invocation);
  if (!outcome)
    return outcome.takeError();
  if (!outcome->succeeded())
    return llvm::createStringError(
        describe_compiler_failure(*outcome, limits.seconds, limits.memory_mib));
  ScanResult result = read_trace(scan, outcome->out, disk);
  if (result.lookups.empty() && !scan.is_clang)
    return llvm::createStringError("only tracing gcc shows all the headers that it reads, and this "
                                   "system forbids that; allow ptrace and seccomp, or use clang");
  return result;
}

/// Whether a file of `result` may have changed while the compiler or we were reading it.
bool has_changed_since(const ScanResult &result, const timespec &start) {
  return llvm::any_of(llvm::concat<const std::string>(result.files, result.lookups),
                      [&](const std::string &path) {
                        struct stat status{};
                        return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
                               std::pair(status.st_ctim.tv_sec, status.st_ctim.tv_nsec) >=
                                   std::pair(start.tv_sec, start.tv_nsec);
                      });
}

// A cache entry is the fingerprint, the files, an empty string and the lookups, with a NUL
// character between each two. A torn one fails to match its fingerprint.

std::optional<ScanResult> read_entry(const std::string &entry, DiskState &disk) {
  std::optional<std::string> text = llvm::expectedToOptional(read_file(entry));
  if (!text)
    return std::nullopt;
  auto [expected, paths] = llvm::StringRef(*text).split('\0');
  ScanResult result;
  std::vector<std::string> *list = &result.files;
  for (llvm::StringRef path : llvm::split(paths, '\0')) {
    if (path.empty())
      list = &result.lookups;
    else
      list->push_back(path.str());
  }
  return expected == fingerprint(result, disk) ? std::optional(std::move(result)) : std::nullopt;
}

void write_entry(const std::string &entry, const std::string &fingerprint,
                 const ScanResult &result) {
  llvm::StringRef nul("", 1);
  // Without a cache we are only slower.
  llvm::consumeError(
      write_file(entry, llvm::join_items(nul, fingerprint, llvm::join(result.files, nul), "",
                                         llvm::join(result.lookups, nul))));
}

} // namespace

std::vector<std::string> parse_make_rule(std::string_view rule) {
  std::vector<std::string> words(1);
  for (size_t i = rule.find(':') + 1; i < rule.size(); ++i) {
    std::string_view pair = rule.substr(i, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "\\:" || pair == "$$")
      words.back() += rule[++i];
    else if (rule[i] == ' ' || rule[i] == '\n' || pair == "\\\n")
      words.emplace_back();
    else
      words.back() += rule[i];
  }
  std::erase(words, "");
  return words;
}

llvm::Expected<std::vector<std::string>> scan_headers(const Scan &scan, DiskState &disk,
                                                      const CompileLimits &limits,
                                                      const std::stop_token &stop) {
  std::error_code ignored;
  auto compiler_time = std::filesystem::last_write_time(scan.command[0], ignored);
  std::string entry = cache_directory() + "/headers/" +
                      KeyBuilder()
                          .add_all(scan.command)
                          .add(scan.directory)
                          .add(std::to_string(compiler_time.time_since_epoch().count()))
                          .finish();

  if (std::optional<ScanResult> known = read_entry(entry, disk))
    return std::move(known->files);

  llvm::Expected<ScanResult> result = preprocess(scan, disk, limits, stop);
  if (!result)
    return result.takeError();
  std::string state = fingerprint(*result, disk);
  if (!result->lookups.empty() && !has_changed_since(*result, disk.start))
    write_entry(entry, state, *result);
  return std::move(result->files);
}

} // namespace dwarfcov
