// Makes the shadows that a batch of changes needs, and builds the new records.
#include "passes/optimizer/corrections.h"

#include "llvm/IR/InstIterator.h"

namespace dwarfcov {

using namespace llvm::dwarf;

namespace {

/// Loop rotation copies only the last record that names a phi, which must stay one of LLVM's. So
/// ours go first.
void insert_at(llvm::Instruction &place, Record &record) {
  place.getParent()->createMarker(&place)->insertDbgRecord(&record, true);
}

template <class Predicate>
std::vector<Record *> select_true_records(llvm::Function &function, Predicate is_wanted) {
  std::vector<Record *> records;
  llvm::DenseSet<VariableInstance> shadowed;
  llvm::SmallPtrSet<const llvm::DILocalVariable *, 16> with_shadow;
  for (llvm::Instruction &instruction : llvm::instructions(function)) {
    if (!instruction.DebugMarker)
      continue;
    for (Record &record : llvm::filterDbgVars(instruction.getDbgRecordRange())) {
      if (!is_wanted(record))
        continue;
      records.push_back(&record);
      if (is_shadow(record.getVariable()))
        with_shadow.insert(shadowed.insert(instance_of(record)).first->first);
    }
  }
  if (!shadowed.empty())
    std::erase_if(records, [&](const Record *record) {
      return with_shadow.contains(record->getVariable()) &&
             shadowed.contains({record->getVariable(), record->getDebugLoc()->getInlinedAt()});
    });
  return records;
}

} // namespace

Record *build_shadow_record(const Record &model, const Description &description,
                            std::optional<llvm::DIExpression::FragmentInfo> fragment) {
  llvm::LLVMContext &context = model.getVariable()->getContext();
  Ops ops = description.ops;
  llvm::SmallVector<llvm::ValueAsMetadata *, 2> operands;
  for (llvm::Value *operand : description.operands)
    operands.push_back(llvm::ValueAsMetadata::get(operand));
  if (!fragment)
    fragment = model.getExpression()->getFragmentInfo();
  if (fragment)
    ops.append({DW_OP_LLVM_fragment, fragment->OffsetInBits, fragment->SizeInBits});

  // The back end loses fewer records of the kind that has no list of operands.
  const llvm::DIExpression *expression = llvm::DIExpression::get(context, ops);
  llvm::Metadata *location = nullptr;
  if (operands.empty()) {
    location = llvm::ValueAsMetadata::get(llvm::PoisonValue::get(llvm::Type::getInt1Ty(context)));
  } else if (std::optional simple =
                 llvm::DIExpression::convertToNonVariadicExpression(expression)) {
    expression = *simple;
    location = operands.front();
  } else {
    location = llvm::DIArgList::get(context, operands);
  }
  return new Record(location, shadow_of(model.getVariable()),
                    const_cast<llvm::DIExpression *>(expression), model.getDebugLoc());
}

std::vector<Record *> true_records(llvm::Function &function) {
  return select_true_records(function, [](const Record &) { return true; });
}

std::vector<Record *> true_records(llvm::Function &function,
                                   const llvm::DenseSet<VariableInstance> &wanted) {
  if (wanted.empty())
    return {};
  llvm::SmallPtrSet<const llvm::DILocation *, 8> copies(llvm::from_range,
                                                        llvm::make_second_range(wanted));
  return select_true_records(function, [&](const Record &record) {
    return copies.contains(record.getDebugLoc()->getInlinedAt()) &&
           wanted.contains(instance_of(record));
  });
}

Description Description::of(const Record &record) {
  if (record.isKillLocation())
    return {};
  Description description = {llvm::to_vector<2>(record.location_ops())};
  if (!record.hasArgList())
    description.ops = {DW_OP_LLVM_arg, 0};
  for (Operator op : record.getExpression()->expr_ops())
    if (op.getOp() != DW_OP_LLVM_fragment)
      op.appendToVector(description.ops);
  return description;
}

llvm::DenseMap<Record *, Record *> Corrections::add_twins() {
  llvm::DenseSet<VariableInstance> wanted;
  for (const Change &change : changes)
    if (!is_shadow(change.record->getVariable()))
      wanted.insert(instance_of(*change.record));

  llvm::DenseMap<Record *, Record *> twins;
  for (Record *record : true_records(function, wanted)) {
    Record *twin = twins[record] = record->clone();
    twin->setVariable(shadow_of(record->getVariable()));
    twin->insertBefore(record);
  }
  return twins;
}

void Corrections::report(FaultListener listener) const {
  for (const Change &change : changes)
    if (change.fault != Fault::none)
      listener(*source_variable(change.record->getVariable()), change.fault);
}

void Corrections::apply() && {
  llvm::DenseMap<Record *, Record *> twins = add_twins();
  llvm::SmallVector<Record *> replaced;
  for (auto &[record, place, description, fault] : changes) {
    Record *twin = twins.lookup_or(record, record);
    if (!description)
      continue;
    if (place) {
      insert_at(*place, *build_shadow_record(*twin, *description));
    } else if (twin->isDbgAssign() && names_home(*twin)) {
      // Its memory may still hold the variable.
      twin->setKillLocation();
    } else {
      build_shadow_record(*twin, *description)->insertAfter(twin);
      replaced.push_back(twin);
    }
  }
  for (Record *record : replaced)
    record->eraseFromParent();
}

} // namespace dwarfcov
