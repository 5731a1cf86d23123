// The memory is known by a record that reads the variable from it.
#include "passes/optimizer/home_watch.h"

#include "passes/llvm_versions.h"

#include "llvm/IR/Instructions.h"

namespace dwarfcov {
namespace {

llvm::SmallVector<llvm::AllocaInst *> list_scalar_objects(llvm::Function &function) {
  llvm::SmallVector<llvm::AllocaInst *> objects;
  for (llvm::Instruction &instruction : function.getEntryBlock())
    if (auto *object = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
        object && object->isUsedByMetadata() && !object->isArrayAllocation() &&
        !object->getAllocatedType()->isAggregateType())
      objects.push_back(object);
  return objects;
}

bool is_for_shadow(const Record *record) { return is_shadow(record->getVariable()); }

/// A store of the object's address, as into a lambda's captures, if InstCombine will lower its
/// declaration.
llvm::Instruction *find_capture(llvm::AllocaInst &object) {
  llvm::Instruction *capture = nullptr;
  for (const llvm::Use &use : object.uses()) {
    auto *user = llvm::cast<llvm::Instruction>(use.getUser());
    if (user->isVolatile())
      return nullptr;
    if (llvm::isa<llvm::StoreInst>(user) && use.getOperandNo() == 0)
      capture = user;
  }
  return capture;
}

} // namespace

HomeWatch::HomeWatch(llvm::Function &function) : function(function) {
  Corrections shadows(function);
  llvm::SmallVector<std::pair<llvm::AllocaInst *, Record *>> homes;
  for (llvm::AllocaInst *object : list_scalar_objects(function)) {
    llvm::SmallVector<Record *> records = records_that_use(*object);
    if (llvm::any_of(records, [](const Record *record) { return !record->isDbgValue(); }))
      continue;
    if (llvm::any_of(records, is_for_shadow))
      llvm::erase_if(records, std::not_fn(is_for_shadow));
    for (Record *record : records) {
      if (!record->getFragment() && Description::of(*record) == Description::at(object) &&
          declared.insert(instance_of(*record)).second) {
        shadows.shadow(*record);
        homes.emplace_back(object, record);
      }
    }
  }
  std::move(shadows).apply();
  for (auto [object, record] : homes)
    (new Record(llvm::ValueAsMetadata::get(object), shadow_of(record->getVariable()),
                llvm::DIExpression::get(function.getContext(), {}), record->getDebugLoc(),
                Record::LocationType::Declare))
        ->insertBefore(record);
}

/// InstCombine only says that a variable is in its memory at a call that is given the address.
void HomeWatch::mark_escaping_homes() {
  Corrections corrections(function);
  for (llvm::AllocaInst *object : list_scalar_objects(function)) {
    llvm::SmallVector<Record *> records = records_that_use(*object);
    llvm::Instruction *capture = find_capture(*object);
    if (!capture || llvm::any_of(records, is_for_shadow))
      continue;
    for (Record *record : records)
      if (record->isDbgDeclare() && record->getExpression()->getNumElements() == 0)
        corrections.insert(*record, *capture->getNextNode(), Description::at(object), Fault::none);
  }
  std::move(corrections).apply();
}

void HomeWatch::finish() && {
  for (Record *record : true_records(function, declared))
    if (record->isDbgDeclare())
      record->eraseFromParent();
  mark_escaping_homes();
}

} // namespace dwarfcov
