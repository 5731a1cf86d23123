#include "client/sources/headers/header_scan.h"

#include "client/sources/headers/lookup_trace.h"
#include "support/files.h"
#include "support/installation.h"
#include "toolchain/target.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

#include <set>

namespace dwarfcov {
namespace {

std::string spelled_from(const std::string &directory, llvm::StringRef path) {
  return std::filesystem::path(directory) / path.str();
}

/// Sorts the paths in the output of dwarfcov-trace into files that were read and other lookups.
ScanResult read_trace(const Scan &scan, llvm::StringRef output, DiskState &disk) {
  auto [rule, trace] = output.split('\0');
  std::set<std::string> files, lookups;
  llvm::StringSet<> inodes;
  for (const std::string &file : parse_make_rule(rule))
    inodes.insert(disk.entry(*files.insert(spelled_from(scan.directory, file)).first).inode);
  bool saw_source = false;
  for_each_lookup(trace, scan.directory, [&](const std::string &path, char letter) {
    saw_source |= path == scan.command.back();
    // -M leaves out a file's second name, and gcc's also what __has_include has found.
    if (const DiskState::Entry &found = disk.entry(path);
        found.kind == DiskState::Entry::Kind::file &&
        (letter == gcc_header_lookup || inodes.contains(found.inode)))
      files.insert(path);
    else
      lookups.insert(disk.shortest_missing_part(path));
  });
  if (!saw_source)
    lookups.clear();
  return {{files.begin(), files.end()}, {lookups.begin(), lookups.end()}};
}

} // namespace

llvm::Expected<Outcome> run_traced(const std::vector<std::string> &command,
                                   const std::string &directory, const CompileLimits &limits,
                                   const std::stop_token &stop) {
  Invocation invocation{
      .arguments = {private_file(trace_program_file), std::to_string(limits.memory_mib << 20)},
      .directory = directory,
      .environment = compiler_environment(),
      .timeout = std::chrono::seconds(limits.seconds),
      .max_output_bytes = size_t{1} << 30,
      .stop = stop};
  llvm::append_range(invocation.arguments, command);
  return run_process(invocation);
}

void for_each_lookup(llvm::StringRef report, const std::string &directory,
                     llvm::function_ref<void(const std::string &path, char letter)> visit) {
  for (llvm::StringRef entry : llvm::split(report, '\0'))
    if (std::string path = spelled_from(directory, entry.substr(1));
        !entry.empty() && !is_within(path, "/proc") && !is_within(path, "/sys"))
      visit(path, entry[0]);
}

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

llvm::Expected<ScanResult> scan_headers(const Scan &scan, DiskState &disk,
                                        const CompileLimits &limits, const std::stop_token &stop) {
  if (!std::filesystem::is_directory(scan.directory))
    return llvm::createStringError("its directory " + scan.directory + " does not exist");
  std::vector<std::string> command = scan.command;
  command.insert(command.end(), {"-M", "-MT", "unit"});
  llvm::Expected<Outcome> outcome = run_traced(command, scan.directory, limits, stop);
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

} // namespace dwarfcov
