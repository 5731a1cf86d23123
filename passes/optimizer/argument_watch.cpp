// The pass deletes no record, so each can be given its description again.
#include "passes/optimizer/argument_watch.h"

#include "llvm/IR/InstrTypes.h"

namespace dwarfcov {
namespace {

bool is_ignored_argument(const llvm::Value *value) {
  const auto *argument = llvm::dyn_cast<llvm::Argument>(value);
  return argument && argument->use_empty() && argument->isUsedByMetadata();
}

bool is_direct_call(const llvm::Use &use) {
  const auto *call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
  return call && call->isCallee(&use);
}

} // namespace

ArgumentWatch::ArgumentWatch(llvm::Function &function) : function(&function) {
  if (llvm::none_of(llvm::make_pointer_range(function.args()), is_ignored_argument) ||
      llvm::any_of(function.uses(), is_direct_call))
    return;
  for (Record *record : true_records(function))
    if (!names_home(*record) && !record->isKillLocation() &&
        llvm::any_of(record->location_ops(), is_ignored_argument) &&
        llvm::all_of(record->location_ops(), llvm::IsaPred<llvm::Argument>))
      records.emplace_back(record, Description::of(*record));
}

void ArgumentWatch::apply() && {
  if (!function)
    return;
  Corrections corrections(*llvm::cast<llvm::Function>(static_cast<llvm::Value *>(function)));
  for (auto &[record, description] : records)
    if (record->isKillLocation())
      corrections.replace(*record, std::move(description), Fault::none);
  std::move(corrections).apply();
}

} // namespace dwarfcov
