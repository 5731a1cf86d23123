#include "passes/audit/ledger.h"

#include "passes/audit/change.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Function.h"
#include "llvm/Support/JSON.h"

namespace dwarfcov {
namespace {

/// Variables times stops of one copy. Line coverage leaves out a larger one too.
constexpr size_t max_variable_stops = size_t{1} << 23;

/// A line can lose a variable because its records changed, or because code moved past them.
const char *how_lost(Status status, Verdict::Records before, Verdict::Records now,
                     bool by_tracker) {
  if (status == Status::overwritten)
    return "overwritten";
  if (status == Status::replaced)
    return "replaced";
  if (by_tracker)
    return "untracked";
  bool lost_records = now.defined < before.defined || now.homes < before.homes;
  switch (status) {
  case Status::undefined:
    return lost_records || now.undefined > before.undefined ? "undefined" : "moved";
  case Status::disagreeing:
    return now.defined < before.defined ? "deleted" : "unmerged";
  case Status::unrecorded:
    return lost_records || now.defined == 0 ? "deleted" : "moved";
  default:
    return "moved";
  }
}

} // namespace

void Ledger::update(const Step &step, const Sketch &sketch) {
  first_loss_of_step = losses.size();
  for (const Copy &copy : split_into_copies(sketch, *step.function.getSubprogram())) {
    if (copy.subprogram->getRetainedNodes().empty())
      continue;
    History &history = history_of(copy);
    Declarations &declarations = history.source->declarations;
    if (declarations.variables().size() * copy.stops.size() <= max_variable_stops)
      update(step, judge.judge(sketch, copy, declarations), history);
  }
}

Ledger::History &Ledger::history_of(const Copy &copy) {
  History *&known = by_copy[{copy.subprogram, copy.inlined_at}];
  if (known)
    return *known;
  // A copy comes from the one whose path is the longest start of its own.
  const History *origin = nullptr;
  QuickHash path;
  path.add_address(copy.subprogram);
  for (const llvm::DILocation *call = copy.inlined_at; call; call = call->getInlinedAt()) {
    if (const History *shorter = by_path.lookup(path.value >> 1))
      origin = shorter;
    path.add_address(call->getScope()).add(call->getLine()).add(call->getColumn());
  }
  known = &histories.emplace_back(origin ? *origin : History());
  by_path.try_emplace(path.value >> 1, known);
  Source *&source = source_of[copy.subprogram];
  if (!source)
    source = &sources.emplace_back(*copy.subprogram);
  known->source = source;
  known->records.resize(source->declarations.variables().size());
  return *known;
}

void Ledger::update(const Step &step, const Verdict &verdict, History &history) {
  llvm::ArrayRef<Declarations::Variable> variables = history.source->declarations.variables();
  llvm::DenseMap<uint32_t, uint32_t> &rows = history.source->line_rows;
  const std::optional<Status> *status = verdict.statuses.data();
  for (uint32_t line : verdict.lines) {
    size_t start = rows.try_emplace(line, rows.size()).first->second * variables.size();
    history.blame.resize(std::max(history.blame.size(), start + variables.size()));
    for (size_t variable = 0; variable < variables.size(); ++variable, ++status) {
      if (!*status || *status == Status::unsure)
        continue;
      uint32_t &blame = history.blame[start + variable];
      if (*status == Status::available)
        blame = 0;
      else if (blame == 0)
        blame =
            loss_by(step, how_lost(**status, history.records[variable], verdict.records[variable],
                                   step.is_tracked && !history.is_tracked));
      if (blame != 0 && step.is_last) {
        uint32_t &first = outcome[variables[variable].node].try_emplace(line, blame).first->second;
        first = std::min(first, blame);
      }
    }
  }
  history.records = verdict.records;
  history.is_tracked = step.is_tracked;
}

uint32_t Ledger::loss_by(const Step &step, const char *how) {
  for (size_t loss = first_loss_of_step; loss < losses.size(); ++loss)
    if (losses[loss].how == how)
      return loss;
  losses.push_back({pass_names.insert(step.pass).first->getKey(), how});
  return losses.size() - 1;
}

void Ledger::write(llvm::json::OStream &out) const {
  out.arrayBegin();
  for (const auto &[variable, blame_by_line] : outcome) {
    std::map<uint32_t, llvm::json::Array> lines_by_loss;
    for (auto [line, loss] : blame_by_line)
      lines_by_loss[loss].push_back(line);
    const llvm::DISubprogram &function = *variable->getScope()->getSubprogram();
    for (auto &[loss, lines] : lines_by_loss)
      out.value(llvm::json::Object{{"linkage_name", function.getLinkageName().empty()
                                                        ? function.getName()
                                                        : function.getLinkageName()},
                                   {"variable", variable->getName()},
                                   {"line", variable->getLine()},
                                   {"pass", losses[loss].pass},
                                   {"kind", losses[loss].how},
                                   {"lines", std::move(lines)}});
  }
  out.arrayEnd();
}

} // namespace dwarfcov
