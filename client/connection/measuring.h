// The steps from sources to a finished run, which all the commands that compile share.
#pragma once

#include "client/cli/output.h"
#include "client/connection/connection.h"
#include "client/sources/identity.h"
#include "client/sources/project.h"

namespace dwarfcov {

struct MeasureCommandOptions {
  ProjectOptions project;
  std::vector<std::string> variants;
  /// The audits that the command always makes, and for each other audit whether its flag is set.
  std::vector<std::string> audits;
  std::map<std::string, bool> audit_flags;
  /// Whether the run joins its series.
  bool record = true;
  /// Whether the command records for the gate, as every command in a pipeline does.
  bool for_gate = false;
  /// A recorded run of a compilation database has the variant `build` if it can. With this, it
  /// must.
  bool needs_build = false;
  /// What `ci` judges the run by. Empty for other commands.
  v1::CompareRequest gate;
  std::string target;
  std::string toolchain;
  std::string scanner;
  std::vector<std::string> pass_plugins;
  bool no_sandbox = false;
  IdentityOptions identity;
  ConnectionOptions connection;
  OutputOptions output;

  /// Adds every option except those for the variants, the audits and whether to record.
  void add_to(Command &command, const std::vector<std::string> &more_formats = {});
  void add_variants_and_audits(Command &command);
  void add_pass_plugins(Command &command);
  std::vector<std::string> all_audits() const;
  /// Makes the toolchain one that loads `pass_plugins`. Its name gives its runs a series of their
  /// own.
  llvm::Error use_pass_plugins();
};

llvm::Error check_variant_entry(const std::string &entry);

llvm::Expected<Connection> open_for_measuring(const MeasureCommandOptions &options);

/// Uploads and submits `project`, and waits for the run to end.
llvm::Expected<v1::Run> measure_project(const MeasureCommandOptions &options,
                                        const Project &project, const Identity &identity,
                                        Connection &connection, const std::stop_token &stop);

struct Measurement {
  Identity identity;
  Connection connection;
  v1::Run run;
  /// It has no units if binaries were measured.
  Project project;
};

/// Loads, submits and measures the sources in the work tree.
llvm::Expected<Measurement> measure(const MeasureCommandOptions &options,
                                    const std::stop_token &stop);

/// Prints a run that has ended. It gets the exit code so far, and returns the final one.
using PrintRun =
    llvm::function_ref<llvm::Expected<ExitCode>(Connection &, const v1::Run &, ExitCode)>;

llvm::Expected<ExitCode> measure_and_print(MeasureCommandOptions &options, PrintRun print);

} // namespace dwarfcov
