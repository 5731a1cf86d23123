#include "server/store/commits.h"

#include "support/limits.h"

#include "llvm/ADT/StringExtras.h"

namespace dwarfcov {
namespace {

constexpr size_t max_parents = 256;

int64_t ensure_commit(Transaction &tx, int64_t project, const std::string &name, int64_t time) {
  if (auto id = tx.find("SELECT id FROM commits WHERE project = ? AND name = ?", project, name))
    return *id;
  return tx.insert("INSERT INTO commits (project, name, time) VALUES (?, ?, ?)", project, name,
                   time);
}

int64_t store_commit(Transaction &tx, int64_t project, const v1::Commit &commit) {
  int64_t time = commit.time() != 0 ? commit.time() : std::time(nullptr);
  int64_t id = ensure_commit(tx, project, commit.id(), time);
  if (commit.time() != 0 &&
      tx.execute("UPDATE commits SET time = ?1 WHERE id = ?2 AND time != ?1", time, id))
    tx.execute("UPDATE runs SET commit_time = ? WHERE commit_id = ?", time, id);
  if (!commit.subject().empty())
    tx.execute("UPDATE commits SET subject = substr(?1, 1, 200) WHERE id = ?2 AND subject = ''",
               commit.subject(), id);

  std::vector<int64_t> parents;
  for (const std::string &parent : commit.parents())
    parents.push_back(ensure_commit(tx, project, parent, time));
  if (!parents.empty() && parents != parents_of(tx, id)) {
    tx.execute("DELETE FROM parents WHERE child = ?", id);
    for (int64_t position = 0; int64_t parent : parents)
      tx.execute("INSERT INTO parents VALUES (?, ?, ?)", id, position++, parent);
  }
  return id;
}

llvm::Error check_commit(const v1::Commit &commit) {
  if (llvm::Error error = check_name(commit.id(), "commit", /*required=*/true))
    return error;
  for (const std::string &parent : commit.parents()) {
    if (llvm::Error error = check_name(parent, "parent", /*required=*/true))
      return error;
    if (parent == commit.id())
      return llvm::createStringError("commit '" + parent + "' is given as its own parent");
  }
  return limits::check(commit.parents_size(), max_parents, "parents of a commit");
}

} // namespace

llvm::Error check_name(const std::string &name, const llvm::Twine &what, bool required) {
  if (required && name.empty())
    return llvm::createStringError("the " + what + " is not named");
  if (llvm::any_of(name, [](unsigned char c) { return c < ' ' || c == 0x7f; }))
    return llvm::createStringError("the name of the " + what + " holds a control character");
  return limits::check(name.size(), limits::name_bytes, "bytes in the name of the " + what);
}

llvm::Error check_origin(const v1::Origin &origin) {
  if (llvm::Error error = check_name(origin.project(), "project", /*required=*/true))
    return error;
  if (llvm::Error error = check_name(origin.branch(), "branch", /*required=*/false))
    return error;
  if (llvm::Error error = check_name(origin.default_branch(), "default branch", /*required=*/false))
    return error;
  if (llvm::Error error = check_name(origin.series(), "series", /*required=*/false))
    return error;
  if (llvm::Error error = check_name(origin.changes_digest(), "changes", /*required=*/false))
    return error;
  if (llvm::Error error = limits::check(origin.ancestors_size(), limits::ancestors, "ancestors"))
    return error;
  for (const v1::Commit &ancestor : origin.ancestors())
    if (llvm::Error error = check_commit(ancestor))
      return error;
  return check_commit(origin.commit());
}

int64_t ensure_project(Transaction &tx, const std::string &name) {
  if (std::optional<int64_t> id = tx.find("SELECT id FROM projects WHERE name = ?", name))
    return *id;
  return tx.insert("INSERT INTO projects (name) VALUES (?)", name);
}

llvm::Expected<int64_t> find_project(Transaction &tx, const std::string &name) {
  if (llvm::Error error = check_name(name, "project", /*required=*/true))
    return error;
  Rows row = tx.query("SELECT id, is_public FROM projects WHERE name = ?", name);
  bool exists = row.next();
  if (!tx.viewer.sees(name, exists && row.integer(1)))
    return tx.viewer.refuse("project '" + name + "'");
  if (exists)
    return row.integer(0);
  std::vector<std::string> known;
  for (Rows rows = tx.query("SELECT name FROM projects ORDER BY id DESC LIMIT 10");
       tx.viewer.sees_all && rows.next();)
    known.push_back(rows.text(0));
  return fail(ErrorKind::not_found,
              "project '" + name + "' is not recorded" +
                  (known.empty() ? "" : "; the latest ones are " + llvm::join(known, ", ")));
}

int64_t store_commits(Transaction &tx, int64_t project, const v1::Origin &origin) {
  for (const v1::Commit &ancestor : origin.ancestors())
    store_commit(tx, project, ancestor);
  return store_commit(tx, project, origin.commit());
}

std::vector<int64_t> parents_of(Transaction &tx, int64_t commit) {
  return tx.find_all("SELECT parent FROM parents WHERE child = ? ORDER BY position", commit);
}

} // namespace dwarfcov
