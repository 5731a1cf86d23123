#include "verify/judge/call_log.h"

#include "verify/debugger/evaluate.h"
#include "verify/judge/reference_values.h"

#include "llvm/DebugInfo/DWARF/DWARFContext.h"

namespace dwarfcov::verify {

CallIdentity CallIdentifier::identify(const Function &function, uint64_t return_address,
                                      Frame &frame) {
  auto [place, is_new] = places.try_emplace(return_address);
  if (is_new)
    if (std::optional<llvm::DILineInfo> line =
            frame.executable.dwarf->getLineInfoForAddress({return_address - 1}))
      place->second = llvm::hash_combine(line->FileName, line->Line);
  CallIdentity call = {.site = llvm::hash_combine(function.scope.key, place->second)};
  for (const Variable &variable : function.scope.variables) {
    const Expression *location = variable.is_parameter ? variable.location_at(frame.pc) : nullptr;
    if (!location)
      continue;
    Reading reading = read_variable(*location, *variable.type, frame, *frame.executable.debug_info);
    const Field &field = variable.type->fields[0];
    // At the entry, a parameter may not be in its stack slot yet.
    if (std::optional<uint64_t> bits = reading.value_of(field);
        bits && !(reading.in_memory && frame.pc == function.entry))
      call.arguments[variable.key] = comparable(*bits, field);
  }
  return call;
}

ReferenceTime CallFinder::find_end(const CallIdentity &call) {
  auto site = log.find(call.site);
  if (site == log.end())
    return never;
  const std::deque<LoggedCall> &calls = site->second;
  size_t &next = positions[call.site];
  size_t after_repeats = next;
  while (next != 0 && after_repeats < calls.size() &&
         calls[after_repeats].digest == calls[next - 1].digest)
    ++after_repeats;
  // Where both fit, the later one errs towards judging too little.
  for (size_t at : {after_repeats, next})
    if (at < calls.size() && llvm::all_of(
                                 call.arguments,
                                 [&](const auto &argument) {
                                   auto logged = calls[at].arguments.find(argument.first);
                                   return logged == calls[at].arguments.end() ||
                                          logged->second == argument.second;
                                 })) {
      next = at + 1;
      return calls[at].end;
    }
  next = calls.size();
  return never;
}

} // namespace dwarfcov::verify
