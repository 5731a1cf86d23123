// Results go to standard output, and everything else to standard error.
#pragma once

#include "client/cli/command.h"
#include "report/describe.h"
#include "report/json.h"
#include "support/console.h"

#include "llvm/Support/raw_ostream.h"

namespace dwarfcov {

struct OutputOptions {
  std::string format = "text";

  /// `more` are formats that the command prints by itself.
  void add_to(Command &command, const std::vector<std::string> &more = {});

  /// `context` is what else `describe` needs for this message.
  template <typename Message, typename... Context>
  void print(const Message &result, const Context &...context) const {
    llvm::outs() << (format == "json"       ? to_json(result)
                     : format == "markdown" ? describe(result, context...).markdown()
                                            : describe(result, context...).text());
    llvm::outs().flush();
  }
};

/// Tells the notes, failures and code mismatches of `run`, and returns the exit code it earns.
ExitCode tell_outcome(const v1::Run &run);

} // namespace dwarfcov
