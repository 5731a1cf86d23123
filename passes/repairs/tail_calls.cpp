// Finds the strongly connected components of a graph of tail calls.
#include "passes/repairs/tail_calls.h"

#include "llvm/ADT/SCCIterator.h"
#include "llvm/IR/IntrinsicInst.h"

template <> struct llvm::GraphTraits<dwarfcov::TailCallGraph::Node *> {
  using NodeRef = dwarfcov::TailCallGraph::Node *;
  using ChildIteratorType = std::vector<NodeRef>::iterator;
  static NodeRef getEntryNode(NodeRef node) { return node; }
  static ChildIteratorType child_begin(NodeRef node) { return node->callees.begin(); }
  static ChildIteratorType child_end(NodeRef node) { return node->callees.end(); }
};

namespace dwarfcov {
namespace {

/// Whether only jumps and instructions without code stand between `call` and a return.
bool precedes_return(const llvm::CallInst &call) {
  constexpr int most_instructions = 32;
  const llvm::Instruction *next = call.getNextNode();
  for (int count = 0; count < most_instructions; ++count) {
    if (llvm::isa<llvm::ReturnInst>(next))
      return true;
    const auto *intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(next);
    if (next->isTerminator() && next->getNumSuccessors() == 1)
      next = &*next->getSuccessor(0)->getFirstNonPHIIt();
    else if (next->isCast() || (intrinsic && intrinsic->isAssumeLikeIntrinsic()))
      next = next->getNextNode();
    else
      return false;
  }
  return false;
}

} // namespace

TailCallGraph::Node &TailCallGraph::node_of(const llvm::Function *function) {
  Node *&node = by_function[function];
  if (!node)
    node = &nodes.emplace_back();
  return *node;
}

void TailCallGraph::add(const llvm::Function *caller, const llvm::Function *callee) {
  node_of(caller).callees.push_back(&node_of(callee));
}

void TailCallGraph::find_cycles() {
  Node root;
  llvm::append_range(root.callees, llvm::make_pointer_range(nodes));
  unsigned number = 0;
  for (auto component = llvm::scc_begin(&root); !component.isAtEnd(); ++component, ++number) {
    // Callees come before their callers.
    bool leads_outside = llvm::any_of(*component, [&](const Node *node) {
      return node == by_function.lookup(nullptr) ||
             llvm::any_of(node->callees, std::mem_fn(&Node::leads_outside));
    });
    for (Node *node : *component) {
      node->leads_outside = leads_outside;
      node->component = number;
      node->is_on_cycle = component.hasCycle();
    }
  }
}

bool TailCallGraph::is_on_cycle(const llvm::Function *function) const {
  const Node *node = by_function.lookup(function);
  return node && node->is_on_cycle;
}

bool TailCallGraph::leads_outside(const llvm::Function *function) const {
  const Node *node = by_function.lookup(function);
  return node && node->leads_outside;
}

bool TailCallGraph::share_cycle(const llvm::Function *one, const llvm::Function *other) const {
  return is_on_cycle(one) && is_on_cycle(other) &&
         by_function.at(one)->component == by_function.at(other)->component;
}

TailCallGraph find_tail_calls_within(const llvm::Module &module) {
  TailCallGraph graph;
  for (const llvm::Function &callee : module)
    for (const llvm::User *user : callee.users())
      if (const auto *call = llvm::dyn_cast<llvm::CallInst>(user);
          call && !callee.isDeclaration() && call->getCalledFunction() == &callee &&
          call->isTailCall() && precedes_return(*call))
        graph.add(call->getFunction(), &callee);
  graph.find_cycles();
  return graph;
}

} // namespace dwarfcov
