// Unwinds the stack by the rules of the call frame information, one register at a time.
#include "verify/debugger/frame.h"

#include "verify/debugger/evaluate.h"

#include "llvm/ADT/StringExtras.h"

namespace dwarfcov::verify {
namespace {

using llvm::dwarf::UnwindLocation;

/// Returns nothing for a register that still has the caller's value.
std::optional<UnwindLocation> rule_for(const UnwindRow &row, unsigned reg) {
  std::optional<UnwindLocation> rule = row.rules.getRegisterLocations().getRegisterLocation(reg);
  bool is_unchanged = !rule || rule->getLocation() == UnwindLocation::Same ||
                      rule->getLocation() == UnwindLocation::Unspecified;
  return is_unchanged ? std::nullopt : rule;
}

/// Returns the register of which `reg` is one half, if there is one.
std::optional<unsigned> enclosing_register(const Target &target, unsigned reg) {
  unsigned index = reg - target.halves.first;
  return index < target.halves.count ? std::optional(target.halves.first_whole + index / 2)
                                     : std::nullopt;
}

std::optional<Register> half_of(std::optional<Register> whole, unsigned reg) {
  return whole ? std::optional(Register::of(&whole->bytes[reg % 2 * 4], 4)) : std::nullopt;
}

} // namespace

std::optional<Register> Frame::read_register(unsigned reg) {
  if (callee)
    return callee->register_of_caller(reg);
  if (stack_pointer_in_call && reg == target().abi.stack_pointer)
    return Register::of(&*stack_pointer_in_call, target().address_bytes);
  std::optional<unsigned> whole = enclosing_register(target(), reg);
  return whole ? half_of(machine.read_register(*whole), reg) : machine.read_register(reg);
}

std::optional<uint64_t> Frame::apply(const UnwindLocation &rule, std::optional<uint64_t> cfa) {
  if (std::optional<llvm::DWARFExpression> encoded = rule.getDWARFExpressionBytes()) {
    auto nothing = [](uint64_t) { return std::nullopt; };
    Expression expression = decode_expression(llvm::arrayRefFromStringRef(encoded->getData()),
                                              {target().address_bytes, 0, nothing, nothing});
    return evaluate_unwind_expression(expression, *this, cfa);
  }
  if (rule.getLocation() == UnwindLocation::CFAPlusOffset && cfa)
    return *cfa + rule.getOffset();
  if (rule.getLocation() == UnwindLocation::RegPlusOffset)
    if (std::optional<Register> value = read_register(rule.getRegister()))
      return value->low_bits() + rule.getOffset();
  return std::nullopt;
}

std::optional<uint64_t> Frame::canonical_frame_address() {
  if (!known_cfa) {
    const UnwindRow *row = unwind_row();
    known_cfa.emplace(); // A rule that needs its own result has none.
    known_cfa.emplace(row ? apply(row->rules.getCFAValue(), std::nullopt) : std::nullopt);
  }
  return *known_cfa;
}

std::optional<Register> Frame::register_of_caller(unsigned reg) {
  const UnwindRow *row = unwind_row();
  const RegisterBank *bank = target().abi.bank_of(reg);
  std::optional<uint64_t> cfa = canonical_frame_address();
  if (!row || !bank || !cfa)
    return std::nullopt;

  std::optional<UnwindLocation> rule = rule_for(*row, reg);
  if (!rule) {
    // A prologue may describe the saving of a whole register instead of its halves.
    if (auto whole = enclosing_register(target(), reg); whole && rule_for(*row, *whole))
      return half_of(register_of_caller(*whole), reg);
    return reg == target().abi.stack_pointer ? Register::of(&*cfa, bank->size_bytes)
                                             : read_register(reg);
  }
  // AArch64 saves only the lower half of a vector register.
  unsigned size_bytes = std::min(bank->size_bytes, 8U);
  std::optional<uint64_t> value = apply(*rule, cfa);
  if (value && rule->getDereference())
    value = machine.read_integer(*value, size_bytes);
  return value ? std::optional(Register::of(&*value, size_bytes)) : std::nullopt;
}

Frame *Frame::caller() {
  if (known_caller)
    return known_caller->get();
  known_caller.emplace();
  const UnwindRow *row = unwind_row();
  if (!row)
    return nullptr;
  // The stack must unwind towards its base, or a corrupt one would never end.
  if (callee && callee->is_caller() &&
      canonical_frame_address() <= callee->canonical_frame_address())
    return nullptr;
  if (std::optional<Register> address = register_of_caller(row->return_address_column)) {
    *known_caller =
        std::make_unique<Frame>(machine, executable, target().code_address(address->low_bits()));
    (*known_caller)->callee = this;
  }
  return known_caller->get();
}

} // namespace dwarfcov::verify
