// What decides where a function's variables are available, in one form for IR and machine code:
// the flow graph, each instruction's source position, and the debug records between them.
#pragma once

#include "passes/audit/flow.h"
#include "passes/audit/watch.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/PostOrderIterator.h"

#include <optional>

namespace llvm {
class DIExpression;
class DILocalVariable;
class DILocation;
} // namespace llvm

namespace dwarfcov {

/// Whether a variable has a value, and else why not. Where several apply, the last counts.
enum class Status : uint8_t {
  available,
  /// Paths disagree, at a stage that cannot tell whether a register will reconcile them.
  unsure,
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

struct Sketch {
  /// Equal for two operands exactly when they stand for the same value.
  using Value = uint64_t;
  /// Set in a value that needs no register, such as a constant or an address in the frame.
  static constexpr Value fixed = uint64_t{1} << 63;

  struct Instruction {
    const llvm::DILocation *source;
    uint32_t block;
    bool is_call;
  };

  struct Record {
    const llvm::DILocalVariable *variable;
    const llvm::DILocation *inlined_at;
    const llvm::DIExpression *expression;
    uint32_t block = 0;
    /// Of the next instruction.
    uint32_t position = 0;
    /// Equal for two records of a variable that read the same.
    uint64_t spelling = 0;
    Status status = Status::available;
    /// It gives the variable a home in memory for all of its scope.
    bool is_home = false;
    uint32_t first_operand = 0;
    uint32_t operand_count = 0;
  };

  std::vector<Predecessors> graph;
  /// Those that become code, block by block. An index into this is a position.
  std::vector<Instruction> instructions;
  /// In the same order.
  std::vector<Record> records;
  std::vector<Value> operands;

  /// The value that `block` makes of one from each predecessor, where 0 matches any; or 0 for none.
  /// Unset if that cannot be told.
  std::function<Value(uint32_t block, llvm::ArrayRef<Value> incoming)> merge;
  /// Whether a value can be read just before a position. Unset if all can.
  std::function<Status(Value value, uint32_t position)> status_of;

  llvm::ArrayRef<Value> operands_of(const Record &record) const {
    return llvm::ArrayRef(operands).slice(record.first_operand, record.operand_count);
  }

  /// Its operands are those from `record.first_operand` on.
  void add(Record record, uint32_t block) {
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

/// `sketch` starts empty, and is good until the function changes.
void sketch_ir(const llvm::Function &function, Sketch &sketch);
void sketch_machine_code(const Step &step, Sketch &sketch);

} // namespace dwarfcov
