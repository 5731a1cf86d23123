// Declares a command of `dwarfcov` and its options. This wrapper keeps CLI11's header, which is
// slow to compile, in one place.
//
//   void add_greet(Command command) {
//     auto name = std::make_shared<std::string>();
//     command.option("--name", *name, "Whom to greet");
//     command.on_run([name]() -> llvm::Expected<ExitCode> { ... });
//   }
#pragma once

#include "support/error.h"

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace CLI {
class App;
class Option;
} // namespace CLI

namespace dwarfcov {

class Command {
public:
  using Action = std::function<llvm::Expected<ExitCode>()>;

  /// What the commands of one invocation share.
  struct ParseState {
    /// The action of the command that the user named.
    Action action;
    /// The arguments after "--", if there was one.
    std::optional<std::vector<std::string>> trailing;
    /// The variables of note_if_from_checkout and note_if_given_for_command, by option.
    std::map<const CLI::Option *, bool *> from_checkout, given_for_command;
    /// The options of only_for_command.
    std::set<const CLI::Option *> own_section_only;
  };

  Command(CLI::App &app, ParseState &state) : app(&app), state(&state) {}

  Command subcommand(const std::string &name, const std::string &help);

  /// A name without dashes is positional. The variables must outlive the action, and what they
  /// hold now is the default. Numbers must not be negative.
  void option(const std::string &name, std::string &value, const std::string &help);
  void option(const std::string &name, uint64_t &value, const std::string &help);
  void option(const std::string &name, std::optional<double> &value, const std::string &help);
  void option(const std::string &name, std::vector<std::string> &values, const std::string &help);
  void choice(const std::string &name, std::string &value, const std::vector<std::string> &choices,
              const std::string &help);
  void flag(const std::string &name, bool &value, const std::string &help);
  /// Checks each of the option's values before the command runs, so that the error can say where
  /// the value came from.
  void validate(const std::string &name, llvm::Error (*validator)(const std::string &value));
  /// Keeps the option from being read from the environment or a settings file.
  void only_on_command_line(const std::string &name);
  /// Lets the option come from the command's own section of a file, but from no setting that
  /// all commands share.
  void only_for_command(const std::string &name);
  /// Sets `result` if the option gets its value from a checkout's dwarfcov.toml.
  void note_if_from_checkout(const std::string &name, bool &result);
  /// Sets `result` if the command line or the command's own section gives the option a value.
  void note_if_given_for_command(const std::string &name, bool &result);
  /// Forbids giving both options. One on the command line hides the other's setting.
  void exclusive(const std::string &name, const std::string &other);
  /// Accepts compiler flags after "--".
  void trailing_flags(std::vector<std::string> &flags);

  void on_run(Action action);

  /// Adds the commands that print a manual page and shell completions, of all commands.
  void add_manual_and_completions();

private:
  CLI::App *app;
  ParseState *state;
};

/// Parses the command line against the commands that `declare` adds, and runs the chosen one.
int run_command_line(int argc, char **argv, void (*declare)(Command program));

} // namespace dwarfcov
