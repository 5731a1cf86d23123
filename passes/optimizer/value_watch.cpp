// Pairs each record with what it was before the pass, and corrects those that the evaluator tells
// apart.
#include "passes/optimizer/value_watch.h"

#include "passes/optimizer/describe.h"
#include "passes/optimizer/evaluator.h"

#include "llvm/IR/IntrinsicInst.h"

namespace dwarfcov {
namespace {

/// Agreement in fewer lanes than this proves little.
constexpr int convincing_lanes = 4;
constexpr unsigned most_steps_to_shared = 4;
/// A new record is compared with at most this many old ones.
constexpr size_t most_originals = 64;

/// A pass may replace the other values, but only by equal ones, and we could not compute them.
bool may_change(const llvm::Value *value) {
  return llvm::isa<llvm::IntrinsicInst>(value) ||
         (llvm::isa<llvm::Instruction>(value) &&
          !llvm::isa<llvm::LoadInst, llvm::CallBase, llvm::AllocaInst, llvm::GetElementPtrInst,
                     llvm::ExtractValueInst>(value));
}

} // namespace

ValueWatch::ValueWatch(llvm::Function &function)
    : function(function), formulas(function.getDataLayout()) {
  for (const Record *record : true_records(function)) {
    if (FormulaId formula =
            llvm::any_of(record->location_ops(), may_change) ? formulas.of(*record) : none;
        formula != none)
      records.push_back({record, record->getParent(), llvm::DebugVariable(record),
                         record->getRawLocation(), record->getExpression(), formula});
    else if (record->getExpression()->isImplicit())
      other_computed.insert({record, record->getVariable()});
  }
  for (FormulaId id = 0; id < formulas.size(); ++id) {
    const auto *phi = llvm::dyn_cast_or_null<llvm::PHINode>(formulas[id].value());
    if (phi && !phi->getType()->isPointerTy())
      for (auto [from, value] : llvm::zip(phi->blocks(), phi->incoming_values()))
        if (!llvm::isa<llvm::UndefValue>(value))
          edges.push_back({id, from, phi->getParent(), formulas.of(value)});
  }
}

class ValueWatch::Checker {
public:
  explicit Checker(ValueWatch &watch)
      : watch(watch), formulas(watch.formulas), evaluator(watch.function, formulas) {
    formulas.forget_values();
    do
      find_changed();
    while (find_false_phis() || find_phis_replaced_by_changed());
  }

  Corrections check_records() {
    Corrections corrections(watch.function);
    llvm::DenseMap<const Record *, const SavedRecord *> by_address;
    // A pass that sinks an instruction makes new records for it.
    llvm::DenseMap<std::pair<llvm::DebugVariable, const llvm::Value *>, const SavedRecord *>
        by_value;
    by_address.reserve(watch.records.size());
    for (const SavedRecord &saved : watch.records) {
      by_address[saved.record] = &saved;
      if (has_changed[saved.formula])
        by_value[{saved.variable, formulas[saved.formula].value()}] = &saved;
    }

    llvm::SmallVector<Record *> copies;
    for (Record *record : true_records(watch.function)) {
      const SavedRecord *saved = by_address.lookup(record);
      if (!saved || saved->block != record->getParent() ||
          saved->variable != llvm::DebugVariable(record))
        saved =
            record->isKillLocation()
                ? nullptr
                : by_value.lookup({llvm::DebugVariable(record), record->getVariableLocationOp(0)});
      if (saved && (has_changed[saved->formula] || saved->expression != record->getExpression() ||
                    saved->location != record->getRawLocation()))
        check(*record, saved->formula, corrections);
      else if (!saved && !record->isKillLocation() && record->getExpression()->isImplicit() &&
               !watch.other_computed.contains({record, record->getVariable()}))
        copies.push_back(record);
    }
    check_copies(copies, corrections);
    return corrections;
  }

  Corrections restore_records(llvm::ArrayRef<std::pair<Record *, FormulaId>> emptied) {
    Corrections corrections(watch.function);
    for (auto [record, old] : emptied)
      check(*record, old, corrections);
    return corrections;
  }

private:
  void find_changed() {
    evaluator.forget();
    has_changed = evaluator.is_false_phi;
    for (FormulaId id : llvm::seq(evaluator.old_count)) {
      const Formula &formula = formulas[id];
      if (formula.operands.empty()) {
        if (formula.opcode == Formula::leaf && !formula.value())
          has_changed.set(id);
      } else if (llvm::any_of(formula.operands,
                              [&](FormulaId operand) { return has_changed[operand]; }) ||
                 (formula.is_copied && !formulas.matches_its_value(id))) {
        has_changed.set(id);
      }
    }
  }

  /// Returns whether it found any. What a false phi held cannot be described.
  bool find_false_phis() {
    bool has_found = false;
    for (auto [id, from, to, old] : watch.edges) {
      auto *phi = llvm::dyn_cast_or_null<llvm::PHINode>(formulas[id].value());
      // A phi of another block may have replaced it, as at the exit of a loop.
      int index = phi && phi->getParent() == to && !evaluator.is_false_phi[id]
                      ? phi->getBasicBlockIndex(from)
                      : -1;
      if (index < 0 ||
          (!has_changed[old] && formulas[old].value() == phi->getIncomingValue(index)) ||
          llvm::isa<llvm::UndefValue>(phi->getIncomingValue(index)))
        continue;
      LaneMask differing =
          evaluator.differing_lanes(old, formulas.of(phi->getIncomingValue(index)));
      if (differing && (differing & evaluator.lanes_taking(*from, *phi->getParent(), old) &
                        evaluator.lanes_reaching(*from, old)))
        has_found = evaluator.is_false_phi[id] = true;
    }
    return has_found;
  }

  /// A pass may replace a phi by one of its incoming values, and then change that.
  bool find_phis_replaced_by_changed() {
    llvm::SmallPtrSet<const llvm::Value *, 8> changed;
    for (FormulaId id : has_changed.set_bits())
      if (!formulas[id].operands.empty())
        changed.insert(formulas[id].value());
    bool has_found = false;
    for (llvm::ArrayRef<SavedEdge> rest = watch.edges; !rest.empty();) {
      FormulaId id = rest.front().phi;
      llvm::ArrayRef<SavedEdge> own =
          rest.take_while([&](const SavedEdge &edge) { return edge.phi == id; });
      rest = rest.drop_front(own.size());
      llvm::Value *value = formulas[id].value();
      if (value && !evaluator.is_false_phi[id] && changed.contains(value) &&
          llvm::all_of(own, [&](const SavedEdge &edge) {
            return evaluator.differing_lanes(edge.formula, formulas.of(value));
          }))
        has_found = evaluator.is_false_phi[id] = true;
    }
    return has_found;
  }

  /// A pass may sink an instruction, change it, and then delete it. The record that it made on the
  /// way must agree with some old one of its variable.
  void check_copies(llvm::ArrayRef<Record *> copies, Corrections &corrections) {
    if (copies.empty())
      return;
    llvm::DenseMap<llvm::DebugVariable, llvm::SmallVector<FormulaId, 2>> originals;
    for (const SavedRecord &saved : watch.records)
      originals[saved.variable].push_back(saved.formula);
    llvm::SmallPtrSet<const llvm::DILocalVariable *, 8> with_others;
    for (auto [record, variable] : watch.other_computed)
      with_others.insert(variable);
    for (Record *record : copies) {
      llvm::SmallVector<FormulaId, 2> olds = originals.lookup(llvm::DebugVariable(record));
      bool has_any_changed = llvm::any_of(olds, [&](FormulaId old) { return has_changed[old]; });
      FormulaId now =
          !has_any_changed || olds.size() > most_originals ? none : formulas.of(*record);
      if (now == none)
        continue;
      llvm::erase_if(olds, [&](FormulaId old) {
        return !(evaluator.of(old).leaves & evaluator.of(now).leaves);
      });
      if (olds.empty() ||
          !llvm::all_of(olds, [&](FormulaId old) { return evaluator.differing_lanes(old, now); }))
        continue;
      // Which of several it came from is not known.
      if (!with_others.contains(record->getVariable()) && llvm::all_of(olds, [&](FormulaId old) {
            return evaluator.of(old).lanes.equal_to(evaluator.of(olds[0]).lanes) == ~LaneMask();
          }))
        check(*record, olds[0], corrections);
      else
        corrections.replace(*record, {}, Fault::falsified);
    }
  }

  void check(Record &record, FormulaId old, Corrections &corrections) {
    if (record.isKillLocation()) {
      if (Description description = describe_old(old); !description.operands.empty())
        corrections.replace(record, std::move(description), Fault::none);
      return;
    }
    FormulaId now = formulas.of(record);
    if (now == none)
      return;
    if (!evaluator.is_comparable(old, now))
      std::tie(old, now) = cut_at_shared_values(old, now);
    LaneMask differing = evaluator.differing_lanes(old, now);
    if (!differing || agree_on_every_edge(old, now))
      return;
    LaneMask possible =
        evaluator.lanes_reaching(*record.getParent(), old) & evaluator.of(old).lanes.defined;
    bool is_false = differing & possible;
    if (!is_false && llvm::popcount(possible) >= convincing_lanes)
      return;
    Description description = describe_negation(old, now);
    if (description.operands.empty())
      description = describe_old(old);
    if (is_false || !description.operands.empty())
      corrections.replace(record, std::move(description),
                          is_false ? Fault::falsified : Fault::none);
  }

  /// A pass may put another phi in the place of one, and point the records to it. That is right if
  /// it has only narrowed the phi, and wrong if it has folded a user into it.
  bool agree_on_every_edge(FormulaId old, FormulaId now) {
    auto only_leaf = [&](FormulaId id) {
      while (formulas[id].operands.size() == 1)
        id = formulas[id].operands[0];
      return id;
    };
    auto with_leaf = [&](auto &self, FormulaId id, FormulaId leaf) -> FormulaId {
      Formula formula = formulas[id];
      if (formula.operands.size() != 1)
        return leaf;
      formula.operands = {self(self, formula.operands[0], leaf)};
      formula.handle = nullptr;
      return formulas.add(std::move(formula));
    };
    auto edges = std::ranges::equal_range(watch.edges, only_leaf(old), {}, &SavedEdge::phi);
    const auto *phi = llvm::dyn_cast_or_null<llvm::PHINode>(formulas[only_leaf(now)].value());
    return phi && !edges.empty() && !formulas[only_leaf(old)].value() &&
           llvm::all_of(edges, [&](const SavedEdge &edge) {
             int index = edge.to == phi->getParent() ? phi->getBasicBlockIndex(edge.from) : -1;
             if (index < 0)
               return false;
             FormulaId after = with_leaf(with_leaf, now, formulas.of(phi->getIncomingValue(index)));
             const Lanes &before = evaluator.of(with_leaf(with_leaf, old, edge.formula)).lanes;
             return before.defined &&
                    !(before.defined & ~before.equal_to(evaluator.of(after).lanes));
           });
  }

  /// Copies the last steps of both formulas, with one input for each value that both start from.
  std::pair<FormulaId, FormulaId> cut_at_shared_values(FormulaId old, FormulaId now) {
    llvm::SmallDenseMap<const llvm::Value *, FormulaId> inputs;
    llvm::SmallPtrSet<const llvm::Value *, 8> in_new;
    auto copy = [&](auto &self, FormulaId id, unsigned depth, auto input_for) -> FormulaId {
      if (FormulaId input = input_for(id); input != none)
        return input;
      Formula formula = formulas[id];
      if (formula.operands.empty() || depth == most_steps_to_shared)
        return id;
      for (FormulaId &operand : formula.operands)
        operand = self(self, operand, depth + 1, input_for);
      formula.handle = nullptr;
      return formulas.add(std::move(formula));
    };
    copy(copy, now, 0, [&](FormulaId id) {
      in_new.insert(formulas[id].value());
      return none;
    });
    FormulaId cut_old = copy(copy, old, 0, [&](FormulaId id) {
      llvm::Value *value = formulas[id].value();
      if (id == old || !llvm::isa_and_nonnull<llvm::Instruction>(value) ||
          !in_new.contains(value) || value == formulas[old].value() ||
          formulas[id].operands.empty() ||
          !(llvm::isa<llvm::PHINode>(value) || formulas.matches_its_value(id)))
        return FormulaId(none);
      auto [entry, is_new] = inputs.try_emplace(value);
      if (is_new)
        entry->second = formulas.add(
            {.bits = formulas[id].bits, .is_real = formulas[id].is_real, .handle = value});
      return entry->second;
    });
    return {cut_old, copy(copy, now, 0, [&](FormulaId id) {
              return inputs.lookup_or(formulas[id].value(), none);
            })};
  }

  /// Reassociation moves a sign from one floating-point number to another.
  Description describe_negation(FormulaId old, FormulaId now) {
    if (!formulas[old].is_real || !formulas[now].is_real)
      return {};
    FormulaId negated = formulas.add(
        {.opcode = llvm::Instruction::FNeg, .bits = formulas[now].bits, .operands = {now}});
    if (evaluator.differing_lanes(old, negated))
      return {};
    return describe(formulas, negated,
                    [&](FormulaId id) -> llvm::Value * { return formulas[id].value(); });
  }

  Description describe_old(FormulaId old) {
    if (const Evaluation &known = evaluator.of(old); known.leaves == 0 && known.lanes.defined)
      return Description::of(llvm::ConstantInt::get(
          watch.function.getContext(), llvm::APInt(formulas[old].bits, known.lanes.values[0])));
    return describe(formulas, old, [&](FormulaId id) -> llvm::Value * {
      llvm::Value *value = formulas[id].value();
      if (!value || id >= evaluator.old_count || !has_changed[id])
        return value;
      return evaluator.of(id).lanes.equal_to(evaluator.of(formulas.of(value)).lanes) == ~LaneMask()
                 ? value
                 : nullptr;
    });
  }

  ValueWatch &watch;
  Formulas &formulas;
  Evaluator evaluator;
  llvm::BitVector has_changed;
};

Corrections ValueWatch::check() && {
  return records.empty() ? Corrections(function) : Checker(*this).check_records();
}

Corrections ValueWatch::restore() && {
  llvm::DenseMap<const Record *, const SavedRecord *> by_address;
  for (const SavedRecord &saved : records)
    by_address[saved.record] = &saved;
  llvm::SmallVector<std::pair<Record *, FormulaId>> emptied;
  for (Record *record : true_records(function))
    if (const SavedRecord *saved = record->isKillLocation() ? by_address.lookup(record) : nullptr;
        saved && saved->variable == llvm::DebugVariable(record))
      emptied.emplace_back(record, saved->formula);
  return emptied.empty() ? Corrections(function) : Checker(*this).restore_records(emptied);
}

} // namespace dwarfcov
