// A copy of the arithmetic behind some values and records, which outlasts changes to the IR.
#pragma once

#include "passes/optimizer/corrections.h"

#include "passes/machine/flow_graph.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Operator.h"
#include "llvm/IR/ValueHandle.h"

#include <deque>

namespace dwarfcov {

using FormulaId = unsigned;

struct Formula {
  /// Besides these two, an opcode is one of llvm::Instruction.
  static constexpr unsigned leaf = 0;
  static constexpr unsigned constant = llvm::Instruction::UserOp1;

  /// The promises whose breach makes the result poison.
  enum Promise : uint8_t { no_unsigned_wrap = 1, no_signed_wrap = 2, exact = 4, not_negative = 8 };

  unsigned opcode = leaf;
  uint8_t bits = 0;
  bool is_real = false;
  /// Whether it is a leaf only because addresses are not computed.
  bool hides_address = false;
  /// Whether it was copied from a value, rather than from a step of a record's expression.
  bool is_copied = false;
  uint8_t promises = 0;
  /// A constant's bits, a comparison's predicate, or a call's intrinsic.
  uint64_t detail = 0;
  llvm::SmallVector<FormulaId, 3> operands = {};
  llvm::WeakTrackingVH handle = {};

  /// The value that this was copied from, or what has replaced it since, or null.
  llvm::Value *value() const {
    return llvm::isa_and_nonnull<llvm::UndefValue>(static_cast<llvm::Value *>(handle))
               ? nullptr
               : static_cast<llvm::Value *>(handle);
  }
};

class Formulas {
public:
  /// With `Addresses::computed`, `matches_its_value` cannot be used.
  enum class Addresses : uint8_t { leaves, computed };
  explicit Formulas(const llvm::DataLayout &layout, Addresses addresses = Addresses::leaves)
      : layout(layout), addresses(addresses) {}

  /// These return `none` for anything but a number or pointer of at most 64 bits. A formula's
  /// operands precede it.
  FormulaId of(llvm::Value *value, unsigned depth = 0);
  /// The result has the size of the record's variable or fragment, and is computed as
  /// trackers/fold.cpp does.
  FormulaId of(const Record &record);
  FormulaId of(const Description &description, uint64_t bits);

  FormulaId add(Formula formula);
  FormulaId number(uint64_t value, unsigned bits);
  FormulaId binary(unsigned opcode, FormulaId left, FormulaId right);
  FormulaId resize(FormulaId id, unsigned bits, bool is_signed = false);

  /// Call this when the IR has changed. Values then get new formulas, and the old ones stay.
  void forget_values() { by_value.clear(); }
  /// Whether `id`'s value still has the operator and the operands of the formula.
  bool matches_its_value(FormulaId id) const;

  const Formula &operator[](FormulaId id) const { return all[id]; }
  unsigned size() const { return all.size(); }

  const llvm::DataLayout &layout;

private:
  /// Makes `formula` a sum, if it can.
  void copy_address(const llvm::GEPOperator &address, unsigned depth, Formula &formula);

  const Addresses addresses;
  std::deque<Formula> all;
  llvm::DenseMap<const llvm::Value *, FormulaId> by_value;
};

} // namespace dwarfcov
