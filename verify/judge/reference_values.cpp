// Records the values of variables while an unoptimized build is stepped, and merges two such runs.
#include "verify/judge/reference_values.h"

#include "verify/debugger/call_stack.h"
#include "verify/debugger/evaluate.h"
#include "verify/judge/step_budget.h"

#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/Support/MathExtras.h"

namespace dwarfcov::verify {
namespace {

using Bytes = llvm::SmallVector<uint8_t, 16>;

constexpr uint64_t page_bytes = 4096;
constexpr uint64_t max_filled_bytes = 64 * page_bytes;
/// An x86-64 function may use this much below its stack pointer.
constexpr uint64_t red_zone_bytes = 128;
/// A callee may assign its callers' variables, so we watch this many frames at each step.
constexpr size_t watched_frames = 16;

uint64_t fill_pattern(uint8_t fill_byte, const Field &field) {
  std::array<uint8_t, 16> bytes;
  bytes.fill(fill_byte);
  return extract_field(bytes, {.offset_bits = field.offset_bits % 8, .size_bits = field.size_bits});
}

/// Static variables are left out: they also change while their function is not running.
bool is_automatic(const Variable &variable) {
  return !variable.locations.empty() &&
         llvm::all_of(variable.locations, [](const Location &location) {
           const Expression &place = location.expression;
           return place.supported &&
                  (place.operations.empty() || place.operations[0].code != llvm::dwarf::DW_OP_addr);
         });
}

/// A variable in one call.
struct Instance {
  VariableValues *values = nullptr;
  std::optional<uint64_t> address;
  /// The variable's last contents, which are empty until it is first read.
  Bytes bytes;
  /// For each field, whether it is unchanged since its block was entered again.
  llvm::SmallVector<bool, 8> is_stale;
  unsigned line = 0;
  bool in_scope = false;
  uint64_t seen_at_step = 0;
};

struct Call : Activation {
  /// The source frames at the last step. This is null in the prologue.
  const std::vector<SourceFrame> *frames = nullptr;
  uint64_t body_stack_pointer = 0;
  /// The stack from here up to the caller's frame was filled.
  uint64_t filled_from = 0;
  uint64_t sampled_at_step = 0;
  std::map<const Variable *, Instance> instances;
  LoggedCall *logged = nullptr;
};

class ReferenceRecorder {
public:
  ReferenceRecorder(const Executable &executable, Machine &machine, uint8_t fill_byte,
                    uint64_t step_budget)
      : executable(executable), machine(machine), stack(machine, executable), budget(step_budget),
        fill_page(page_bytes, fill_byte) {
    reference.fill_byte = fill_byte;
  }

  ReferenceValues reference;

  void visit(uint64_t pc) {
    Call *call = stack.advance(pc, [&](Call &ended, bool) {
      for (auto &[variable, instance] : ended.instances)
        leave_scope(instance);
      if (ended.logged)
        ended.logged->end = reference.instructions;
    });
    if (size_t depth = stack.calls.size() - (call ? 1 : 0);
        depth > 0 && (!call || pc == call->function->entry) && stack.calls[depth - 1].frames)
      for (const SourceFrame &source : *stack.calls[depth - 1].frames)
        reference.calling_lines[source.scope->key].insert(source.line);
    const Function *function = executable.debug_info->function_at(pc);
    if (!call) {
      // An optimized build may inline this function, and show what it assigns through pointers.
      step += function != nullptr;
      return;
    }
    ++reference.instructions;
    if (!budget.spend(*function)) {
      mark_hot(function->scope);
      ++step;
      return stack.release(*function, [](Call &) {});
    }
    if (pc == call->function->entry)
      fill_frame(*call);
    if (!call->frames && pc != call->function->body)
      return;
    uint64_t stack_pointer = machine.stack_pointer(*executable.target);
    Frame frame(machine, executable, pc);
    if (!call->frames) {
      if (budget.has_limit()) {
        CallIdentity identity = identifier.identify(*function, call->return_address, frame);
        call->logged = &reference.calls[identity.site].emplace_back(std::move(identity.arguments));
      }
      call->body_stack_pointer = stack_pointer;
      reference.functions.insert(call->function->symbol);
      frame_bytes[call->function] = call->entry_stack_pointer - stack_pointer + red_zone_bytes;
    }
    call->frames = &executable.debug_info->frames_at(pc);

    ++step;
    // Once the epilogue has begun, the locations lead elsewhere.
    bool has_frame =
        stack_pointer <= call->body_stack_pointer && stack_pointer < call->entry_stack_pointer;
    sample(*call, has_frame ? &frame : nullptr);
    for (Call &caller : llvm::MutableArrayRef(stack.calls).drop_back().take_back(watched_frames))
      if (caller.frames)
        sample(caller, nullptr);
  }

private:
  /// Even unoptimized code has the functions that are `always_inline` inlined.
  void mark_hot(const Scope &scope) {
    if (!scope.function.empty())
      reference.hot_functions.try_emplace(scope.key, scope.function, reference.instructions);
    for (const Scope &child : scope.children)
      mark_hot(child);
  }

  /// Fills the new frame with the fill byte. That is safe at a function's first instruction, where
  /// nothing lives below the stack pointer.
  void fill_frame(Call &call) {
    auto known = frame_bytes.find(call.function);
    uint64_t wanted =
        std::min(known == frame_bytes.end() ? UINT64_MAX : known->second, max_filled_bytes);
    uint64_t bottom = call.entry_stack_pointer - wanted;
    for (call.filled_from = call.entry_stack_pointer; call.filled_from > bottom;) {
      uint64_t from = std::max(llvm::alignDown(call.filled_from - 1, page_bytes), bottom);
      if (!machine.write_memory(from,
                                llvm::ArrayRef(fill_page).take_front(call.filled_from - from)))
        return;
      call.filled_from = from;
    }
  }

  /// Records the call's variables. Without a frame, each is read where it was last found.
  void sample(Call &call, Frame *frame) {
    bool was_unwatched = call.sampled_at_step + 1 < step;
    call.sampled_at_step = step;
    for (const SourceFrame &source : *call.frames)
      for (auto [variable, location] : source.variables) {
        auto [known, is_new] = call.instances.try_emplace(variable);
        Instance &instance = known->second;
        if (is_new && is_automatic(*variable))
          instance.values = &values_of(*variable);
        if (!instance.values)
          continue;
        instance.seen_at_step = step;
        std::optional<Bytes> bytes = read(call, instance, *variable, location, frame);
        if (bytes && call.logged && *bytes != instance.bytes)
          call.logged->digest = llvm::hash_combine(call.logged->digest, llvm::ArrayRef(*bytes));
        if (bytes)
          update(instance, *variable, std::move(*bytes), source.line, was_unwatched);
      }
    for (auto &[variable, instance] : call.instances) {
      if (!instance.in_scope || instance.seen_at_step == step)
        continue;
      // The last instruction of its block may have assigned it.
      if (std::optional<Bytes> bytes = read(call, instance, *variable, nullptr, nullptr))
        update(instance, *variable, std::move(*bytes), instance.line, was_unwatched);
      leave_scope(instance);
    }
  }

  VariableValues &values_of(const Variable &variable) {
    VariableValues &values = reference.variables[variable.key];
    values.variable = &variable;
    values.fields.resize(variable.type->fields.size());
    return values;
  }

  std::optional<Bytes> read(const Call &call, Instance &instance, const Variable &variable,
                            const Expression *location, Frame *frame) {
    bool has_fixed_address =
        variable.has_fixed_location && location && location->operations.size() == 1;
    if (instance.address && (has_fixed_address || !frame)) {
      Bytes bytes(variable.type->size_bytes);
      if (machine.read_memory(*instance.address, bytes))
        return bytes;
    } else if (!frame) {
      return std::nullopt;
    } else if (location) {
      Reading reading = read_variable(*location, *variable.type, *frame, *executable.debug_info);
      instance.address = reading.address;
      bool is_unfilled =
          has_fixed_address && reading.address && *reading.address < call.filled_from;
      if (!is_unfilled && llvm::all_of(reading.known, [](uint8_t mask) { return mask == 0xff; }))
        return std::move(reading.bytes);
    }
    for (FieldValues &field : instance.values->fields)
      field.is_unreliable = true;
    return std::nullopt;
  }

  void update(Instance &instance, const Variable &variable, Bytes bytes, unsigned line,
              bool was_unwatched) {
    if (instance.in_scope && line == instance.line && bytes == instance.bytes)
      return;
    bool is_first = instance.bytes.empty();
    const std::vector<Field> &fields = variable.type->fields;
    if (!instance.in_scope)
      instance.is_stale.assign(fields.size(), !is_first);
    for (auto [index, field] : llvm::enumerate(fields)) {
      FieldValues &values = instance.values->fields[index];
      uint64_t bits = extract_field(bytes, field);
      if (is_first || bits != extract_field(instance.bytes, field)) {
        values.held.insert(value_to_record(bits, field));
        values.is_unreliable |= was_unwatched && !is_first;
        instance.is_stale[index] = false;
      }
      // A line also has what its last instruction assigned.
      if (instance.in_scope && line != instance.line)
        add_line_value(values.lines[instance.line], bits, field, instance.is_stale[index]);
      add_line_value(values.lines[line], bits, field, instance.is_stale[index]);
    }
    instance.bytes = std::move(bytes);
    instance.line = line;
    instance.in_scope = true;
  }

  void leave_scope(Instance &instance) {
    if (!std::exchange(instance.in_scope, false))
      return;
    for (auto [index, field] : llvm::enumerate(instance.values->variable->type->fields))
      add_line_value(instance.values->fields[index].lines[FieldValues::at_exit],
                     extract_field(instance.bytes, field), field, instance.is_stale[index]);
  }

  uint64_t value_to_record(uint64_t bits, const Field &field) const {
    return bits == fill_pattern(reference.fill_byte, field) ? bits : comparable(bits, field);
  }

  /// Until a second run confirms it, `may_be_unassigned` only says that the fill byte was seen.
  void add_line_value(LineValues &line, uint64_t bits, const Field &field, bool is_stale) const {
    line.may_be_unassigned |= bits == fill_pattern(reference.fill_byte, field);
    line.has_stale_value |= is_stale;
    line.is_truncated |= line.values.size() >= LineValues::max_values;
    if (!line.is_truncated)
      line.values.insert(value_to_record(bits, field));
  }

  const Executable &executable;
  Machine &machine;
  CallStack<Call> stack;
  StepBudget budget;
  CallIdentifier identifier;
  const std::vector<uint8_t> fill_page;
  std::unordered_map<const Function *, uint64_t> frame_bytes;
  uint64_t step = 0;
};

/// Removes each run's fill pattern, unless the other run shows it to be a true value. Returns
/// whether the two sets are then equal.
bool reconcile(ValueSet &first, ValueSet &second, uint64_t first_pattern, uint64_t second_pattern) {
  if (!second.contains(first_pattern))
    first.erase(first_pattern);
  if (!first.contains(second_pattern))
    second.erase(second_pattern);
  return first == second;
}

void confirm_field(FieldValues &first, FieldValues &second, uint64_t first_pattern,
                   uint64_t second_pattern, unsigned declaration_line) {
  first.is_unreliable |= !reconcile(first.held, second.held, first_pattern, second_pattern);
  first.is_unreliable |= second.is_unreliable;
  bool lacks_initializer = false;
  for (auto &[number, line] : first.lines) {
    LineValues &other = second.lines[number];
    line.may_be_unassigned &= other.may_be_unassigned;
    line.may_be_unassigned |= !reconcile(line.values, other.values, first_pattern, second_pattern);
    lacks_initializer |= line.may_be_unassigned && number > declaration_line;
  }
  // Unoptimized code keeps a variable's value from one pass through its block to the next.
  for (auto &[number, line] : first.lines)
    line.may_be_unassigned |= lacks_initializer && line.has_stale_value;
}

} // namespace

llvm::Expected<ReferenceValues> record_reference(const Executable &executable, Machine &machine,
                                                 uint8_t fill_byte, const Options &options) {
  ReferenceRecorder recorder(executable, machine, fill_byte, options.step_budget);
  uint64_t max_instructions = options.max_instructions;
  llvm::Error error = machine.run([&](uint64_t pc) {
    recorder.visit(pc);
    return recorder.reference.instructions <= max_instructions;
  });
  if (error)
    return error;
  if (recorder.reference.instructions > max_instructions)
    return too_many_instructions(max_instructions);
  return std::move(recorder.reference);
}

void confirm_reference(ReferenceValues &first, ReferenceValues second) {
  // The second run has another clock if it took another path.
  for (const auto &[key, hot] : second.hot_functions)
    if (auto &own = first.hot_functions.try_emplace(key, hot).first->second;
        first.instructions != second.instructions)
      own.released = 0;
  for (auto &[key, values] : first.variables) {
    std::vector<FieldValues> &others = second.variables[key].fields;
    others.resize(values.fields.size());
    for (auto [field, own, other] : llvm::zip(values.variable->type->fields, values.fields, others))
      confirm_field(own, other, fill_pattern(first.fill_byte, field),
                    fill_pattern(second.fill_byte, field), values.variable->declaration_line);
  }
}

} // namespace dwarfcov::verify
