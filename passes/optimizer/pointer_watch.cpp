// Pairs the records that hold an address in a stack object with those that declare a variable
// there.
#include "passes/optimizer/pointer_watch.h"

#include "passes/optimizer/scopes.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Instructions.h"

namespace dwarfcov {
namespace {

struct Place {
  const llvm::AllocaInst *object = nullptr;
  int64_t offset = 0;
  bool operator==(const Place &) const = default;
};

/// The place whose address the record gives as its variable's value.
Place place_named_by(const Record &record, const llvm::DataLayout &layout) {
  if (!record.isDbgValue() || record.hasArgList() || record.isKillLocation() ||
      !record.getValue()->getType()->isPointerTy())
    return {};
  Place place;
  place.object = llvm::dyn_cast<llvm::AllocaInst>(
      llvm::GetPointerBaseWithConstantOffset(record.getValue(), place.offset, layout));
  if (!place.object || record.getExpression()->getNumElements() == 0)
    return place;
  llvm::SmallVector<Operator, 4> all(record.getExpression()->expr_ops());
  llvm::ArrayRef<Operator> rest = all;
  while (std::optional<int64_t> step = take_offset(rest))
    place.offset += *step;
  return rest.size() == 1 && rest[0].getOp() == llvm::dwarf::DW_OP_stack_value ? place : Place();
}

/// The stack object that is the record's variable, or its fragment, from its first byte on.
const llvm::AllocaInst *object_declared_by(const Record &record) {
  const auto *object =
      names_home(record) ? llvm::dyn_cast_or_null<llvm::AllocaInst>(record.getAddress()) : nullptr;
  if (!object || record.getExpression()->isComplex() ||
      record.getFragmentOrEntireVariable().OffsetInBits % 8 != 0)
    return nullptr;
  return record.isDbgDeclare() ||
                 (record.getAssignID() == object->getMetadata(llvm::LLVMContext::MD_DIAssignID) &&
                  record.getAddressExpression()->getNumElements() == 0)
             ? object
             : nullptr;
}

/// How many inlined calls lie between the two, if the scope of `outer` holds that of `inner`.
std::optional<unsigned> depth_below(VariableInstance inner, VariableInstance outer) {
  const llvm::DIScope *scope = inner.first->getScope();
  unsigned depth = 0;
  for (const llvm::DILocation *call = inner.second; call != outer.second;
       call = call->getInlinedAt(), ++depth) {
    if (!call)
      return std::nullopt;
    scope = call->getScope();
  }
  return is_within_scope_of(scope, *outer.first) ? std::optional(depth) : std::nullopt;
}

} // namespace

PointerWatch::PointerWatch(llvm::Function &function) : function(function) {
  if (llvm::none_of(function.getEntryBlock(), llvm::IsaPred<llvm::AllocaInst>))
    return;
  std::vector<Record *> records = true_records(function);
  llvm::DenseMap<const llvm::AllocaInst *, llvm::SmallVector<const Record *, 1>> homes;
  llvm::DenseMap<VariableInstance, Place> places;
  for (const Record *record : records) {
    if (const llvm::AllocaInst *object = object_declared_by(*record))
      homes[object].push_back(record);
    else if (Place place = place_named_by(*record, function.getDataLayout()); place.object)
      places.try_emplace(instance_of(*record), place);
  }
  if (places.empty() || homes.empty())
    return;
  for (const Record *record : records)
    if (auto found = places.find(instance_of(*record));
        found != places.end() && found->second != place_named_by(*record, function.getDataLayout()))
      places.erase(found);

  for (auto [pointer, place] : places) {
    for (const Record *home : homes.lookup(place.object)) {
      llvm::DIExpression::FragmentInfo part = home->getFragmentOrEntireVariable();
      std::optional<unsigned> depth = depth_below(pointer, instance_of(*home));
      if (depth && uint64_t(place.offset) < part.SizeInBits / 8)
        pointees.try_emplace(pointer, instance_of(*home).first, *depth,
                             part.OffsetInBits / 8 + place.offset);
    }
  }
}

void PointerWatch::apply() && {
  std::vector<Record *> records =
      true_records(function, {llvm::from_range, llvm::make_first_range(pointees)});
  for (const Record *record : records)
    if (!record->isKillLocation())
      pointees.erase(instance_of(*record));
  for (Record *record : records) {
    if (auto found = pointees.find(instance_of(*record)); found != pointees.end()) {
      Record *note = build_shadow_record(*record, {});
      note->setVariable(shadow_of(record->getVariable(), found->second));
      note->insertBefore(record);
    }
  }
}

} // namespace dwarfcov
