#include "verify/debugger/unwind_rules.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/DebugInfo/DWARF/DWARFContext.h"
#include "llvm/DebugInfo/DWARF/DWARFDebugFrame.h"

namespace dwarfcov::verify {
namespace {

using llvm::dwarf::UnwindLocation;

UnwindRule to_rule(const UnwindLocation &location, const Target &target) {
  UnwindRule rule = {.offset = location.getOffset(), .in_memory = location.getDereference()};
  if (location.getLocation() == UnwindLocation::CFAPlusOffset) {
    rule.base = UnwindRule::Base::cfa;
  } else if (location.getLocation() == UnwindLocation::RegPlusOffset) {
    rule.base = UnwindRule::Base::reg;
    rule.reg = location.getRegister();
  } else if (std::optional<llvm::DWARFExpression> bytes = location.getDWARFExpressionBytes()) {
    auto nothing = [](uint64_t) { return std::nullopt; };
    rule.base = UnwindRule::Base::expression;
    rule.expression = decode_expression(llvm::arrayRefFromStringRef(bytes->getData()),
                                        {target.address_bytes, 0, nothing, nothing});
  }
  return rule;
}

UnwindRow to_row(const llvm::dwarf::UnwindRow &source, const Target &target) {
  UnwindRow row = {.cfa = to_rule(source.getCFAValue(), target)};
  for (uint32_t reg : source.getRegisterLocations().getRegisters()) {
    UnwindLocation location = *source.getRegisterLocations().getRegisterLocation(reg);
    if (location.getLocation() != UnwindLocation::Same &&
        location.getLocation() != UnwindLocation::Unspecified)
      row.registers[reg] = to_rule(location, target);
  }
  return row;
}

} // namespace

UnwindRules::UnwindRules(llvm::DWARFContext &dwarf, const Target &target) {
  for (auto section : {llvm::expectedToOptional(dwarf.getEHFrame()),
                       llvm::expectedToOptional(dwarf.getDebugFrame())}) {
    if (!section)
      continue;
    for (const llvm::dwarf::FrameEntry &entry : (*section)->entries()) {
      const auto *fde = llvm::dyn_cast<llvm::dwarf::FDE>(&entry);
      if (!fde || !fde->getLinkedCIE() || fde->getInitialLocation() == 0)
        continue;
      auto table = llvm::expectedToOptional(llvm::dwarf::createUnwindTable(fde));
      if (!table)
        continue;
      for (const llvm::dwarf::UnwindRow &source : *table) {
        UnwindRow &row = rows[target.code_address(source.getAddress())] = to_row(source, target);
        row.end = target.code_address(fde->getInitialLocation()) + fde->getAddressRange();
        row.return_address_column = fde->getLinkedCIE()->getReturnAddressRegister();
      }
    }
  }
}

const UnwindRow *UnwindRules::row_at(uint64_t address) const {
  auto after = rows.upper_bound(address);
  if (after == rows.begin())
    return nullptr;
  const UnwindRow &row = std::prev(after)->second;
  return address < row.end ? &row : nullptr;
}

} // namespace dwarfcov::verify
