#include "client/cli/checkout_settings.h"

#include "support/files.h"
#include "toolchain/flags.h"
#include "toolchain/variants.h"

#include "llvm/ADT/StringExtras.h"

namespace dwarfcov {
namespace {

namespace fs = std::filesystem;

enum class Value {
  any,
  /// A path to read, inside the checkout.
  input_inside,
  /// A path to write, at or below the folder of the settings file.
  path_inside,
  /// FORMAT=FILE, with the file inside.
  report_inside,
  /// The name of a compiler on PATH.
  compiler,
  /// A compiler on PATH, or whatever name a server has given to one of its compilers.
  toolchain,
  /// A list of variants whose flags only decide the code.
  variants,
};

struct Rule {
  llvm::StringRef name;
  Value value = Value::any;
  /// The commands that may take the setting, separated by spaces. Empty means all.
  llvm::StringRef commands = "";
  llvm::StringRef except_commands = "";
};

constexpr Rule rules[] = {
    // What to measure.
    {"allow-partial"},
    {"arch"},
    {"arg"},
    {"binary", Value::input_inside},
    {"build-dir"},
    {"check-codegen"},
    {"debug-dir"},
    {"explain"},
    {"input", Value::input_inside},
    {"programs"},
    {"repository"},
    {"runner"},
    {"scanner", Value::compiler},
    {"seed"},
    {"source-root", Value::input_inside},
    {"target"},
    {"toolchain", Value::toolchain},
    {"variants", Value::variants},
    {"without"},
    // What that may cost.
    {"jobs"},
    {"max-instructions"},
    {"memory-limit"},
    {"output-limit"},
    {"threads"},
    {"time-limit"},
    {"timeout"},
    {"workers"},
    // How to judge it.
    {"advisory"},
    {"base"},
    {"base-branch"},
    {"base-series"},
    {"base-variant"},
    {"changed-functions-only"},
    {"exclude"},
    {"function"},
    {"gate"},
    {"include"},
    {"max-drop"},
    {"max-function-drop"},
    {"max-lost-lines"},
    {"path"},
    {"strict"},
    {"variable"},
    {"variant"},
    // What to show. Only git, the pipeline and the user say which commit and branch a run is of.
    {"audit"},
    {"branch", Value::any, "trend"},
    {"commit", Value::any, "save show trend"},
    {"format"},
    {"limit"},
    {"lines"},
    {"run"},
    {"since"},
    {"top"},
    // Where results go. Remote::open gives a checkout's server no token, and only uses loopback.
    {"db", Value::path_inside, "", "token visibility"},
    {"no-record"},
    {"project"},
    {"readings", Value::path_inside},
    {"record"},
    {"report", Value::report_inside},
    {"save", Value::path_inside},
    {"series"},
    {"server", Value::any, "", "token visibility worker"},
    {"tls"},
};

/// Returns the real path, or nothing if that is outside the checkout or among git's own files.
std::optional<std::string> path_inside(const std::string &checkout, const std::string &path) {
  std::string real = real_directory(fs::current_path(), path);
  if (!is_within(real, checkout))
    return std::nullopt;
  // A link is left unresolved if it dangles, or stands behind a missing folder and "..".
  std::error_code ignored;
  for (fs::path part = real; part != checkout; part = part.parent_path())
    if (fs::is_symlink(part, ignored) ||
        llvm::StringRef(part.filename().native()).equals_insensitive(".git"))
      return std::nullopt;
  return real;
}

/// Gives the reason if `entry` has a flag that loads code, names a file or is unknown.
llvm::Error check_variant_flags(const std::string &entry, const std::string &command) {
  llvm::Expected<std::vector<Variant>> variants = parse_variants({entry}, true);
  // Other commands put all flags through the table anyway, and they may name variants only.
  if (!variants || command != "verify") {
    llvm::consumeError(variants.takeError());
    return llvm::Error::success();
  }
  for (const Variant &variant : *variants)
    for (const std::string &word : variant.flags)
      if (llvm::Expected<Flags> flags = parse_flags({word}, "/");
          llvm::errorToBool(flags.takeError()) || flags->flags.size() != 1 ||
          (flags->flags[0].rule->role != FlagRule::Role::option &&
           flags->flags[0].rule->role != FlagRule::Role::macro))
        return llvm::createStringError("takes only flags that decide the code here, not " + word);
  return llvm::Error::success();
}

llvm::Error admit_value(std::string &value, Value kind, const Setting &setting,
                        const std::string &command, bool uses_server) {
  switch (kind) {
  case Value::any:
    break;
  case Value::input_inside:
  case Value::path_inside:
  case Value::report_inside:
    if (size_t start = kind == Value::report_inside ? value.find('=') + 1 : 0;
        start != value.size()) {
      // The checkout may be the user's home, and the folder a download in it.
      std::string folder = setting.checkout_folder;
      std::optional<std::string> real =
          path_inside(kind == Value::input_inside ? checkout_of(folder).value_or(folder) : folder,
                      value.substr(start));
      if (!real)
        return llvm::createStringError("leads out of the checkout's files, to " +
                                       real_directory(fs::current_path(), value.substr(start)));
      value = value.substr(0, start) + *real;
    }
    break;
  case Value::compiler:
  case Value::toolchain:
    if (value.find('/') != std::string::npos ||
        !(is_compiler_name(value) || (kind == Value::toolchain && uses_server)))
      return llvm::createStringError("takes a name here, that of a clang or gcc on PATH");
    break;
  case Value::variants:
    return check_variant_flags(value, command);
  }
  return llvm::Error::success();
}

} // namespace

llvm::Error admit_from_checkout(Setting &setting, const std::string &command, bool uses_server) {
  auto refuse = [&](const llvm::Twine &reason) {
    return llvm::createStringError(setting.origin + ": '" + setting.name + "' " + reason +
                                   "; this file comes with the sources, so give that " +
                                   trusted_places(setting.name));
  };
  const Rule *rule = std::ranges::find(rules, setting.name, &Rule::name);
  if (rule == std::end(rules) ||
      llvm::is_contained(llvm::split(rule->except_commands, ' '), command) ||
      !(rule->commands.empty() || llvm::is_contained(llvm::split(rule->commands, ' '), command)))
    return refuse("cannot be set here");
  // A worker and `doctor` run the toolchains themselves, although they have a server.
  uses_server &= command != "worker" && command != "doctor";
  for (std::string &value : setting.values)
    if (llvm::Error error = admit_value(value, rule->value, setting, command, uses_server))
      return refuse(llvm::toString(std::move(error)));
  return llvm::Error::success();
}

} // namespace dwarfcov
