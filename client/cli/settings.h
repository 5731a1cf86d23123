// Values for options that the command line leaves out. --max-drop may come from DWARFCOV_MAX_DROP,
// from the user's settings file, or from the nearest dwarfcov.toml at or above the working
// directory, in that order. Both files look alike:
//
//   project = "zlib"      # for every command that has --project
//   [compare]
//   max-drop = 0.5        # for this command alone
//
// The second file comes with the sources, so checkout_settings.h limits what it may say.
#pragma once

#include "llvm/Support/Error.h"

#include <map>
#include <set>
#include <string>
#include <vector>

namespace dwarfcov {

/// For each command, its options, without dashes.
using SettingNames = std::map<std::string, std::set<std::string>>;

struct Setting {
  std::string name;
  std::vector<std::string> values;
  /// Where the setting stands, for messages: "dwarfcov.toml:3".
  std::string origin;
  /// The folder of the checkout's file that has the setting. Empty for the user's own settings.
  std::string checkout_folder;
  /// Whether the setting stands in the command's own section of a file.
  bool in_own_section = false;
};

/// Reads the settings of `command` in order of precedence. A key that no command knows is an error.
llvm::Expected<std::vector<Setting>> read_settings(const std::string &command,
                                                   const SettingNames &names);

/// The places where the user can set the option `name`, as words for a message.
std::string trusted_places(const std::string &name);

} // namespace dwarfcov
