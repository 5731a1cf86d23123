// Each kind of record has a function, and `prepare_for_selection` runs them.
#include "passes/selection/preparation.h"

#include "passes/optimizer/joins.h"

#include "passes/llvm_versions.h"
#include "passes/selection/duplication.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;

bool is_for_shadow(const llvm::DbgRecord &record) {
  const auto *own = llvm::dyn_cast<Record>(&record);
  return own && is_shadow(own->getVariable());
}

bool hides_previous(const llvm::DbgRecord &record) {
  const auto *own = llvm::dyn_cast<Record>(&record);
  return !own || own->isDbgDeclare();
}

/// LLVM loses a record that stands right before a label or a declaration.
bool is_hidden(Record &record) {
  for (const llvm::DbgRecord &next : llvm::make_range(
           std::next(record.getIterator()), record.getMarker()->getDbgRecordRange().end()))
    if (!is_for_shadow(next))
      return !record.isDbgDeclare() && hides_previous(next);
  return false;
}

/// This saves the shadows' records from that, and leaves LLVM's own with the neighbours that they
/// have without us.
void move_shadows_last(llvm::Function &function) {
  for (llvm::Instruction &instruction : llvm::instructions(function)) {
    if (llvm::none_of(instruction.getDbgRecordRange(), hides_previous))
      continue;
    for (llvm::DbgRecord *record :
         llvm::to_vector(llvm::make_pointer_range(instruction.getDbgRecordRange()))) {
      if (is_for_shadow(*record)) {
        record->removeFromParent();
        instruction.DebugMarker->insertDbgRecord(record, false);
      }
    }
  }
}

/// Callers need not fill in an argument that the function is known not to read.
bool names_unread_argument(const Record &record) {
  const auto *argument = llvm::dyn_cast<llvm::Argument>(record.getVariableLocationOp(0));
  bool reads_it =
      record.isDbgDeclare() ||
      (record.isDbgValue() && llvm::any_of(record.getExpression()->expr_ops(), is_load));
  return argument && reads_it && source_variable(record.getVariable())->isParameter() &&
         (record.isDbgDeclare() || argument->hasByValAttr()) &&
         argument->getParent()->hasExactDefinition() &&
         (argument->use_empty() || argument->hasAttribute(llvm::Attribute::ReadNone));
}

/// Selection would give such a pointer the first word of what it points to, unless it is a shadow.
bool points_to_copied_argument(const Record &record) {
  const auto *argument = llvm::dyn_cast<llvm::Argument>(record.getVariableLocationOp(0));
  return argument && argument->hasByValAttr() && record.isDbgValue() &&
         Description::of(record).is_plain();
}

/// LLVM drops a declaration unless its address is a fixed one in the frame. That loses a returned
/// object, one that is passed by reference, an array of variable length and a coroutine's frame.
bool declares_computed_address(const Record &record) {
  if (!record.isDbgDeclare() || record.getExpression()->isEntryValue())
    return false;
  const llvm::Value *base = record.getAddress()->stripInBoundsConstantOffsets();
  const auto *object = llvm::dyn_cast<llvm::AllocaInst>(base);
  const auto *argument = llvm::dyn_cast<llvm::Argument>(base);
  return object ? !object->isStaticAlloca()
                : !argument || !argument->hasPassPointeeByValueCopyAttr();
}

/// A sanitizer puts its objects at offsets from one base. The base stays in a register, but the sum
/// is computed anew for each use.
std::optional<std::pair<llvm::Value *, uint64_t>> offset_from_base(const Record &record) {
  if (!record.isDbgAssign() || record.isKillAddress())
    return std::nullopt;
  int64_t offset = 0;
  llvm::Value *base = llvm::GetPointerBaseWithConstantOffset(record.getAddress(), offset,
                                                             record.getModule()->getDataLayout());
  if (offset <= 0 || !llvm::isa<llvm::PHINode, llvm::CallInst>(base))
    return std::nullopt;
  return std::pair(base, offset);
}

/// The global that a record points into. The function's code must name it too, or else the linker
/// might discard it and leave us a null address.
std::optional<AddressConstants::Address>
global_address(const Record &record, const llvm::DenseSet<const llvm::Value *> &named) {
  if (!record.isDbgValue() || record.getFragment() || !Description::of(record).is_plain() ||
      record.hasArgList() || !llvm::isa<llvm::Constant>(record.getValue()) ||
      !record.getValue()->getType()->isPointerTy())
    return std::nullopt;
  const llvm::Module &module = *record.getModule();
  int64_t offset = 0;
  const auto *global = llvm::dyn_cast<llvm::GlobalObject>(
      llvm::GetPointerBaseWithConstantOffset(record.getValue(), offset, module.getDataLayout()));
  if (!global || !named.contains(global) || offset < 0 || !global->isDSOLocal() ||
      global->isDeclarationForLinker() || global->isThreadLocal() ||
      llvm::isa<llvm::GlobalIFunc>(global) || module.getDwarfVersion() < 4 ||
      record.getFragmentSizeInBits() != module.getDataLayout().getPointerSizeInBits())
    return std::nullopt;
  return AddressConstants::Address{global, uint64_t(offset)};
}

llvm::DenseSet<const llvm::Value *> list_named_globals(const llvm::Function &function) {
  llvm::DenseSet<const llvm::Value *> named;
  for (const llvm::Instruction &instruction : llvm::instructions(function))
    for (const llvm::Value *operand : instruction.operands())
      if (llvm::isa<llvm::GlobalValue, llvm::ConstantExpr>(operand))
        named.insert(llvm::getUnderlyingObject(operand));
  return named;
}

/// The bits of a constant that is too wide for the DWARF writer or for a debugger's stack, filled
/// up to its variable's size.
std::optional<llvm::APInt> wide_constant(const Record &record) {
  if (record.hasArgList() || names_home(record) ||
      record.getModule()->getDataLayout().isBigEndian() || !Description::of(record).is_plain())
    return std::nullopt;
  const auto *integer = llvm::dyn_cast<llvm::ConstantInt>(record.getValue());
  const auto *real = llvm::dyn_cast<llvm::ConstantFP>(record.getValue());
  uint64_t bits =
      (real ? record.getVariable()->getSizeInBits() : record.getFragmentSizeInBits()).value_or(0);
  if ((!integer && !real) || record.getValue()->getType()->isVectorTy() || bits > 256 ||
      bits % 32 != 0)
    return std::nullopt;
  llvm::APInt number = integer ? integer->getValue() : real->getValue().bitcastToAPInt();
  unsigned widest = real ? 64 : record.getModule()->getDataLayout().getPointerSizeInBits();
  // The 80 bits of an x87 number are all that its variable has, apart from padding.
  if (number.getBitWidth() <= widest || (number.getBitWidth() != bits && !(real && bits <= 128)))
    return std::nullopt;
  return number.zextOrTrunc(bits);
}

void split_wide_constant(Record &record, const llvm::APInt &number) {
  unsigned size = number.getBitWidth() % 64 == 0
                      ? record.getModule()->getDataLayout().getPointerSizeInBits()
                      : 32;
  for (unsigned offset = 0; offset < number.getBitWidth(); offset += size) {
    llvm::Value *piece =
        llvm::ConstantInt::get(record.getContext(), number.extractBits(size, offset));
    build_shadow_record(record, Description::of(piece),
                        {{size, record.getFragmentOrEntireVariable().OffsetInBits + offset}})
        ->insertBefore(&record);
  }
  record.eraseFromParent();
}

bool fills(const llvm::CallInst &call, unsigned number, const llvm::AllocaInst &object) {
  llvm::Attribute written = call.getParamAttr(number, llvm::Attribute::Initializes);
  std::optional<llvm::TypeSize> size = object.getAllocationSize(object.getDataLayout());
  return written.isValid() && size && written.getInitializes().front().getLower().isZero() &&
         written.getInitializes().front().getUpper().uge(size->getKnownMinValue());
}

/// Once a pass has replaced or deleted a store, LLVM no longer trusts the variable's memory. But
/// that must be right when a callee may have read it, or has filled it.
void trust_passed_memory(llvm::AllocaInst &object, Corrections &corrections,
                         const llvm::DenseSet<const Record *> &counted) {
  llvm::SmallVector<Record *> users = records_that_use(object);
  for (Record *home : llvm::at::getDVRAssignmentMarkers(&object)) {
    auto is_unlinked = [&](Record *other) {
      return other->isDbgAssign() && other->getVariable() == home->getVariable() &&
             llvm::at::getAssignmentInsts(other).empty();
    };
    if (!counted.contains(home) || home->getAddress() != &object ||
        home->getAddressExpression()->getNumElements() != 0 || llvm::none_of(users, is_unlinked))
      continue;
    for (const llvm::Use &use : object.uses()) {
      auto *call = llvm::dyn_cast<llvm::CallInst>(use.getUser());
      if (!call || llvm::isa<llvm::IntrinsicInst>(call) || !call->isArgOperand(&use) ||
          call->isMustTailCall())
        continue;
      unsigned number = call->getArgOperandNo(&use);
      if ((!call->onlyWritesMemory(number) && !call->onlyWritesMemory()) ||
          fills(*call, number, object))
        corrections.insert(*home, *call->getNextNode(), Description::at(&object), Fault::none);
    }
  }
}

} // namespace

void prepare_for_selection(llvm::Function &function, AddressConstants &addresses) {
  restate_at_phis(function).apply();

  Corrections corrections(function);
  std::vector<Record *> records = true_records(function);
  bool is_interpreter = has_computed_goto(function);
  llvm::DenseSet<const llvm::Value *> named = list_named_globals(function);
  for (Record *record : records) {
    Description description = Description::of(*record);
    if (is_hidden(*record) || offset_from_base(*record) || (is_interpreter && record->isDbgValue()))
      corrections.shadow(*record);
    if (description.operands.empty())
      continue;
    if (names_unread_argument(*record)) {
      corrections.replace(*record, {}, Fault::none);
    } else if (declares_computed_address(*record)) {
      if (!record->getExpression()->isImplicit())
        description.ops.push_back(DW_OP_deref);
      corrections.replace(*record, std::move(description), Fault::none);
    } else if (std::optional address = global_address(*record, named)) {
      llvm::Type *type = function.getDataLayout().getIntPtrType(function.getContext());
      corrections.replace(
          *record,
          Description::of(llvm::ConstantInt::get(type, addresses.placeholder_for(*address))),
          Fault::none);
    } else if (wide_constant(*record) || points_to_copied_argument(*record)) {
      corrections.shadow(*record);
    }
  }
  llvm::DenseSet<const Record *> counted;
  counted.insert_range(llvm::make_filter_range(records, std::mem_fn(&Record::isDbgAssign)));
  for (llvm::Instruction &instruction : function.getEntryBlock())
    if (auto *object = llvm::dyn_cast<llvm::AllocaInst>(&instruction))
      trust_passed_memory(*object, corrections, counted);
  std::move(corrections).apply();

  for (Record *record : true_records(function)) {
    if (std::optional place = offset_from_base(*record)) {
      record->setAddress(place->first);
      record->setAddressExpression(
          llvm::DIExpression::prepend(record->getAddressExpression(), 0, place->second));
    } else if (std::optional<llvm::APInt> number = wide_constant(*record)) {
      split_wide_constant(*record, *number);
    }
  }
  move_shadows_last(function);
}

} // namespace dwarfcov
