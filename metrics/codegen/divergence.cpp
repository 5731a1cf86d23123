#include "metrics/codegen/divergence.h"

#include "metrics/model/filter.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringMap.h"

namespace dwarfcov {
namespace {

struct TracedFunction {
  const v1::CodeTrace &trace;
  const v1::CodeTrace::Function &function;

  llvm::StringRef pass_at(uint32_t step) const {
    if (std::cmp_greater_equal(step, function.steps_size()) ||
        std::cmp_greater_equal(function.steps(step), trace.passes_size()))
      return "";
    return trace.passes(function.steps(step));
  }
};

struct Divergence {
  /// How many passes ran from the last code in common to this one.
  size_t distance = SIZE_MAX;
  llvm::StringRef pass;
  uint64_t time = 0;
};

/// Returns the change that follows the first `agreed` ones. Passes that `other` lacks do not count
/// as distance, since -g adds a few to the pipeline.
Divergence next_change(const TracedFunction &side, int agreed, const TracedFunction &other) {
  if (agreed == side.function.changes_size())
    return {};
  const v1::CodeTrace::Change &change = side.function.changes(agreed);
  Divergence found{0, side.pass_at(change.step()), change.time()};
  uint32_t end = std::min<uint32_t>(change.step(), side.function.steps_size());
  for (uint32_t step = agreed == 0 ? 0 : side.function.changes(agreed - 1).step(); step < end;
       ++step)
    found.distance += llvm::is_contained(other.trace.passes(), side.pass_at(step));
  return found;
}

/// The result has no pass if the two compiles end with the same code.
Divergence find_divergence(const TracedFunction &a, const TracedFunction &b) {
  std::map<uint64_t, int> agreed_in_b;
  for (int count = 0; const v1::CodeTrace::Change &change : b.function.changes())
    agreed_in_b[change.hash()] = ++count;
  int in_a = a.function.changes_size();
  while (in_a > 0 && !agreed_in_b.contains(a.function.changes(in_a - 1).hash()))
    --in_a;
  int in_b = in_a == 0 ? 0 : agreed_in_b[a.function.changes(in_a - 1).hash()];
  Divergence first = next_change(a, in_a, b), second = next_change(b, in_b, a);
  return first.distance <= second.distance ? first : second;
}

} // namespace

void name_diverging_passes(const v1::CodeTrace &without, const v1::CodeTrace &with,
                           v1::Audit &audit) {
  llvm::StringMap<const v1::CodeTrace::Function *> others;
  for (const v1::CodeTrace::Function &function : with.functions())
    others[function.name()] = &function;
  llvm::StringMap<Divergence> divergences;
  const llvm::StringMapEntry<Divergence> *earliest = nullptr;
  for (const v1::CodeTrace::Function &function : without.functions()) {
    const v1::CodeTrace::Function *other = others.lookup(function.name());
    Divergence found = other ? find_divergence({without, function}, {with, *other}) : Divergence();
    const auto &entry = *divergences.try_emplace(function.name(), found).first;
    if (!found.pass.empty() && found.pass != "inline" &&
        (!earliest || found.time < earliest->second.time))
      earliest = &entry;
  }

  for (v1::Finding &finding : *audit.mutable_findings()) {
    llvm::StringRef name = finding.linkage_name();
    if (!divergences.contains(name))
      name.consume_front("_"); // Mach-O puts one before every name.
    auto found = divergences.find(name);
    if (finding.kind() != "code" || found == divergences.end())
      continue;
    // The trace ends with the last machine pass.
    finding.set_pass(found->second.pass.empty() ? "assembler" : found->second.pass.str());
    // Inlining only passes on a difference that the callee had, and the callee may be gone.
    if (finding.pass() == "inline" && earliest)
      finding.set_message(finding.message() + "; the unit first differs after " +
                          earliest->second.pass.str() + " in " + demangled(earliest->first()));
  }
}

} // namespace dwarfcov
