// Follows a generated program from one call of ext to the next, in step with its trace.
#include "verify/judge/judge_generated.h"

#include "verify/judge/value_set.h"

namespace dwarfcov::verify {
namespace {

class Judge {
public:
  Judge(const generated::Program &program, const SameCodeVariants &variants, Machine &machine,
        VerdictRecorder &recorder)
      : trace(interpret(program)), executable(variants.executables[0]), machine(machine),
        recorder(recorder), observer(variants) {
    for (const generated::Variable &variable : program.variables)
      variables[variable.name] = &variable;
  }

  llvm::Expected<uint64_t> run(uint64_t max_instructions) {
    auto ext = executable.symbols.find("ext");
    auto state = executable.symbols.find("ext_state");
    auto scrub = executable.symbols.find("scrub");
    if (llvm::is_contained({ext, state, scrub}, executable.symbols.end()))
      return llvm::createStringError("has lost its symbols; remove the flags that strip them");

    uint64_t executed = 0;
    bool agrees = true;
    bool has_scrubbed = false;
    llvm::Error error = machine.run([&](uint64_t pc) {
      Frame frame(machine, executable, pc);
      observer.stop_at(pc);
      if (pc == executable.target->code_address(ext->second)) {
        agrees = machine.read_integer(state->second, 4) == trace.calls[interval].state;
        argument = trace.calls[interval].argument;
      } else if (pc == executable.target->code_address(scrub->second)) {
        has_scrubbed = true;
      } else if (const Function *function = executable.debug_info->function_at(pc)) {
        if (function->symbol == "ext" && std::exchange(has_scrubbed, false)) {
          judge_callers(frame);
          ++interval;
        }
        checked += function->symbol == "ext" ? judge_argument(frame) : judge_frame(frame, 0);
      }
      return agrees && interval < trace.calls.size() && ++executed < max_instructions;
    });
    if (error)
      return error;
    if (!agrees)
      return llvm::createStringError("computes wrong results before call " + llvm::Twine(interval) +
                                     " of ext: the compiler miscompiled it");
    if (executed == max_instructions)
      return too_many_instructions(max_instructions);
    if (interval < trace.calls.size())
      return llvm::createStringError("exits early: the compiler miscompiled it");
    return checked;
  }

private:
  void judge_callers(Frame &innermost) {
    unsigned depth = 0;
    for (Frame *frame = innermost.caller();
         frame && executable.debug_info->function_at(frame->lookup_address());
         frame = frame->caller())
      judge_frame(*frame, ++depth);
  }

  /// Once ext has overwritten its argument, only the caller's call-site value can recover it.
  bool judge_argument(Frame &frame) {
    std::vector<Observation> &observations = observer.observe(
        frame, 0, [](const Observation &one) { return one.variable->name == "value"; });
    for (Observation &observation : observations) {
      for (Observation::View &view : observation.views)
        judge_fields(view, [&](unsigned, uint64_t bits) {
          // In unoptimized code, the prologue may not have stored the argument yet.
          return bits == argument         ? Verdict::right
                 : view.reading.in_memory ? Verdict::undecided
                                          : Verdict::wrong;
        });
      recorder.record(observation, [&](const auto &) { return std::to_string(argument); });
    }
    return !observations.empty();
  }

  /// Returns whether the frame has any of the program's variables.
  bool judge_frame(Frame &frame, unsigned depth) {
    std::vector<Observation> &observations =
        observer.observe(frame, depth, [&](const Observation &observation) {
          const generated::Variable *variable = variables.lookup(observation.variable->name);
          return variable && variable->scalars.size() == observation.variable->type->fields.size();
        });
    for (Observation &observation : observations) {
      const generated::Variable &variable = *variables[observation.variable->name];
      for (Observation::View &view : observation.views)
        judge_fields(view, [&](unsigned field, uint64_t bits) {
          return judge(variable, variable.scalars[field], bits, frame.is_caller(), view);
        });
      recorder.record(observation, [&](const Observation::View &view) {
        const Field &field = view.variable->type->fields[view.field];
        unsigned scalar = variable.scalars[view.field];
        std::optional<uint64_t> current = trace.calls[interval].current[scalar];
        return frame.is_caller() && current ? field.format(*current)
                                            : describe(trace.held[scalar], field);
      });
    }
    return !observations.empty();
  }

  Verdict judge(const generated::Variable &variable, unsigned scalar, uint64_t bits, bool in_call,
                Observation::View &view) {
    const generated::ExternalCall &call = trace.calls[interval];
    const ValueSet &held = trace.held[scalar];
    if (in_call && call.current[scalar]) {
      if (bits == *call.current[scalar])
        return Verdict::right;
      view.reason = held.contains(bits) ? Reason::not_current : Reason::never_held;
      return Verdict::wrong;
    }
    if (held.contains(bits))
      return Verdict::right;

    // A stack slot or a constant is the location for a whole scope, even before the declaration.
    bool fixed = view.variable->has_fixed_location;
    bool precedes_value = view.reading.in_memory ? fixed || variable.may_have_stack_slot
                                                 : fixed && is_constant(*view.location);
    if (held.empty() || (precedes_value && call.was_unassigned[scalar]))
      return Verdict::undecided;
    if (executable.target->address_bytes == 4 && contains_halves(held, bits))
      return Verdict::undecided;
    view.reason = Reason::never_held;
    return Verdict::wrong;
  }

  const generated::ExecutionTrace trace;
  const Executable &executable;
  Machine &machine;
  VerdictRecorder &recorder;
  Observer observer;
  llvm::StringMap<const generated::Variable *> variables;
  size_t interval = 0;
  /// The value that the last call of ext was given.
  uint32_t argument = 0;
  uint64_t checked = 0;
};

} // namespace

llvm::Expected<uint64_t> judge_generated(const generated::Program &program,
                                         const SameCodeVariants &variants, Machine &machine,
                                         VerdictRecorder &recorder, uint64_t max_instructions) {
  return Judge(program, variants, machine, recorder).run(max_instructions);
}

} // namespace dwarfcov::verify
