// The manual page and the shells' completions, made from the same declarations as --help, so that
// none of them can fall behind.
#pragma once

#include <string>
#include <vector>

namespace dwarfcov {

struct OptionHelp {
  /// The option's names with their dashes. A positional option has no dashes.
  std::vector<std::string> names;
  std::string help;
  bool takes_value = false;
  std::vector<std::string> choices;

  bool is_positional() const { return !names.front().starts_with('-'); }
};

struct CommandHelp {
  std::string name;
  std::string summary;
  std::vector<OptionHelp> options;
  std::vector<CommandHelp> commands;
};

std::string manual_page(const CommandHelp &program, const std::string &version);

/// `shell` is bash, fish or zsh.
std::string completions(const CommandHelp &program, const std::string &shell);

} // namespace dwarfcov
