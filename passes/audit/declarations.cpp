// Reads a function's variables from its debug info, and their padding from their types.
#include "passes/audit/declarations.h"

#include "llvm/BinaryFormat/Dwarf.h"

namespace dwarfcov {
namespace {

using Variable = Declarations::Variable;

/// A larger variable is in memory or nowhere, so its padding does not matter.
constexpr uint64_t largest_split_bits = 1 << 14;

void add_data(Variable &variable, const llvm::DIType *type, uint64_t offset, uint64_t size) {
  while (const auto *alias = llvm::dyn_cast_if_present<llvm::DIDerivedType>(type)) {
    if (alias->getSizeInBits() != 0)
      break;
    type = alias->getBaseType();
  }
  if (size == 0 && type)
    size = type->getSizeInBits();
  const auto *record = llvm::dyn_cast_if_present<llvm::DICompositeType>(type);
  if (!record || record->isForwardDecl() || size > largest_split_bits ||
      (record->getTag() != llvm::dwarf::DW_TAG_structure_type &&
       record->getTag() != llvm::dwarf::DW_TAG_class_type)) {
    variable.data_parts |= variable.parts_in(offset, size);
    return;
  }
  for (const llvm::DINode *element : record->getElements())
    if (const auto *member = llvm::dyn_cast<llvm::DIDerivedType>(element);
        member && !member->isStaticMember() && !member->isVirtual() &&
        (member->getTag() == llvm::dwarf::DW_TAG_member ||
         member->getTag() == llvm::dwarf::DW_TAG_inheritance))
      add_data(variable, member->getBaseType(), offset + member->getOffsetInBits(),
               member->getSizeInBits());
}

} // namespace

uint64_t Variable::parts_in(uint64_t offset_bits, uint64_t size_bits) const {
  auto below = [](uint64_t part) {
    return llvm::maskTrailingOnes<uint64_t>(std::min<uint64_t>(part, 64));
  };
  return below(llvm::divideCeil(offset_bits + size_bits, part_bits)) &
         ~below(offset_bits / part_bits);
}

Declarations::Declarations(const llvm::DISubprogram &subprogram) {
  for (const llvm::DINode *node : subprogram.getRetainedNodes()) {
    const auto *local = llvm::dyn_cast<llvm::DILocalVariable>(node);
    if (!local || !numbers.try_emplace(local, all.size()).second)
      continue;
    declared[local->getScope()].push_back(all.size());
    uint64_t size = local->getSizeInBits().value_or(0);
    all.push_back({local, std::max<uint64_t>(8, llvm::divideCeil(size, 64))});
    add_data(all.back(), local->getType(), 0, size);
  }
}

std::optional<uint32_t> Declarations::number_of(const llvm::DILocalVariable *variable) const {
  auto found = numbers.find(variable);
  return found == numbers.end() ? std::nullopt : std::optional(found->second);
}

llvm::ArrayRef<uint32_t> Declarations::visible_in(const llvm::DILocalScope *scope) {
  auto [known, is_new] = visible.try_emplace(scope);
  while (is_new && scope) {
    if (auto own = declared.find(scope); own != declared.end())
      llvm::append_range(known->second, own->second);
    const auto *block = llvm::dyn_cast<llvm::DILexicalBlockBase>(scope);
    scope = block ? block->getScope() : nullptr;
  }
  return known->second;
}

} // namespace dwarfcov
