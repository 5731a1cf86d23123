#include "verify/judge/judge_user.h"

#include "verify/debugger/call_stack.h"

namespace dwarfcov::verify {
namespace {

using Bytes = std::vector<uint8_t>;
using Lines = llvm::SmallVector<unsigned, 4>;

/// No instruction, with its delay slot, is longer.
constexpr uint64_t max_instruction_bytes = 15;
/// Of .data and of .bss, in which we look for effects.
constexpr uint64_t watched_global_bytes = 4096;
/// Later readings of the same suspicion are left undecided, which bounds our memory.
constexpr size_t max_waiting_readings = 1000;
/// Their effect is in the C library, where we do not look.
constexpr llvm::StringRef output_functions[] = {"printf", "fprintf", "puts",   "fputs", "putchar",
                                                "putc",   "fputc",   "fwrite", "write", "fflush"};

bool contains(const ValueSet &values, uint64_t bits, const Field &field) {
  return values.contains(comparable(bits, field)) ||
         (field.kind == Field::Kind::floating && values.contains_close(bits, field));
}

/// How a value compares with the reference at some lines, from worst to best.
enum class Fit { not_reached, absent, open, present };

Fit fit_at(const FieldValues &values, llvm::ArrayRef<unsigned> lines, uint64_t bits,
           const Field &field) {
  Fit best = Fit::not_reached;
  for (unsigned number : lines)
    if (auto found = values.lines.find(number); number != 0 && found != values.lines.end()) {
      const LineValues &line = found->second;
      bool is_present = contains(line.is_crowded ? values.held : line.values, bits, field);
      best = std::max(best, is_present ? Fit::present : line.is_open ? Fit::open : Fit::absent);
    }
  return best;
}

/// One field that shows one doubtful value, in one twin and one call.
struct Suspicion {
  size_t twin = 0;
  uint64_t function_key = 0;
  const Variable *variable = nullptr;
  unsigned field = 0;
  uint64_t bits = 0;
  Reason reason = Reason::never_held;
  bool in_memory = false;
  /// Of the variable, if all of it is in one place in memory.
  std::optional<uint64_t> address;
  /// A reading is recorded when the last suspicion about it is settled.
  std::vector<std::shared_ptr<Observation>> readings = {};
  /// How the value fits at the last instruction; nothing if it was out of scope there.
  std::optional<Fit> fit = Fit::absent;
  /// A line where it does not fit has stored to a global, so that line was not run on speculation.
  bool outlived_store = false;

  const Field &layout() const { return variable->layout->fields[field]; }
  /// Then no store that is still to come can put it right.
  bool is_made_up() const { return reason == Reason::never_held && !in_memory; }
};

struct Call : Activation {
  std::optional<uint64_t> reported_entry;
  uint64_t last_pc = 0;
  uint64_t last_stack_pointer = 0;
  uint64_t last_step = 0;
  bool in_epilogue = false;
  std::vector<Suspicion> suspicions;
  /// The globals before the last instruction, while there are suspicions.
  Bytes globals;
};

class Judge {
public:
  Judge(const Reference &reference, const Twins &twins, Machine &machine, Scoreboard &scoreboard,
        FunctionFilter filter)
      : reference(reference), twins(twins), executable(twins.executables[0]), machine(machine),
        scoreboard(scoreboard), filter(filter), observer(twins), stack(machine, executable) {}

  llvm::Expected<uint64_t> run(uint64_t max_instructions) {
    llvm::Error error = machine.run([&](uint64_t pc) {
      visit(pc);
      return step <= max_instructions;
    });
    if (error)
      return error;
    if (step > max_instructions)
      return too_many_instructions(max_instructions);
    for (Call &call : stack.calls)
      for (Suspicion &suspicion : call.suspicions)
        settle(suspicion, false);
    return checked;
  }

private:
  void visit(uint64_t pc) {
    ++step;
    observer.stop_at(pc);
    Call *call = stack.advance(pc, [&](Call &ended, bool returned) { end_call(ended, returned); });
    if (call && call->last_step == 0)
      call->reported_entry = filter(*call->function);
    if (!call || !call->reported_entry)
      return;
    Frame frame(machine, executable, pc);
    if (!call->suspicions.empty())
      follow_suspicions(*call, frame);
    if (is_checkpoint(*call, pc))
      judge_frame(*call, frame);
    if (!call->suspicions.empty())
      call->globals = read_globals();
    call->last_pc = pc;
    call->last_step = step;
  }

  llvm::ArrayRef<LineRow> rows_at(uint64_t pc) const {
    return executable.debug_info->rows_in({pc, pc + 1});
  }

  /// Not every compiler marks epilogues, so any straight run of code in which the stack shrinks
  /// counts as one.
  bool is_checkpoint(Call &call, uint64_t pc) {
    uint64_t stack_pointer = machine.stack_pointer(*executable.target);
    uint64_t before = std::exchange(call.last_stack_pointer, stack_pointer);
    bool runs_straight = call.last_step + 1 == step && pc - call.last_pc <= max_instruction_bytes;
    call.in_epilogue =
        runs_straight && (stack_pointer > before || (call.in_epilogue && stack_pointer == before));
    bool is_statement = false;
    for (const LineRow &row : rows_at(pc)) {
      call.in_epilogue |= row.begins_epilogue;
      is_statement |= row.is_statement && row.line != 0;
    }
    bool in_prologue = AddressRange{call.function->entry, call.function->body}.contains(pc);
    return (is_statement || call.in_epilogue) && !in_prologue;
  }

  /// gcc puts every statement that has no code of its own at the next one's address.
  Lines lines_at(uint64_t pc, const SourceFrame &source) const {
    Lines lines = {source.line};
    for (const LineRow &row : rows_at(pc))
      lines.push_back(row.line);
    return lines;
  }

  const FieldValues &values_of(const Variable &variable, unsigned field) const {
    return reference.variables.at(variable.key).fields[field];
  }

  void judge_frame(Call &call, Frame &frame) {
    std::vector<Observation> &observations = observer.observe(
        frame, 0, [&](const auto &one) { return reference.variables.contains(one.variable->key); });
    checked += !observations.empty();
    for (Observation &observation : observations) {
      observation.address += *call.reported_entry - call.function->entry;
      observation.stop_address = observation.address;
      Lines lines = lines_at(frame.pc, *observation.source);
      std::vector<Suspicion> raised;
      for (auto [twin, view] : llvm::enumerate(observation.views))
        if (std::optional<Suspicion> suspicion = judge_view(view, lines, call.in_epilogue)) {
          suspicion->twin = twin;
          suspicion->function_key = observation.source->scope->key;
          raised.push_back(std::move(*suspicion));
        }
      if (raised.empty()) {
        record(observation);
        continue;
      }
      auto waiting = std::make_shared<Observation>(observation);
      for (Suspicion &suspicion : raised)
        add_suspicion(call, std::move(suspicion), waiting);
      if (waiting.use_count() == 1)
        record(observation);
    }
  }

  std::optional<Suspicion> judge_view(Observation::View &view, const Lines &lines,
                                      bool in_epilogue) const {
    std::optional<Suspicion> suspicion;
    judge_fields(view, [&](unsigned index, uint64_t bits) {
      const Field &field = view.variable->layout->fields[index];
      const FieldValues &values = values_of(*view.variable, index);
      Fit fit = fit_at(values, lines, bits, field);
      if (fit == Fit::not_reached && in_epilogue)
        fit = fit_at(values, FieldValues::at_exit, bits, field);
      if (fit == Fit::present && !(field.kind == Field::Kind::pointer && bits != 0))
        return Verdict::right;
      if (fit != Fit::absent || values.is_unreliable)
        return Verdict::undecided;

      bool is_held = contains(values.held, bits, field);
      if (!is_held && executable.target->address_bytes == 4 && field.size_bits == 64 &&
          values.held.contains_halves(bits))
        return Verdict::undecided;
      view.reason = is_held ? Reason::not_at_this_line : Reason::never_held;
      // The line may have been hoisted to a path on which the variable is never assigned. Or it may
      // share its code with the declaration, and show a constant that only its own path knows.
      bool may_lack_value = fit_at(values, FieldValues::at_exit, bits, field) == Fit::open ||
                            is_constant(*view.location);
      if (!is_held && !view.reading.in_memory && !may_lack_value)
        return Verdict::wrong;
      if (!suspicion)
        suspicion = {0,    0,           view.variable,          index,
                     bits, view.reason, view.reading.in_memory, view.reading.address};
      return Verdict::undecided;
    });
    if (view.verdict == Verdict::wrong)
      return std::nullopt;
    if (suspicion && view.verdict == Verdict::right)
      view.verdict = Verdict::undecided;
    return suspicion;
  }

  static void add_suspicion(Call &call, Suspicion raised, std::shared_ptr<Observation> reading) {
    auto same = llvm::find_if(call.suspicions, [&](const Suspicion &old) {
      return std::tie(old.twin, old.variable, old.field, old.bits, old.address) ==
             std::tie(raised.twin, raised.variable, raised.field, raised.bits, raised.address);
    });
    Suspicion &suspicion =
        same == call.suspicions.end() ? call.suspicions.emplace_back(std::move(raised)) : *same;
    if (suspicion.readings.size() < max_waiting_readings)
      suspicion.readings.push_back(std::move(reading));
  }

  Bytes read_globals() {
    Bytes globals;
    for (const Executable::Section &section : executable.sections)
      if (llvm::is_contained({".data", ".bss", ".sdata", ".sbss"}, section.name)) {
        uint64_t size = std::min(section.size_bytes, watched_global_bytes);
        globals.resize(globals.size() + size);
        machine.read_memory(section.address, llvm::MutableArrayRef(globals).take_back(size));
      }
    return globals;
  }

  /// Looks at what the call's last instruction did.
  void follow_suspicions(Call &call, Frame &frame) {
    bool stored = read_globals() != call.globals;
    bool called = call.last_step + 1 != step;
    auto site = call.function->calls.find(frame.pc);
    bool printed = site != call.function->calls.end() &&
                   llvm::is_contained(output_functions, site->second.callee);
    std::erase_if(call.suspicions, [&](Suspicion &suspicion) {
      bool had_effect = (stored || printed) && suspicion.fit == Fit::absent;
      suspicion.outlived_store |= had_effect && stored;
      bool is_confirmed = had_effect && (called ? !may_be_merged_call(suspicion, *call.function)
                                                : suspicion.is_made_up());
      if (!is_confirmed && still_stands(suspicion, frame))
        return false;
      settle(suspicion, is_confirmed);
      return true;
    });
  }

  /// Tail merging leaves one call, under one line, for several. So the value may belong to any line
  /// that has lost its own call.
  bool may_be_merged_call(const Suspicion &suspicion, const Function &function) {
    auto calling = reference.calling_lines.find(suspicion.function_key);
    if (calling == reference.calling_lines.end())
      return false;
    auto [lost, is_new] = lost_calls.try_emplace({&function, suspicion.function_key});
    if (is_new) {
      std::set<unsigned> lines = calling->second;
      for (const auto &[return_address, site] : function.calls)
        for (const SourceFrame &source : executable.debug_info->frames_at(return_address - 1))
          if (source.scope->key == suspicion.function_key)
            lines.erase(source.line);
      lost->second.assign(lines.begin(), lines.end());
    }
    return fit_at(values_of(*suspicion.variable, suspicion.field), lost->second, suspicion.bits,
                  suspicion.layout()) == Fit::present;
  }

  bool is_still_in_memory(const Suspicion &suspicion) {
    Bytes bytes(suspicion.variable->layout->size_bytes);
    return machine.read_memory(*suspicion.address, bytes) &&
           extract_field(bytes, suspicion.layout()) == suspicion.bits;
  }

  bool still_stands(Suspicion &suspicion, Frame &frame) {
    if (suspicion.address && !is_still_in_memory(suspicion))
      return false;
    const DebugInfo &info = *twins.executables[suspicion.twin].debug_info;
    const Field &field = suspicion.layout();
    const FieldValues &values = values_of(*suspicion.variable, suspicion.field);
    suspicion.fit.reset();
    for (const SourceFrame &source : info.frames_at(frame.pc))
      for (auto [variable, location] : source.variables) {
        if (variable != suspicion.variable)
          continue;
        suspicion.fit = fit_at(values, lines_at(frame.pc, source), suspicion.bits, field);
        std::optional<uint64_t> shown =
            location ? read_variable(*location, *variable->layout, frame, info).value_of(field)
                     : std::nullopt;
        // A slot that is read through a moving stack pointer shows other garbage at each step.
        bool is_garbage = suspicion.reason == Reason::never_held &&
                          (suspicion.address || !suspicion.in_memory) &&
                          !(shown && contains(values.held, *shown, field));
        return suspicion.fit <= Fit::absent && (shown == suspicion.bits || is_garbage);
      }
    return true;
  }

  void end_call(Call &call, bool returned) {
    for (Suspicion &suspicion : call.suspicions) {
      const FieldValues &values = values_of(*suspicion.variable, suspicion.field);
      Fit final_fit = fit_at(values, FieldValues::at_exit, suspicion.bits, suspicion.layout());
      // A tail call or an exception leaves the source's function unfinished, but not the frame.
      bool is_decisive =
          suspicion.reason == Reason::never_held
              ? suspicion.is_made_up() || (suspicion.fit && call.last_step + 1 == step)
              : returned && (suspicion.fit || suspicion.outlived_store);
      settle(suspicion, is_decisive && final_fit == Fit::absent);
    }
  }

  void settle(Suspicion &suspicion, bool is_wrong) {
    for (std::shared_ptr<Observation> &reading : suspicion.readings) {
      if (Observation::View &view = reading->views[suspicion.twin]; is_wrong) {
        view.verdict = Verdict::wrong;
        view.field = suspicion.field;
        view.reason = suspicion.reason;
      }
      if (reading.use_count() == 1)
        record(*reading);
      reading.reset();
    }
  }

  void record(const Observation &observation) {
    scoreboard.record(observation, [&](const Observation::View &view) -> std::string {
      const Field &field = view.variable->layout->fields[view.field];
      if (field.kind == Field::Kind::pointer)
        return view.reading.value_of(field) == 0 ? "an address" : "null";
      const FieldValues &values = values_of(*view.variable, view.field);
      auto line = values.lines.find(observation.source->line);
      bool is_telling = line != values.lines.end() && !line->second.is_crowded;
      return (is_telling ? line->second.values : values.held).describe(field);
    });
  }

  const Reference &reference;
  const Twins &twins;
  const Executable &executable;
  Machine &machine;
  Scoreboard &scoreboard;
  FunctionFilter filter;
  Observer observer;
  CallStack<Call> stack;
  std::map<std::pair<const Function *, uint64_t>, Lines> lost_calls;
  uint64_t step = 0;
  uint64_t checked = 0;
};

} // namespace

llvm::Expected<uint64_t> judge_user(const Reference &reference, const Twins &twins,
                                    Machine &machine, Scoreboard &scoreboard, FunctionFilter filter,
                                    uint64_t max_instructions) {
  return Judge(reference, twins, machine, scoreboard, filter).run(max_instructions);
}

} // namespace dwarfcov::verify
