// Finds the tail calls that may lead back to the function that makes them.
//
// A debugger takes an entry value from the call in the frame above. A tail call leaves no frame, so
// after a cycle of them that call is an earlier one:
//
//   main: post(100)    post: retry(200)    retry: post(300)     the entry value of `post` is 100
#pragma once

#include "llvm/ADT/DenseMap.h"
#include "llvm/IR/Module.h"

#include <deque>

namespace dwarfcov {

/// A null function stands for all code outside the module.
class TailCallGraph {
public:
  struct Node {
    std::vector<Node *> callees;
    unsigned component = 0;
    bool is_on_cycle = false;
    bool leads_outside = false;
  };

  void add(const llvm::Function *caller, const llvm::Function *callee);
  /// Call this once, after `add` and before the questions.
  void find_cycles();

  bool is_on_cycle(const llvm::Function *function) const;
  /// Whether its tail calls can reach code outside the module.
  bool leads_outside(const llvm::Function *function) const;
  bool share_cycle(const llvm::Function *one, const llvm::Function *other) const;

private:
  Node &node_of(const llvm::Function *function);

  std::deque<Node> nodes;
  llvm::DenseMap<const llvm::Function *, Node *> by_function;
};

/// The calls among the module's own functions that may become tail calls.
TailCallGraph find_tail_calls_within(const llvm::Module &module);

} // namespace dwarfcov
