// The commands that tell a build how to use the plugin: `flags` and `plugin-path`.
#include "client/commands/commands.h"
#include "support/console.h"
#include "support/digest.h"
#include "support/files.h"
#include "support/installation.h"
#include "support/user_directories.h"
#include "toolchain/toolchain.h"
#include "toolchain/variant_table.h"
#include "toolchain/variants.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

namespace dwarfcov {
namespace {

llvm::Expected<std::string> installed_file(std::string_view name) {
  std::string path = private_file(name);
  if (!llvm::sys::fs::exists(path))
    return llvm::createStringError(path + " is missing; build or install dwarfcov again");
  return path;
}

/// Whether shells, Make, CMake and Meson all leave `path` in one piece.
bool is_one_word(llvm::StringRef path) {
  return llvm::all_of(path, [](char c) {
    return llvm::isAlnum(c) || !llvm::isASCII(c) || llvm::StringRef("/._+-@").contains(c);
  });
}

/// No quoting suits every build tool, so a path with a space is reached through a file that
/// includes it. That file is beside the user's database, since a cache may be deleted.
llvm::Expected<std::string> as_one_word(const std::string &path) {
  if (is_one_word(path))
    return path;
  std::string folder = llvm::sys::path::parent_path(database_or_default("")).str() + "/flags";
  if (!is_one_word(folder))
    return llvm::createStringError("build tools would split both '" + path + "' and '" + folder +
                                   "' into words; set XDG_DATA_HOME to a path without spaces");
  std::string includer = folder + "/" + KeyBuilder().add(path).finish().substr(0, 12) + "-" +
                         llvm::sys::path::filename(path).str();
  std::string text = "@";
  for (char c : path)
    text += llvm::isAlnum(c) || c == '/' ? std::string(1, c) : std::string("\\") + c;
  if (llvm::Error error = write_file(includer, text + "\n"))
    return error;
  return includer;
}

struct FlagsOptions {
  std::string variant;
  std::string toolchain;
  bool with_lto = false;
};

llvm::Error check_loads_plugin(const std::string &program) {
  llvm::Expected<std::string> found = find_compiler(program);
  llvm::Expected<v1::Toolchain> compiler = found ? identify_compiler(*found) : found.takeError();
  if (!compiler || compiler->loads_plugin())
    return compiler.takeError();
  return llvm::createStringError(program + " is " + compiler->version() + ", and " +
                                 private_file("") + " has no build of the plugin for it; use " +
                                 std::string(plugin_compilers));
}

/// The build may well name another compiler, so this only warns.
void warn_of_likely_compiler() {
  const char *named = std::getenv("CC");
  std::string program = named && *named ? named : default_toolchain();
  // Make may run us for each unit, so the usual case starts no process.
  if (program == clang_name(plugin_llvm_versions.front()) ||
      !llvm::expectedToOptional(find_compiler(program)))
    return;
  if (llvm::Error error = check_loads_plugin(program))
    tell("note: " + llvm::toString(std::move(error)));
}

llvm::Expected<ExitCode> print_flags(const FlagsOptions &options) {
  const BuiltInVariant *variant = find_built_in_variant(options.variant);
  if (!variant)
    return llvm::createStringError(
        (options.variant.empty() ? "name a variant" : "unknown variant '" + options.variant + "'") +
        "; choose from " +
        llvm::join(llvm::map_range(built_in_variants, std::mem_fn(&BuiltInVariant::name)), ", "));
  if (options.toolchain.empty())
    warn_of_likely_compiler();
  else if (llvm::Error error = check_loads_plugin(options.toolchain))
    return error;
  llvm::Expected<std::string> path =
      installed_file(flag_file_name(variant->name, options.with_lto));
  if (path)
    path = as_one_word(*path);
  if (!path)
    return path.takeError();
  llvm::outs() << "--config=" << *path << "\n";
  return ExitCode::fine;
}

} // namespace

void add_flags(Command program) {
  auto options = std::make_shared<FlagsOptions>();
  Command command = program.subcommand(
      "flags", "Print the flag that gives a build a variant, for compile and link lines alike");
  command.option("variant", options->variant, "A built-in variant, such as best");
  command.only_on_command_line("variant");
  command.flag("--lto", options->with_lto, "Also link with lld and the plugin, as -flto needs");
  command.only_on_command_line("--lto");
  command.option("--toolchain", options->toolchain, "Fail unless this compiler can use the flag");
  command.only_on_command_line("--toolchain");
  command.on_run([options] { return print_flags(*options); });

  program.subcommand("plugin-path", "Print the path of the clang plugin")
      .on_run([]() -> llvm::Expected<ExitCode> {
        llvm::Expected<std::string> path = installed_file(plugin_file);
        if (!path)
          return path.takeError();
        llvm::outs() << *path << "\n";
        return ExitCode::fine;
      });
}

} // namespace dwarfcov
