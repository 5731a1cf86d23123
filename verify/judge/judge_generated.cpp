#include "verify/judge/judge_generated.h"

#include "llvm/ADT/StringMap.h"

namespace dwarfcov::verify {
namespace {

class Judge {
public:
  Judge(const generated::Program &program, const Twins &twins, Machine &machine,
        Scoreboard &scoreboard)
      : history(interpret(program)), executable(twins.executables[0]), machine(machine),
        scoreboard(scoreboard), observer(twins) {
    for (const generated::Variable &variable : program.variables)
      variables[variable.name] = &variable;
  }

  llvm::Expected<uint64_t> run(uint64_t max_instructions) {
    auto ext = executable.symbols.find("ext");
    auto state = executable.symbols.find("ext_state");
    if (ext == executable.symbols.end() || state == executable.symbols.end())
      return llvm::createStringError("has lost its symbols; remove the flags that strip them");

    uint64_t executed = 0;
    bool agrees = true;
    llvm::Error error = machine.run([&](uint64_t pc) {
      Frame frame(machine, executable, pc);
      observer.stop_at(pc);
      if (pc == executable.target->code_address(ext->second)) {
        agrees = machine.read_integer(state->second, 4) == history.calls[interval].state;
        judge_callers(frame);
        ++interval;
      } else if (const Function *function = executable.debug_info->function_at(pc)) {
        checked += function->symbol == "ext" ? judge_argument(frame) : judge_frame(frame, 0);
      }
      return agrees && interval < history.calls.size() && ++executed < max_instructions;
    });
    if (error)
      return error;
    if (!agrees)
      return llvm::createStringError("computes wrong results before call " + llvm::Twine(interval) +
                                     " of ext: the compiler miscompiled it");
    if (executed == max_instructions)
      return too_many_instructions(max_instructions);
    if (interval < history.calls.size())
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

  /// Once ext has overwritten its argument, that is only known by the caller's call-site value.
  bool judge_argument(Frame &frame) {
    uint32_t argument = history.calls[interval - 1].argument;
    std::vector<Observation> &observations = observer.observe(
        frame, 0, [](const Observation &one) { return one.variable->name == "value"; });
    for (Observation &observation : observations) {
      for (Observation::View &view : observation.views)
        judge_fields(view, [&](unsigned, uint64_t bits) {
          // An unoptimized prologue has yet to store it.
          return bits == argument         ? Verdict::right
                 : view.reading.in_memory ? Verdict::undecided
                                          : Verdict::wrong;
        });
      scoreboard.record(observation, [&](const auto &) { return std::to_string(argument); });
    }
    return !observations.empty();
  }

  /// Returns whether the frame has any of the program's variables.
  bool judge_frame(Frame &frame, unsigned depth) {
    std::vector<Observation> &observations =
        observer.observe(frame, depth, [&](const Observation &observation) {
          const generated::Variable *variable = variables.lookup(observation.variable->name);
          return variable && variable->slots.size() == observation.variable->layout->fields.size();
        });
    for (Observation &observation : observations) {
      const generated::Variable &variable = *variables[observation.variable->name];
      for (Observation::View &view : observation.views)
        judge_fields(view, [&](unsigned field, uint64_t bits) {
          return judge(variable, variable.slots[field], bits, frame.is_caller(), view);
        });
      scoreboard.record(observation, [&](const Observation::View &view) {
        const Field &field = view.variable->layout->fields[view.field];
        unsigned slot = variable.slots[view.field];
        std::optional<uint64_t> current = history.calls[interval].current[slot];
        return frame.is_caller() && current ? field.format(*current)
                                            : history.held[slot].describe(field);
      });
    }
    return !observations.empty();
  }

  Verdict judge(const generated::Variable &variable, unsigned slot, uint64_t bits, bool in_call,
                Observation::View &view) {
    const generated::ExternalCall &call = history.calls[interval];
    const ValueSet &held = history.held[slot];
    if (in_call && call.current[slot]) {
      if (bits == *call.current[slot])
        return Verdict::right;
      view.reason = held.contains(bits) ? Reason::not_current : Reason::never_held;
      return Verdict::wrong;
    }
    if (held.contains(bits))
      return Verdict::right;

    // A home in memory and a constant hold for a whole scope, even before the declaration.
    bool fixed = view.variable->fixed_location;
    bool precedes_value = view.reading.in_memory ? fixed || variable.may_have_home
                                                 : fixed && is_constant(*view.location);
    if (held.empty() || (precedes_value && call.was_unassigned[slot]))
      return Verdict::undecided;
    if (executable.target->address_bytes == 4 && held.contains_halves(bits))
      return Verdict::undecided;
    view.reason = Reason::never_held;
    return Verdict::wrong;
  }

  const generated::History history;
  const Executable &executable;
  Machine &machine;
  Scoreboard &scoreboard;
  Observer observer;
  llvm::StringMap<const generated::Variable *> variables;
  size_t interval = 0;
  uint64_t checked = 0;
};

} // namespace

llvm::Expected<uint64_t> judge_generated(const generated::Program &program, const Twins &twins,
                                         Machine &machine, Scoreboard &scoreboard,
                                         uint64_t max_instructions) {
  return Judge(program, twins, machine, scoreboard).run(max_instructions);
}

} // namespace dwarfcov::verify
