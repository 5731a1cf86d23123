// A tracker knows, at each step, some facts about each variable, and turns them into a location.
//
// The facts about one variable are interned as a State. The dataflow analysis here carries states
// along the edges of the flow graph until they are stable. What a state is, and how states join, is
// up to the tracker. A state at a loop header only ever shrinks, so the analysis ends.
#pragma once

#include "passes/trackers/location.h"
#include "passes/variables/assignments.h"

namespace dwarfcov {

/// The state `none` means that nothing is known.
using State = unsigned;

struct IncomingState {
  NodeId from;
  State state;
};

class Tracker {
public:
  Tracker(Machine &machine, const Variables &variables, const Assignments &assignments);
  virtual ~Tracker() = default;

  void solve();

  /// Sets the states to those at the start of `node`.
  void enter(NodeId node);
  /// Applies the assignments that take effect before `step`, and lists what they touch.
  void assign_before(Step step, llvm::SmallVectorImpl<Variable> &touched);
  /// Applies the effects of `step`.
  virtual void advance(Step /*step*/) {}

  /// Lists every variable that has a state, and perhaps others.
  llvm::ArrayRef<Variable> candidates() const { return listed; }

  bool knows(Variable variable) const { return states[variable] != none; }

  struct Request {
    Variable variable;
    Step step;
    /// Cells that the location must not depend on.
    llvm::ArrayRef<Cell> avoided;
    /// The location that the variable had last, if any.
    const Location *previous;
    /// Whether the location may compute the variable from a cell that holds something else.
    bool may_compute = true;
  };
  virtual std::optional<Location> locate(const Request &request, const Cursor &cursor) = 0;

  /// Whether to move a variable out of a register before a call that overwrites it, rather than
  /// after, so that it shows in a backtrace.
  virtual bool prepares_for_calls() const { return false; }
  /// The values whose appearance in a cell may give `variable` a better location.
  virtual void list_awaited(Variable /*variable*/, llvm::SmallVectorImpl<Value> & /*cores*/) const {
  }

  Machine &machine;
  const Variables &variables;

protected:
  virtual State state_of(const Assignment &assignment) = 0;
  /// What holds on entry to `node`, which has several predecessors. The result must say no more
  /// than `before`, unless that is `none`.
  virtual State join(NodeId node, llvm::ArrayRef<IncomingState> arrivals, State before) = 0;
  /// The part of `state` that is worth carrying out of `node`.
  virtual State leave(NodeId node, State state) = 0;
  /// This is called with every state that a variable gets from an assignment or on entering a node.
  virtual void on_new_state(Variable /*variable*/, State /*state*/) {}

  const Assignments &assignments;
  std::vector<State> states;

private:
  struct Entry {
    Variable variable;
    State state;
    bool operator==(const Entry &) const = default;
  };
  /// The entries are sorted by variable.
  using Entries = std::vector<Entry>;

  void find_last_ranks();
  Entries arriving(NodeId id);
  void set(Variable variable, State state);
  Entries leaving(NodeId id);

  /// For each variable, the rank after which no node in its scope can use its state.
  std::vector<unsigned> last_ranks;
  std::vector<std::optional<Entries>> at_end;
  std::vector<std::optional<Entries>> at_loop_header;
  std::vector<Variable> listed;
  std::vector<bool> is_listed;
  llvm::ArrayRef<Assignment> upcoming;
};

} // namespace dwarfcov
