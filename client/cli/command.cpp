#include "client/cli/command.h"

#include "client/cli/checkout_settings.h"
#include "client/cli/manual_and_completions.h"
#include "support/console.h"
#include "support/version.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/raw_ostream.h"

#include <CLI/CLI.hpp>
#include <cmath>
#include <csignal>

namespace dwarfcov {
namespace {

std::string refuse_negative(const std::string &text) {
  return text.starts_with('-') ? text + " is negative" : "";
}

std::string refuse_nan(const std::string &text) {
  return std::isnan(std::strtod(text.c_str(), nullptr)) ? text + " is not a number" : "";
}

/// CLI11 would take any number for a count of how often the flag was given.
bool is_switch(const std::vector<std::string> &values) {
  return values.size() == 1 &&
         llvm::is_contained({"true", "false", "yes", "no", "on", "off", "1", "0"},
                            llvm::StringRef(values.front()).lower());
}

bool is_setting(const CLI::Option *option) {
  return option->get_configurable() && !option->get_lnames().empty();
}

/// Picks the strongest setting of each option that the command line has left unset.
std::map<CLI::Option *, Setting> choose_settings(CLI::App &command,
                                                 const std::vector<Setting> &settings,
                                                 const Command::ParseState &state) {
  std::map<CLI::Option *, Setting> chosen;
  auto is_set = [&](CLI::Option *option) {
    return option->count() != 0 || chosen.contains(option);
  };
  for (const Setting &setting : settings) {
    CLI::Option *option = command.get_option("--" + setting.name);
    if (!is_set(option) && llvm::none_of(option->get_excludes(), is_set) &&
        (setting.in_own_section || !state.own_section_only.contains(option)))
      chosen.emplace(option, setting);
  }
  return chosen;
}

llvm::Error fill_option(CLI::Option &option, const Setting &setting) {
  if (option.get_items_expected_max() == 0 && !is_switch(setting.values))
    return llvm::createStringError(setting.origin + ": --" + setting.name +
                                   ": takes true or false, not " +
                                   llvm::join(setting.values, ", "));
  try {
    option.add_result(setting.values)->run_callback();
  } catch (const CLI::Error &error) {
    return llvm::createStringError(setting.origin + ": " + error.what());
  }
  return llvm::Error::success();
}

void note_given_options(const CLI::App &command, const std::vector<Setting> &settings,
                        const Command::ParseState &state) {
  auto note = [&](const CLI::Option *option, const std::vector<std::string> &values) {
    if (state.given_for_command.contains(option) && !llvm::join(values, "").empty())
      *state.given_for_command.at(option) = true;
  };
  for (const CLI::Option *option : command.get_options())
    note(option, option->results());
  for (const Setting &setting : settings)
    if (setting.in_own_section)
      note(command.get_option("--" + setting.name), setting.values);
}

llvm::Error apply_settings(const CLI::App &app, const Command::ParseState &state) {
  SettingNames names;
  for (const CLI::App *command : app.get_subcommands(nullptr))
    for (const CLI::Option *option : command->get_options(is_setting))
      names[command->get_name()].insert(option->get_lnames()[0]);
  CLI::App &command = *app.get_subcommands().front();
  if (!names.contains(command.get_name()))
    return llvm::Error::success();
  llvm::Expected<std::vector<Setting>> settings = read_settings(command.get_name(), names);
  if (!settings)
    return settings.takeError();
  note_given_options(command, *settings, state);

  std::map<CLI::Option *, Setting> chosen = choose_settings(command, *settings, state);
  CLI::Option *server = command.get_option_no_throw("--server");
  bool uses_server =
      server &&
      !llvm::join(chosen.contains(server) ? chosen[server].values : server->results(), "").empty();
  for (CLI::Option *option : command.get_options()) {
    if (!chosen.contains(option))
      continue;
    Setting &setting = chosen[option];
    if (!setting.checkout_folder.empty()) {
      if (llvm::Error error = admit_from_checkout(setting, command.get_name(), uses_server))
        return error;
      if (state.from_checkout.contains(option))
        *state.from_checkout.at(option) = true;
    }
    if (llvm::Error error = fill_option(*option, setting))
      return error;
  }
  return llvm::Error::success();
}

CommandHelp help_of(const CLI::App &app) {
  CommandHelp help{.name = app.get_name(), .summary = app.get_description()};
  for (const CLI::Option *option : app.get_options()) {
    OptionHelp &entry = help.options.emplace_back(OptionHelp{
        .help = option->get_description(), .takes_value = option->get_items_expected_max() > 0});
    for (const std::string &name : option->get_snames())
      entry.names.push_back("-" + name);
    for (const std::string &name : option->get_lnames())
      entry.names.push_back("--" + name);
    if (entry.names.empty())
      entry.names.push_back(option->get_name());
    // CLI11 shows a choice's values only in its type: "TEXT:{text,json}".
    std::string type = option->get_type_name();
    llvm::StringRef choices = llvm::StringRef(type).split('{').second.split('}').first;
    for (llvm::StringRef choice : llvm::split(choices, ','))
      if (!choice.empty())
        entry.choices.push_back(choice.str());
  }
  for (const CLI::App *command : app.get_subcommands(nullptr))
    help.commands.push_back(help_of(*command));
  return help;
}

int report_error(llvm::Error error) {
  Failure failure = failure_of(std::move(error));
  tell("dwarfcov: " + failure.text);
  return static_cast<int>(mapping_of(failure.kind).exit_code);
}

} // namespace

Command Command::subcommand(const std::string &name, const std::string &help) {
  return {*app->add_subcommand(name, help), *state};
}

void Command::option(const std::string &name, std::string &value, const std::string &help) {
  app->add_option(name, value, help)->default_str(value);
}

void Command::option(const std::string &name, uint64_t &value, const std::string &help) {
  app->add_option(name, value, help)->check(refuse_negative)->capture_default_str();
}

void Command::option(const std::string &name, std::optional<double> &value,
                     const std::string &help) {
  app->add_option_function<double>(
         name, [&value](double given) { value = given; }, help)
      ->check(refuse_negative)
      ->check(refuse_nan);
}

void Command::option(const std::string &name, std::vector<std::string> &values,
                     const std::string &help) {
  CLI::Option *option = app->add_option(name, values, help);
  // A named option takes one value each time, or it would swallow the files that follow it.
  if (name.starts_with('-'))
    option->allow_extra_args(false);
}

void Command::choice(const std::string &name, std::string &value,
                     const std::vector<std::string> &choices, const std::string &help) {
  app->add_option(name, value, help)
      ->transform(CLI::IsMember(choices, CLI::ignore_case))
      ->default_str(value);
}

void Command::flag(const std::string &name, bool &value, const std::string &help) {
  app->add_flag(name, value, help);
}

void Command::validate(const std::string &name, llvm::Error (*validator)(const std::string &)) {
  app->get_option(name)->check(
      [validator](const std::string &value) { return llvm::toString(validator(value)); });
}

void Command::only_on_command_line(const std::string &name) {
  app->get_option(name)->configurable(false);
}

void Command::only_for_command(const std::string &name) {
  state->own_section_only.insert(app->get_option(name));
}

void Command::note_if_from_checkout(const std::string &name, bool &result) {
  state->from_checkout[app->get_option(name)] = &result;
}

void Command::note_if_given_for_command(const std::string &name, bool &result) {
  state->given_for_command[app->get_option(name)] = &result;
}

void Command::exclusive(const std::string &name, const std::string &other) {
  app->get_option(name)->excludes(app->get_option(other));
}

void Command::trailing_flags(std::vector<std::string> &flags) {
  app->footer("Compiler flags go after \"--\".");
  app->preparse_callback([&flags, state = state](size_t) {
    if (state->trailing)
      flags = *std::exchange(state->trailing, std::nullopt);
  });
}

void Command::on_run(Action action) {
  app->callback([state = state, action = std::move(action)] { state->action = action; });
}

void Command::add_manual_and_completions() {
  auto shell = std::make_shared<std::string>("bash");
  Command completion = subcommand("completion", "Print the completions for a shell");
  completion.choice("shell", *shell, {"bash", "fish", "zsh"}, "The shell");
  completion.on_run([app = app, shell] {
    llvm::outs() << completions(help_of(*app), *shell);
    return ExitCode::fine;
  });
  subcommand("manual", "Print the manual page, for 'man -l -'").on_run([app = app] {
    llvm::outs() << manual_page(help_of(*app), DWARFCOV_VERSION);
    return ExitCode::fine;
  });
}

int run_command_line(int argc, char **argv, void (*declare)(Command program)) {
  // A write past `ulimit -f` then fails like one to a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  CLI::App app("Measures how much of an optimized program a debugger can show.", "dwarfcov");
  app.set_version_flag("--version", "dwarfcov " DWARFCOV_VERSION);
  Command::ParseState state;
  declare(Command(app, state));
  app.require_subcommand(0, 1);

  char **dashes = std::find(argv, argv + argc, std::string_view("--"));
  if (dashes != argv + argc)
    state.trailing.emplace(dashes + 1, argv + argc);
  try {
    app.parse(dashes - argv, argv);
  } catch (const CLI::Success &request) {
    return app.exit(request);
  } catch (const CLI::ParseError &error) {
    return report_error(llvm::createStringError(llvm::Twine(error.what()) + "; see --help"));
  }
  if (!state.action) {
    llvm::errs() << app.help();
    return static_cast<int>(ExitCode::bad_input);
  }
  if (state.trailing)
    return report_error(llvm::createStringError("this command takes nothing after \"--\""));
  if (llvm::Error error = apply_settings(app, state))
    return report_error(std::move(error));

  llvm::Expected<ExitCode> code = state.action();
  if (llvm::outs().flush(), llvm::outs().has_error()) {
    std::string cause = llvm::outs().error().message();
    llvm::outs().clear_error();
    llvm::consumeError(code.takeError());
    return report_error(fail(ErrorKind::run_failed, "cannot write the result: " + cause));
  }
  return code ? static_cast<int>(*code) : report_error(code.takeError());
}

} // namespace dwarfcov
