// Finds the variables to restate at each new operation, and asks the old code's tracker for them.
#include "passes/repairs/branch_watch.h"

#include "passes/machine/instructions.h"
#include "passes/repairs/repairs.h"
#include "passes/trackers/records.h"
#include "passes/variables/references.h"
#include "passes/variables/shadows.h"

#include "llvm/ADT/SetVector.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;
using llvm::MachineInstr;
using Kind = CodeSnapshot::Kind;

/// For how many operations we go on looking for a variable that has no location at first.
constexpr unsigned most_retries = 48;
/// Each search replays old code. Past this many steps for each of the function's, it finds nothing.
constexpr size_t replays_per_step = 200;

/// An inlined copy of a function, as the function and the place of its call.
using Frame = std::pair<const llvm::DISubprogram *, const llvm::DILocation *>;

llvm::SmallVector<Frame> list_inlined_frames(const llvm::DILocation *position) {
  llvm::SmallVector<Frame> frames;
  for (; position && position->getInlinedAt(); position = position->getInlinedAt())
    frames.emplace_back(position->getScope()->getSubprogram(), position->getInlinedAt());
  return frames;
}

llvm::DebugVariable amended_variable(const MachineInstr &record) {
  return {subject_of(record.getDebugVariable()), record.getDebugExpression(),
          record.getDebugLoc()->getInlinedAt()};
}

} // namespace

class BranchWatch::Amender {
public:
  explicit Amender(BranchWatch &watch)
      : watch(watch), machine(watch.machine), before(*watch.code), after(machine.function),
        match(before, after), cursor(machine) {}

  void run() {
    for (const CodeMatch::ChangedWay &way : match.changed_ways)
      find_changed_records(way);
    find_spoiled_references();
    find_merged_calls();
    find_merged_frames();
    if (due.empty() && merged_frames.empty())
      return;

    tracker = make_value_tracker(machine, watch.variables, watch.assignments, Purpose::amendments)
                  .tracker;
    tracker->solve();
    while (!due.empty()) {
      auto next = due.extract(due.begin());
      amend_before(next.key(), next.mapped());
    }
    for (auto [step, variable] : ended_before_branches)
      insert(step + 1, watch.variables[variable], std::nullopt);
    fill_merged_frames();
  }

private:
  /// Each variable, with how often it has been looked for on the way here.
  using Wanted = llvm::SmallMapVector<Variable, unsigned, 4>;

  Subject new_subject(Step step) const { return watch.subject_at(*after.graph.instructions[step]); }

  /// A record ends all fragments that overlap its own.
  void restate(Step step, Variable variable) {
    if (variable == none || match.counterparts[step].empty())
      return;
    due[step][variable] = 0;
    for (Variable other : watch.variables[variable].overlapping)
      due[step][other] = 0;
  }

  void find_changed_records(const CodeMatch::ChangedWay &way) {
    // For each variable and DBG_PHI, the digests of its last old and new record.
    llvm::SmallMapVector<std::pair<Variable, unsigned>, std::pair<size_t, size_t>, 8> last;
    for (Step step : way.before)
      last[{watch.subjects[step].variable, watch.subjects[step].number}].first =
          before.items[step].digest;
    for (Step step : way.after)
      last[{new_subject(step).variable, new_subject(step).number}].second =
          after.items[step].digest;
    for (auto [subject, digests] : last) {
      if (digests.first == digests.second)
        continue;
      restate(way.step, subject.first);
      spoiled_numbers.insert(subject.second);
    }

    for (Step step : way.after) {
      Variable variable = new_subject(step).variable;
      auto [old, now] = last.lookup({variable, 0});
      if (variable != none && old != now &&
          after.graph.node_of_step[step] != after.graph.node_of_step[way.step] &&
          step + 1 < after.graph.nodes[after.graph.node_of_step[step]].end)
        ended_before_branches.insert({step, variable});
    }
  }

  /// A number stays good only if its instruction runs exactly when it did.
  void find_spoiled_references() {
    if (!machine.function.useDebugInstrRef())
      return;
    llvm::DenseSet<unsigned> kept;
    for (auto [step, olds] : llvm::enumerate(match.counterparts)) {
      unsigned own = new_subject(step).number;
      kept.insert(own);
      for (Step old : olds)
        if (watch.subjects[old].number != own)
          spoiled_numbers.insert_range(std::array{own, watch.subjects[old].number});
    }
    for (auto [step, record] : llvm::enumerate(after.graph.instructions)) {
      auto is_spoiled = [&](const llvm::MachineOperand &operand) {
        unsigned number = operand.isDbgInstrRef() ? substitute(machine, operand).number : 0;
        return number && (spoiled_numbers.contains(number) ||
                          (watch.numbers.contains(number) && !kept.contains(number)));
      };
      if (record->isDebugRef() && llvm::any_of(record->debug_operands(), is_spoiled))
        for (Step next : next_operations(after, step))
          restate(next, new_subject(step).variable);
    }
  }

  /// What was assigned before one of the calls is not so before the others.
  void find_merged_calls() {
    for (auto [step, olds] : llvm::enumerate(match.counterparts)) {
      if (olds.size() < 2 || !after.graph.instructions[step]->isCall())
        continue;
      for (Step old : olds) {
        auto late = watch.history.late_records.find(before.graph.instructions[old]);
        if (late == watch.history.late_records.end())
          continue;
        for (const CodeHistory::LateRecord &saved : late->second)
          restate(step,
                  watch.tracked.lookup_or(
                      {saved.variable, saved.expression, saved.location->getInlinedAt()}, none));
        watch.history.late_records.erase(late);
      }
    }
  }

  /// Where the tails of two inlined copies of a function are merged, the code belongs to a third
  /// copy, which has no variables.
  void find_merged_frames() {
    for (auto [step, olds] : llvm::enumerate(match.counterparts)) {
      if (olds.size() < 2)
        continue;
      for (Frame frame : list_inlined_frames(after.items[step].position)) {
        MergedFrame merged = {Step(step), frame};
        for (Step old : olds) {
          llvm::SmallVector<Frame> frames = list_inlined_frames(before.items[old].position);
          llvm::erase_if(frames, [&](Frame other) { return other.first != frame.first; });
          merged.old_calls.push_back(frames.size() == 1 ? frames[0].second : nullptr);
        }
        if (!llvm::is_contained(merged.old_calls, nullptr) &&
            !llvm::is_contained(merged.old_calls, frame.second))
          merged_frames.push_back(std::move(merged));
      }
    }
  }

  /// The variable that is `model` in another inlined copy. One may have a shadow and not the other.
  Variable in_other_copy(const llvm::DebugVariable &model, const llvm::DILocation *call) const {
    return watch.tracked.lookup_or(
        {shadow_of(model.getVariable()), model.getFragment(), call},
        watch.tracked.lookup_or({source_variable(model.getVariable()), model.getFragment(), call},
                                none));
  }

  void fill_merged_frames() {
    if (merged_frames.empty())
      return;
    llvm::DenseMap<const llvm::DILocation *, llvm::SmallVector<Variable, 4>> by_call;
    for (Variable variable : llvm::seq(watch.variables.size()))
      if (const VariableInfo &info = watch.variables[variable];
          watch.tracked.contains(info.identity) && info.overlapping.empty())
        by_call[info.identity.getInlinedAt()].push_back(variable);

    // For each new variable, the node of its last record and what that says.
    llvm::DenseMap<llvm::DebugVariable, std::pair<NodeId, std::optional<Location>>> latest;
    for (const auto &[step, frame, old_calls] : merged_frames) {
      llvm::SmallVector<Search> searches;
      for (Variable variable : by_call.lookup(old_calls[0])) {
        Search &search = searches.emplace_back(Search{variable});
        for (const llvm::DILocation *call : old_calls)
          search.in_each.push_back(in_other_copy(watch.variables[variable].identity, call));
      }
      locate_in_all(match.counterparts[step], searches);
      for (const Search &search : searches) {
        VariableInfo info = watch.variables[search.variable];
        const llvm::DILocalVariable *source = source_variable(info.identity.getVariable());
        info.identity = {source, info.identity.getFragment(), frame.second};
        info.location = llvm::DILocation::get(source->getContext(), 0, 0, source->getScope(),
                                              const_cast<llvm::DILocation *>(frame.second));
        std::pair said(after.graph.node_of_step[step], search.location);
        if (std::exchange(latest[info.identity], said) != said)
          insert(step, info, search.location);
      }
    }
  }

  /// Puts the tracker and the cursor just before the old operation at `step`.
  void seek(Step step) {
    NodeId node = before.graph.node_of_step[step];
    llvm::SmallVector<Variable> touched;
    if (position == none || position > step || before.graph.node_of_step[position] != node) {
      tracker->enter(node);
      cursor.enter(node);
      position = before.graph.nodes[node].begin;
      tracker->assign_before(position, touched);
    }
    for (replayed += step - position; position < step;) {
      cursor.advance(position++);
      tracker->assign_before(position, touched);
    }
  }

  /// A record gives a place in the frame as it is in the function's body. The register of an entry
  /// value might be renamed by copy propagation.
  bool fits_in_record(const Location &location) const {
    return !location.is_entry_value && llvm::all_of(location.cells, [&](Cell cell) {
      return !(machine.cells[cell].is_frame_base || cell == machine.cells.stack_pointer) ||
             cursor[cell] == machine.numbering.in_body(cell);
    });
  }

  struct Search {
    Variable variable;
    unsigned retries = 0;
    /// The variable at each old operation, if that is not the same one.
    llvm::SmallVector<Variable, 2> in_each = {};
    std::optional<Location> location = {};
    bool is_known = true;
  };

  void locate_in_all(llvm::ArrayRef<Step> olds, llvm::MutableArrayRef<Search> searches) {
    if (searches.empty() || replayed > replays_per_step * before.items.size())
      return;
    for (auto [index, old] : llvm::enumerate(olds)) {
      seek(old);
      for (Search &search : searches) {
        Variable variable = search.in_each.empty() ? search.variable : search.in_each[index];
        search.is_known &= variable != none && tracker->knows(variable);
        if (!search.is_known)
          search.location.reset();
        if (!search.is_known || (index > 0 && !search.location))
          continue;
        std::optional<Location> found = tracker->locate(
            {variable, old, {}, search.location ? &*search.location : nullptr}, cursor);
        if (!found || !fits_in_record(*found) || (search.location && search.location != found))
          found.reset();
        search.location = std::move(found);
      }
    }
  }

  void amend_before(Step step, const Wanted &wanted) {
    llvm::SmallVector<Search> searches;
    for (auto [variable, retries] : wanted)
      if (Outcome &outcome = outcomes[{step, variable}];
          outcome == Outcome::untried || (outcome == Outcome::missed && retries == 0))
        searches.push_back({variable, retries});
    locate_in_all(match.counterparts[step], searches);

    // An empty record would end the overlapping fragments that have a location.
    std::ranges::sort(searches, {}, [](const Search &each) {
      return std::pair(each.location.has_value(), each.variable);
    });
    for (Search &search : searches) {
      bool is_written = search.location || search.retries == 0;
      outcomes[{step, search.variable}] = is_written ? Outcome::written : Outcome::missed;
      if (is_written)
        insert(step, watch.variables[search.variable], search.location);
      // The paths may come to agree, or the value may be computed later.
      if (!search.location && search.retries < most_retries &&
          (search.is_known || match.counterparts[step].size() > 1))
        for (Step next : next_operations(after, step))
          if (!match.counterparts[next].empty())
            due[next].try_emplace(search.variable, search.retries + 1);
    }
  }

  void insert(Step step, const VariableInfo &info, std::optional<Location> location) {
    // This keeps the expression from being read at the width of its variable.
    if (location && location->is_computed() && !location->is_memory)
      location->ops.append({DW_OP_LLVM_convert, machine.address_bits, DW_ATE_unsigned,
                            DW_OP_LLVM_convert, machine.address_bits, DW_ATE_unsigned});
    MachineInstr *record = build_record(machine.function, info, location ? &*location : nullptr);
    record->getDebugVariableOp().setMetadata(amendment_of(info.identity.getVariable()));
    MachineInstr *place = after.graph.instructions[step];
    place->getParent()->insert(llvm::MachineBasicBlock::iterator(place), record);
    watch.history.positions.erase(record);
  }

  BranchWatch &watch;
  Machine &machine;
  const CodeSnapshot &before;
  const CodeSnapshot after;
  const CodeMatch match;

  std::map<Step, Wanted> due;
  enum class Outcome : uint8_t { untried, missed, written };
  llvm::DenseMap<std::pair<Step, Variable>, Outcome> outcomes;
  /// The wrong records that a branch follows, which runs before their amendments.
  llvm::SmallSetVector<std::pair<Step, Variable>, 4> ended_before_branches;
  llvm::DenseSet<unsigned> spoiled_numbers;

  struct MergedFrame {
    Step step;
    Frame frame;
    /// The frame's call at each of the step's counterparts.
    llvm::SmallVector<const llvm::DILocation *, 2> old_calls = {};
  };
  std::vector<MergedFrame> merged_frames;

  std::unique_ptr<Tracker> tracker;
  size_t replayed = 0;
  Cursor cursor;
  Step position = none;
};

std::unique_ptr<BranchWatch> BranchWatch::start(llvm::MachineFunction &function, Target &target,
                                                CodeHistory &history, unsigned size_limit) {
  if (function.size() < 3)
    return nullptr;
  auto code = std::make_unique<CodeSnapshot>(function);
  Cells cells(function, target);
  if (uint64_t(code->graph.nodes.size()) * cells.size() > size_limit ||
      llvm::none_of(code->items, [](CodeSnapshot::Item item) { return item.kind == Kind::record; }))
    return nullptr;
  return std::unique_ptr<BranchWatch>(
      new BranchWatch(function, history, std::move(code), std::move(cells), target));
}

BranchWatch::BranchWatch(llvm::MachineFunction &function, CodeHistory &history,
                         std::unique_ptr<CodeSnapshot> snapshot, Cells all_cells, Target &target)
    : history(history), code(std::move(snapshot)), cells(std::move(all_cells)),
      machine(function, code->graph, cells, target), variables(function, code->graph),
      assignments(read_assignments(machine, variables, history)) {
  repair_assignments(machine, variables, history, assignments, /*may_add_lists=*/false);
  for (const Assignment &assignment : assignments.all)
    tracked.try_emplace(variables[assignment.variable].identity, assignment.variable);
  for (const MachineInstr *instruction : code->graph.instructions)
    numbers.insert(subjects.emplace_back(subject_at(*instruction)).number);
}

BranchWatch::Subject BranchWatch::subject_at(const MachineInstr &instruction) const {
  if (instruction.isDebugValueLike())
    return {.variable = tracked.lookup_or(amended_variable(instruction), none)};
  return {.number = instruction.isDebugPHI() ? unsigned(instruction.getOperand(1).getImm())
                                             : instruction.peekDebugInstrNum()};
}

void BranchWatch::amend() { Amender(*this).run(); }

void hide_reads_of_amendments(llvm::MachineFunction &function) {
  for (llvm::MachineBasicBlock &block : function)
    for (MachineInstr &record : block)
      if (record.isDebugValue() &&
          subject_of(record.getDebugVariable()) != record.getDebugVariable())
        for (llvm::MachineOperand &operand : record.debug_operands())
          if (operand.isReg() && operand.getReg())
            operand.setIsUndef();
}

} // namespace dwarfcov
