// Which project and commit a command is about: what its options say, or else what its pipeline and
// git say, or else the folder's name and the commit "worktree".
#pragma once

#include "client/cli/command.h"
#include "client/sources/pipeline.h"
#include "client/sources/repository.h"
#include "metrics/model/runs.h"

namespace dwarfcov {

struct IdentityOptions {
  std::string project;
  std::string series;
  std::string commit;
  std::vector<std::string> parents;
  std::string branch;
  /// A checkout other than that of the sources.
  std::string repository;

  /// --project, --series and --repository.
  void add_for_reading(Command &command);
  /// All of them.
  void add_for_recording(Command &command);
};

/// What a run was made from, for telling whether that is a commit's.
struct RunInputs {
  enum class Kind {
    named_files,
    /// A build was configured from the checkout, so any file of that may have had a say.
    build,
    /// The same, but it may also have been built elsewhere, from a commit that the user names.
    binaries,
  };
  Kind kind = Kind::named_files;
  /// Absolute paths.
  std::vector<std::string> files;
  /// Where untracked files are the build's own work.
  std::string build_directory;
};

struct RunOrigin {
  v1::Origin origin;
  /// Empty if the inputs are the commit's.
  std::string note;
};

class Identity {
public:
  /// Asks the checkout that holds `directory`, or else the one that holds the working directory.
  static llvm::Expected<Identity> find(const IdentityOptions &options,
                                       const std::string &directory = "");

  /// The same, for another commit, and by default on `branch` if that is not empty.
  Identity at(const std::string &commit, const std::string &branch) const;

  const std::optional<Repository> &checkout() const { return repository; }
  /// Empty unless the job is about this checkout's commit.
  const Pipeline &pipeline() const { return job; }
  std::string project() const;
  std::string branch() const;
  /// The checkout's folder, or else the working directory.
  std::string root() const;
  /// A file of a report as it was in `commit`, which is read below `root` if that is the current
  /// one. Empty if it is not at hand.
  std::string source(const std::string &root, const std::string &commit,
                     const std::string &file) const;
  /// The full hash if git knows `revision`, and else `revision` itself. Empty means the current
  /// one.
  std::string commit(const std::string &revision) const;
  /// The commit with its ancestors, branch and series.
  v1::Origin origin() const;
  /// Where to record a run. Outside a pipeline, inputs that differ from the commit's files go under
  /// the commit "worktree", so that trying an edit out replaces nothing.
  llvm::Expected<RunOrigin> origin_for(const RunInputs &inputs) const;

private:
  IdentityOptions options;
  std::optional<Repository> repository;
  Pipeline job;
};

} // namespace dwarfcov
