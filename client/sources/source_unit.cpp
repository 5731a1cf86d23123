#include "client/sources/source_unit.h"

#include "support/files.h"

#include "llvm/Support/Path.h"
#include "llvm/TargetParser/Triple.h"

namespace dwarfcov {
namespace {

namespace fs = std::filesystem;

/// aarch64-linux-gnu-gcc-12 compiles for aarch64-linux-gnu.
std::string target_of_compiler(llvm::StringRef compiler) {
  llvm::StringRef prefix =
      llvm::sys::path::filename(compiler).rtrim("0123456789.-").rsplit('-').first;
  return prefix.contains('-') && llvm::Triple(prefix).getArch() != llvm::Triple::UnknownArch
             ? prefix.str()
             : "";
}

/// A precompiled header only loads into the compiler that made it, so include its source instead.
llvm::Error replace_precompiled_headers(Flags &flags) {
  for (const std::string &precompiled : std::exchange(flags.precompiled_headers, {})) {
    std::string source = fs::path(precompiled).replace_extension();
    bool is_included = llvm::any_of(flags.flags, [](const Flag &flag) {
      return flag.rule->role == FlagRule::Role::forced_include;
    });
    if (std::error_code ignored; !is_included && !fs::is_regular_file(source, ignored))
      return llvm::createStringError("cannot find the source of the precompiled header " +
                                     precompiled + "; name it after \"--\" with -include");
    if (!is_included)
      flags.flags.push_back({find_flag_rule("-include"), source});
    flags.notes.emplace_back("precompiled headers are compiled from their source");
  }
  return llvm::Error::success();
}

/// Removes each flag, with its value and its -Xclang, whose name or value matches a glob.
std::vector<std::string> leave_out(const std::vector<llvm::GlobPattern> &globs,
                                   llvm::ArrayRef<std::string> words) {
  std::vector<std::string> kept;
  while (!words.empty()) {
    size_t length = words[0] == "-Xclang" && words.size() > 1 ? 2 : 1;
    const std::string &name = words[length - 1];
    const FlagRule *rule = find_flag_rule(name);
    if (rule && name == rule->spelling &&
        (rule->form == FlagRule::Form::separate || rule->form == FlagRule::Form::either))
      length *= 2;
    llvm::ArrayRef<std::string> flag = words.take_front(length);
    words = words.drop_front(flag.size());
    if (llvm::none_of(globs, [&](const llvm::GlobPattern &glob) {
          return llvm::any_of(flag, [&](const std::string &word) { return glob.match(word); });
        }))
      llvm::append_range(kept, flag);
  }
  return kept;
}

/// Adds the directories of CPATH and similar variables as the flags that they stand for.
void add_environment_directories(SourceUnit &unit) {
  const char *of_language =
      unit.language == Language::cxx ? "CPLUS_INCLUDE_PATH" : "C_INCLUDE_PATH";
  for (auto [variable, flag] : {std::pair("CPATH", "-I"), std::pair(of_language, "-isystem")})
    if (const char *list = std::getenv(variable); list && *list) {
      llvm::SmallVector<llvm::StringRef> directories;
      llvm::StringRef(list).split(directories, ':');
      for (llvm::StringRef directory : directories)
        unit.flags.flags.push_back(
            {find_flag_rule(flag), fs::path(unit.directory) / directory.str()});
    }
}

/// Replaces the flags' paths by real ones, since the sandbox has only the links that headers need.
void resolve_paths(Flags &flags, const Relocation &relocate) {
  std::vector<Flag> kept;
  for (Flag &flag : flags.flags) {
    if (flag.names_path()) {
      bool is_directory = flag.rule->role == FlagRule::Role::include_directory;
      std::string real =
          is_directory ? real_directory("/", flag.value) : real_file_path("/", flag.value);
      // To the compiler, "missing/../include" is missing too.
      if (std::error_code ignored;
          is_directory && fs::exists(real, ignored) && !fs::exists(flag.value, ignored))
        continue;
      flag.value = relocate ? relocate(real) : real;
    }
    kept.push_back(std::move(flag));
  }
  flags.flags = std::move(kept);
}

/// Relocates the absolute path in a word such as @/a/flags, --sysroot=/a or -DDATA="/a/data".
void relocate_words(std::vector<std::string> &words, const Relocation &relocate) {
  for (std::string &word : words)
    if (size_t start = word.find('/'); relocate && start != std::string::npos && start > 0 &&
                                       llvm::is_contained("@=\"", word[start - 1])) {
      std::string path = word.substr(start, word.find('"', start) - start);
      if (std::string real = real_directory("/", path); relocate(real) != real)
        word.replace(start, path.size(), relocate(real) + (path.ends_with('/') ? "/" : ""));
    }
}

} // namespace

llvm::Expected<std::optional<SourceUnit>> make_unit(CompileCommand command,
                                                    const Relocation &relocate,
                                                    const std::vector<std::string> &extra,
                                                    const std::vector<llvm::GlobPattern> &without) {
  if (language_of_file(command.file) == Language::other && !command.compiler.empty() &&
      llvm::none_of(command.words, [](llvm::StringRef word) { return word.starts_with("-x"); }))
    return std::nullopt; // Before parsing, since another language's flags would be refused.
  relocate_words(command.words, relocate);
  llvm::Expected<std::vector<std::string>> words =
      expand_response_files(command.words, command.directory);
  if (!words)
    return words.takeError();
  relocate_words(*words, relocate);
  *words = leave_out(without, *words);
  llvm::append_range(*words, extra);

  SourceUnit unit{.file = command.file, .directory = command.directory};
  if (llvm::Error error =
          parse_flags(*words, command.directory, DotDots::keep).moveInto(unit.flags))
    return command.compiler.empty()
               ? std::move(error)
               : llvm::createStringError(llvm::toString(std::move(error)) +
                                         "; --without leaves out a flag of the build");
  unit.language = language_of_file(command.file);
  if (unit.language == Language::c && llvm::sys::path::filename(command.compiler).contains("++"))
    unit.language = Language::cxx;
  unit.language = unit.flags.language.value_or(unit.language);
  if (unit.language == Language::other && command.compiler.empty())
    return llvm::createStringError(
        "not a C, C++ or OpenCL C source; -x after \"--\" names the language, and "
        "`dwarfcov analyze` reads binaries");
  if (unit.language == Language::other)
    return std::nullopt;

  if (llvm::Error error = replace_precompiled_headers(unit.flags))
    return error;
  if (llvm::Error error = require_debug_info(unit.flags))
    return error;
  add_environment_directories(unit);
  resolve_paths(unit.flags, relocate);
  if (unit.flags.target.empty())
    unit.flags.target = target_of_compiler(command.compiler);
  return unit;
}

llvm::Expected<std::vector<std::string>> extra_flags(std::vector<std::string> words,
                                                     const std::string &here,
                                                     const Relocation &relocate, bool for_build,
                                                     std::vector<std::string> &notes) {
  relocate_words(words, relocate);
  llvm::Expected<std::vector<std::string>> given = expand_response_files(words, here);
  if (!given)
    return given;
  llvm::Expected<Flags> flags = parse_flags(*given, here, DotDots::keep);
  if (!flags)
    return flags.takeError();
  if (!flags->inputs.empty())
    return llvm::createStringError("'" + flags->inputs[0] +
                                   "' is not a flag; files go before \"--\"");
  if (!for_build)
    return given;
  if (llvm::Error error = replace_precompiled_headers(*flags))
    return error;
  llvm::append_range(notes, flags->notes);
  words.clear();
  for (Flag &flag : flags->flags) {
    if (std::error_code ignored; flag.rule->role == FlagRule::Role::forced_include &&
                                 fs::is_regular_file(flag.value, ignored))
      flag.value = fs::path(here) / flag.value;
    llvm::append_range(words, flag.words());
  }
  if (!flags->target.empty())
    words.push_back("--target=" + flags->target);
  return words;
}

} // namespace dwarfcov
