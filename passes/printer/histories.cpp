// Writes ranges as the writer's history entries: a record wherever a range begins, and an empty one
// where ranges only end.
#include "passes/printer/histories.h"

#include "passes/printer/split_list_labels.h"

#include "llvm/CodeGen/MachineInstrBuilder.h"

namespace dwarfcov {
namespace {

using llvm::MachineInstr;

class HistoryWriter {
public:
  HistoryWriter(FinalCode &code, WholeVariable variable)
      : code(code), histories(WriterState::histories(code.writer)), variable(variable) {}

  /// The writer finds an entry's label by its record, so each entry needs a record of its own.
  void add(const MachineInstr &record, llvm::MCSymbol *label) {
    WriterState::Labels &labels = WriterState::labels_before(code.writer);
    auto *own = const_cast<MachineInstr *>(&record);
    if (record.getParent() || labels.contains(&record))
      own = code.function.CloneMachineInstr(&record);
    if (code.function.hasBBSections()) // Only then does the writer ask for a record's block.
      code.function.front().push_back(own);
    labels[own] = label;
    // The writer drops a record that repeats the last one, unless that has been ended.
    if (count > 0 && histories.getEntry(variable, count - 1).getInstr()->isUndefDebugValue())
      histories.getEntry(variable, count - 1).endEntry(count);
    size_t index = 0;
    count += histories.startDbgValue(variable, *own, index);
  }

  void add_empty(const MachineInstr &model, llvm::MCSymbol *label) {
    add(*llvm::BuildMI(
            code.function, model.getDebugLoc(),
            code.function.getSubtarget().getInstrInfo()->get(llvm::TargetOpcode::DBG_VALUE), false,
            llvm::Register(), model.getDebugVariable(),
            llvm::DIExpression::get(model.getDebugVariable()->getContext(), {})),
        label);
  }

  /// An empty record ends the last range. Without one, the writer would stretch an only location
  /// over the whole scope.
  void write_list(llvm::ArrayRef<RecordRange> ranges, SplitListLabels &split_labels) {
    const MachineInstr &model = *ranges.front().record;
    // Each open range, with the index of its entry.
    llvm::SmallVector<std::pair<const RecordRange *, size_t>, 4> open;
    llvm::SmallVector<const RecordRange *, 4> starting;
    while (!ranges.empty() || !open.empty()) {
      Tick tick = ranges.empty() ? code.end() : ranges.front().begin;
      for (auto [range, entry] : open)
        tick = std::min(tick, range->end);
      bool was_open = !open.empty();
      llvm::erase_if(open, [&](std::pair<const RecordRange *, size_t> each) {
        if (each.first->end != tick && !split_labels.is_needed)
          return false;
        histories.getEntry(variable, each.second).endEntry(count);
        if (each.first->end != tick)
          starting.push_back(each.first);
        return true;
      });
      while (!ranges.empty() && ranges.front().begin == tick)
        starting.push_back(&ranges.consume_front());

      llvm::MCSymbol *label = code.label(tick);
      if (split_labels.is_needed ? was_open : starting.empty())
        add_empty(model, split_labels.is_needed ? split_labels.for_end(label) : label);
      if (split_labels.is_needed && !starting.empty())
        label = split_labels.for_beginning(label);
      for (const RecordRange *range : std::exchange(starting, {})) {
        open.emplace_back(range, count);
        add(*range->record, label);
      }
    }
  }

private:
  FinalCode &code;
  llvm::DbgValueHistoryMap &histories;
  const WholeVariable variable;
  size_t count = 0;
};

} // namespace

bool has_one_location(FinalCode &code, llvm::ArrayRef<RecordRange> ranges) {
  const MachineInstr &record = *ranges.front().record;
  llvm::LexicalScopes &scopes = WriterState::scopes(code.writer);
  llvm::LexicalScope *scope = scopes.findLexicalScope(record.getDebugLoc());
  const llvm::DILocalScope *declared_in =
      record.getDebugVariable()->getScope()->getNonLexicalBlockFileScope();
  if (!scope || scope->getScopeNode() != declared_in ||
      llvm::any_of(ranges, [&](const RecordRange &range) { return range.record != &record; }))
    return false;

  auto is_covered = [&](Tick begin, Tick end) {
    for (const RecordRange *range = std::ranges::upper_bound(ranges, begin, {}, &RecordRange::end);
         range != ranges.end() && range->begin <= begin && begin < end; ++range) {
      begin = range->end;
      if (begin < end && !code.instructions[begin / 2])
        begin += 2; // The next section goes on from here.
    }
    return begin >= end;
  };
  if (scope == scopes.getCurrentFunctionScope())
    return is_covered(0, code.end());
  return llvm::all_of(scope->getRanges(), [&](const llvm::InsnRange &range) {
    return is_covered(code.begin_of(*range.first), code.end_of(*range.second));
  });
}

void write_history(FinalCode &code, WholeVariable variable, RecordRanges ranges,
                   SplitListLabels &split_labels) {
  if (ranges.empty())
    return;
  sort_by_begin(ranges);
  HistoryWriter writer(code, variable);
  if (has_one_location(code, ranges))
    writer.add(*ranges.front().record, code.label(ranges.front().begin));
  else
    writer.write_list(ranges, split_labels);
}

} // namespace dwarfcov
