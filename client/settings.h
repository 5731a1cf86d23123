// Values for options that the command line leaves out: --max-drop may come from DWARFCOV_MAX_DROP,
// or from the nearest dwarfcov.toml at or above the working directory.
//
//   project = "zlib"      # for every command that has --project
//   [compare]
//   max-drop = 0.5        # for this command alone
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
  /// For messages: "dwarfcov.toml:3".
  std::string origin;
};

/// Those of `command`, the strongest first. A key that no command knows is an error.
llvm::Expected<std::vector<Setting>> read_settings(const std::string &command,
                                                   const SettingNames &names);

} // namespace dwarfcov
