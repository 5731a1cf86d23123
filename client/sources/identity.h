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

  /// Adds --project, --series and --repository.
  void add_for_reading(Command &command);
  /// Adds --commit, --parent and --branch as well.
  void add_for_recording(Command &command);
};

/// What a run was made from, for telling whether those files are a commit's.
struct RunInputs {
  enum class Kind {
    named_files,
    /// A build was configured from the checkout, so any file of that may affect the run.
    build,
    /// As for `build`, but they may have been built elsewhere, from a commit that the user names.
    binaries,
  };
  Kind kind = Kind::named_files;
  /// The absolute paths of the files that were read.
  std::vector<std::string> files;
  /// Untracked files in this directory are the build's output, and do not count as changes.
  std::string build_directory;
};

struct RunOrigin {
  v1::Origin origin;
  /// Says how the inputs differ from the commit's files. Empty if they do not.
  std::string note;
};

class Identity {
public:
  /// Asks the checkout that holds `directory`, or else the one that holds the working directory.
  static llvm::Expected<Identity> find(const IdentityOptions &options,
                                       const std::string &directory = "");

  /// Returns this identity for another commit, on `branch` unless the options name one.
  Identity at(const std::string &commit, const std::string &branch) const;

  const std::optional<Repository> &checkout() const { return repository; }
  /// The CI job, whose fields are empty unless it is about this checkout's commit.
  const Pipeline &pipeline() const { return job; }
  std::string project() const;
  std::string branch() const;
  /// The checkout's folder, or else the working directory.
  std::string root() const;
  /// A file of a report as it was in `commit`, which is read below `root` if that is the current
  /// one. Empty if it is not at hand.
  std::string source(const std::string &root, const std::string &commit,
                     const std::string &file) const;
  /// Returns the full hash, or `revision` itself if git does not know it. An empty `revision` means
  /// the current commit.
  std::string commit(const std::string &revision) const;
  /// The commit with its ancestors, branch and series.
  v1::Origin origin() const;
  /// Decides where to record a run. Outside a pipeline, inputs that differ from the commit's files
  /// go under the commit "worktree", so that trying an edit out replaces nothing.
  llvm::Expected<RunOrigin> origin_for(const RunInputs &inputs) const;

private:
  IdentityOptions options;
  std::optional<Repository> repository;
  Pipeline job;
};

} // namespace dwarfcov
