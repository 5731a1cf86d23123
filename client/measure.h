// The steps from sources to a finished run, which `measure`, `explain` and `check-codegen` share.
#pragma once

#include "client/connection.h"
#include "client/identity.h"
#include "client/output.h"
#include "client/sources/project.h"

namespace dwarfcov {

struct MeasureCommandOptions {
  ProjectOptions project;
  std::vector<std::string> variants;
  std::vector<std::string> audits;
  /// Whether the run joins its series.
  bool record = true;
  std::string target;
  std::string toolchain;
  std::string scanner;
  bool no_sandbox = false;
  IdentityOptions identity;
  ConnectionOptions connection;
  OutputOptions output;

  /// All but the variants, the audits and whether to record.
  void add_to(Command &command);
};

/// Gets a run that has ended, and the exit code that it has earned so far.
using PrintRun =
    llvm::function_ref<llvm::Expected<ExitCode>(Connection &, const v1::Run &, ExitCode)>;

llvm::Expected<ExitCode> measure_then(MeasureCommandOptions &options, PrintRun print);

} // namespace dwarfcov
