#include "client/sources/project.h"

#include "support/files.h"
#include "support/text.h"

#include "llvm/ADT/StringSet.h"

namespace dwarfcov {
namespace {

namespace fs = std::filesystem;

llvm::Expected<std::vector<CompileCommand>> list_commands(const ProjectOptions &options,
                                                          const std::string &here,
                                                          PrecompiledHeaders &precompiled) {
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
  if (commands)
    precompiled = find_precompiled_headers(*commands);
  if (!commands || named.empty())
    return commands;
  llvm::StringSet<> listed, wanted;
  for (const CompileCommand &command : *commands)
    listed.insert(command.file);
  for (const CompileCommand &command : named) {
    if (!listed.contains(command.file))
      return llvm::createStringError(command.file + " is not in the compilation database");
    wanted.insert(command.file);
  }
  std::erase_if(*commands,
                [&](const CompileCommand &command) { return !wanted.contains(command.file); });
  return commands;
}

/// The server knows the checkout by its real path, and a macro may spell it through a link.
void resolve_links_in_macros(Project &project) {
  for (SourceUnit &unit : project.units) {
    for (Flag &flag : llvm::concat<Flag>(unit.flags.flags, unit.build_flags.flags)) {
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
  command.option("FILE", files,
                 "C, C++, .ll and .bc files; with -p, those of the build to measure");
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
  PrecompiledHeaders precompiled;
  llvm::Expected<std::vector<CompileCommand>> commands = list_commands(options, here, precompiled);
  if (!commands)
    return commands.takeError();
  Project project;
  llvm::Expected<std::vector<std::string>> extra = extra_flags(
      options.flags, here, options.relocate, !options.build_directory.empty(), project.notes);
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
        make_unit(command, options.relocate, precompiled, *extra, without);
    if (!unit)
      return within(command.file, unit.takeError());
    if (!*unit) {
      // Steps that link, or that precompile a header, have no code of their own to miss.
      if (!llvm::is_contained({".o", ".obj", ".a", ".so", ".h", ".hpp", ".txt", ".cmake", ".ninja"},
                              fs::path(command.file).extension()))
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
