#include "verify/debugger/frame.h"

#include "verify/debugger/evaluate.h"

namespace dwarfcov::verify {
namespace {

constexpr unsigned arm_s0 = 64;
constexpr unsigned arm_d0 = 256;

const UnwindRow *unwind_row(const Frame &frame) {
  const std::unique_ptr<UnwindRules> &rules = frame.executable.unwind_rules;
  return rules ? rules->row_at(frame.lookup_address()) : nullptr;
}

} // namespace

std::optional<Register> Frame::read_register(unsigned reg) {
  // An ARM single is half of a double, and a prologue describes the saving of either.
  if (target().arch == Arch::arm && reg - arm_s0 < 32 && !is_caller()) {
    std::optional<Register> whole = read_register(arm_d0 + (reg - arm_s0) / 2);
    return whole ? std::optional(Register::of(&whole->bytes[reg % 2 * 4], 4)) : std::nullopt;
  }
  return callee ? callee->register_of_caller(reg) : machine.read_register(reg);
}

std::optional<uint64_t> Frame::apply(const UnwindRule &rule, std::optional<uint64_t> cfa) {
  std::optional<uint64_t> base;
  if (rule.base == UnwindRule::Base::cfa)
    base = cfa;
  else if (rule.base == UnwindRule::Base::expression)
    return evaluate_unwind_expression(rule.expression, *this, cfa);
  else if (rule.base == UnwindRule::Base::reg)
    if (std::optional<Register> value = read_register(rule.reg))
      base = value->low_bits();
  return base ? std::optional(*base + rule.offset) : std::nullopt;
}

std::optional<uint64_t> Frame::canonical_frame_address() {
  if (!known_cfa) {
    const UnwindRow *row = unwind_row(*this);
    known_cfa.emplace(); // A rule that needs its own result has none.
    known_cfa.emplace(row ? apply(row->cfa, std::nullopt) : std::nullopt);
  }
  return *known_cfa;
}

std::optional<Register> Frame::register_of_caller(unsigned reg) {
  const UnwindRow *row = unwind_row(*this);
  const RegisterBank *bank = target().bank_of(reg);
  std::optional<uint64_t> cfa = canonical_frame_address();
  if (!row || !bank || !cfa)
    return std::nullopt;

  auto rule = row->registers.find(reg);
  if (rule == row->registers.end()) {
    if (target().arch == Arch::arm && reg - arm_s0 < 32 &&
        row->registers.contains(arm_d0 + (reg - arm_s0) / 2)) {
      std::optional<Register> whole = register_of_caller(arm_d0 + (reg - arm_s0) / 2);
      return whole ? std::optional(Register::of(&whole->bytes[reg % 2 * 4], 4)) : std::nullopt;
    }
    return reg == target().stack_pointer ? Register::of(&*cfa, bank->size_bytes)
                                         : read_register(reg);
  }
  // Of a vector register, AArch64 saves the lower half.
  unsigned size_bytes = std::min(bank->size_bytes, 8U);
  std::optional<uint64_t> value = apply(rule->second, cfa);
  if (value && rule->second.in_memory)
    value = machine.read_integer(*value, size_bytes);
  return value ? std::optional(Register::of(&*value, size_bytes)) : std::nullopt;
}

Frame *Frame::caller() {
  if (known_caller)
    return known_caller->get();
  known_caller.emplace();
  const UnwindRow *row = unwind_row(*this);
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
