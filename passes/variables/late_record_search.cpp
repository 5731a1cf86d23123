// Finds the records that instruction selection has moved past a call, by comparing the order of
// records and calls in each block with that in the IR.
#include "passes/machine/instructions.h"
#include "passes/variables/code_history.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/IR/IntrinsicInst.h"

namespace dwarfcov {
namespace {

using llvm::MachineInstr;

/// The records and calls of one IR block. Each record is listed by how many calls precede it.
struct SourceOrder {
  struct Record {
    llvm::DIExpression::FragmentInfo fragment;
    unsigned calls_before;
    bool may_be_in_memory;
    const llvm::DbgVariableRecord *source;
  };

  explicit SourceOrder(const llvm::BasicBlock &block) {
    for (const llvm::Instruction &instruction : block) {
      for (const llvm::DbgVariableRecord &record :
           llvm::filterDbgVars(instruction.getDbgRecordRange()))
        records[llvm::DebugVariableAggregate(&record)].push_back(
            {llvm::DebugVariable(&record).getFragmentOrDefault(), unsigned(calls.size()),
             record.isDbgDeclare() || (record.isDbgAssign() && !record.isKillAddress()), &record});
      if (llvm::isa<llvm::CallBase>(instruction) && !llvm::isa<llvm::IntrinsicInst>(instruction))
        calls.push_back(instruction.getDebugLoc());
    }
  }

  std::vector<const llvm::DILocation *> calls;
  llvm::DenseMap<llvm::DebugVariableAggregate, llvm::SmallVector<Record, 2>> records;
};

/// A record in the machine code, with how many of the IR's calls precede it, and the last call of
/// any kind that does.
struct MachineRecord {
  const MachineInstr *record;
  unsigned calls_before;
  const MachineInstr *last_call;
};

bool are_identical(const SourceOrder::Record &one, const SourceOrder::Record &other) {
  return one.source->getRawLocation() == other.source->getRawLocation() &&
         one.source->getExpression() == other.source->getExpression();
}

bool has_expression_of(const SourceOrder::Record &original, const MachineRecord &placed) {
  return llvm::DIExpression::isEqualExpression(original.source->getExpression(), false,
                                               placed.record->getDebugExpression(),
                                               placed.record->isIndirectDebugValue());
}

/// Whether `placed[index]` stands for `originals[index]`, which then gives the variable's value at
/// every call that the record has passed, and no other record stands among those calls.
bool is_unambiguous(llvm::ArrayRef<SourceOrder::Record> originals,
                    llvm::ArrayRef<MachineRecord> placed, size_t index) {
  if (originals.size() != placed.size() || llvm::any_of(originals, [&](const auto &each) {
        return each.fragment != originals[0].fragment;
      }))
    return false;
  if (index > 0 && (placed[index - 1].calls_before > originals[index].calls_before ||
                    are_identical(originals[index - 1], originals[index])))
    return false;
  // Selection may have swapped two records that have no call between them.
  if (index > 0 && originals[index - 1].calls_before == originals[index].calls_before &&
      has_expression_of(originals[index - 1], placed[index]))
    return false;
  return index + 1 == placed.size() ||
         std::min(originals[index + 1].calls_before, placed[index + 1].calls_before) >
             placed[index].calls_before;
}

/// Records have no identity, so we count: a variable's last record in the machine code cannot stand
/// for a later one than its last in the IR, nor its last but one for a later than that, and so on.
void find_late_records(llvm::ArrayRef<SourceOrder::Record> originals,
                       llvm::ArrayRef<MachineRecord> placed,
                       llvm::ArrayRef<const MachineInstr *> calls, CodeHistory &history) {
  size_t count = std::min(originals.size(), placed.size());
  for (size_t from_end = 1; from_end <= count; ++from_end) {
    const MachineRecord &entry = placed[placed.size() - from_end];
    const SourceOrder::Record &original = originals[originals.size() - from_end];
    unsigned was = original.calls_before;
    // If two records are swapped, the late one is the earlier, and only matters if a call saw it.
    bool is_swapped = from_end < count && !has_expression_of(original, entry) &&
                      has_expression_of(original, placed[placed.size() - from_end - 1]);
    if (is_swapped) {
      was = originals[originals.size() - from_end - 1].calls_before;
      if (was == original.calls_before) {
        ++from_end;
        continue;
      }
    }
    // Selection also repeats records. One has only moved if it is missing where it was.
    if (was < entry.calls_before &&
        std::ranges::equal_range(placed, was, {}, &MachineRecord::calls_before).size() <
            std::ranges::equal_range(originals, was, {}, &SourceOrder::Record::calls_before)
                .size()) {
      bool can_advance = !is_swapped && is_unambiguous(originals, placed, placed.size() - from_end);
      history.late_records[calls[was]].push_back(
          {calls[was]->getDebugLoc(), entry.record->getDebugVariable(),
           entry.record->getDebugExpression(), entry.record->getDebugLoc(),
           can_advance ? entry.last_call : nullptr});
    }
    from_end += is_swapped;
  }
}

void compare_orders(const llvm::BasicBlock &block, llvm::ArrayRef<const MachineInstr *> code,
                    CodeHistory &history) {
  SourceOrder source(block);
  std::vector<const MachineInstr *> calls;
  const MachineInstr *last_call = nullptr;
  llvm::MapVector<llvm::DebugVariable, llvm::SmallVector<MachineRecord, 2>> records;
  for (const MachineInstr *instruction : code) {
    if (!instruction->isCall()) {
      records[variable_of(*instruction)].push_back(
          {instruction, unsigned(calls.size()), last_call});
      continue;
    }
    last_call = instruction;
    if (calls.size() < source.calls.size() &&
        source.calls[calls.size()] == instruction->getDebugLoc())
      calls.push_back(instruction);
  }

  for (const auto &[variable, placed] : records) {
    llvm::SmallVector<SourceOrder::Record> originals;
    for (const SourceOrder::Record &record : source.records[llvm::DebugVariableAggregate(variable)])
      if (llvm::DIExpression::fragmentsOverlap(record.fragment, variable.getFragmentOrDefault()))
        originals.push_back(record);
    // The records of a variable in memory follow its stores instead.
    if (!originals.empty() &&
        llvm::none_of(originals, std::mem_fn(&SourceOrder::Record::may_be_in_memory)))
      find_late_records(originals, placed, calls, history);
  }
}

} // namespace

void save_late_records(const llvm::MachineFunction &function, CodeHistory &history) {
  llvm::MapVector<const llvm::BasicBlock *, std::vector<const MachineInstr *>> by_source;
  for (const llvm::MachineBasicBlock &block : function)
    for (const MachineInstr &instruction : block)
      if (block.getBasicBlock() && (instruction.isCall() || instruction.isDebugValueLike()))
        by_source[block.getBasicBlock()].push_back(&instruction);
  for (const auto &[block, code] : by_source) {
    auto is_call = [](const MachineInstr *instruction) { return instruction->isCall(); };
    if (!std::all_of(llvm::find_if(code, is_call), code.end(), is_call))
      compare_orders(*block, code, history);
  }
}

} // namespace dwarfcov
