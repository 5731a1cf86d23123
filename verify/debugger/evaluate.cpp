// The stack machine that evaluates DWARF expressions, including pieces and entry values.
#include "verify/debugger/evaluate.h"

#include "verify/debugger/stack_value.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/BinaryFormat/Dwarf.h"

#include <bit>

namespace dwarfcov::verify {
namespace {

using namespace llvm::dwarf;

constexpr unsigned max_operations = 10'000;
constexpr unsigned max_nesting = 16;
constexpr unsigned x87_register_bytes = 10;

/// Debuggers round an x87 register to the float or double that it stands for.
Register narrow_x87(const Register &value, unsigned size_bytes) {
  if (value.size_bytes != x87_register_bytes || (size_bytes != 4 && size_bytes != 8))
    return value;
  auto words = std::bit_cast<std::array<uint64_t, 2>>(value.bytes);
  llvm::APFloat number(llvm::APFloat::x87DoubleExtended(), llvm::APInt(80, words));
  bool inexact = false;
  number.convert(size_bytes == 4 ? llvm::APFloat::IEEEsingle() : llvm::APFloat::IEEEdouble(),
                 llvm::APFloat::rmNearestTiesToEven, &inexact);
  uint64_t bits = number.bitcastToAPInt().getZExtValue();
  return Register::of(&bits, size_bytes);
}

class Evaluator {
public:
  Evaluator(Frame &frame, const DebugInfo &info, unsigned nesting = 0)
      : frame(frame), info(info), nesting(nesting),
        generic{.size_bytes = static_cast<uint8_t>(frame.target().address_bytes)} {}

  /// This is set while we evaluate an argument of a tail call. The function that made the tail call
  /// has no frame any more, and this is the call in `frame` that entered it.
  const CallSite *entered_by = nullptr;

  Reading read(const Expression &location, unsigned size_bytes) {
    reading.bytes.assign(size_bytes, 0);
    reading.known.assign(size_bytes, 0);
    if (!run(location)) {
      reading.known.assign(size_bytes, 0);
    } else if (!has_pieces) {
      if (kind == LocationKind::memory && !stack.empty())
        reading.address = stack.back().bits;
      take_piece(size_bytes * 8, 0);
    }
    return std::move(reading);
  }

  /// Returns the number that an expression computes. A register stands for its contents.
  std::optional<StackValue> compute(const Expression &expression) {
    if (nesting > max_nesting || !run(expression))
      return std::nullopt;
    if (kind == LocationKind::reg && !push_register(location_operation->operand, 0, generic))
      return std::nullopt;
    return stack.empty() ? std::nullopt : std::optional(stack.back());
  }

  bool push(std::optional<StackValue> value) {
    if (value)
      stack.push_back(*value);
    return value.has_value();
  }

  bool push(std::optional<uint64_t> bits, StackType type) {
    return bits && push(StackValue::of(*bits, type));
  }

private:
  /// What the operations since the last piece describe.
  enum class LocationKind { memory, reg, value, implicit, unreadable };

  bool run(const Expression &expression) {
    if (!expression.supported)
      return false;
    unsigned budget = max_operations;
    for (next = 0; next < expression.operations.size();)
      if (--budget == 0 || !execute(expression.operations[next++]))
        return false;
    return true;
  }

  std::optional<Register> read_register(unsigned reg) {
    if (entered_by)
      return std::nullopt;
    return frame.read_register(reg);
  }

  bool push_register(unsigned reg, int64_t offset, StackType type) {
    std::optional<Register> value = read_register(reg);
    return value && value->size_bytes >= type.size_bytes &&
           push(narrow_x87(*value, type.size_bytes).low_bits() + offset, type);
  }

  bool push_frame_base(int64_t offset) {
    const Function *function = info.function_at(frame.lookup_address());
    if (!function || entered_by)
      return false;
    auto base = Evaluator(frame, info, nesting + 1).compute(function->frame_base);
    return base && push(base->bits + offset, generic);
  }

  bool load(unsigned size_bytes, StackType type) {
    return push(frame.machine.read_integer(stack.pop_back_val().bits, size_bytes), type);
  }

  bool calls(const CallSite &site, const Function &function, Frame &caller) {
    if (!site.target)
      return site.callee == function.symbol;
    auto address = Evaluator(caller, info, nesting + 1).compute(*site.target);
    return address && frame.target().code_address(address->bits) == function.entry;
  }

  std::optional<StackValue> argument(const CallSite &site, const Operation &wanted, Frame &caller,
                                     const CallSite *before_tail_call) {
    for (const CallSite::Argument &argument : site.arguments)
      if (argument.code == wanted.code && argument.operand == wanted.operand) {
        Evaluator evaluator(caller, info, nesting + 1);
        evaluator.entered_by = before_tail_call;
        return evaluator.compute(argument.value);
      }
    return std::nullopt;
  }

  /// Returns the tail call by which `site`'s callee reached `function`, if there can be no other.
  const CallSite *only_tail_call(const CallSite &site, const Function &function) {
    const Function *intermediate = info.function_named(site.callee);
    if (!intermediate || intermediate->tail_calls.size() != 1 ||
        intermediate->tail_calls[0].callee != function.symbol)
      return nullptr;
    return intermediate->tail_calls.data();
  }

  std::optional<StackValue> entry_value(const Operation &wanted) {
    if (entered_by)
      return argument(*entered_by, wanted, frame, nullptr);
    const Function *function = info.function_at(frame.lookup_address());
    Frame *caller = frame.caller();
    const Function *calling = caller ? info.function_at(caller->lookup_address()) : nullptr;
    if (!function || !calling || function->may_reenter_by_tail_call)
      return std::nullopt;
    auto site = calling->calls.find(caller->pc);
    if (site == calling->calls.end())
      return std::nullopt;
    if (calls(site->second, *function, *caller))
      return argument(site->second, wanted, *caller, nullptr);
    const CallSite *tail_call = only_tail_call(site->second, *function);
    return tail_call ? argument(*tail_call, wanted, *caller, &site->second) : std::nullopt;
  }

  /// Appends `size_bits` of the described place, from `skip_bits` on, to the reading.
  void take_piece(uint64_t size_bits, uint64_t skip_bits) {
    uint64_t total_bits = reading.bytes.size() * 8;
    uint64_t wanted_bits = std::min(size_bits, total_bits - taken_bits);
    llvm::SmallVector<uint8_t, 32> source;
    if (kind == LocationKind::reg) {
      if (std::optional<Register> value = read_register(location_operation->operand)) {
        Register narrowed = narrow_x87(*value, size_bits / 8);
        source.assign(narrowed.bytes.begin(), narrowed.bytes.begin() + narrowed.size_bytes);
      }
    } else if (kind == LocationKind::implicit) {
      source.assign(location_operation->block.begin(), location_operation->block.end());
    } else if (kind == LocationKind::value && !stack.empty()) {
      const auto *bytes = reinterpret_cast<const uint8_t *>(&stack.back().bits);
      source.assign(bytes, bytes + stack.back().type.size_bytes);
    } else if (kind == LocationKind::memory && !stack.empty()) {
      source.resize(llvm::divideCeil(skip_bits % 8 + wanted_bits, 8));
      if (!frame.machine.read_memory(stack.back().bits + skip_bits / 8, source))
        source.clear();
      skip_bits %= 8;
      reading.in_memory = true;
    }

    if (skip_bits <= source.size() * 8 && wanted_bits <= source.size() * 8 - skip_bits)
      copy_bits(source, skip_bits, wanted_bits);
    taken_bits += wanted_bits;
    stack.clear();
    kind = LocationKind::memory;
  }

  void copy_bits(llvm::ArrayRef<uint8_t> source, uint64_t from, uint64_t count) {
    if ((from | count | taken_bits) % 8 == 0) {
      std::copy_n(source.begin() + from / 8, count / 8, reading.bytes.begin() + taken_bits / 8);
      std::fill_n(reading.known.begin() + taken_bits / 8, count / 8, 0xff);
      return;
    }
    for (uint64_t to = taken_bits; to < taken_bits + count; ++to, ++from) {
      reading.bytes[to / 8] |= (source[from / 8] >> from % 8 & 1) << to % 8;
      reading.known[to / 8] |= 1 << to % 8;
    }
  }

  bool set_location(LocationKind described, const Operation &operation) {
    kind = described;
    location_operation = &operation;
    return true;
  }

  bool execute(const Operation &operation) {
    if (operation.code == DW_OP_piece || operation.code == DW_OP_bit_piece) {
      has_pieces = true;
      take_piece(operation.operand * (operation.code == DW_OP_piece ? 8 : 1), operation.offset);
      return true;
    }
    if (kind != LocationKind::memory)
      return false; // Only a piece may follow a register or a value.

    switch (operation.code) {
    case DW_OP_nop:
      return true;
    case DW_OP_regx:
      return set_location(LocationKind::reg, operation);
    case DW_OP_stack_value:
      return set_location(LocationKind::value, operation);
    case DW_OP_implicit_value:
      return set_location(LocationKind::implicit, operation);
    case DW_OP_implicit_pointer:
      return set_location(LocationKind::unreadable, operation);
    case DW_OP_addr:
    case DW_OP_consts:
      return push(operation.operand, generic);
    case DW_OP_const_type:
      return !operation.block.empty() && operation.block.size() <= 8 &&
             push(Register::of(operation.block.data(), operation.block.size()).low_bits(),
                  operation.type);
    case DW_OP_bregx:
      return push_register(operation.operand, operation.offset, generic);
    case DW_OP_regval_type:
      return push_register(operation.operand, 0, operation.type);
    case DW_OP_fbreg:
      return push_frame_base(operation.offset);
    case DW_OP_call_frame_cfa:
      return !entered_by && push(frame.canonical_frame_address(), generic);
    case DW_OP_entry_value:
    case gnu_parameter_ref:
      return push(entry_value(operation));
    case DW_OP_skip:
      next = operation.operand;
      return true;
    default:
      return !stack.empty() && execute_on_stack(operation);
    }
  }

  bool execute_on_stack(const Operation &operation) {
    switch (operation.code) {
    case DW_OP_dup:
    case DW_OP_over:
    case DW_OP_pick: {
      uint64_t depth = operation.code == DW_OP_over ? 1 : operation.operand;
      return depth < stack.size() && push(stack[stack.size() - 1 - depth]);
    }
    case DW_OP_drop:
      stack.pop_back();
      return true;
    case DW_OP_swap:
    case DW_OP_rot: {
      size_t count = operation.code == DW_OP_swap ? 2 : 3;
      if (stack.size() >= count)
        std::rotate(stack.end() - count, stack.end() - 1, stack.end());
      return stack.size() >= count;
    }
    case DW_OP_bra:
      if (stack.pop_back_val().bits != 0)
        next = operation.operand;
      return true;
    case DW_OP_deref:
      return load(generic.size_bytes, generic);
    case DW_OP_deref_size:
      return load(operation.operand, generic);
    case DW_OP_deref_type:
      return load(operation.operand, operation.type);
    case DW_OP_convert:
      return push(convert(stack.pop_back_val(), operation.type));
    case DW_OP_reinterpret:
      return std::exchange(stack.back().type, operation.type).size_bytes ==
             operation.type.size_bytes;
    case DW_OP_plus_uconst:
      stack.back() = StackValue::of(stack.back().bits + operation.operand, stack.back().type);
      return true;
    case DW_OP_abs:
    case DW_OP_neg:
    case DW_OP_not:
      return push(apply_unary(operation.code, stack.pop_back_val()));
    default: {
      StackValue right = stack.pop_back_val();
      return !stack.empty() &&
             push(apply_binary(operation.code, stack.pop_back_val(), right, generic));
    }
    }
  }

  Frame &frame;
  const DebugInfo &info;
  unsigned nesting;
  StackType generic;

  llvm::SmallVector<StackValue, 8> stack;
  size_t next = 0;
  LocationKind kind = LocationKind::memory;
  const Operation *location_operation = nullptr;

  Reading reading;
  uint64_t taken_bits = 0;
  bool has_pieces = false;
};

} // namespace

uint64_t extract_field(llvm::ArrayRef<uint8_t> bytes, const Field &field) {
  unsigned __int128 bits = 0;
  std::memcpy(&bits, &bytes[field.offset_bits / 8],
              llvm::divideCeil(field.offset_bits % 8 + field.size_bits, 8));
  return bits >> field.offset_bits % 8 & llvm::maskTrailingOnes<uint64_t>(field.size_bits);
}

std::optional<uint64_t> Reading::value_of(const Field &field) const {
  if (extract_field(known, field) != llvm::maskTrailingOnes<uint64_t>(field.size_bits))
    return std::nullopt;
  return extract_field(bytes, field);
}

Reading read_variable(const Expression &location, const TypeLayout &type, Frame &frame,
                      const DebugInfo &info) {
  return Evaluator(frame, info).read(location, type.size_bytes);
}

std::optional<uint64_t> evaluate_unwind_expression(const Expression &expression, Frame &frame,
                                                   std::optional<uint64_t> cfa) {
  Evaluator evaluator(frame, *frame.executable.debug_info);
  evaluator.push(cfa, {.size_bytes = static_cast<uint8_t>(frame.target().address_bytes)});
  std::optional<StackValue> value = evaluator.compute(expression);
  return value ? std::optional(value->bits) : std::nullopt;
}

} // namespace dwarfcov::verify
