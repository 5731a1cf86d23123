// All counters of a loop have made the same number of turns, so any one gives the others.
#include "passes/selection/loop_watch.h"

#include "passes/optimizer/describe.h"

#include "llvm/IR/Instructions.h"

namespace dwarfcov {
namespace {

using llvm::Instruction;

constexpr unsigned most_depth = 8;
/// A counter of 64 bits with a smaller step than this does not wrap in the life of a program.
constexpr uint64_t small_step = 1 << 16;

/// A sum of multiples, in which what is added and taken away again cancels out.
class LinearSum {
public:
  explicit LinearSum(Formulas &formulas) : formulas(formulas) {}

  void add(FormulaId id, uint64_t factor, unsigned depth = 0) {
    const Formula &formula = formulas[id];
    bool is_sum = formula.opcode == Instruction::Add || formula.opcode == Instruction::Sub;
    if (formula.opcode == Formula::constant) {
      constant += factor * formula.detail;
    } else if (is_sum && depth < most_depth) {
      add(formula.operands[0], factor, depth + 1);
      add(formula.operands[1], formula.opcode == Instruction::Add ? factor : -factor, depth + 1);
    } else {
      // A value has one formula from before the pass, and another from after it.
      factors[formula.value() ? formulas.of(formula.value()) : id] += factor;
    }
  }

  bool has_cancelled() const { return llvm::is_contained(llvm::make_second_range(factors), 0); }

  FormulaId total(unsigned bits) const {
    FormulaId sum = formulas.number(constant, bits);
    for (auto [id, factor] : factors)
      if (factor != 0)
        sum = formulas.binary(Instruction::Add,
                              formulas.binary(Instruction::Mul, id, formulas.number(factor, bits)),
                              sum);
    return sum;
  }

private:
  Formulas &formulas;
  llvm::SmallMapVector<FormulaId, uint64_t, 4> factors;
  uint64_t constant = 0;
};

} // namespace

std::optional<LoopWatch::Counter> LoopWatch::as_counter(llvm::Value *value) {
  auto *phi = llvm::dyn_cast_or_null<llvm::PHINode>(value);
  FormulaId own = phi && phi->getNumIncomingValues() == 2 ? formulas.of(phi) : none;
  for (unsigned back = 0; own != none && back < 2; ++back) {
    FormulaId id = formulas.of(phi->getIncomingValue(back));
    uint64_t step = 0;
    for (; formulas[id].opcode == Instruction::Add &&
           formulas[formulas[id].operands[1]].opcode == Formula::constant;
         id = formulas[id].operands[0])
      step += formulas[formulas[id].operands[1]].detail;
    if (int64_t signed_step = llvm::SignExtend64(step, formulas[own].bits);
        id == own && signed_step != 0)
      return Counter{phi->getParent(), formulas.of(phi->getIncomingValue(1 - back)), signed_step};
  }
  return std::nullopt;
}

LoopWatch::LoopWatch(llvm::Function &function)
    : function(function), formulas(function.getDataLayout(), Formulas::Addresses::computed) {
  for (llvm::BasicBlock &block : function)
    for (llvm::PHINode &phi : block.phis())
      if (std::optional<Counter> counter = as_counter(&phi))
        counters.try_emplace(formulas.of(&phi), *counter);
  if (counters.empty())
    return;
  for (const Record *record : true_records(function))
    if (FormulaId formula = formulas.of(*record); formula != none)
      records.try_emplace(record, llvm::DebugVariable(record), formula,
                          Description::of(*record).is_plain());
}

/// Returns `none` if the loop has no counter that will do.
FormulaId LoopWatch::by_other_counter(FormulaId id) {
  Counter lost = counters.at(id);
  unsigned bits = formulas[id].bits;
  auto *header = llvm::cast_or_null<llvm::BasicBlock>(static_cast<llvm::Value *>(lost.header));
  if (!header)
    return none;
  FormulaId best = none;
  int best_rank = -1;
  for (llvm::PHINode &phi : header->phis()) {
    std::optional<Counter> other = as_counter(&phi);
    if (!other)
      continue;
    unsigned width = formulas[formulas.of(&phi)].bits;
    uint64_t size = llvm::AbsoluteValue(other->step);
    bool is_multiple = width >= bits && (size == 1 || lost.step % other->step == 0);
    bool cannot_wrap = size < small_step && (width == 64 || phi.getType()->isPointerTy());
    uint64_t factor = !is_multiple || size == 1
                          ? (other->step < 0 ? -uint64_t(lost.step) : lost.step)
                          : lost.step / other->step;
    // Where both start from one value, that need not be anywhere.
    if (is_multiple && width == bits) {
      LinearSum sum(formulas);
      sum.add(formulas.of(&phi), factor);
      sum.add(other->start, -factor);
      sum.add(lost.start, 1);
      if (FormulaId total = sum.has_cancelled() ? substitute(sum.total(bits), 1) : none;
          total != none)
        return total;
    }
    // A start that is no constant must still be in some register.
    int rank = 2 * (formulas[other->start].opcode == Formula::constant) + is_multiple;
    if ((!is_multiple && !cannot_wrap) || rank <= best_rank)
      continue;

    FormulaId grown = formulas.binary(Instruction::Sub, formulas.of(&phi), other->start);
    if (!is_multiple)
      grown = llvm::isPowerOf2_64(size)
                  ? formulas.binary(Instruction::AShr, grown,
                                    formulas.number(llvm::Log2_64(size), width))
                  : formulas.binary(Instruction::SDiv, grown, formulas.number(size, width));
    grown = formulas.binary(Instruction::Mul, formulas.resize(grown, bits, true),
                            formulas.number(factor, bits));
    best = formulas.binary(Instruction::Add, grown, substitute(lost.start, 1));
    best_rank = rank;
  }
  return best;
}

/// Gives `id` itself if no counter that it needs is gone.
FormulaId LoopWatch::substitute(FormulaId id, unsigned depth) {
  if (formulas[id].value() || depth > most_depth)
    return id;
  if (auto [known, is_new] = substitutes.try_emplace(id, none); !is_new)
    return known->second;
  FormulaId result = id;
  if (counters.contains(id)) {
    result = by_other_counter(id);
  } else {
    Formula copy = formulas[id];
    for (FormulaId &operand : copy.operands)
      operand = substitute(operand, depth + 1);
    if (copy.operands != formulas[id].operands)
      result = llvm::is_contained(copy.operands, none) ? none : formulas.add(std::move(copy));
  }
  return substitutes[id] = result;
}

Corrections LoopWatch::check() && {
  Corrections corrections(function);
  if (records.empty())
    return corrections;
  formulas.forget_values();
  for (Record *record : true_records(function)) {
    auto saved = records.find(record);
    if (saved == records.end() || saved->second.variable != llvm::DebugVariable(record))
      continue;
    FormulaId now = substitute(saved->second.formula, 0);
    if (now == saved->second.formula)
      continue;
    Description description;
    // The base of a start address is more likely to last than the address.
    auto holder_of = [&](FormulaId id) -> llvm::Value * {
      const auto *address = llvm::dyn_cast_or_null<llvm::GetElementPtrInst>(formulas[id].value());
      return address && address->hasAllConstantIndices() && !formulas[id].operands.empty()
                 ? nullptr
                 : formulas[id].value();
    };
    if (now != none)
      description = describe(formulas, now, holder_of);
    bool is_false = !saved->second.is_plain && !record->isKillLocation() && !record->hasArgList();
    if (!description.operands.empty() || (!saved->second.is_plain && !record->isKillLocation()))
      corrections.replace(*record, std::move(description),
                          is_false ? Fault::falsified : Fault::none);
  }
  return corrections;
}

} // namespace dwarfcov
