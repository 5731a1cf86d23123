#include "client/sources/repository.h"

#include "support/files.h"
#include "support/text.h"

#include "llvm/ADT/STLExtras.h"

#include <deque>
#include <git2.h>
#include <set>

namespace dwarfcov {
namespace {

/// Calls one of libgit2's constructors, and owns the result, which is null if that failed.
template <typename Object, typename... Parameters, typename... Arguments>
std::unique_ptr<Object, void (*)(Object *)> git_owned(int (*create)(Object **, Parameters...),
                                                      void (*destroy)(Object *),
                                                      Arguments... arguments) {
  Object *object = nullptr;
  return {create(&object, arguments...) == 0 ? object : nullptr, destroy};
}

} // namespace

Repository::Repository(git_repository *opened) : repository(opened, git_repository_free) {}

llvm::Expected<std::optional<Repository>> Repository::find(const std::string &directory) {
  // Starting libgit2 loads the system's certificates, which is worth avoiding outside a checkout.
  if (!checkout_of(directory))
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
  auto origin = git_owned(git_remote_lookup, git_remote_free, repository.get(), "origin");
  std::string address = origin && git_remote_url(origin.get())
                            ? git_remote_url(origin.get())
                            : git_repository_commondir(repository.get());
  llvm::StringRef name = llvm::StringRef(address).rtrim("/.");
  name.consume_back(".git");
  name = name.rtrim('/');
  return as_message(name.substr(name.find_last_of("/:") + 1));
}

std::string Repository::branch() const {
  auto head = git_owned(git_reference_lookup, git_reference_free, repository.get(), "HEAD");
  llvm::StringRef target = head ? git_reference_symbolic_target(head.get()) : nullptr;
  return target.consume_front("refs/heads/") ? as_message(target) : "";
}

std::optional<std::string> Repository::resolve(const std::string &revision) const {
  std::string spec = revision + "^{commit}";
  auto commit = git_owned(git_revparse_single, git_object_free, repository.get(), spec.c_str());
  return commit ? std::optional<std::string>(git_oid_tostr_s(git_object_id(commit.get())))
                : std::nullopt;
}

std::optional<std::string> Repository::file_at(const std::string &hash,
                                               const std::string &path) const {
  std::string spec = hash + ":" + path;
  auto object = git_owned(git_revparse_single, git_object_free, repository.get(), spec.c_str());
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
    auto found = git_owned(git_commit_lookup, git_commit_free, repository.get(), &id);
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

llvm::Expected<std::vector<v1::Commit>> Repository::first_parents(const std::string &range) const {
  auto [from, to] = llvm::StringRef(range).contains("..")
                        ? llvm::StringRef(range).split("..")
                        : std::pair(llvm::StringRef(), llvm::StringRef(range));
  std::optional<std::string> first = from.empty() ? "" : resolve(from.str());
  std::optional<std::string> next = resolve(to.empty() ? "HEAD" : to.str());
  if (!first || !next)
    return llvm::createStringError("git does not know the commit '" + (first ? to : from) + "'");
  std::vector<v1::Commit> commits;
  std::string end = from.empty() ? "" : merge_base(*next, {*first}).value_or(*first);
  git_oid end_id, id;
  git_oid_fromstr(&end_id, end.c_str());
  while (next && *next != end) {
    git_oid_fromstr(&id, next->c_str());
    std::vector<v1::Commit> found = history(*next, 1);
    // The range's start may have been merged in, and then the first parents pass it by.
    if (found.empty() || (!end.empty() && found[0].time() <= history(end, 1)[0].time() &&
                          git_graph_descendant_of(repository.get(), &end_id, &id) == 1))
      break;
    commits.push_back(found[0]);
    next = found[0].parents().empty() ? std::nullopt : std::optional(found[0].parents(0));
  }
  if (commits.empty())
    return llvm::createStringError("there is no commit in " + range + "; the older one goes first");
  return commits;
}

std::optional<std::string> Repository::merge_base(const std::string &revision,
                                                  const std::vector<std::string> &others) const {
  std::vector<git_oid> ids;
  for (const std::string &name :
       llvm::concat<const std::string>(llvm::ArrayRef(revision), others)) {
    if (std::optional<std::string> hash = name.empty() ? std::nullopt : resolve(name))
      git_oid_fromstr(&ids.emplace_back(), hash->c_str());
    else if (ids.empty())
      return std::nullopt;
  }
  git_oid base;
  if (ids.size() < 2 || git_merge_base_many(&base, repository.get(), ids.size(), ids.data()) != 0)
    return std::nullopt;
  return git_oid_tostr_s(&base);
}

std::string Repository::default_branch() const {
  auto head = git_owned(git_reference_lookup, git_reference_free, repository.get(),
                        "refs/remotes/origin/HEAD");
  llvm::StringRef target = head ? git_reference_symbolic_target(head.get()) : nullptr;
  // A shallow clone has one branch, and calls that origin's head whichever it is.
  if (target.consume_front("refs/remotes/origin/") && !git_repository_is_shallow(repository.get()))
    return as_message(target);
  for (std::string name : {"main", "master"})
    if (resolve(name) || resolve("origin/" + name))
      return name;
  return "";
}

bool Repository::is_missing_from(const std::string &branch, const std::string &hash) const {
  std::vector<std::string> tips = {"refs/heads/" + branch, "refs/remotes/origin/" + branch};
  return !git_repository_is_shallow(repository.get()) && (resolve(tips[0]) || resolve(tips[1])) &&
         merge_base(hash, tips) != hash;
}

} // namespace dwarfcov
