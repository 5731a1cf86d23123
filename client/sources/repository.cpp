#include "client/sources/repository.h"

#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

#include "llvm/ADT/StringExtras.h"

namespace dwarfcov {
namespace {

/// Reads a commit as `git rev-list --header` prints it. Unlike git's other formats, that one has
/// the parents of a commit at the edge of a shallow clone.
v1::Commit parse_commit(llvm::StringRef text) {
  auto [header, message] = text.split("\n\n");
  v1::Commit commit;
  commit.set_id(header.split('\n').first.str());
  for (llvm::StringRef line : llvm::split(header, '\n')) {
    int64_t seconds = 0;
    if (line.consume_front("parent "))
      commit.add_parents(line.str());
    else if (line.starts_with("committer ") &&
             !line.rsplit(' ').first.rsplit(' ').second.getAsInteger(10, seconds))
      commit.set_time(seconds);
  }
  std::vector<llvm::StringRef> subject;
  for (llvm::StringRef line : llvm::split(message, '\n')) {
    if (line.trim().empty())
      break;
    subject.push_back(line.trim());
  }
  commit.set_subject(as_message(llvm::join(subject, " ").substr(0, 200)));
  return commit;
}

} // namespace

llvm::Expected<std::optional<Repository>> Repository::find(const std::string &directory) {
  std::optional<std::string> root = checkout_of(real_directory("/", directory));
  if (!root)
    return std::nullopt;
  Repository repository{Git(*root)};
  llvm::Expected<std::vector<std::string>> facts =
      repository.git.list({"rev-parse", "--is-shallow-repository", "--git-common-dir"}, '\n');
  if (!facts)
    return within("cannot read the git repository of " + directory, facts.takeError());
  repository.shallow = facts->front() == "true";
  repository.common_directory = real_directory(*root, facts->back());
  return repository;
}

std::string Repository::name() const {
  std::string address = git.line({"config", "--get", "remote.origin.url"});
  llvm::StringRef name = llvm::StringRef(address.empty() ? common_directory : address).rtrim("/.");
  name.consume_back(".git");
  name = name.rtrim('/');
  return as_message(name.substr(name.find_last_of("/:") + 1));
}

std::string Repository::branch() const {
  std::string head = git.line({"symbolic-ref", "--quiet", "HEAD"});
  llvm::StringRef name = head;
  return name.consume_front("refs/heads/") ? as_message(name) : "";
}

std::optional<std::string> Repository::resolve(const std::string &revision) const {
  auto [hash, is_new] = resolved.try_emplace(revision);
  if (is_new && !revision.starts_with('-') && !revision.starts_with('^'))
    hash->second = git.line({"rev-parse", "--verify", "--quiet", revision + "^{commit}"});
  return hash->second.empty() ? std::nullopt : std::optional(hash->second);
}

std::optional<std::string> Repository::file_at(const std::string &hash,
                                               const std::string &path) const {
  std::optional<std::string> commit = resolve(hash);
  return commit ? llvm::expectedToOptional(git.run({"cat-file", "blob", *commit + ":" + path}))
                : std::nullopt;
}

llvm::Expected<std::vector<v1::Commit>>
Repository::list_commits(std::vector<std::string> words) const {
  words.insert(words.begin(), {"rev-list", "--header"});
  words.emplace_back("--");
  llvm::Expected<std::vector<std::string>> texts = git.list(words);
  if (!texts)
    return texts.takeError();
  std::vector<v1::Commit> commits;
  std::ranges::transform(*texts, std::back_inserter(commits), parse_commit);
  return commits;
}

std::vector<v1::Commit> Repository::history(const std::string &hash, size_t limit) const {
  std::optional<std::vector<v1::Commit>> commits =
      llvm::expectedToOptional(list_commits({"--max-count=" + std::to_string(limit), hash}));
  if (commits && !commits->empty())
    return std::move(*commits);
  v1::Commit alone;
  alone.set_id(hash);
  return {alone};
}

llvm::Expected<std::vector<v1::Commit>> Repository::first_parents(const std::string &range) const {
  auto [from, to] = llvm::StringRef(range).contains("..")
                        ? llvm::StringRef(range).split("..")
                        : std::pair(llvm::StringRef(), llvm::StringRef(range));
  std::optional<std::string> first = from.empty() ? "" : resolve(from.str());
  std::optional<std::string> last = resolve(to.empty() ? "HEAD" : to.str());
  if (!first || !last)
    return llvm::createStringError("git does not know the commit '" + (first ? to : from) + "'");
  llvm::Expected<std::vector<v1::Commit>> commits =
      list_commits({"--first-parent", from.empty() ? *last : *first + ".." + *last});
  if (commits && commits->empty())
    return llvm::createStringError("there is no commit in " + range + "; the older one goes first");
  return commits;
}

std::optional<std::string> Repository::merge_base(const std::string &revision,
                                                  const std::vector<std::string> &others) const {
  std::optional<std::string> own = resolve(revision);
  std::vector<std::string> words = {"merge-base", own.value_or("")};
  for (const std::string &name : others)
    if (std::optional<std::string> hash = name.empty() ? std::nullopt : resolve(name))
      words.push_back(*hash);
  std::string base = own && words.size() > 2 ? git.line(words) : "";
  return base.empty() ? std::nullopt : std::optional(base);
}

std::string Repository::default_branch() const {
  // A shallow clone has one branch, and calls that origin's head whichever it is.
  std::string head =
      shallow ? "" : git.line({"symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"});
  if (llvm::StringRef name = head; name.consume_front("refs/remotes/origin/"))
    return as_message(name);
  for (std::string name : {"main", "master"})
    if (resolve(name) || resolve("origin/" + name))
      return name;
  return "";
}

bool Repository::is_missing_from(const std::string &branch, const std::string &hash) const {
  std::vector<std::string> tips = {"refs/heads/" + branch, "refs/remotes/origin/" + branch};
  return !shallow && (resolve(tips[0]) || resolve(tips[1])) && merge_base(hash, tips) != hash;
}

// `git clone --shared` would copy only the local branches of a shallow clone, and could not get the
// files that a partial clone lacks.
llvm::Expected<Git> Repository::make_scratch_clone(const std::string &path,
                                                   const std::stop_token &stop) const {
  llvm::Expected<Git> clone = Git::create_beside(git, path, stop);
  if (!clone)
    return clone;
  // The project's own scripts may ask for a tag, or for origin to find a submodule.
  llvm::Expected<std::string> references =
      git.run({"for-each-ref", "--format=%(objectname) %(refname)", "refs/tags", "refs/remotes"});
  if (!references)
    return references.takeError();
  std::map<std::string, std::string> files = {
      {"objects/info/alternates", common_directory + "/objects\n"}, {"packed-refs", *references}};
  if (shallow)
    if (llvm::Error error = read_file(common_directory + "/shallow").moveInto(files["shallow"]))
      return error;
  for (const auto &[name, content] : files)
    if (llvm::Error error = write_file(std::filesystem::path(path) / ".git" / name, content))
      return error;
  std::string origin = git.line({"config", "--get", "remote.origin.url"});
  if (llvm::Error error =
          clone->run({"config", "remote.origin.url", origin.empty() ? root() : origin}).takeError())
    return error;
  return clone;
}

llvm::Expected<Repository> Repository::fetch_history(const std::string &path,
                                                     const std::string &hash,
                                                     const std::string &branch,
                                                     size_t depth) const {
  llvm::Expected<Git> scratch = Git::create_beside(git, path);
  if (!scratch)
    return scratch.takeError();
  std::vector<std::string> words = {
      "fetch",  "--quiet", "--no-tags", "--filter=tree:0", "--depth=" + std::to_string(depth),
      "origin", hash};
  if (!branch.empty())
    words.push_back("refs/heads/" + branch + ":refs/remotes/origin/" + branch);
  if (llvm::Error error = scratch->run(words).takeError())
    return error;
  return Repository(Git(path));
}

} // namespace dwarfcov
