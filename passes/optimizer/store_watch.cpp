// The shadow has the same pieces in all its records, since a record ends any that it overlaps.
#include "passes/optimizer/store_watch.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/MemoryLocation.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

#include <set>

namespace dwarfcov {
namespace {

using Fragment = llvm::DIExpression::FragmentInfo;

/// Past this, a deleted store takes away the whole of each piece that it touches.
constexpr size_t most_pieces = 16;

bool is_whole_home(const Record &record) {
  return record.isDbgDeclare() && record.getExpression()->getNumElements() == 0 &&
         !record.isKillLocation() && record.getFragmentSizeInBits().value_or(0) > 0;
}

/// The records that put a variable at one address, whether or not it has a shadow.
llvm::SmallVector<Record *> list_homes(llvm::Function &function) {
  llvm::SmallVector<Record *> homes;
  for (llvm::Instruction &instruction : llvm::instructions(function))
    for (Record &record : llvm::filterDbgVars(instruction.getDbgRecordRange()))
      if (is_whole_home(record) && !is_shadow(record.getVariable()))
        homes.push_back(&record);
  return homes;
}

} // namespace

StoreWatch::StoreWatch(llvm::Function &function) : function(function) {
  for (const Record *home : list_homes(function))
    objects[home->getAddress()];
  if (objects.empty())
    return;
  for (llvm::Instruction &instruction : llvm::instructions(function))
    if (instruction.mayWriteToMemory() && !instruction.isLifetimeStartOrEnd())
      save(instruction);
}

void StoreWatch::save(llvm::Instruction &instruction) {
  auto add = [&](const llvm::Value *address, Store store) {
    auto *found = objects.find(llvm::getUnderlyingObject(address));
    if (found == objects.end())
      return;
    const auto *invoke = llvm::dyn_cast<llvm::InvokeInst>(&instruction);
    llvm::Instruction *next =
        invoke ? &*invoke->getNormalDest()->getFirstNonPHIIt() : instruction.getNextNode();
    for (; next && (store.later.size() < 8 || next->isTerminator()); next = next->getNextNode())
      store.later.emplace_back(next);
    if (next)
      store.later.emplace_back(next->getParent()->getTerminator());
    found->second.push_back(std::move(store));
  };

  auto *store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
  if (auto *copy = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction); store || copy) {
    llvm::MemoryLocation place =
        store ? llvm::MemoryLocation::get(store) : llvm::MemoryLocation::getForDest(copy);
    int64_t offset = 0;
    const llvm::Value *base =
        llvm::GetPointerBaseWithConstantOffset(place.Ptr, offset, function.getDataLayout());
    if (!objects.contains(base) || offset < 0 || !place.Size.isPrecise() || place.Size.isScalable())
      return add(place.Ptr, {Store::Kind::anywhere, &instruction});
    add(base, {Store::Kind::exact, &instruction, uint64_t(offset),
               offset + place.Size.getValue().getFixedValue(),
               store ? store->getValueOperand() : nullptr});
  } else if (const auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
    for (auto [number, argument] : llvm::enumerate(call->args())) {
      if (!argument->getType()->isPointerTy() || call->onlyReadsMemory(number))
        continue;
      bool fills = call->onlyWritesMemory(number) ||
                   call->paramHasAttr(number, llvm::Attribute::Initializes);
      add(argument, {fills ? Store::Kind::filling_call : Store::Kind::reading_call, &instruction});
    }
  }
}

llvm::SmallVector<Record *> StoreWatch::homes_that_lost_stores() const {
  llvm::SmallPtrSet<const llvm::Value *, 2> changed;
  for (const auto &[object, stores] : objects)
    if (llvm::any_of(stores, [](const Store &store) { return !store.instruction; }))
      changed.insert(object);
  if (changed.empty())
    return {};
  return llvm::filter_to_vector(list_homes(function), [&](const Record *home) {
    return changed.contains(home->getAddress());
  });
}

void StoreWatch::report(FaultListener listener) const {
  for (const Record *home : homes_that_lost_stores())
    listener(*home->getVariable(), Fault::stale);
}

void StoreWatch::apply() && {
  for (Record *home : homes_that_lost_stores())
    correct_variable(*home, objects[home->getAddress()]);
}

void StoreWatch::correct_variable(Record &home, llvm::ArrayRef<Store> stores) {
  uint64_t bytes = *home.getFragmentSizeInBits() / 8;
  std::set<uint64_t> cuts = {0, bytes};
  bool is_new = true;
  for (const Record *record : true_records(function)) {
    if (instance_of(*record) == instance_of(home) && record != &home) {
      is_new = false;
      cuts.insert(llvm::DebugVariable(record).getFragmentOrDefault().OffsetInBits / 8);
    }
  }
  for (const Store &store : stores)
    if (is_new && cuts.size() <= most_pieces)
      cuts.insert({std::min(store.begin, bytes), std::min(store.end, bytes)});

  for (auto [begin, end] : llvm::zip(cuts, llvm::drop_begin(cuts))) {
    std::optional<Fragment> piece;
    if (end - begin < bytes)
      piece.emplace(8 * (end - begin), 8 * begin);
    Description in_memory = Description::at(home.getAddress(), begin);
    if (is_new)
      build_shadow_record(home, in_memory, piece)->insertAfter(&home);
    auto overlapping = llvm::make_filter_range(
        stores, [&](const Store &store) { return store.begin < end && begin < store.end; });
    if (llvm::all_of(overlapping, [](const Store &store) { return store.instruction; }))
      continue;

    for (const Store &store : overlapping) {
      auto add_before = [&](llvm::Value *place, const Description &description) {
        auto &instruction = llvm::cast<llvm::Instruction>(*place);
        instruction.getParent()->insertDbgRecordBefore(
            build_shadow_record(home, description, piece), instruction.getIterator());
      };
      if (store.instruction && store.kind == Store::Kind::reading_call)
        add_before(store.instruction, in_memory);
      else if (store.instruction && store.kind == Store::Kind::filling_call)
        add_before(store.instruction, {});

      Description description;
      if (store.instruction && store.kind != Store::Kind::anywhere && store.begin <= begin &&
          end <= store.end)
        description = in_memory;
      else if (store.value && store.begin == begin && store.end == end)
        description = Description::of(store.value);
      if (const llvm::WeakVH *next = llvm::find_if(store.later, std::identity());
          next != store.later.end())
        add_before(*next, description);
    }
  }
}

} // namespace dwarfcov
