#include "client/cli/manual_and_completions.h"

#include "llvm/ADT/StringExtras.h"

namespace dwarfcov {
namespace {

constexpr const char *manual_start = R"(.SH NAME
dwarfcov \- measure how much of an optimized program a debugger can show
.SH SYNOPSIS
.B dwarfcov
.I COMMAND
.RI [ OPTION ...]
.RB [ \-\-
.IR COMPILER-FLAG ...]
.SH DESCRIPTION
.B dwarfcov
measures how available each variable of an optimized program is, keeps the result for every commit,
and reports the commit that loses one.
Results go to standard output, and progress and errors to standard error.
.SH COMMANDS
)";

constexpr const char *manual_end = R"(.SH ENVIRONMENT
.TP
.B DWARFCOV_TOKEN
The token to show to a server.
.TP
.BI DWARFCOV_ OPTION
The value of a long option, such as DWARFCOV_MAX_DROP for \-\-max\-drop.
.SH FILES
.TP
.I dwarfcov.toml
Values of long options, from the nearest such file up to the top of the checkout.
.TP
.I ~/.local/share/dwarfcov/dwarfcov.db
The default database.
.SH EXIT STATUS
0 if all is well; 1 for a regression or finding; 2 for bad usage or input;
3 if the run failed or is partial; 4 if the base is not recorded.
.SH SEE ALSO
.IR /usr/share/doc/dwarfcov/README.md ,
.BR llvm\-dwarfdump (1)
)";

std::string replaced(llvm::StringRef text, char special, llvm::StringRef with) {
  return llvm::join(llvm::split(text, special), with);
}

std::string as_roff(const std::string &text) {
  return "\\&" + replaced(replaced(text, '\\', "\\e"), '-', "\\-") + "\n";
}

std::string bash_case(const CommandHelp &command) {
  std::string text = "    " + command.name + ")\n      case $previous in\n";
  std::vector<std::string> names, words;
  for (const OptionHelp &option : command.options) {
    if (option.is_positional()) {
      llvm::append_range(words, option.choices);
      continue;
    }
    llvm::append_range(names, option.names);
    if (option.takes_value)
      text += "        " + llvm::join(option.names, "|") + ") words='" +
              llvm::join(option.choices, " ") + "' ;;\n";
  }
  return text + "        *) [[ $current == -* ]] && words='" + llvm::join(names, " ") +
         "' || words='" + llvm::join(words, " ") + "' ;;\n      esac ;;\n";
}

/// Where the script offers no words, bash offers files.
std::string bash_completions(const CommandHelp &program) {
  std::string names, cases;
  for (const CommandHelp &command : program.commands) {
    names += command.name + " ";
    cases += bash_case(command);
  }
  return "_dwarfcov() {\n"
         "  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]} words=\n"
         "  case ${COMP_WORDS[1]} in\n" +
         cases + "  esac\n  ((COMP_CWORD == 1)) && words='" + names +
         "--help --version'\n"
         "  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
         "}\ncomplete -o default -F _dwarfcov dwarfcov\n";
}

std::string fish_completions(const CommandHelp &program) {
  auto described = [](const std::string &help) {
    return " -d '" + replaced(replaced(help, '\\', "\\\\"), '\'', "\\'") + "'\n";
  };
  std::string text;
  for (const CommandHelp &command : program.commands) {
    text += "complete -c dwarfcov -n __fish_use_subcommand -f -a " + command.name +
            described(command.summary);
    for (const OptionHelp &option : command.options) {
      if (option.is_positional() && option.choices.empty())
        continue;
      text += "complete -c dwarfcov -n '__fish_seen_subcommand_from " + command.name + "'";
      for (llvm::StringRef name : option.names)
        if (!option.is_positional())
          text += (name.starts_with("--") ? " -l " : " -s ") + name.ltrim('-').str();
      if (option.takes_value && !option.is_positional())
        text += " -r";
      if (!option.choices.empty())
        text += " -f -a '" + llvm::join(option.choices, " ") + "'";
      text += described(option.help);
    }
  }
  return text;
}

std::string zsh_completions(const CommandHelp &program) {
  auto quoted = [](const std::string &text) {
    return " \\\n      '" + replaced(text, '\'', "'\\''") + "'";
  };
  std::string commands, cases;
  for (const CommandHelp &command : program.commands) {
    commands += quoted(command.name + ":" + command.summary);
    cases += "  " + command.name + ") _arguments";
    for (const OptionHelp &option : command.options) {
      std::string values =
          option.choices.empty() ? "_files" : "(" + llvm::join(option.choices, " ") + ")";
      std::string help = replaced(replaced(option.help, '[', "\\["), ']', "\\]");
      for (const std::string &name : option.names)
        cases += quoted(option.is_positional() ? (llvm::Twine(":") + name + ":" + values).str()
                                               : (llvm::Twine("*") + name + "[" + help + "]" +
                                                  (option.takes_value ? ":value:" + values : ""))
                                                     .str());
    }
    cases += quoted("*:file:_files") + " ;;\n";
  }
  return "#compdef dwarfcov\nif ((CURRENT == 2)); then\n  local -a commands=(" + commands +
         ")\n  _describe command commands\n  return\nfi\nshift words\n((CURRENT--))\n"
         "case $words[1] in\n" +
         cases + "esac\n";
}

} // namespace

std::string manual_page(const CommandHelp &program, const std::string &version) {
  std::string page = R"(.TH DWARFCOV 1 "" "dwarfcov )" + version + "\"\n" + manual_start;
  for (const CommandHelp &command : program.commands) {
    page += ".SS " + as_roff(command.name) + as_roff(command.summary + ".");
    for (const OptionHelp &option : command.options) {
      if (option.names.back() == "--help")
        continue;
      std::string usage = option.is_positional() ? llvm::StringRef(option.names[0]).upper()
                                                 : llvm::join(option.names, ", ");
      if (!option.choices.empty())
        usage = option.is_positional()
                    ? llvm::join(option.choices, " | ")
                    : llvm::join_items(" ", usage, llvm::join(option.choices, " | "));
      else if (option.takes_value && !option.is_positional())
        usage += " VALUE";
      page += ".TP\n.B " + as_roff(usage) + as_roff(option.help);
    }
  }
  return page + manual_end;
}

std::string completions(const CommandHelp &program, const std::string &shell) {
  return shell == "bash"   ? bash_completions(program)
         : shell == "fish" ? fish_completions(program)
                           : zsh_completions(program);
}

} // namespace dwarfcov
