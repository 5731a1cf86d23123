// A snapshot holds what decides where a function's variables are available, in one form for IR and
// machine code: the flow graph, each instruction's source position, and the debug records.
#pragma once

#include "passes/audit/dataflow.h"
#include "passes/audit/instrumentation.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/DebugInfoMetadata.h"

namespace dwarfcov {

/// Whether a variable has a value, and else why not. Where several apply, the last counts.
enum class Status : uint8_t {
  available,
  /// Paths disagree, at a stage that cannot tell whether a register will reconcile them.
  undecided,
  /// Its record names a value that is computed later.
  early,
  /// Paths give it different values, and nothing merges those.
  disagreeing,
  /// No record reaches this point.
  unrecorded,
  overwritten,
  undefined,
  /// Undefined because instruction selection replaced the node that had the value.
  replaced,
};

struct Snapshot {
  /// Two operands have the same Value exactly when they stand for the same value.
  using Value = uint64_t;
  /// This bit marks a value that needs no register, such as a constant or an address in the frame.
  static constexpr Value fixed = uint64_t{1} << 63;

  struct Instruction {
    const llvm::DILocation *source;
    uint32_t block;
    bool is_call;
    bool is_tail_call = false;
  };

  struct Record {
    const llvm::DILocalVariable *variable;
    const llvm::DILocation *inlined_at;
    const llvm::DIExpression *expression;
    uint32_t block = 0;
    /// The position of the next instruction.
    uint32_t position = 0;
    /// Two records of a variable have the same hash if they would print the same.
    uint64_t text_hash = 0;
    Status status = Status::available;
    /// The record gives the variable a home in memory for all of its scope.
    bool is_home = false;
    uint32_t first_operand = 0;
    uint32_t operand_count = 0;
  };

  std::vector<Predecessors> graph;
  /// The instructions that become code, block by block. An index into this is a position.
  std::vector<Instruction> instructions;
  /// The records are in the same order as the instructions.
  std::vector<Record> records;
  std::vector<Value> operands;

  /// Returns the value into which `block` merges one from each predecessor, where 0 matches any, or
  /// 0 if it has none. This is unset at a stage where that cannot be told.
  std::function<Value(uint32_t block, llvm::ArrayRef<Value> incoming)> merge;
  /// Tells whether a value can be read just before a position, or also until the call there
  /// returns. This is unset if all can.
  std::function<Status(Value value, uint32_t position, bool during_call)> status_of;

  llvm::ArrayRef<Value> operands_of(const Record &record) const {
    return llvm::ArrayRef(operands).slice(record.first_operand, record.operand_count);
  }

  /// Adds a record whose operands are those from `record.first_operand` on.
  /// Our own shadows and probes are left out.
  void add(Record record, uint32_t block) {
    if (record.variable->getName().empty() && record.variable->isArtificial())
      return;
    record.block = block;
    record.position = instructions.size();
    record.operand_count = operands.size() - record.first_operand;
    records.push_back(record);
  }

  /// Fills `graph`, and returns the reachable blocks in its order.
  template <typename Block, typename Function>
  std::vector<const Block *> add_blocks(const Function &function) {
    llvm::ReversePostOrderTraversal<const Function *> order(&function);
    std::vector<const Block *> blocks(order.begin(), order.end());
    llvm::DenseMap<const Block *, uint32_t> numbers(blocks.size());
    for (const Block *block : blocks)
      numbers.try_emplace(block, numbers.size());
    graph.resize(blocks.size());
    for (uint32_t number = 0; number < blocks.size(); ++number)
      for (const Block *successor : llvm::children<const Block *>(blocks[number]))
        if (uint32_t to = numbers[successor];
            to != 0 && (graph[to].empty() || graph[to].back() != number))
          graph[to].push_back(number);
    return blocks;
  }
};

/// These fill an empty snapshot, which is valid until the function changes.
void snapshot_ir(const llvm::Function &function, Snapshot &snapshot);
void snapshot_machine_code(const PassRun &run, Snapshot &snapshot);

} // namespace dwarfcov
