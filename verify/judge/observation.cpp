// Matches up the variables of several variants, and reads each through its own location.
#include "verify/judge/observation.h"

#include "llvm/BinaryFormat/Dwarf.h"

namespace dwarfcov::verify {
namespace {

/// Inlining can put one function into a chain twice, so the depth is part of the identity.
std::vector<Observation> list_variables(const SameCodeVariants &variants, uint64_t address,
                                        llvm::function_ref<bool(const Observation &)> is_wanted) {
  std::vector<Observation> observations;
  std::map<std::tuple<size_t, uint64_t, unsigned>, size_t> positions;
  for (auto [variant, executable] : llvm::enumerate(variants.executables)) {
    std::map<std::pair<size_t, uint64_t>, unsigned> same_name_counts;
    for (auto [depth, source] : llvm::enumerate(executable.debug_info->frames_at(address)))
      for (auto [variable, location] : source.variables) {
        auto [position, is_new] = positions.try_emplace(
            {depth, variable->key, same_name_counts[{depth, variable->key}]++},
            observations.size());
        if (is_new)
          observations.emplace_back(Observation{variable, &source, executable.debug_info.get()})
              .views.resize(variants.names.size());
        observations[position->second].views[variant] = {location, variable};
      }
  }
  std::erase_if(observations, [&](const Observation &one) { return !is_wanted(one); });
  return observations;
}

} // namespace

std::vector<Observation> &
Observer::observe(Frame &frame, unsigned depth,
                  llvm::function_ref<bool(const Observation &)> is_wanted) {
  auto [known, is_new] = by_address.try_emplace(frame.lookup_address());
  if (is_new)
    known->second = list_variables(variants, frame.lookup_address(), is_wanted);
  for (Observation &observation : known->second) {
    observation.address = frame.pc;
    observation.frame = depth;
    observation.stop_address = stop_address;
    observation.stop_count = stop_count;
    for (auto [view, executable] : llvm::zip(observation.views, variants.executables))
      if (view.location)
        view.reading =
            read_variable(*view.location, *view.variable->type, frame, *executable.debug_info);
  }
  return known->second;
}

bool is_constant(const Expression &location) {
  return llvm::none_of(location.operations, [](const Operation &operation) {
    using namespace llvm::dwarf;
    return llvm::is_contained<uint8_t>(
        {DW_OP_regx, DW_OP_bregx, DW_OP_fbreg, DW_OP_regval_type, DW_OP_entry_value},
        operation.code);
  });
}

void judge_fields(Observation::View &view,
                  llvm::function_ref<Verdict(unsigned field, uint64_t bits)> judge) {
  view.verdict = Verdict::unavailable;
  if (!view.location)
    return;
  bool is_whole = true;
  bool any_right = false;
  for (auto [index, field] : llvm::enumerate(view.variable->type->fields)) {
    std::optional<uint64_t> bits = view.reading.value_of(field);
    Verdict verdict = bits ? judge(index, *bits) : Verdict::unavailable;
    if (verdict == Verdict::wrong) {
      view.verdict = verdict;
      view.field = index;
      return;
    }
    is_whole &= bits.has_value();
    any_right |= verdict == Verdict::right;
  }
  if (is_whole)
    view.verdict = any_right ? Verdict::right : Verdict::undecided;
}

} // namespace dwarfcov::verify
