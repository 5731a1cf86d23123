#include "client/sources/project.h"

#include "client/sources/compile_database.h"
#include "client/sources/repository.h"
#include "report/wording.h"
#include "support/error.h"
#include "support/files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/GlobPattern.h"
#include "llvm/Support/Path.h"
#include "llvm/TargetParser/Triple.h"

namespace dwarfcov {
namespace {

namespace fs = std::filesystem;

llvm::Expected<std::vector<CompileCommand>> list_commands(const ProjectOptions &options,
                                                          const std::string &here) {
  std::vector<CompileCommand> named;
  for (const std::string &file : options.files) {
    std::error_code error;
    if (!fs::is_regular_file(file, error))
      return llvm::createStringError(
          file + ": " + (error ? error.message() : "not a file") +
          (fs::is_directory(file, error) ? "; for a build, use -p" : ""));
    named.push_back(
        {.file = real_file_path(here, file), .directory = here, .words = {"-O2", "-g"}});
  }
  if (options.build_directory.empty()) {
    if (named.empty())
      return llvm::createStringError("name the files to measure, or a build directory with -p");
    return named;
  }

  llvm::Expected<std::vector<CompileCommand>> commands =
      read_compile_database(options.build_directory);
  if (commands && options.relocate)
    for (CompileCommand &command : *commands)
      for (std::string *path : {&command.file, &command.directory})
        *path = options.relocate(*path);
  if (!commands || named.empty())
    return commands;
  auto listed_in = [](const std::vector<CompileCommand> &list, const CompileCommand &command) {
    return std::ranges::find(list, command.file, &CompileCommand::file) != list.end();
  };
  for (const CompileCommand &command : named)
    if (!listed_in(*commands, command))
      return llvm::createStringError(command.file + " is not in the compilation database");
  std::erase_if(*commands,
                [&](const CompileCommand &command) { return !listed_in(named, command); });
  return commands;
}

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

/// A flag goes with its value and its -Xclang if a glob matches its name or its value.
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

/// The server knows the checkout by its real path, and a macro may spell it through a link.
void resolve_links_in_macros(Project &project) {
  for (SourceUnit &unit : project.units) {
    for (Flag &flag : unit.flags.flags) {
      size_t start = flag.value.find("\"/");
      if (flag.rule->role != FlagRule::Role::macro || start++ == std::string::npos)
        continue;
      std::string path = flag.value.substr(start, flag.value.find('"', start) - start);
      for (fs::path part = path; part.has_relative_path(); part = part.parent_path()) {
        std::string real = real_directory("/", part);
        if (part.has_filename() && (real == project.source_root || real == project.build_root)) {
          flag.value.replace(start, part.native().size(), real);
          break;
        }
      }
    }
  }
}

/// Adds the directories of CPATH and its kin as the flags that they stand for.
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

/// Returns nothing for a command that compiles neither C nor C++.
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

/// The flags after "--", whose paths are relative to where the user is, not to each unit.
llvm::Expected<std::vector<std::string>> extra_flags(const ProjectOptions &options,
                                                     const std::string &here, Project &project) {
  std::vector<std::string> words = options.flags;
  relocate_words(words, options.relocate);
  llvm::Expected<std::vector<std::string>> given = expand_response_files(words, here);
  if (!given)
    return given;
  llvm::Expected<Flags> flags = parse_flags(*given, here, DotDots::keep);
  if (!flags)
    return flags.takeError();
  if (!flags->inputs.empty())
    return llvm::createStringError("'" + flags->inputs[0] +
                                   "' is not a flag; files go before \"--\"");
  if (options.build_directory.empty())
    return given;
  if (llvm::Error error = replace_precompiled_headers(*flags))
    return error;
  llvm::append_range(project.notes, flags->notes);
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

std::string cmake_source_directory(const std::string &build) {
  std::string cache = llvm::expectedToOptional(read_file(build + "/CMakeCache.txt")).value_or("");
  llvm::StringRef value = llvm::StringRef(cache).split("\nCMAKE_HOME_DIRECTORY:INTERNAL=").second;
  return value.empty() ? "" : real_directory(build, value.split('\n').first.rtrim('\r').str());
}

/// The checkout that holds the sources, or CMake's source directory, or the working directory if
/// they are in it, or else the directory that they share.
std::string find_source_root(const Project &project, const std::string &build,
                             const std::string &here) {
  bool all_generated = llvm::all_of(
      project.units, [&](const SourceUnit &unit) { return is_within(unit.file, build); });
  std::string shared;
  for (const SourceUnit &unit : project.units) {
    if (!all_generated && is_within(unit.file, build))
      continue;
    if (shared.empty())
      shared = unit.file;
    while (shared != "/" && (!is_within(unit.file, shared) || shared == unit.file))
      shared = fs::path(shared).parent_path();
  }
  std::string configured = build.empty() ? "" : cmake_source_directory(build);
  if (std::optional<std::string> checkout = checkout_of(configured.empty() ? shared : configured))
    return *checkout;
  return !configured.empty() ? configured : is_within(shared, here) ? here : shared;
}

llvm::Error find_roots(const ProjectOptions &options, const std::string &here, Project &project) {
  std::string build = options.real_build_directory(here);
  if (options.source_root.empty()) {
    project.source_root = find_source_root(project, build, here);
    if (options.relocate)
      project.source_root = options.relocate(project.source_root);
  } else if (fs::is_directory(options.source_root)) {
    project.source_root = real_directory(here, options.source_root);
  } else {
    return llvm::createStringError("--source-root " + options.source_root + ": not a directory");
  }
  if (!is_within(build, project.source_root) && !is_within(project.source_root, build))
    project.build_root = build;
  return llvm::Error::success();
}

} // namespace

void ProjectOptions::add_to(Command &command) {
  command.option("FILE", files, "C and C++ sources; with -p, those of the build to measure");
  command.option("-p,--build-dir", build_directory, "The directory of compile_commands.json");
  command.option("--source-root", source_root,
                 "What reports name files relative to (default: the top of the checkout)");
  command.option("--without", without, "Leave out the build's flags that match: --without=-fipa-*");
  command.trailing_flags(flags);
}

std::string ProjectOptions::real_build_directory(const std::string &here) const {
  if (build_directory.empty())
    return "";
  return real_directory(here, fs::is_directory(build_directory)
                                  ? fs::path(build_directory)
                                  : fs::path(build_directory).parent_path());
}

llvm::Expected<Project> load_project(const ProjectOptions &options, const std::string &here) {
  llvm::Expected<std::vector<CompileCommand>> commands = list_commands(options, here);
  if (!commands)
    return commands.takeError();
  Project project;
  llvm::Expected<std::vector<std::string>> extra = extra_flags(options, here, project);
  if (!extra)
    return extra.takeError();
  std::vector<llvm::GlobPattern> without;
  for (const std::string &pattern : options.without) {
    if (llvm::Error error = llvm::GlobPattern::create(pattern).moveInto(without.emplace_back()))
      return within("--without " + pattern, std::move(error));
    project.notes.push_back("flags that match " + pattern + " are left out");
  }

  std::vector<std::string> skipped;
  for (const CompileCommand &command : *commands) {
    llvm::Expected<std::optional<SourceUnit>> unit =
        make_unit(command, options.relocate, *extra, without);
    if (!unit)
      return within(command.file, unit.takeError());
    if (!*unit) {
      skipped.push_back(fs::path(command.file).filename());
      continue;
    }
    for (const std::string &note : (*unit)->flags.notes)
      if (!llvm::is_contained(project.notes, note))
        project.notes.push_back(note);
    project.units.push_back(std::move(**unit));
  }
  if (project.units.empty())
    return llvm::createStringError(options.build_directory + ": the build compiles no C or C++");
  if (!skipped.empty())
    project.notes.push_back("skipped " + count_text(skipped.size(), "command") +
                            " compiling no C or C++ source, such as that for " + skipped[0]);
  if (llvm::Error error = find_roots(options, here, project))
    return error;
  resolve_links_in_macros(project);
  if (!options.build_directory.empty() && !options.files.empty())
    project.notes.emplace_back("only the named files of the build are measured");
  return project;
}

} // namespace dwarfcov
