#include "client/sources/identity.h"

#include "client/sources/work_tree.h"
#include "support/files.h"
#include "support/text.h"

#include "metrics/model/runs.h"
#include "llvm/Support/JSON.h"

namespace dwarfcov {
namespace {

/// How many commits may pass between two measured ones before a trend has to fall back on time.
constexpr size_t ancestors_to_send = 1000;

/// Returns the changed paths that affect `inputs`.
std::set<std::string> changed_inputs(const RunInputs &inputs, const WorkTreeChanges &changes,
                                     const std::string &root) {
  std::set<std::string> changed;
  // A file that is gone, or a link that leads elsewhere, changes which files are read.
  for (const std::string &path : changes.tracked)
    if (std::error_code ignored;
        !std::filesystem::is_regular_file(std::filesystem::symlink_status(path, ignored)))
      changed.insert(path);
  for (const std::string &file : inputs.files)
    for (const std::string &path : {file, real_directory("/", file)})
      if (contains_path_or_parent(changes.tracked, path) ||
          (contains_path_or_parent(changes.untracked, path) &&
           (is_within(root, inputs.build_directory) || !is_within(path, inputs.build_directory))))
        changed.insert(path);
  return changed;
}

} // namespace

void IdentityOptions::add_for_reading(Command &command) {
  command.option("--project", project, "The project (default: the repository's or folder's name)");
  command.option("--series", series, "The series, such as clang-22/x86_64-linux-gnu");
  command.option("--repository", repository,
                 "Take the commits from this checkout, such as the compiler's");
}

void IdentityOptions::add_for_recording(Command &command) {
  add_for_reading(command);
  command.option("--commit", commit, "The commit to record for (default: HEAD, or \"worktree\")");
  command.option("--parent", parents, "Its parent; repeat for a merge (default: from git)");
  command.option("--branch", branch, "Its branch (default: from git)");
}

llvm::Expected<Identity> Identity::find(const IdentityOptions &options,
                                        const std::string &directory) {
  std::vector<std::string> names = {options.project, options.series, options.commit,
                                    options.branch};
  llvm::append_range(names, options.parents);
  for (const std::string &name : names)
    if (!llvm::json::isUTF8(name))
      return llvm::createStringError("the name '" + as_message(name) + "' is not valid UTF-8");
  Identity identity;
  identity.options = options;
  std::vector<std::string> starts = {directory, std::filesystem::current_path()};
  if (!options.repository.empty())
    starts = {std::filesystem::absolute(options.repository)};
  for (const std::string &start : starts)
    if (!start.empty() && !identity.repository)
      if (llvm::Error error = Repository::find(start).moveInto(identity.repository)) {
        if (options.project.empty())
          return llvm::createStringError(llvm::toString(std::move(error)) +
                                         "; with --project and --commit, git is not needed");
        llvm::consumeError(std::move(error));
      }
  for (const std::string &name :
       llvm::concat<const std::string>(llvm::ArrayRef(options.commit), options.parents))
    if (identity.repository && name.find_first_of("~^") != std::string::npos &&
        !identity.repository->resolve(name))
      return llvm::createStringError("git does not know the commit '" + name + "'");
  if (!options.repository.empty() && !identity.repository)
    return llvm::createStringError("--repository " + options.repository + ": not a git checkout");

  std::optional<std::string> head =
      identity.repository ? identity.repository->resolve("HEAD") : std::nullopt;
  llvm::Expected<Pipeline> job =
      read_pipeline(head ? identity.repository->history(*head, 1)[0] : v1::Commit());
  if (!job)
    return job.takeError();
  // A job may check out other repositories too.
  if (!identity.repository || head == job->commit || head == job->source_commit)
    identity.job = std::move(*job);
  return identity;
}

Identity Identity::at(const std::string &commit, const std::string &branch) const {
  Identity other = *this;
  other.options.commit = commit;
  if (options.branch.empty())
    other.options.branch = branch;
  return other;
}

std::string Identity::project() const {
  if (!options.project.empty())
    return options.project;
  if (!repository && !job.project.empty())
    return job.project;
  return repository ? repository->name()
                    : as_message(std::filesystem::current_path().filename().native());
}

std::string Identity::branch() const {
  if (!options.branch.empty())
    return options.branch;
  return job.branch.empty() && repository ? repository->branch() : job.branch;
}

std::string Identity::root() const {
  return repository ? repository->root() : std::filesystem::current_path().string();
}

std::string Identity::source(const std::string &root, const std::string &commit,
                             const std::string &file) const {
  std::filesystem::path path = std::filesystem::path(root) / file;
  if (repository && commit != this->commit("") && repository->resolve(commit) &&
      !file.starts_with('/'))
    return repository->file_at(commit, path.lexically_relative(repository->root())).value_or("");
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored))
    return "";
  return llvm::expectedToOptional(read_file(path)).value_or("");
}

std::string Identity::commit(const std::string &revision) const {
  if (repository && revision != worktree_commit)
    if (std::optional<std::string> hash = repository->resolve(revision.empty() ? "HEAD" : revision))
      return *hash;
  if (!revision.empty())
    return revision;
  return job.commit.empty() ? std::string(worktree_commit) : job.commit;
}

v1::Origin Identity::origin() const {
  v1::Origin origin;
  origin.set_project(project());
  origin.set_series(options.series);
  origin.set_branch(branch());
  v1::Commit &own = *origin.mutable_commit();
  own.set_id(commit(options.commit));

  bool is_worktree = own.id() == worktree_commit;
  std::optional<std::string> hash =
      repository ? repository->resolve(is_worktree ? "HEAD" : own.id()) : std::nullopt;
  if (hash) {
    std::vector<v1::Commit> history = repository->history(*hash, ancestors_to_send);
    if (is_worktree)
      own.add_parents(*hash);
    else
      own = history.front();
    origin.mutable_ancestors()->Add(history.begin() + !is_worktree, history.end());
  }
  if (is_worktree)
    own.set_time(std::time(nullptr));
  if (!options.parents.empty())
    own.clear_parents();
  for (const std::string &parent : options.parents)
    if (!parent.empty())
      own.add_parents(commit(parent));
  if (!job.branch.empty() && origin.branch() == job.branch)
    origin.set_branch_evidence(v1::Origin::BRANCH_EVIDENCE_CONFIRMED);
  else if (hash && !options.branch.empty() && repository->is_missing_from(options.branch, *hash))
    origin.set_branch_evidence(v1::Origin::BRANCH_EVIDENCE_CONTRADICTED);
  std::string main = hash ? repository->default_branch() : "";
  // Only a guess leads to those two, and the server makes the same one.
  if (!job.default_branch.empty() || (job.commit.empty() && main != "main" && main != "master"))
    origin.set_default_branch(job.default_branch.empty() ? main : job.default_branch);
  if (!main.empty() && main != origin.branch() && repository->is_missing_from(main, *hash))
    origin.add_absent_from(main);
  return origin;
}

llvm::Expected<RunOrigin> Identity::origin_for(const RunInputs &inputs) const {
  RunOrigin run_origin{.origin = origin()};
  std::string id = run_origin.origin.commit().id();
  std::string head = repository ? repository->resolve("HEAD").value_or("") : "";
  if (head.empty() || (id != worktree_commit && repository->resolve(id) != id))
    return run_origin;
  if (id == worktree_commit) {
    llvm::Expected<WorkTreeChanges> changes = changes_since(root(), head);
    if (!changes)
      return changes.takeError();
    run_origin.origin.set_changes_digest(changes->digest(head));
    return run_origin;
  }
  bool is_other_repository = !options.repository.empty();
  if (id != head && (is_other_repository || inputs.kind == RunInputs::Kind::binaries))
    return run_origin;

  llvm::Expected<WorkTreeChanges> changes = changes_since(root(), id);
  if (!changes)
    return changes.takeError();
  std::set<std::string> changed = changed_inputs(inputs, *changes, root());
  if (changed.empty() && (is_other_repository || inputs.kind != RunInputs::Kind::named_files))
    changed = changes->tracked;
  if (changed.empty())
    return run_origin;

  std::string files =
      count_text(changed.size(), "file") + ", such as " +
      as_message(std::filesystem::path(*changed.begin()).lexically_relative(root()).native());
  run_origin.note = id == head ? uncommitted_note + files
                               : other_checkout_note + commit_text(head) + ", and differs from " +
                                     commit_text(id) + " in " + files;
  if (job.commit.empty()) {
    Identity uncommitted = at(std::string(worktree_commit), "");
    uncommitted.options.parents.clear();
    run_origin.origin = uncommitted.origin();
    run_origin.origin.set_changes_digest(changes->digest(id));
    run_origin.note += ", so it is recorded as the commit 'worktree'";
  }
  if (id != head)
    run_origin.note += "; `dwarfcov backfill` measures other commits";
  return run_origin;
}

} // namespace dwarfcov
