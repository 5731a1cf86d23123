#include "client/sources/source_unit.h"

#include "client/sources/ir_file.h"
#include "support/files.h"

#include "llvm/Support/Path.h"
#include "llvm/TargetParser/Triple.h"

namespace dwarfcov {
namespace {

namespace fs = std::filesystem;

/// aarch64-linux-gnu-gcc-12 compiles for aarch64-linux-gnu, and avr-gcc for avr.
std::string target_of_compiler(llvm::StringRef compiler) {
  auto [prefix, name] = llvm::sys::path::filename(compiler).rtrim("0123456789.-").rsplit('-');
  return !name.empty() && llvm::Triple(prefix).getArch() != llvm::Triple::UnknownArch ? prefix.str()
                                                                                      : "";
}

/// Whether the command compiles C or C++. Another language's flags would be refused, and a
/// generator that takes a C file has none that we know.
bool compiles_c_or_cxx(const CompileCommand &command) {
  std::optional<std::string> named;
  for (const auto &[index, word] : llvm::enumerate(command.words))
    if (word.starts_with("-x"))
      named = word == "-x" && index + 1 < command.words.size() ? command.words[index + 1]
                                                               : word.substr(2);
  llvm::StringRef program = llvm::sys::path::filename(command.compiler);
  bool compiles =
      is_compiler_name(program) || llvm::any_of(command.words, [](llvm::StringRef word) {
        return word == "-c" || word.starts_with('@');
      });
  return compiles && program != "nvcc" &&
         (named && named != "none" ? llvm::is_contained({"c", "c++", "cl"}, *named)
                                   : !llvm::is_contained({Language::other, Language::ir},
                                                         language_of_file(command.file)));
}

/// gcc takes NAME.gch for `-include NAME`, from any directory in which it would look for NAME.
void replace_gcc_precompiled_headers(Flags &flags, const std::string &directory,
                                     const PrecompiledHeaders &known) {
  std::vector<std::string> directories = {directory};
  for (const Flag &flag : flags.flags)
    if (flag.rule->role == FlagRule::Role::include_directory)
      directories.push_back(flag.value);
  for (Flag &flag : flags.flags)
    for (const std::string &place : directories)
      if (flag.rule->role == FlagRule::Role::forced_include)
        if (auto found = known.find(absolute_from(place, flag.value + ".gch"));
            found != known.end())
          flag.value = found->second;
}

/// A precompiled header only loads into the compiler that made it, so include its source instead.
llvm::Error replace_precompiled_headers(Flags &flags, const PrecompiledHeaders &known = {}) {
  for (const std::string &precompiled : std::exchange(flags.precompiled_headers, {})) {
    std::string source = known.contains(precompiled)
                             ? known.at(precompiled)
                             : fs::path(precompiled).replace_extension().string();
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
void add_environment_directories(const SourceUnit &unit, Flags &flags) {
  const char *of_language =
      unit.language == Language::cxx ? "CPLUS_INCLUDE_PATH" : "C_INCLUDE_PATH";
  for (auto [variable, flag] : {std::pair("CPATH", "-I"), std::pair(of_language, "-isystem")})
    if (const char *list = std::getenv(variable); list && *list) {
      llvm::SmallVector<llvm::StringRef> directories;
      llvm::StringRef(list).split(directories, ':');
      for (llvm::StringRef directory : directories)
        flags.flags.push_back({find_flag_rule(flag), fs::path(unit.directory) / directory.str()});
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

PrecompiledHeaders find_precompiled_headers(const std::vector<CompileCommand> &commands) {
  PrecompiledHeaders found;
  for (const CompileCommand &command : commands)
    for (const auto &[option, value] :
         llvm::zip(command.words, llvm::drop_begin(command.words, !command.words.empty())))
      if (option == "-o" && (value.ends_with(".gch") || value.ends_with(".pch")) &&
          language_of_file(command.file) == Language::other)
        found[absolute_from(command.directory, value)] = command.file;
  return found;
}

llvm::Expected<std::optional<SourceUnit>>
make_unit(CompileCommand command, const Relocation &relocate, const PrecompiledHeaders &precompiled,
          const std::vector<std::string> &extra, const std::vector<llvm::GlobPattern> &without) {
  bool is_from_database = !command.compiler.empty();
  if (is_from_database && !compiles_c_or_cxx(command))
    return std::nullopt;
  relocate_words(command.words, relocate);
  llvm::Expected<std::vector<std::string>> own =
      expand_response_files(command.words, command.directory);
  if (!own)
    return own.takeError();
  relocate_words(*own, relocate);
  auto parse = [&](const std::vector<std::string> &words, Flags &flags) -> llvm::Error {
    if (llvm::Error error = parse_flags(words, command.directory, DotDots::keep).moveInto(flags))
      return is_from_database
                 ? llvm::createStringError(llvm::toString(std::move(error)) +
                                           "; --without leaves out a flag of the build")
                 : std::move(error);
    replace_gcc_precompiled_headers(flags, command.directory, precompiled);
    return replace_precompiled_headers(flags, precompiled);
  };

  SourceUnit unit{
      .file = command.file, .directory = command.directory, .build_compiler = command.compiler};
  std::vector<std::string> kept = leave_out(without, *own), words = kept;
  // A build that asks for no variables is measured as it is by `build`, and with them by the rest.
  if (Flags flags; is_from_database && !llvm::errorToBool(parse(kept, flags)) &&
                   llvm::errorToBool(require_debug_info(flags)))
    words.emplace_back("-g");
  llvm::append_range(words, extra);
  if (llvm::Error error = parse(words, unit.flags))
    return error;
  // `build` does without a flag, or takes one of ours, only where it could not be compiled
  // otherwise.
  if (is_from_database && llvm::errorToBool(parse(*own, unit.build_flags)) &&
      llvm::errorToBool(parse(kept, unit.build_flags)))
    unit.build_flags = unit.flags;

  unit.language = language_of_file(command.file);
  if (unit.language == Language::c && llvm::sys::path::filename(command.compiler).contains("++"))
    unit.language = Language::cxx;
  unit.build_flags.language = unit.build_flags.language.value_or(unit.language);
  unit.language = unit.flags.language.value_or(unit.language);
  if (unit.language == Language::other && !is_from_database)
    return llvm::createStringError(
        "not a C, C++, OpenCL C or LLVM IR source; -x after \"--\" names the language, and "
        "`dwarfcov analyze` reads binaries");
  if (unit.language == Language::other)
    return std::nullopt;

  if (llvm::Error error = require_debug_info(unit.flags))
    return error;
  if (unit.language == Language::ir) {
    llvm::Expected<std::string> target = check_ir_file(unit.file);
    if (!target)
      return target.takeError();
    if (unit.flags.target.empty())
      unit.flags.target = *target;
  }
  for (Flags *flags : {&unit.flags, &unit.build_flags}) {
    add_environment_directories(unit, *flags);
    resolve_paths(*flags, relocate);
    if (flags->target.empty())
      flags->target = target_of_compiler(command.compiler);
  }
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
