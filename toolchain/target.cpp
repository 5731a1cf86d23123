#include "toolchain/target.h"

#include "support/files.h"
#include "support/process.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"
#include "llvm/TargetParser/Triple.h"

namespace dwarfcov {
namespace {

namespace fs = std::filesystem;

/// Without a cross gcc beside it, clang would offer the host's headers to every target.
std::vector<std::string> cross_header_flags(const std::vector<std::string> &flags) {
  std::string root;
  for (llvm::StringRef flag : flags) {
    if (flag.starts_with("-nostd") || flag.contains("sysroot"))
      return {};
    if (flag.consume_front("--target="))
      root = "/usr/" + llvm::Regex("^armv[0-9]+[a-z]*").sub("arm", flag);
  }
  if (root.empty() || !fs::exists(root + "/include/stdio.h"))
    return {};
  return {"--sysroot=" + root};
}

/// libstdc++ for a cross target, which clang only finds by way of a cross gcc.
std::vector<std::string> cross_cxx_directories(const fs::path &root) {
  std::error_code ignored;
  fs::path newest;
  for (const fs::directory_entry &entry : fs::directory_iterator(root / "include/c++", ignored))
    if (llvm::StringRef(entry.path().native()).compare_numeric(newest.native()) > 0)
      newest = entry.path();
  if (newest.empty())
    return {};
  return {newest, newest / root.filename(), newest / "backward"};
}

} // namespace

std::string short_target(const std::string &triple) {
  llvm::SmallVector<llvm::StringRef> parts;
  llvm::StringRef(triple).split(parts, '-');
  if (parts.size() > 2 && (parts[1] == "pc" || parts[1] == "unknown") && parts[2] == "linux")
    parts.erase(parts.begin() + 1);
  return llvm::join(parts, "-");
}

llvm::Expected<std::vector<std::string>>
target_flags(const std::string &target, const std::string &default_target, bool is_clang) {
  if (target == default_target)
    return std::vector<std::string>();
  if (!llvm::Regex("^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$").match(target) ||
      llvm::Triple(target).getArch() == llvm::Triple::UnknownArch)
    return llvm::createStringError("unknown target '" + target +
                                   "'; give a triple such as aarch64-linux-gnu");
  if (!is_clang)
    return llvm::createStringError("this gcc compiles for " + default_target + ", not for '" +
                                   target + "'; name a cross compiler as the toolchain");
  // Nothing is linked, so ROCm's libraries are not needed. A later -mcpu wins.
  if (llvm::Triple(target).isAMDGCN())
    return std::vector<std::string>{"--target=" + target, "-nogpulib", "-mcpu=gfx900"};
  return std::vector<std::string>{"--target=" + target};
}

std::vector<std::string> search_path_flags(const Flags &flags) {
  // gcc's choice among its libraries goes by the processor, and each has headers of its own.
  static const llvm::Regex chooses_library(
      "^(32|64|x32|thumb|arm|(cpu|arch|fpu|float-abi|abi|mcu)=.*)$");
  std::vector<std::string> words;
  for (const Flag &flag : flags.flags)
    if (flag.rule->role == FlagRule::Role::system_headers ||
        (flag.rule->spelling == "-m" && chooses_library.match(flag.value)))
      llvm::append_range(words, flag.words());
  // A file of specs can run programs, and gcc would also look for it in the sysroot.
  if (llvm::any_of(words, [](llvm::StringRef word) {
        return word.contains("sysroot") || word.starts_with("--gcc-");
      }))
    std::erase_if(words, [](llvm::StringRef word) { return word.ends_with(".specs"); });
  return words;
}

std::vector<std::string> compiler_environment() {
  std::vector<std::string> entries =
      environment_without({"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS",
                           "DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES", "LC_ALL"});
  entries.emplace_back("LC_ALL=C");
  return entries;
}

llvm::Expected<SearchPath> default_search_path(const std::string &compiler, Language language,
                                               const std::vector<std::string> &flags,
                                               const std::string &directory) {
  if (language == Language::ir)
    return SearchPath();
  std::vector<std::string> cross = cross_header_flags(flags);
  Invocation probe{.arguments = {compiler, "-v", "-fsyntax-only", "-w"},
                   .directory = directory,
                   .environment = compiler_environment(),
                   .timeout = std::chrono::seconds(60)};
  llvm::append_range(probe.arguments, flags);
  llvm::append_range(probe.arguments, cross);
  probe.arguments.insert(probe.arguments.end(), {"-x", language_name(language), "/dev/null"});
  llvm::Expected<Outcome> outcome = run_process(probe);
  if (!outcome)
    return outcome.takeError();
  llvm::StringRef log = outcome->err;
  if (!outcome->succeeded())
    return llvm::createStringError(compiler + " rejects '" + llvm::join(flags, " ") +
                                   "': " + log.split("error: ").second.split('\n').first);

  SearchPath result;
  llvm::Regex builtin("/(clang/[^/]+|gcc(-cross)?/[^/]+/[^/]+)/include$");
  llvm::StringRef list = log.split("<...> search starts here:\n").second.split("End of").first;
  for (llvm::StringRef line : llvm::split(list, '\n')) {
    if (line.trim().empty())
      continue;
    std::error_code ignored;
    std::string path = fs::weakly_canonical(fs::path(directory) / line.trim().str(), ignored);
    if (result.builtin_headers.empty() && builtin.match(path)) {
      result.builtin_headers = path;
      path = builtin_headers_marker;
    }
    result.directories.push_back(path);
  }
  // As without --sysroot, and as in Debian's cross gcc, the headers that suit any target come last.
  if (!cross.empty())
    for (const char *shared : {"/usr/local/include", "/usr/include"})
      if (fs::is_directory(shared) && !llvm::is_contained(result.directories, shared))
        result.directories.emplace_back(shared);
  if (language == Language::cxx && !cross.empty() && !list.contains("/c++/")) {
    std::vector<std::string> library =
        cross_cxx_directories(llvm::StringRef(cross[0]).split('=').second.str());
    result.directories.insert(result.directories.begin(), library.begin(), library.end());
  }
  return result;
}

} // namespace dwarfcov
