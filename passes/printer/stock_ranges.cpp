// Reads the writer's history of a variable as ranges, cuts them at calls, and fills their gaps.
#include "passes/printer/stock_ranges.h"

#include "passes/machine/instructions.h"
#include "passes/variables/assignments.h"

namespace dwarfcov {
namespace {

using llvm::MachineInstr;
using llvm::MachineOperand;
using History = llvm::DbgValueHistoryMap::Entries;

bool reads_register(const MachineInstr &record) {
  return !record.isDebugEntryValue() &&
         llvm::any_of(record.debug_operands(), std::mem_fn(&MachineOperand::isReg));
}

/// Whether a debugger cannot read the record's location while `call` runs.
bool is_lost_in_call(const MachineInstr &record, const MachineInstr &call, const Target &target) {
  auto is_overwritten = [&](const MachineOperand &operand) {
    return operand.isReg() && !call.getMF()->getRegInfo().isReserved(operand.getReg()) &&
           llvm::any_of(bundle_members(call), [&](const MachineInstr &member) {
             return member.modifiesRegister(operand.getReg(), &target.registers);
           });
  };
  return call.isReturn() || llvm::any_of(record.debug_operands(), is_overwritten);
}

RecordRanges read_ranges(FinalCode &code, const History &history) {
  RecordRanges ranges;
  for (const llvm::DbgValueHistoryMap::Entry &entry : history) {
    if (!entry.isDbgValue() || entry.getInstr()->isUndefDebugValue())
      continue;
    RecordRange range = {code.begin_of(*entry.getInstr()), code.end(), entry.getInstr()};
    if (entry.isClosed())
      range.end = code.end_of(*history[entry.getEndIndex()].getInstr());
    if (range.begin >= range.end)
      continue;
    // LLVM repeats a record in each block.
    if (!ranges.empty() && ranges.back().end == range.begin &&
        ranges.back().record->isEquivalentDbgInstr(*range.record))
      ranges.back().end = range.end;
    else
      ranges.push_back(range);
  }
  return ranges;
}

/// Adds `range` to `result`, less the ticks inside the calls that lose its location.
void add_cut_at_calls(const FinalCode &code, const Target &target, RecordRange range,
                      RecordRanges &result) {
  if (reads_register(*range.record)) {
    for (auto call = llvm::lower_bound(code.calls, range.begin / 2);
         call != code.calls.end() && tick_in_call(*call) < range.end; ++call) {
      if (!is_lost_in_call(*range.record, *code.instructions[*call], target))
        continue;
      result.push_back({range.begin, tick_in_call(*call), range.record});
      range.begin = tick_before(*call + 1);
    }
  }
  if (range.begin < range.end)
    result.push_back(range);
}

/// The parts of `own` in which no range of `kept`, which is sorted by its beginnings, is open.
RecordRanges parts_outside(llvm::ArrayRef<RecordRange> kept, const RecordRanges &own) {
  RecordRanges taken;
  for (const RecordRange &range : kept)
    if (!taken.empty() && range.begin <= taken.back().end)
      taken.back().end = std::max(taken.back().end, range.end);
    else
      taken.push_back(range);

  RecordRanges parts;
  for (RecordRange range : own) {
    for (auto *other = std::ranges::upper_bound(taken, range.begin, {}, &RecordRange::end);
         other != taken.end() && other->begin < range.end; ++other) {
      if (range.begin < other->begin)
        parts.push_back({range.begin, other->begin, range.record});
      range.begin = other->end;
    }
    if (range.begin < range.end)
      parts.push_back(range);
  }
  return parts;
}

} // namespace

void widen_powerpc_registers(MachineInstr &record, const llvm::TargetRegisterInfo &registers) {
  constexpr int first_spe_number = 1200;
  for (MachineOperand &operand : record.debug_operands()) {
    if (!operand.isReg() || !operand.getReg() ||
        registers.getDwarfRegNum(operand.getReg(), false) >= 0)
      continue;
    for (llvm::MCRegister wider : registers.superregs(operand.getReg()))
      if (int64_t number = registers.getDwarfRegNum(wider, false);
          number >= 0 && number < first_spe_number)
        operand.setReg(wider);
  }
}

bool merge_stock_ranges(FinalCode &code, Target &target, StockPolicy policy, const History &history,
                        RecordRanges &ranges) {
  if (policy.kept == KeptFromStock::nothing)
    return true;
  RecordRanges all = read_ranges(code, history);
  RecordRanges kept;
  for (const RecordRange &range : all) {
    const MachineInstr &record = *range.record;
    if ((policy.kept == KeptFromStock::everything || is_beyond_trackers(record, target)) &&
        (policy.allows_entry_values || !record.isDebugEntryValue()) &&
        llvm::none_of(record.getDebugExpression()->expr_ops(), is_remainder))
      add_cut_at_calls(code, target, range, kept);
  }
  sort_by_begin(kept);

  // The writer stretches an only constant or address over the whole scope, which we cannot beat.
  if (kept == all && kept.size() == 1 && (history.size() <= 2 || kept[0].end == code.end()) &&
      !kept[0].record->isDebugEntryValue() &&
      (!reads_register(*kept[0].record) || kept[0].record->isIndirectDebugValue()) &&
      kept[0].record->getParent()->pred_empty())
    return false;
  ranges = parts_outside(kept, ranges);
  if (ranges.empty() && kept == all)
    return false;
  ranges.append(kept);
  return true;
}

} // namespace dwarfcov
