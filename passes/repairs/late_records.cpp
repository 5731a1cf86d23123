#include "passes/repairs/late_records.h"

#include "passes/repairs/notes.h"
#include "passes/repairs/steady.h"
#include "passes/trackers/fold.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/IR/DebugProgramInstruction.h"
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
struct Placed {
  const MachineInstr *record;
  unsigned calls_before;
  const MachineInstr *last_call;
};

bool say_the_same(const SourceOrder::Record &one, const SourceOrder::Record &other) {
  return one.source->getRawLocation() == other.source->getRawLocation() &&
         one.source->getExpression() == other.source->getExpression();
}

bool has_expression_of(const SourceOrder::Record &original, const Placed &placed) {
  return llvm::DIExpression::isEqualExpression(original.source->getExpression(), false,
                                               placed.record->getDebugExpression(),
                                               placed.record->isIndirectDebugValue());
}

/// Whether `placed[index]` stands for `originals[index]`, which then gives the variable's value at
/// every call that the record has passed, and no other record stands among those calls.
bool is_alone(llvm::ArrayRef<SourceOrder::Record> originals, llvm::ArrayRef<Placed> placed,
              size_t index) {
  if (originals.size() != placed.size() || llvm::any_of(originals, [&](const auto &each) {
        return each.fragment != originals[0].fragment;
      }))
    return false;
  if (index > 0 && (placed[index - 1].calls_before > originals[index].calls_before ||
                    say_the_same(originals[index - 1], originals[index])))
    return false;
  // Selection may have swapped two records that no call parts.
  if (index > 0 && originals[index - 1].calls_before == originals[index].calls_before &&
      has_expression_of(originals[index - 1], placed[index]))
    return false;
  return index + 1 == placed.size() ||
         std::min(originals[index + 1].calls_before, placed[index + 1].calls_before) >
             placed[index].calls_before;
}

/// Records have no identity, so we count: a variable's last record in the machine code cannot stand
/// for a later one than its last in the IR, nor its last but one for a later than that, and so on.
void note_variable(llvm::ArrayRef<SourceOrder::Record> originals, llvm::ArrayRef<Placed> placed,
                   llvm::ArrayRef<const MachineInstr *> calls, Notes &notes) {
  size_t count = std::min(originals.size(), placed.size());
  for (size_t from_end = 1; from_end <= count; ++from_end) {
    const Placed &entry = placed[placed.size() - from_end];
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
        std::ranges::equal_range(placed, was, {}, &Placed::calls_before).size() <
            std::ranges::equal_range(originals, was, {}, &SourceOrder::Record::calls_before)
                .size()) {
      bool can_advance = !is_swapped && is_alone(originals, placed, placed.size() - from_end);
      notes.late_records[calls[was]].push_back(
          {calls[was]->getDebugLoc(), entry.record->getDebugVariable(),
           entry.record->getDebugExpression(), entry.record->getDebugLoc(),
           can_advance ? entry.last_call : nullptr});
    }
    from_end += is_swapped;
  }
}

void compare_orders(const llvm::BasicBlock &block, llvm::ArrayRef<const MachineInstr *> code,
                    Notes &notes) {
  SourceOrder source(block);
  std::vector<const MachineInstr *> calls;
  const MachineInstr *last_call = nullptr;
  llvm::MapVector<llvm::DebugVariable, llvm::SmallVector<Placed, 2>> records;
  for (const MachineInstr *instruction : code) {
    if (!instruction->isCall()) {
      records[{instruction->getDebugVariable(), instruction->getDebugExpression(),
               instruction->getDebugLoc()->getInlinedAt()}]
          .push_back({instruction, unsigned(calls.size()), last_call});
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
      // The records of a variable in memory follow its stores instead.
      if (!record.may_be_in_memory &&
          llvm::DIExpression::fragmentsOverlap(record.fragment, variable.getFragmentOrDefault()))
        originals.push_back(record);
    if (!originals.empty())
      note_variable(originals, placed, calls, notes);
  }
}

/// Whether two assignments give a variable of so many bits one value.
bool give_the_same(Machine &machine, const Assignments &assignments, const Assignment &one,
                   const Assignment &other, unsigned bits) {
  const Values &values = machine.values;
  const Form &form = assignments.forms[one.form];
  if (one.form == other.form)
    return llvm::all_of(llvm::enumerate(form.operands), [&](auto operand) {
      return values.narrow(one.operands[operand.index()].term, operand.value().bits) ==
             values.narrow(other.operands[operand.index()].term, operand.value().bits);
    });
  std::optional<Term> first = fold(machine, form, one, bits);
  std::optional<Term> second = fold(machine, assignments.forms[other.form], other, bits);
  return first && second && values.narrow(*first, bits) == values.narrow(*second, bits);
}

/// What the late record has become: all that `variable` is assigned from `last_call` to the next
/// call, if that is one thing. The register allocator may have restated the old value there too.
const Assignment *find_late(Machine &machine, const Assignments &assignments, Variable variable,
                            unsigned bits, Step first_call, const MachineInstr *last_call) {
  const auto &code = machine.graph.instructions;
  Step end = machine.graph.nodes[machine.graph.node_of_step[first_call]].end;
  Node stretch = {.begin = first_call};
  while (stretch.begin < end && code[stretch.begin] != last_call)
    ++stretch.begin;
  if (stretch.begin == end || !last_call->isCall())
    return nullptr;
  stretch.end = ++stretch.begin;
  while (stretch.end < end && !code[stretch.end]->isCall())
    ++stretch.end;

  const Assignment *late = nullptr;
  for (const Assignment &assignment : assignments.in(stretch)) {
    if (assignment.variable != variable)
      continue;
    if (assignment.form == none || assignments.forms[assignment.form].reads_memory() ||
        (late && !give_the_same(machine, assignments, *late, assignment, bits)))
      return nullptr;
    late = &assignment;
  }
  return late;
}

} // namespace

void note_late_records(const llvm::MachineFunction &function, Notes &notes) {
  llvm::MapVector<const llvm::BasicBlock *, std::vector<const MachineInstr *>> by_source;
  for (const llvm::MachineBasicBlock &block : function)
    for (const MachineInstr &instruction : block)
      if (block.getBasicBlock() && (instruction.isCall() || instruction.isDebugValueLike()))
        by_source[block.getBasicBlock()].push_back(&instruction);
  for (const auto &[block, code] : by_source) {
    auto is_call = [](const MachineInstr *instruction) { return instruction->isCall(); };
    if (!std::all_of(llvm::find_if(code, is_call), code.end(), is_call))
      compare_orders(*block, code, notes);
  }
}

void advance_late_records(Machine &machine, Variables &variables, const SteadyVariables &steady,
                          const Notes &notes, const Assignments &assignments,
                          std::vector<Assignment> &added) {
  if (notes.late_records.empty())
    return;
  for (auto [step, call] : llvm::enumerate(machine.graph.instructions)) {
    auto found = notes.late_records.find(call);
    if (found == notes.late_records.end() || !call->isCall() ||
        machine.graph.nodes[machine.graph.node_of_step[step]].rank == none)
      continue;
    for (const Notes::LateRecord &note : found->second) {
      Variable variable = variables.add(note.variable, note.expression, note.location);
      if (variable == none || note.call_location != call->getDebugLoc())
        continue;
      const Assignment *late = note.last_call
                                   ? find_late(machine, assignments, variable,
                                               variables[variable].bits, step, note.last_call)
                                   : nullptr;
      if (late)
        added.push_back({Step(step), variable, late->form, late->operands, /*is_repeat=*/true});
      else if (!steady.record_of(variable))
        added.push_back({.step = Step(step), .variable = variable});
    }
  }
}

} // namespace dwarfcov
