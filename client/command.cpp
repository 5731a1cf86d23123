#include "client/command.h"

#include "llvm/Support/raw_ostream.h"

#include <CLI/CLI.hpp>

namespace dwarfcov {
namespace {

class ExitError : public llvm::ErrorInfo<ExitError> {
public:
  static inline char ID = 0;
  ExitError(ExitCode code, std::string text) : code(code), text(std::move(text)) {}
  void log(llvm::raw_ostream &out) const override { out << text; }
  std::error_code convertToErrorCode() const override { return llvm::inconvertibleErrorCode(); }

  ExitCode code;
  std::string text;
};

std::string refuse_negative(const std::string &text) {
  return text.starts_with('-') ? text + " is negative" : "";
}

int report(llvm::Error error) {
  ExitCode code = ExitCode::bad_input;
  llvm::handleAllErrors(std::move(error), [&](const llvm::ErrorInfoBase &info) {
    if (info.isA<ExitError>())
      code = static_cast<const ExitError &>(info).code;
    llvm::errs() << "dwarfcov: " << info.message() << "\n";
  });
  return static_cast<int>(code);
}

} // namespace

llvm::Error exit_error(ExitCode code, const llvm::Twine &message) {
  return llvm::make_error<ExitError>(code, message.str());
}

Command Command::subcommand(const std::string &name, const std::string &help) {
  return {*app->add_subcommand(name, help), *session};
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
      ->check(refuse_negative);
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

void Command::trailing_flags(std::vector<std::string> &flags) {
  app->footer("Compiler flags go after \"--\".");
  app->preparse_callback([&flags, session = session](size_t) {
    if (session->trailing)
      flags = *std::exchange(session->trailing, std::nullopt);
  });
}

void Command::on_run(Action action) {
  app->callback([session = session, action = std::move(action)] { session->chosen = action; });
}

int run_command_line(int argc, char **argv, void (*declare)(Command program)) {
  CLI::App app("Measures how much of an optimized program a debugger can show.", "dwarfcov");
  app.set_version_flag("--version", "dwarfcov " DWARFCOV_VERSION);
  Command::Session session;
  declare(Command(app, session));
  app.require_subcommand(0, 1);

  char **dashes = std::find(argv, argv + argc, std::string_view("--"));
  if (dashes != argv + argc)
    session.trailing.emplace(dashes + 1, argv + argc);
  try {
    app.parse(dashes - argv, argv);
  } catch (const CLI::Success &request) {
    return app.exit(request);
  } catch (const CLI::ParseError &error) {
    return report(llvm::createStringError(llvm::Twine(error.what()) + "; see --help"));
  }
  if (!session.chosen) {
    llvm::errs() << app.help();
    return static_cast<int>(ExitCode::bad_input);
  }
  if (session.trailing)
    return report(llvm::createStringError("this command takes nothing after \"--\""));

  llvm::Expected<ExitCode> code = session.chosen();
  return code ? static_cast<int>(*code) : report(code.takeError());
}

} // namespace dwarfcov
