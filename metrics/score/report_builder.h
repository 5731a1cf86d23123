// Builds the report of one object, by summing the threads' counts for each source variable.
//
// Sums commute and the report is sorted, so it does not depend on the order of the threads.
#pragma once

#include "metrics/model/counts.h"
#include "metrics/model/entry_values.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Allocator.h"

#include <atomic>
#include <mutex>

namespace dwarfcov {

namespace v1 {
class ObjectReport;
}

struct VariableCounts {
  VariableKey key;
  /// If this has registers, the counts are of the variable's entry values that need them.
  Arguments need;
  Counts counts;
};

struct VariableSums : VariableCounts {
  LineList lines;
};

struct FunctionSums {
  FunctionKey key;
  llvm::MutableArrayRef<const VariableSums *> variables;
};

struct PackedVariable : VariableCounts {
  /// The first `line_bytes` of `buffer` are its packed lines.
  llvm::MutableArrayRef<char> buffer;
  size_t line_bytes = 0;

  llvm::StringRef lines() const { return {buffer.data(), line_bytes}; }
};

class ReportBuilder {
public:
  /// The adding functions are safe to call from several threads, and copy what they keep.
  /// `group` names code that the linker keeps once, and is empty for other code.
  void add_functions(llvm::StringRef group, llvm::ArrayRef<FunctionSums> functions);
  void add_group_code(llvm::StringRef group, uint64_t code_bytes);
  void add_supplies(llvm::ArrayRef<Supply> added);

  /// Fills the tables of `report`. A linked binary has no callers elsewhere, so its entry values
  /// are resolved here.
  void write(v1::ObjectReport &report, bool is_linked, unsigned threads = 1) &&;

private:
  struct Function {
    llvm::StringRef group;
    FunctionKey key;
    /// The next function with the same hash.
    Function *next = nullptr;
    /// The variables are sorted by key and need.
    llvm::MutableArrayRef<PackedVariable> variables;
    size_t capacity = 0;
  };

  /// A function in the list of its file, with what it takes to sort that.
  struct Listed {
    uint32_t line;
    uint64_t hash;
    Function *function;
  };

  /// A function on its way into a shard.
  struct Arrival {
    const FunctionSums *sums;
    uint64_t hash;
    Function *known = nullptr;
  };

  /// A function, its names and its variables lie side by side in `memory`.
  struct Shard {
    void add_variables(Function &function, llvm::MutableArrayRef<const VariableSums *> variables);
    void add(PackedVariable &sum, const Counts &counts, llvm::ArrayRef<LineCounts> added);
    void resolve_entry_values(Function &function, const DescribedArguments &described,
                              bool is_linked);

    std::mutex mutex;
    /// These three are scratch memory.
    LineList lines, needing_lines;
    llvm::SmallVector<char, 0> packed;
    llvm::BumpPtrAllocatorImpl<llvm::MallocAllocator, 16384> memory;
    std::vector<Function *> functions;
    llvm::DenseMap<uint64_t, Function *> by_hash;
  };

  Function &find_or_add(Shard &shard, llvm::StringRef group, const Arrival &arrival);
  std::vector<Function *> sorted_functions();
  void write_names(llvm::ArrayRef<Function *> functions, size_t variable_count, bool is_linked,
                   v1::ObjectReport &report) const;

  static constexpr size_t shard_count = 16;
  std::array<Shard, shard_count> shards;
  std::atomic<size_t> next_first_shard = 0;
  /// This guards what follows. A thread may take it while it holds that of a shard.
  std::mutex mutex;
  llvm::StringMap<std::vector<Listed>> functions_by_file;
  llvm::StringMap<uint64_t> group_bytes;
  std::vector<Supply> supplies;
};

} // namespace dwarfcov
