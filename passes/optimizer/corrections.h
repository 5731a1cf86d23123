// Reads the records that `best` goes by, and changes them. See variables/shadows.h.
#pragma once

#include "passes/variables/form.h"
#include "passes/variables/shadows.h"

#include "llvm/IR/Function.h"

namespace dwarfcov {

using Record = llvm::DbgVariableRecord;

inline VariableInstance instance_of(const Record &record) {
  return {source_variable(record.getVariable()), record.getDebugLoc()->getInlinedAt()};
}

/// This too is the same for a variable and for its shadow.
inline llvm::DebugVariable source_fragment_of(const Record &record) {
  return {instance_of(record).first, record.getFragment(), instance_of(record).second};
}

/// For each variable, the records of its shadow if it has one, and else its own. They are in order.
std::vector<Record *> true_records(llvm::Function &function);
/// Those of some variables, which is quicker.
std::vector<Record *> true_records(llvm::Function &function,
                                   const llvm::DenseSet<VariableInstance> &wanted);

/// What a record says, less its fragment. Without operands it says that the value is unknown.
struct Description {
  llvm::SmallVector<llvm::Value *, 2> operands = {};
  /// This names each operand by DW_OP_LLVM_arg.
  Ops ops = {};

  static Description of(const Record &record);
  static Description of(llvm::Value *value) { return {{value}, {llvm::dwarf::DW_OP_LLVM_arg, 0}}; }
  static Description at(llvm::Value *address, uint64_t offset = 0) {
    using namespace llvm::dwarf;
    return {{address},
            offset ? Ops{DW_OP_LLVM_arg, 0, DW_OP_plus_uconst, offset, DW_OP_deref}
                   : Ops{DW_OP_LLVM_arg, 0, DW_OP_deref}};
  }
  bool is_plain() const { return operands.size() == 1 && ops.size() == 2; }
  bool operator==(const Description &) const = default;
};

/// A record for the shadow of `model`'s variable, not yet in any block. By default it has the same
/// fragment.
Record *build_shadow_record(const Record &model, const Description &description,
                            std::optional<llvm::DIExpression::FragmentInfo> fragment = {});

/// Whether the record says that memory holds its variable.
inline bool names_home(const Record &record) {
  return record.isDbgDeclare() || (record.isDbgAssign() && !record.isKillAddress());
}

/// Why a record needed correcting, as `explain` words it. A doubtful one is stale only on some
/// paths, so it counts once a run has shown a wrong value.
enum class Fault : uint8_t { none, falsified, stale, doubtful };

/// Is told of each variable whose records a pass has made wrong.
using FaultListener = llvm::function_ref<void(const llvm::DILocalVariable &, Fault)>;

/// Collects changes, so that the function is walked once for all the shadows that they need.
class Corrections {
public:
  explicit Corrections(llvm::Function &function) : function(function) {}

  void replace(Record &record, Description description, Fault fault) {
    changes.push_back({&record, nullptr, std::move(description), fault});
  }
  /// Adds a record of the same variable and fragment as `model`, ahead of those at `place`.
  void insert(Record &model, llvm::Instruction &place, Description description, Fault fault) {
    changes.push_back({&model, &place, std::move(description), fault});
  }
  /// Only makes sure that the record's variable has a shadow.
  void shadow(Record &record) { changes.push_back({&record}); }

  void report(FaultListener listener) const;
  void apply() &&;

private:
  struct Change {
    Record *record;
    llvm::Instruction *place = nullptr;
    std::optional<Description> description = {};
    Fault fault = Fault::none;
  };

  llvm::DenseMap<Record *, Record *> add_twins();

  llvm::Function &function;
  std::vector<Change> changes;
};

} // namespace dwarfcov
