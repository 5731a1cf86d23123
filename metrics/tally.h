// The counts of one object, summed by source variable as the threads deliver them.
//
// Sums commute and the report is sorted, so it does not depend on who came first.
#pragma once

#include "metrics/counts.h"
#include "metrics/entry_values.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/StringSaver.h"

#include <deque>
#include <mutex>

namespace dwarfcov {

namespace v1 {
class ObjectReport;
}

struct VariableCounts {
  VariableKey key;
  /// If it has registers, these counts are the variable's entry values that need them.
  Arguments need;
  Counts counts;
};

struct VariableTally : VariableCounts {
  LineList lines;
};

struct PackedVariable : VariableCounts {
  llvm::SmallVector<char, 8> lines;
};

class Tally {
public:
  /// The adding functions are safe to call from several threads, and copy what they keep.
  /// `group` names code that the linker keeps once, and is empty for other code.
  void add_function(llvm::StringRef group, const FunctionKey &key,
                    llvm::MutableArrayRef<const VariableTally *> variables);
  void add_group_code(llvm::StringRef group, uint64_t code_bytes);
  void add_supplies(llvm::ArrayRef<Supply> added);

  /// Fills the tables of `report`. A linked binary has no callers elsewhere, so its entry values
  /// are settled here.
  void write(v1::ObjectReport &report, bool is_linked) &&;

private:
  /// Keeps its scratch memory from one variable to the next.
  class Packer {
  public:
    void add(PackedVariable &sum, const Counts &counts, llvm::ArrayRef<LineCounts> added);

  private:
    LineList lines;
    llvm::SmallVector<char, 0> packed;
  };

  struct Function {
    llvm::StringRef group;
    FunctionKey key;
    uint64_t hash = 0;
    /// Another function with this hash.
    Function *next = nullptr;
    /// Sorted by key and need.
    llvm::SmallVector<PackedVariable, 0> variables;
  };

  struct Shard {
    std::mutex mutex;
    Packer packer;
    llvm::BumpPtrAllocator memory;
    llvm::UniqueStringSaver shared_strings{memory};
    std::deque<Function> functions;
    llvm::DenseMap<uint64_t, Function *> by_hash;
  };

  std::vector<Function *> sorted_functions();
  void settle_needs(Function &function, const DescribedArguments &described, bool is_linked);

  std::array<Shard, 16> shards;
  std::mutex mutex;
  llvm::StringMap<uint64_t> group_bytes;
  std::vector<Supply> supplies;
};

} // namespace dwarfcov
