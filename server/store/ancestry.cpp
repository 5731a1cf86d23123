#include "server/store/ancestry.h"

#include "metrics/model/runs.h"
#include "server/store/commits.h"

#include "llvm/ADT/DenseSet.h"

#include <queue>
#include <unordered_map>

namespace dwarfcov {
namespace {

class HistoryWalker {
public:
  HistoryWalker(Transaction &tx, int64_t series, const std::string &branch)
      : tx(tx), series(series), branch(branch) {}

  History run(int64_t head, size_t limit);

private:
  struct Node {
    int64_t time = 0;
    std::vector<int64_t> parents;
    bool expanded = false;
    bool on_main_line = false;
    bool placed_by_time = false;
    bool listed = false;
  };

  Node &visit(int64_t commit);
  void list_if_measured(int64_t commit, Node &node);
  void extend_main_line();
  std::optional<int64_t> earlier_on_branch(int64_t time);
  bool descends_from_visited(int64_t commit);
  std::vector<History::Entry> ancestors_first(int64_t head);

  Transaction &tx;
  int64_t series;
  const std::string &branch;
  std::unordered_map<int64_t, Node> nodes;
  /// The times and ids of the commits still to expand, the latest first.
  std::priority_queue<std::pair<int64_t, int64_t>> frontier;
  /// The oldest commit reached so far by first parents.
  int64_t main_line_end = 0;
  size_t listed = 0;
  llvm::DenseSet<int64_t> descendants;
};

HistoryWalker::Node &HistoryWalker::visit(int64_t commit) {
  auto [entry, is_new] = nodes.try_emplace(commit);
  if (is_new) {
    entry->second.time = *tx.find("SELECT time FROM commits WHERE id = ?", commit);
    frontier.emplace(entry->second.time, commit);
  }
  return entry->second;
}

void HistoryWalker::list_if_measured(int64_t commit, Node &node) {
  if (node.listed)
    return;
  node.listed = tx.find("SELECT 1 FROM measured_runs WHERE commit_id = ? AND series = ?"
                        " AND (? OR +branch = ?)",
                        commit, series, int64_t{node.on_main_line}, branch)
                    .has_value();
  listed += node.listed;
}

/// Follows first parents as far as they are expanded, which a merged branch may have done early.
void HistoryWalker::extend_main_line() {
  while (true) {
    Node &node = nodes[main_line_end];
    node.on_main_line = true;
    if (!node.expanded)
      return;
    list_if_measured(main_line_end, node);
    if (node.parents.empty() || nodes[node.parents[0]].on_main_line)
      return;
    main_line_end = node.parents[0];
  }
}

bool HistoryWalker::descends_from_visited(int64_t commit) {
  std::vector<int64_t> pending = {commit};
  llvm::DenseSet<int64_t> seen = {commit};
  while (!pending.empty()) {
    int64_t next = pending.back();
    pending.pop_back();
    if (nodes.contains(next) || descendants.contains(next)) {
      descendants.insert(commit);
      return true;
    }
    for (int64_t parent : parents_of(tx, next))
      if (seen.insert(parent).second)
        pending.push_back(parent);
  }
  return false;
}

std::optional<int64_t> HistoryWalker::earlier_on_branch(int64_t time) {
  for (Rows rows =
           tx.query("SELECT commit_id FROM measured_runs JOIN commits ON commits.id = commit_id"
                    " WHERE series = ? AND branch = ? AND commit_time <= ? AND name != ?"
                    " ORDER BY commit_time DESC, measured_runs.id DESC",
                    series, branch, time, worktree_commit);
       rows.next();)
    if (!descends_from_visited(rows.integer(0)))
      return rows.integer(0);
  return std::nullopt;
}

std::vector<History::Entry> HistoryWalker::ancestors_first(int64_t head) {
  std::vector<History::Entry> order;
  llvm::DenseSet<int64_t> seen = {head};
  std::vector<std::pair<int64_t, size_t>> stack = {{head, 0}};
  while (!stack.empty()) {
    auto &[commit, next_parent] = stack.back();
    const Node &node = nodes[commit];
    if (next_parent < node.parents.size()) {
      if (int64_t parent = node.parents[next_parent++]; seen.insert(parent).second)
        stack.emplace_back(parent, 0);
      continue;
    }
    if (node.listed)
      order.push_back({commit, node.placed_by_time});
    stack.pop_back();
  }
  return order;
}

History HistoryWalker::run(int64_t head, size_t limit) {
  main_line_end = head;
  visit(head);
  while (listed <= limit) {
    if (frontier.empty()) {
      Node &oldest = nodes[main_line_end];
      std::optional<int64_t> earlier =
          oldest.parents.empty() ? earlier_on_branch(oldest.time) : std::nullopt;
      if (!earlier)
        break;
      oldest.parents.push_back(*earlier);
      visit(*earlier).placed_by_time = true;
    }
    int64_t commit = frontier.top().second;
    frontier.pop();
    Node &node = nodes[commit];
    node.parents = parents_of(tx, commit);
    node.expanded = true;
    for (int64_t parent : node.parents)
      visit(parent);
    extend_main_line();
    if (!node.on_main_line)
      list_if_measured(commit, node);
  }

  History history{ancestors_first(head), listed > limit};
  if (history.truncated)
    history.entries.erase(history.entries.begin(), history.entries.end() - limit);
  return history;
}

} // namespace

History load_history(Transaction &tx, int64_t series, const std::string &branch, int64_t head,
                     size_t limit) {
  return HistoryWalker(tx, series, branch).run(head, limit);
}

} // namespace dwarfcov
