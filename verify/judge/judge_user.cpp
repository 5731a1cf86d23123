// Gives the verdicts on a user's program, and follows each suspect value until it is resolved.
#include "verify/judge/judge_user.h"

#include "verify/debugger/call_stack.h"
#include "verify/judge/back_end_faults.h"
#include "verify/judge/call_watch.h"
#include "verify/judge/step_budget.h"

namespace dwarfcov::verify {
namespace {

using Bytes = std::vector<uint8_t>;
using Lines = llvm::SmallVector<unsigned, 4>;

/// No instruction, with its delay slot, is longer.
constexpr uint64_t max_instruction_bytes = 15;
/// We look for stores in this many bytes at the start of each data section.
constexpr uint64_t watched_global_bytes = 4096;
/// Further readings of one suspect value stay undecided, which bounds our memory.
constexpr size_t max_waiting_readings = 1000;
/// Calls of these have an effect, but inside the C library, where we do not look for stores.
constexpr llvm::StringRef output_functions[] = {"printf", "fprintf", "puts",   "fputs", "putchar",
                                                "putc",   "fputc",   "fwrite", "write", "fflush"};

bool contains(const ValueSet &values, uint64_t bits, const Field &field) {
  return values.contains(comparable(bits, field)) ||
         (field.kind == Field::Kind::floating && contains_close(values, bits, field));
}

/// How a value compares with the reference at some lines, from the worst match to the best.
enum class Match { not_reached, absent, unassigned, present };

Match match_at(const FieldValues &values, llvm::ArrayRef<unsigned> lines, uint64_t bits,
               const Field &field) {
  Match best = Match::not_reached;
  for (unsigned number : lines)
    if (auto found = values.lines.find(number); number != 0 && found != values.lines.end()) {
      const LineValues &line = found->second;
      bool is_present = contains(line.is_truncated ? values.held : line.values, bits, field);
      best = std::max(best, is_present               ? Match::present
                            : line.may_be_unassigned ? Match::unassigned
                                                     : Match::absent);
    }
  return best;
}

/// An epilogue may have a line that unoptimized code never reaches.
Match match_here(const FieldValues &values, const Lines &lines, bool in_epilogue, uint64_t bits,
                 const Field &field) {
  Match match = match_at(values, lines, bits, field);
  return match == Match::not_reached && in_epilogue
             ? match_at(values, FieldValues::at_exit, bits, field)
             : match;
}

/// A doubtful value that one field shows, in one variant and one call.
struct SuspectValue {
  size_t variant = 0;
  uint64_t function_key = 0;
  const Variable *variable = nullptr;
  unsigned field = 0;
  uint64_t bits = 0;
  Reason reason = Reason::never_held;
  bool in_memory = false;
  /// The variable's address, if all of it is in one place in memory.
  std::optional<uint64_t> address;
  /// Each of these readings is recorded when its last suspect value is resolved.
  std::vector<std::shared_ptr<Observation>> readings = {};
  /// How the value matched at the last instruction, or nothing if it was out of scope there.
  std::optional<Match> match = Match::absent;
  /// Whether a line that the value does not match has stored to a global, which proves that the
  /// line was not run speculatively.
  bool outlived_store = false;

  const Field &field_layout() const { return variable->type->fields[field]; }
  /// Whether the variable never holds the value, and no pending store can correct it.
  bool is_impossible() const { return reason == Reason::never_held && !in_memory; }
};

struct Call : Activation {
  uint64_t reported_entry = 0;
  /// When this call had ended in the unoptimized run. It matters only for hot functions.
  ReferenceTime reference_end = never;
  /// This is kept only for --blame.
  CallHistory history;
  uint64_t last_pc = 0;
  uint64_t last_stack_pointer = 0;
  uint64_t last_step = 0;
  bool in_epilogue = false;
  std::vector<SuspectValue> suspects;
  /// The globals before the last instruction. They are kept only while there are suspect values.
  Bytes globals;
  /// This is set while a callee runs.
  std::optional<CallWatch> watch;
  /// The same, but only in a program that will crash.
  std::unique_ptr<UnwoundMachine> unwound;
};

class Judge {
public:
  Judge(const ReferenceValues &reference, const SameCodeVariants &variants, Machine &machine,
        VerdictRecorder &recorder, FunctionFilter filter, const Options &options)
      : options(options), reference(reference), variants(variants),
        executable(variants.executables[0]), machine(machine), recorder(recorder), filter(filter),
        observer(variants), stack(machine, executable), budget(options.step_budget),
        finder(reference.calls) {}

  llvm::Expected<Progress> run() {
    uint64_t max_instructions = options.max_instructions;
    llvm::Error error = machine.run([&](uint64_t pc) {
      visit(pc);
      return step <= max_instructions;
    });
    if (error)
      return error;
    if (step > max_instructions)
      return too_many_instructions(max_instructions);
    if (machine.crash_address)
      judge_crash(*machine.crash_address);
    for (Call &call : stack.calls)
      abandon(call);
    return std::move(progress);
  }

private:
  void visit(uint64_t pc) {
    ++step;
    if (!stack.calls.empty())
      watch_if_called(stack.calls.back(), pc);
    std::optional<ReferenceTime> tail_callers_end;
    Call *call = stack.advance(pc, [&](Call &ended, bool returned) {
      end_call(ended, returned);
      if (!returned && ended.last_step + 1 == step)
        tail_callers_end = ended.reference_end;
    });
    // We did not stop at the end of a callee that is not stepped, so its return stands for that.
    bool was_stepping = std::exchange(is_stepping, call != nullptr);
    if (!was_stepping)
      observer.stop_at(pc);
    if (std::optional<CallWatch> watch =
            call ? std::exchange(call->watch, std::nullopt) : std::nullopt;
        watch && pc == watch->return_address)
      judge_backtrace(*call, *watch, machine);
    if (was_stepping)
      observer.stop_at(pc);
    if (!call)
      return;
    Frame frame(machine, executable, pc);
    const Function &function = *call->function;
    bool is_wanted = call->last_step != 0 || begin_call(*call, frame, tail_callers_end);
    if (!is_wanted || !budget.spend(function)) {
      if (is_wanted)
        progress.hot_functions.emplace(function.scope.key, function.scope.function);
      return stack.release(function, [&](Call &dropped) { abandon(dropped); });
    }
    if (!call->suspects.empty())
      update_suspects(*call, frame);
    bool should_read = should_read_at(*call, pc);
    if (options.blame)
      call->history.update(function, frame, call->in_epilogue);
    if (should_read)
      judge_frame(*call, frame);
    if (!call->suspects.empty())
      call->globals = read_globals();
    call->last_pc = pc;
    call->last_step = step;
  }

  /// Returns whether the call is to be judged.
  bool begin_call(Call &call, Frame &frame, std::optional<ReferenceTime> tail_callers_end) {
    std::optional<uint64_t> entry = filter(*call.function);
    call.reported_entry = entry.value_or(0);
    if (tail_callers_end)
      call.reference_end = *tail_callers_end;
    else if (!reference.hot_functions.empty() && frame.pc == call.function->entry)
      call.reference_end =
          finder.find_end(identifier.identify(*call.function, call.return_address, frame));
    return entry.has_value();
  }

  void abandon(Call &call) {
    for (SuspectValue &suspect : call.suspects)
      resolve(suspect, false);
  }

  std::vector<Observation> &observe(Frame &frame) {
    return observer.observe(frame, frame.is_caller(), [&](const Observation &one) {
      return reference.variables.contains(one.variable->key);
    });
  }

  /// Starts a watch if the last instruction of `caller` has just led into a callee.
  void watch_if_called(Call &caller, uint64_t pc) {
    if (caller.last_step + 1 != step ||
        (executable.debug_info->function_at(pc) == caller.function && pc != caller.function->entry))
      return;
    uint64_t return_address = machine.return_address_at_entry(*executable.target);
    if (return_address - caller.last_pc - 1 >= max_instruction_bytes ||
        executable.debug_info->function_at(return_address - 1) != caller.function)
      return;
    Frame frame(machine, executable, return_address, caller.last_stack_pointer);
    caller.watch.emplace(frame, observe(frame));
    if (machine.final_signal != 0)
      caller.unwound = std::make_unique<UnwoundMachine>(machine, executable.target->abi);
  }

  /// Judges every frame of the backtrace that a core file would have.
  void judge_crash(uint64_t pc) {
    if (!machine.if_stepped(executable.debug_info->function_at(pc)))
      observer.stop_at(pc);
    for (Call &call : stack.calls) {
      if (call.watch) {
        judge_backtrace(call, *call.watch, *call.unwound);
      } else if (call.last_pc == pc) {
        Frame frame(machine, executable, pc);
        judge_frame(call, frame);
      }
    }
  }

  /// Judges the caller's frame as a backtrace shows it at the callee's last instruction.
  void judge_backtrace(Call &call, const CallWatch &watch, Machine &unwound) {
    Frame frame(unwound, executable, watch.return_address, watch.stack_pointer);
    for (auto [index, observation] : llvm::enumerate(observe(frame))) {
      observation.address += call.reported_entry - call.function->entry;
      for (auto [variant, view] : llvm::enumerate(observation.views)) {
        std::optional<unsigned> garbage = watch.find_garbage(frame, index, variant, view);
        view.reason = Reason::not_current;
        // The tracker has let a location in a scratch register last through a call.
        view.pass = "livedebugvalues";
        judge_fields(view, [&](unsigned number, uint64_t bits) {
          const Field &field = view.variable->type->fields[number];
          if (number == garbage)
            return Verdict::wrong;
          return match_at(values_of(*view.variable, number), observation.source->line, bits,
                          field) == Match::present &&
                         !(field.kind == Field::Kind::pointer && bits != 0)
                     ? Verdict::right
                     : Verdict::undecided;
        });
      }
      recorder.record(observation, [&](const Observation::View &view) {
        return watch.describe_before(index, &view - observation.views.data(), view.field);
      });
    }
  }

  llvm::ArrayRef<LineRow> rows_at(uint64_t pc) const {
    return executable.debug_info->rows_in({pc, pc + 1});
  }

  /// Whether to read the variables at `pc`, as we do at statements and in epilogues. Not every
  /// compiler marks epilogues, so any straight run of code in which the stack shrinks counts as
  /// one.
  bool should_read_at(Call &call, uint64_t pc) {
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
    std::vector<Observation> &observations = observe(frame);
    progress.instructions += !observations.empty();
    for (Observation &observation : observations) {
      observation.address += call.reported_entry - call.function->entry;
      observation.stop_address = observation.address;
      Lines lines = lines_at(frame.pc, *observation.source);
      std::vector<SuspectValue> raised;
      bool is_complete = reference.is_complete(*observation.source->scope, call.reference_end);
      for (auto [variant, view] : llvm::enumerate(observation.views)) {
        std::optional<SuspectValue> suspect =
            judge_view(view, lines, call.in_epilogue, is_complete);
        if (options.blame && (suspect || view.verdict == Verdict::wrong)) {
          unsigned index = suspect ? suspect->field : view.field;
          const Field &field = view.variable->type->fields[index];
          view.pass = call.history.find_pass(
              view, frame, *variants.executables[variant].debug_info, [&](const Reading &reading) {
                std::optional<uint64_t> bits = reading.value_of(field);
                return bits && match_here(values_of(*view.variable, index), lines, call.in_epilogue,
                                          *bits, field) == Match::present;
              });
        }
        if (suspect) {
          suspect->variant = variant;
          suspect->function_key = observation.source->scope->key;
          raised.push_back(std::move(*suspect));
        }
      }
      if (raised.empty()) {
        record(observation);
        continue;
      }
      auto waiting = std::make_shared<Observation>(observation);
      for (SuspectValue &suspect : raised)
        add_suspect(call, std::move(suspect), waiting);
      if (waiting.use_count() == 1)
        record(observation);
    }
  }

  /// Unless the reference `is_complete` for this call, a value that it lacks proves nothing.
  std::optional<SuspectValue> judge_view(Observation::View &view, const Lines &lines,
                                         bool in_epilogue, bool is_complete) const {
    std::optional<SuspectValue> suspect;
    judge_fields(view, [&](unsigned index, uint64_t bits) {
      const Field &field = view.variable->type->fields[index];
      const FieldValues &values = values_of(*view.variable, index);
      Match match = match_here(values, lines, in_epilogue, bits, field);
      if (match == Match::present && !(field.kind == Field::Kind::pointer && bits != 0))
        return Verdict::right;
      if (match != Match::absent || values.is_unreliable || !is_complete)
        return Verdict::undecided;

      bool is_held = contains(values.held, bits, field);
      if (!is_held && executable.target->address_bytes == 4 && field.size_bits == 64 &&
          contains_halves(values.held, bits))
        return Verdict::undecided;
      view.reason = is_held ? Reason::not_at_this_line : Reason::never_held;
      // The line may have been hoisted to a path on which the variable is never assigned. Or it may
      // share its code with the declaration, and show a constant that only its own path knows.
      bool may_lack_value =
          match_at(values, FieldValues::at_exit, bits, field) == Match::unassigned ||
          is_constant(*view.location);
      if (!is_held && !view.reading.in_memory && !may_lack_value)
        return Verdict::wrong;
      if (!suspect)
        suspect = {0,    0,           view.variable,          index,
                   bits, view.reason, view.reading.in_memory, view.reading.address};
      return Verdict::undecided;
    });
    if (view.verdict == Verdict::wrong)
      return std::nullopt;
    if (suspect && view.verdict == Verdict::right)
      view.verdict = Verdict::undecided;
    return suspect;
  }

  static void add_suspect(Call &call, SuspectValue raised, std::shared_ptr<Observation> reading) {
    auto same = llvm::find_if(call.suspects, [&](const SuspectValue &old) {
      return std::tie(old.variant, old.variable, old.field, old.bits, old.address) ==
             std::tie(raised.variant, raised.variable, raised.field, raised.bits, raised.address);
    });
    SuspectValue &suspect =
        same == call.suspects.end() ? call.suspects.emplace_back(std::move(raised)) : *same;
    if (suspect.readings.size() < max_waiting_readings)
      suspect.readings.push_back(std::move(reading));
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

  /// Resolves the suspect values that the call's last instruction has confirmed or cleared.
  void update_suspects(Call &call, Frame &frame) {
    bool stored = read_globals() != call.globals;
    bool called = call.last_step + 1 != step;
    auto site = call.function->calls.find(frame.pc);
    bool printed = site != call.function->calls.end() &&
                   llvm::is_contained(output_functions, site->second.callee);
    std::erase_if(call.suspects, [&](SuspectValue &suspect) {
      bool had_effect = (stored || printed) && suspect.match == Match::absent;
      suspect.outlived_store |= had_effect && stored;
      bool is_confirmed = had_effect && (called ? !may_be_merged_call(suspect, *call.function)
                                                : suspect.is_impossible());
      if (!is_confirmed && is_still_suspect(suspect, frame))
        return false;
      resolve(suspect, is_confirmed);
      return true;
    });
  }

  /// Tail merging leaves one call, under one line, for several. So the value may belong to any line
  /// that has lost its own call.
  bool may_be_merged_call(const SuspectValue &suspect, const Function &function) {
    auto calling = reference.calling_lines.find(suspect.function_key);
    if (calling == reference.calling_lines.end())
      return false;
    auto [lost, is_new] = lost_calls.try_emplace({&function, suspect.function_key});
    if (is_new) {
      std::set<unsigned> lines = calling->second;
      for (const auto &[return_address, site] : function.calls)
        for (const SourceFrame &source : executable.debug_info->frames_at(return_address - 1))
          if (source.scope->key == suspect.function_key)
            lines.erase(source.line);
      lost->second.assign(lines.begin(), lines.end());
    }
    return match_at(values_of(*suspect.variable, suspect.field), lost->second, suspect.bits,
                    suspect.field_layout()) == Match::present;
  }

  bool is_still_in_memory(const SuspectValue &suspect) {
    Bytes bytes(suspect.variable->type->size_bytes);
    return machine.read_memory(*suspect.address, bytes) &&
           extract_field(bytes, suspect.field_layout()) == suspect.bits;
  }

  bool is_still_suspect(SuspectValue &suspect, Frame &frame) {
    if (suspect.address && !is_still_in_memory(suspect))
      return false;
    const DebugInfo &info = *variants.executables[suspect.variant].debug_info;
    const Field &field = suspect.field_layout();
    const FieldValues &values = values_of(*suspect.variable, suspect.field);
    suspect.match.reset();
    for (const SourceFrame &source : info.frames_at(frame.pc))
      for (auto [variable, location] : source.variables) {
        if (variable != suspect.variable)
          continue;
        suspect.match = match_at(values, lines_at(frame.pc, source), suspect.bits, field);
        std::optional<uint64_t> shown =
            location ? read_variable(*location, *variable->type, frame, info).value_of(field)
                     : std::nullopt;
        // A slot that is read through a moving stack pointer shows other garbage at each step.
        bool is_garbage = suspect.reason == Reason::never_held &&
                          (suspect.address || !suspect.in_memory) &&
                          !(shown && contains(values.held, *shown, field));
        return suspect.match <= Match::absent && (shown == suspect.bits || is_garbage);
      }
    return true;
  }

  void end_call(Call &call, bool returned) {
    progress.whole_calls[call.function->scope.key] +=
        reference.is_complete(call.function->scope, call.reference_end);
    for (SuspectValue &suspect : call.suspects) {
      const FieldValues &values = values_of(*suspect.variable, suspect.field);
      Match final_match =
          match_at(values, FieldValues::at_exit, suspect.bits, suspect.field_layout());
      // A tail call or an exception leaves the source's function unfinished, but not the frame.
      bool is_decisive =
          suspect.reason == Reason::never_held
              ? suspect.is_impossible() || (suspect.match && call.last_step + 1 == step)
              : returned && (suspect.match || suspect.outlived_store);
      resolve(suspect, is_decisive && final_match == Match::absent);
    }
  }

  void resolve(SuspectValue &suspect, bool is_wrong) {
    for (std::shared_ptr<Observation> &reading : suspect.readings) {
      if (Observation::View &view = reading->views[suspect.variant]; is_wrong) {
        view.verdict = Verdict::wrong;
        view.field = suspect.field;
        view.reason = suspect.reason;
      }
      if (reading.use_count() == 1)
        record(*reading);
      reading.reset();
    }
  }

  void record(const Observation &observation) {
    recorder.record(observation, [&](const Observation::View &view) -> std::string {
      const Field &field = view.variable->type->fields[view.field];
      if (field.kind == Field::Kind::pointer)
        return view.reading.value_of(field) == 0 ? "an address" : "null";
      const FieldValues &values = values_of(*view.variable, view.field);
      auto line = values.lines.find(observation.source->line);
      bool has_line_values = line != values.lines.end() && !line->second.is_truncated;
      return describe(has_line_values ? line->second.values : values.held, field);
    });
  }

  const Options &options;
  const ReferenceValues &reference;
  const SameCodeVariants &variants;
  const Executable &executable;
  Machine &machine;
  VerdictRecorder &recorder;
  FunctionFilter filter;
  Observer observer;
  CallStack<Call> stack;
  StepBudget budget;
  CallIdentifier identifier;
  CallFinder finder;
  std::map<std::pair<const Function *, uint64_t>, Lines> lost_calls;
  uint64_t step = 0;
  /// Whether the last stop was in a function that is stepped.
  bool is_stepping = false;
  Progress progress;
};

} // namespace

llvm::Expected<Progress> judge_user(const ReferenceValues &reference,
                                    const SameCodeVariants &variants, Machine &machine,
                                    VerdictRecorder &recorder, FunctionFilter filter,
                                    const Options &options) {
  return Judge(reference, variants, machine, recorder, filter, options).run();
}

} // namespace dwarfcov::verify
