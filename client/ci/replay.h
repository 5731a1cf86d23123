// Measures earlier commits in a scratch clone, so that the user's work tree is never touched.
//
// Every path that leads into the checkout, the working directory too, is mapped into the clone.
// When the commits are a compiler's, that maps the toolchain's path and not those of the sources.
#pragma once

#include "client/connection/measuring.h"
#include "support/files.h"

namespace dwarfcov {

struct ReplayOptions {
  MeasureCommandOptions measure;
  /// A shell command that prepares each commit, run in the clone.
  std::string configure;

  void add_to(Command &command);
};

class Replay {
public:
  /// `tip` is the revision that the commits lead up to, which may name their branch.
  static llvm::Expected<Replay> start(const ReplayOptions &options, llvm::StringRef tip,
                                      const std::stop_token &stop);

  const Repository &repository() const { return *identity.checkout(); }
  Connection &connection() { return service; }

  /// The commit's run, measured now unless a complete one with the same flags is recorded. If the
  /// commit does not build, this tells why and gives a run in the failed state.
  llvm::Expected<v1::Run> run_of(const v1::Commit &commit);

private:
  Replay(const ReplayOptions &options, Identity identity, Connection service,
         ScratchDirectory scratch, std::stop_token stop);

  llvm::Expected<std::optional<v1::Run>> find_recorded_run(const std::string &commit);
  llvm::Expected<Project> check_out(const std::string &commit);
  llvm::Error adapt_to_clone(Project &project) const;
  std::string path_in_clone(const std::string &path) const;

  ReplayOptions options;
  Identity identity;
  Connection service;
  ScratchDirectory scratch;
  std::stop_token stop;
  std::string clone;
  /// Runs git in the clone.
  std::optional<Git> git;
  std::string branch;
  std::string directory;
  /// The first run with results, which tells the series and variants that the options mean.
  std::optional<v1::Run> reference_run;
};

} // namespace dwarfcov
