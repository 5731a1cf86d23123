#include "client/repository.h"

#include "server/compile/files.h"
#include "server/compile/messages.h"

#include <deque>
#include <git2.h>

namespace dwarfcov {
namespace {

/// Calls one of libgit2's constructors, and owns the result, which is null if that failed.
template <typename Object, typename... Parameters, typename... Arguments>
std::unique_ptr<Object, void (*)(Object *)>
make(int (*create)(Object **, Parameters...), void (*destroy)(Object *), Arguments... arguments) {
  Object *object = nullptr;
  return {create(&object, arguments...) == 0 ? object : nullptr, destroy};
}

/// Starting libgit2 loads the system's certificates, which is worth avoiding outside a checkout.
bool may_be_in_checkout(std::filesystem::path directory) {
  std::error_code ignored;
  while (!std::filesystem::exists(directory / ".git", ignored)) {
    if (directory == directory.parent_path())
      return false;
    directory = directory.parent_path();
  }
  return true;
}

} // namespace

Repository::Repository(git_repository *opened) : repository(opened, git_repository_free) {}

llvm::Expected<std::optional<Repository>> Repository::find(const std::string &directory) {
  if (!may_be_in_checkout(directory))
    return std::nullopt;
  git_libgit2_init();
  // Containers often run as another user than the checkout's. We run nothing that it configures.
  git_libgit2_opts(GIT_OPT_SET_OWNER_VALIDATION, 0);
  std::array<const char *, 2> harmless = {"partialclone", "worktreeconfig"};
  git_libgit2_opts(GIT_OPT_SET_EXTENSIONS, harmless.data(), harmless.size());
  git_repository *opened = nullptr;
  int status =
      git_repository_open_ext(&opened, directory.c_str(), GIT_REPOSITORY_OPEN_CROSS_FS, nullptr);
  if (status == GIT_ENOTFOUND)
    return std::nullopt;
  if (status != 0)
    return llvm::createStringError("cannot read the git repository of " + directory + ": " +
                                   git_error_last()->message);
  Repository repository(opened);
  return git_repository_workdir(opened) ? std::optional(repository) : std::nullopt;
}

std::string Repository::root() const {
  return absolute_from("/", git_repository_workdir(repository.get()));
}

std::string Repository::name() const {
  auto origin = make(git_remote_lookup, git_remote_free, repository.get(), "origin");
  std::string address =
      origin && git_remote_url(origin.get()) ? git_remote_url(origin.get()) : root();
  llvm::StringRef name = llvm::StringRef(address).rtrim("/.");
  name.consume_back(".git");
  name = name.rtrim('/');
  return as_message(name.substr(name.find_last_of("/:") + 1));
}

std::string Repository::branch() const {
  auto head = make(git_reference_lookup, git_reference_free, repository.get(), "HEAD");
  llvm::StringRef target = head ? git_reference_symbolic_target(head.get()) : nullptr;
  return target.consume_front("refs/heads/") ? as_message(target) : "";
}

std::optional<std::string> Repository::resolve(const std::string &revision) const {
  std::string spec = revision + "^{commit}";
  auto commit = make(git_revparse_single, git_object_free, repository.get(), spec.c_str());
  return commit ? std::optional<std::string>(git_oid_tostr_s(git_object_id(commit.get())))
                : std::nullopt;
}

std::optional<std::string> Repository::file_at(const std::string &hash,
                                               const std::string &path) const {
  std::string spec = hash + ":" + path;
  auto object = make(git_revparse_single, git_object_free, repository.get(), spec.c_str());
  if (!object || git_object_type(object.get()) != GIT_OBJECT_BLOB)
    return std::nullopt;
  const auto *blob = reinterpret_cast<const git_blob *>(object.get());
  return std::string(static_cast<const char *>(git_blob_rawcontent(blob)), git_blob_rawsize(blob));
}

std::vector<v1::Commit> Repository::history(const std::string &hash, size_t limit) const {
  std::vector<v1::Commit> commits;
  std::deque<std::string> pending = {hash};
  std::set<std::string> seen = {hash};
  for (; !pending.empty() && commits.size() < limit; pending.pop_front()) {
    git_oid id;
    git_oid_fromstr(&id, pending.front().c_str());
    auto found = make(git_commit_lookup, git_commit_free, repository.get(), &id);
    if (!found) // Past the edge of a shallow clone.
      continue;
    v1::Commit &commit = commits.emplace_back();
    commit.set_id(pending.front());
    commit.set_time(git_commit_time(found.get()));
    commit.set_subject(
        as_message(llvm::StringRef(git_commit_summary(found.get())).take_front(200)));
    for (unsigned i = 0; i < git_commit_parentcount(found.get()); ++i) {
      commit.add_parents(git_oid_tostr_s(git_commit_parent_id(found.get(), i)));
      if (seen.insert(commit.parents(i)).second)
        pending.push_back(commit.parents(i));
    }
  }
  return commits;
}

std::set<std::string> Repository::changed_files() const {
  git_status_options options;
  git_status_options_init(&options, GIT_STATUS_OPTIONS_VERSION);
  options.flags = GIT_STATUS_OPT_EXCLUDE_SUBMODULES;
  auto list = make(git_status_list_new, git_status_list_free, repository.get(), &options);
  std::set<std::string> paths;
  for (size_t i = 0; list && i < git_status_list_entrycount(list.get()); ++i) {
    const git_status_entry *entry = git_status_byindex(list.get(), i);
    const git_diff_delta *delta =
        entry->index_to_workdir ? entry->index_to_workdir : entry->head_to_index;
    paths.insert(absolute_from(root(), delta->new_file.path));
  }
  return paths;
}

} // namespace dwarfcov
