#include "toolchain/toolchain.h"

#include "support/digest.h"
#include "support/error.h"
#include "support/files.h"
#include "support/installation.h"
#include "support/process.h"
#include "support/version.h"
#include "toolchain/target.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Object/BuildID.h"
#include "llvm/Object/ObjectFile.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Regex.h"

#include <set>
#include <sys/stat.h>
#include <unistd.h>

namespace dwarfcov {
namespace {

namespace fs = std::filesystem;

/// The first group of `pattern` in `text`, or nothing.
std::string capture(llvm::StringRef pattern, llvm::StringRef text) {
  llvm::SmallVector<llvm::StringRef, 2> groups;
  return llvm::Regex(pattern, llvm::Regex::Newline).match(text, &groups) ? groups[1].str() : "";
}

std::string real_path(const std::string &path) {
  std::error_code ignored;
  return fs::weakly_canonical(path, ignored);
}

/// The linker's build id where there is one, which spares us hashing 200 MB of LLVM on each start.
llvm::Expected<std::string> identify_build(const std::string &path) {
  auto binary = llvm::object::ObjectFile::createObjectFile(path);
  if (!binary) {
    llvm::consumeError(binary.takeError());
    return llvm::createStringError(path + " is missing or not a binary; for a compiler behind a "
                                          "script, name the compiler itself");
  }
  llvm::object::BuildIDRef id = llvm::object::getBuildID(binary->getBinary());
  return id.empty() ? digest_of(binary->getBinary()->getData()) : llvm::toHex(id, true);
}

/// Adds `program` and its shared libraries to `files`, and the compiler's own code to `identity`.
llvm::Error add_program(const std::string &program, std::set<std::string> &files,
                        KeyBuilder &identity) {
  if (!files.insert(program).second)
    return llvm::Error::success();
  std::vector<std::string> own_code = {program};
  llvm::Expected<Outcome> listing = run_process({.arguments = {"ldd", real_path(program)}});
  if (!listing)
    return listing.takeError();
  for (llvm::StringRef line : llvm::split(listing->out, '\n')) {
    // A program with a dynamic loader of its own lists that as "/its/ld.so => /the/system's/ld.so".
    if (auto [own_loader, rest] = line.split(" =>"); !rest.empty() && line.starts_with("\t/")) {
      files.insert(absolute_from("/", own_loader.drop_front().str()));
      line = rest;
    }
    std::string library = capture("[\t ](/.*) \\(0x", line);
    if (library.empty())
      continue;
    library = absolute_from("/", library);
    llvm::StringRef name = llvm::StringRef(library).rsplit('/').second;
    if (files.insert(library).second &&
        (name.starts_with("libLLVM") || name.starts_with("libclang")))
      own_code.push_back(library);
  }
  for (const std::string &path : own_code) {
    llvm::Expected<std::string> build = identify_build(path);
    if (!build)
      return build.takeError();
    identity.add(*build);
  }
  return llvm::Error::success();
}

/// The programs in the output of -###, where each command is a line that starts with a space.
llvm::Expected<std::vector<std::string>> programs_in(llvm::StringRef commands) {
  std::vector<std::string> programs;
  for (llvm::StringRef line : llvm::split(commands, '\n')) {
    std::vector<std::string> words = split_command_line(line);
    if (!line.starts_with(" ") || line.starts_with(" (") || words.empty())
      continue;
    llvm::Expected<std::string> program = find_compiler(words[0]);
    if (!program)
      return program.takeError();
    programs.push_back(*program);
  }
  return programs;
}

llvm::Error add_our_tools(Toolchain &toolchain) {
  KeyBuilder tools;
  std::vector<std::string> programs = {private_file(unit_program_file)};
  if (toolchain.info.loads_plugin()) {
    programs.push_back(toolchain.plugin_build = find_plugin_build(toolchain.info.version()));
    llvm::Expected<std::string> plugin = identify_build(toolchain.plugin_build);
    if (!plugin)
      return plugin.takeError();
    toolchain.plugin_version = DWARFCOV_VERSION "+" + plugin->substr(0, 12);
  }
  std::set<std::string> files;
  for (const std::string &program : programs) {
    if (llvm::Error error = add_program(program, files, tools))
      return error;
    files.erase(program);
  }
  // The sandbox has them in one folder, so each name counts once.
  std::set<std::string> names;
  for (const std::string &file : files)
    if (!llvm::is_contained(toolchain.files, file) &&
        names.insert(fs::path(file).filename()).second)
      toolchain.tool_libraries.push_back(file);
  toolchain.tools_digest = tools.finish();
  return llvm::Error::success();
}

/// Returns what -### prints, and fills in what that says of the compiler.
llvm::Expected<std::string> dry_run(const std::string &executable, v1::Toolchain &info) {
  llvm::Expected<Outcome> outcome =
      run_checked({.arguments = {executable, "-###", "-c", "-xc", "/dev/null"},
                   .directory = "/",
                   .environment = compiler_environment(),
                   .timeout = std::chrono::seconds(60)});
  if (!outcome)
    return outcome.takeError();
  std::string clang_version = capture("clang version ([0-9][^ ]*)", outcome->err);
  std::string gcc_version = capture("^gcc version ([0-9][^ ]*)", outcome->err);
  if (clang_version.empty() && gcc_version.empty())
    return llvm::createStringError(executable + " is neither clang nor gcc");
  info.set_version(clang_version.empty() ? "gcc " + gcc_version : "clang " + clang_version);
  info.set_default_target(short_target(capture("^Target: (.*)$", outcome->err)));
  info.set_loads_plugin(!find_plugin_build(info.version()).empty());
  return std::move(outcome->err);
}

llvm::Expected<Toolchain> probe_toolchain(const std::string &name, const ToolchainSource &source) {
  const std::string &program = source.program;
  llvm::Expected<std::string> found = find_compiler(program);
  if (!found)
    return found.takeError();
  Toolchain toolchain{.executable = real_path(*found)};
  llvm::Expected<std::string> commands = dry_run(toolchain.executable, toolchain.info);
  if (!commands)
    return commands.takeError();
  toolchain.is_clang = toolchain.info.version().starts_with("clang");
  toolchain.info.set_name(name);
  toolchain.info.set_program(fs::path(program).filename());

  llvm::Expected<std::vector<std::string>> programs = programs_in(*commands);
  if (!programs)
    return programs.takeError();
  std::set<std::string> files;
  if (toolchain.is_clang) {
    std::string resources = capture("\"-resource-dir\" \"([^\"]*)\"", *commands);
    toolchain.builtin_headers = real_path(resources + "/include");
    if (fs::exists(resources + "/share")) // The sanitizers' default lists.
      files.insert(absolute_from("/", resources + "/share"));
  } else {
    llvm::Expected<Outcome> headers =
        run_checked({.arguments = {toolchain.executable, "-print-file-name=include"}});
    if (!headers)
      return headers.takeError();
    toolchain.builtin_headers = real_path(llvm::StringRef(headers->out).trim().str());
    // AVR's gcc reads what -mmcu means from there.
    if (fs::path specs = fs::path(toolchain.builtin_headers).replace_filename("device-specs");
        fs::exists(specs))
      files.insert(specs);
    if (!programs->empty() && fs::exists(programs->front() + "plus"))
      programs->push_back(programs->front() + "plus"); // cc1plus stands beside cc1.
  }
  files.insert(toolchain.builtin_headers);

  KeyBuilder identity;
  programs->push_back(toolchain.executable);
  if (!source.pass_plugins.empty() && !toolchain.is_clang)
    return llvm::createStringError("only clang loads a pass plugin");
  llvm::append_range(*programs, toolchain.pass_plugins = source.pass_plugins);
  for (const std::string &path : *programs)
    if (llvm::Error error = add_program(path, files, identity))
      return error;
  toolchain.info.set_digest(identity.finish());
  toolchain.files.assign(files.begin(), files.end());
  if (llvm::Error error = add_our_tools(toolchain))
    return error;
  return toolchain;
}

/// Changes when a file of the toolchain does, or `program` comes to lead elsewhere.
std::string stamp_of(const Toolchain &toolchain, const std::string &program) {
  std::vector<std::string> paths = toolchain.files;
  llvm::append_range(paths, toolchain.tool_libraries);
  paths.insert(paths.end(), {toolchain.plugin_build, private_file(unit_program_file),
                             llvm::expectedToOptional(find_compiler(program)).value_or("")});
  std::string stamp;
  for (const std::string &path : paths) {
    struct stat status{};
    stat(path.c_str(), &status);
    stamp += llvm::join_items(' ', std::to_string(status.st_ino), std::to_string(status.st_mtime),
                              std::to_string(status.st_mtim.tv_nsec), "");
  }
  return stamp;
}

} // namespace

std::string Toolchain::build() const {
  return KeyBuilder().add(info.digest()).add(tools_digest).finish();
}

std::string Toolchain::description() const {
  return info.name() + " (" + info.version() + ", dwarfcov " DWARFCOV_VERSION ", build " +
         build().substr(0, 8) + ")";
}

llvm::Expected<std::string> find_compiler(const std::string &program) {
  std::string search_path = program.find('/') != std::string::npos
                                ? "."
                                : llvm::sys::Process::GetEnv("PATH").value_or("");
  for (llvm::StringRef directory : llvm::split(search_path, ':')) {
    std::string path = absolute_from(fs::absolute(fs::path(".") / directory.str()), program);
    if (access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path) &&
        !llvm::is_contained({"ccache", "distcc"}, fs::path(real_path(path)).filename()))
      return path;
  }
  return llvm::createStringError("cannot find the compiler '" + program + "'");
}

std::string default_toolchain() {
  constexpr int oldest_clang = 11;
  std::vector<std::string> names;
  llvm::append_range(names, llvm::map_range(plugin_llvm_versions, clang_name));
  // Systems that have one clang give it no number.
  names.emplace_back("clang");
  for (int version = std::stoi(std::string(plugin_llvm_versions.back())) - 1;
       version >= oldest_clang; --version)
    names.push_back(clang_name(std::to_string(version)));
  names.emplace_back("gcc");
  auto found = llvm::find_if(
      names, [](const std::string &name) { return llvm::expectedToOptional(find_compiler(name)); });
  return found == names.end() ? names.front() : *found;
}

std::string find_plugin_build(llvm::StringRef compiler_version) {
  std::string path =
      private_file(plugin_build_file(capture("^clang ([0-9]+[.][0-9]+)", compiler_version)));
  return fs::exists(path) ? path : "";
}

llvm::Expected<v1::Toolchain> identify_compiler(const std::string &program) {
  v1::Toolchain info;
  info.set_name(program);
  info.set_program(fs::path(program).filename());
  if (llvm::Error error = dry_run(real_path(program), info).takeError())
    return error;
  return info;
}

std::string compiler_text(const v1::Toolchain &compiler) {
  return compiler.version() + " for " + compiler.default_target();
}

Toolchains::Toolchains(std::map<std::string, ToolchainSource> programs, bool any_on_path)
    : programs(std::move(programs)), any_on_path(any_on_path), default_name(default_toolchain()) {
  this->programs.try_emplace(default_name, ToolchainSource{default_name});
}

std::vector<std::string> Toolchains::names() const {
  auto names = llvm::make_first_range(programs);
  return {names.begin(), names.end()};
}

llvm::Expected<std::shared_ptr<const Toolchain>>
Toolchains::find_like(const v1::Toolchain &compiler) {
  if (any_on_path)
    return find(compiler.name());
  std::vector<std::string> offered;
  for (const std::string &name : names())
    if (auto toolchain = llvm::expectedToOptional(find(name))) {
      offered.push_back(compiler_text((*toolchain)->info));
      if (offered.back() == compiler_text(compiler))
        return *toolchain;
    }
  return fail(ErrorKind::not_found,
              "there is no " + compiler_text(compiler) + ", only " +
                  (offered.empty() ? "a broken compiler" : llvm::join(offered, ", ")));
}

llvm::Expected<std::shared_ptr<const Toolchain>> Toolchains::find(std::string name) {
  if (name.empty())
    name = default_name;
  auto program = programs.find(name);
  if (program == programs.end() && !any_on_path)
    return llvm::createStringError("unknown toolchain '" + name + "'; this server has " +
                                   llvm::join(llvm::make_first_range(programs), ", "));

  ToolchainSource source = program == programs.end() ? ToolchainSource{name} : program->second;
  const std::string &path = source.program;
  std::scoped_lock lock(mutex);
  if (auto entry = known.find(name);
      entry != known.end() && entry->second.stamp == stamp_of(*entry->second.toolchain, path))
    return entry->second.toolchain;
  llvm::Expected<Toolchain> toolchain = probe_toolchain(name, source);
  if (!toolchain)
    return fail(any_on_path ? ErrorKind::bad_input : ErrorKind::not_ready,
                "toolchain '" + name + "': " + llvm::toString(toolchain.takeError()));
  known[name] = {std::make_shared<Toolchain>(*toolchain), stamp_of(*toolchain, path)};
  return known[name].toolchain;
}

} // namespace dwarfcov
