// Prints a command's result to standard output. Notes and errors go to standard error.
#pragma once

#include "client/cli/command.h"
#include "report/describe.h"
#include "report/json.h"
#include "support/console.h"

#include "llvm/Support/raw_ostream.h"

namespace dwarfcov {

struct OutputOptions {
  std::string format = "text";

  /// Adds --format. `more` are further formats, which the command prints by itself.
  void add_to(Command &command, const std::vector<std::string> &more = {});

  /// Prints `result` in the chosen format. `context` is passed on to its overload of `describe`.
  template <typename Message, typename... Context>
  void print(const Message &result, const Context &...context) const {
    llvm::outs() << (format == "json"       ? to_json(result)
                     : format == "markdown" ? describe(result, context...).markdown()
                                            : describe(result, context...).text());
    llvm::outs().flush();
  }
};

/// Prints the notes, failures and code mismatches of `run`, and returns the exit code for them.
ExitCode tell_outcome(const v1::Run &run);

} // namespace dwarfcov
