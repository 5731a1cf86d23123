#include "client/sources/header_scan.h"

#include "client/user_directories.h"
#include "server/compile/digest.h"
#include "server/compile/files.h"
#include "server/compile/messages.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

namespace dwarfcov {
namespace {

/// The files that __has_include may find. Their absence changes a compile as much as their
/// presence, and gcc lists neither.
std::vector<std::string> probed_files(const Scan &scan, const std::vector<std::string> &files,
                                      DiskState &disk) {
  std::vector<std::string> found;
  for (const std::string &file : files) {
    std::string parent = llvm::sys::path::parent_path(file).str();
    for (const std::string &name : disk.file(file).probes)
      for (const std::string &directory :
           llvm::concat<const std::string>(llvm::ArrayRef(parent), scan.search_path))
        if (std::string path = std::filesystem::path(directory) / name;
            disk.file(path).error.empty())
          found.push_back(path);
  }
  return found;
}

/// A digest of all on disk that decides the answer `files`.
std::string fingerprint(const Scan &scan, const std::vector<std::string> &files, DiskState &disk) {
  KeyBuilder key;
  std::set<std::string> parents = {scan.directory};
  for (const std::string &file : files) {
    key.add(file).add(disk.file(file).digest);
    parents.insert(llvm::sys::path::parent_path(file).str());
  }
  // <sys/types.h> could appear in the "sys" of any directory that is searched.
  std::set<std::string> subdirectories = {""};
  for (const std::string &parent : parents)
    for (const std::string &root : scan.search_path)
      if (is_within(parent, root))
        subdirectories.insert(parent.substr(root.size()));
  parents.insert(scan.search_path.begin(), scan.search_path.end());
  for (const std::string &root : parents)
    for (const std::string &subdirectory : subdirectories)
      key.add(disk.listing(root + subdirectory));
  return key.add_all(probed_files(scan, files, disk)).finish();
}

llvm::Expected<std::vector<std::string>> preprocess(const Scan &scan, const CompileLimits &limits,
                                                    const std::stop_token &stop) {
  Invocation invocation{
      .arguments = {"prlimit", "--core=0", "--as=" + std::to_string(limits.memory_mib << 20)},
      .directory = scan.directory,
      .timeout = std::chrono::seconds(limits.seconds),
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
  std::vector<std::string> files = parse_make_rule(outcome->out);
  for (std::string &file : files)
    file = std::filesystem::path(scan.directory) / file;
  return files;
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

  // An entry is its fingerprint and then the files, a line each. A torn one fails to match.
  std::vector<std::string> files;
  if (std::optional<std::string> text = llvm::expectedToOptional(read_file(entry))) {
    auto [expected, lines] = llvm::StringRef(*text).split('\n');
    for (llvm::StringRef line : llvm::split(lines, '\n'))
      files.push_back(line.str());
    if (expected == fingerprint(scan, files, disk))
      return files;
  }
  if (llvm::Error error = preprocess(scan, limits, stop).moveInto(files))
    return error;
  llvm::append_range(files, probed_files(scan, files, disk));
  // Without a cache we are only slower.
  llvm::consumeError(
      write_file(entry, fingerprint(scan, files, disk) + "\n" + llvm::join(files, "\n")));
  return files;
}

} // namespace dwarfcov
