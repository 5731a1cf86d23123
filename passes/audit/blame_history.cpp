// Compares each variable's availability after a pass with what it was before.
#include "passes/audit/blame_history.h"

#include "passes/audit/quick_hash.h"

#include "llvm/IR/Function.h"

namespace dwarfcov {
namespace {

/// The limit on variables times stops in one instance. Line coverage leaves out a larger one too.
constexpr size_t max_variable_stops = size_t{1} << 23;

/// A line can lose a variable because its records changed, or because code moved past them.
const char *loss_kind(Status status, Availability::Records before, Availability::Records now,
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

void BlameHistory::update(const PassRun &run, const Snapshot &snapshot) {
  first_loss_of_run = losses.size();
  for (const Instance &instance : split_into_instances(snapshot, *run.function.getSubprogram())) {
    if (instance.subprogram->getRetainedNodes().empty())
      continue;
    History &history = history_of(instance);
    Declarations &declarations = history.source->declarations;
    if (declarations.variables().size() * instance.stops.size() <= max_variable_stops)
      update(run, analysis.analyze(snapshot, instance, declarations), history);
  }
}

BlameHistory::History &BlameHistory::history_of(const Instance &instance) {
  History *&known = by_instance[{instance.subprogram, instance.inlined_at}];
  if (known)
    return *known;
  // An instance was copied from the one whose path of calls is the longest prefix of its own.
  const History *origin = nullptr;
  QuickHash path;
  path.add_address(instance.subprogram);
  for (const llvm::DILocation *call = instance.inlined_at; call; call = call->getInlinedAt()) {
    if (const History *shorter = by_path.lookup(path.value >> 1))
      origin = shorter;
    path.add_address(call->getScope()).add(call->getLine()).add(call->getColumn());
  }
  known = &histories.emplace_back(origin ? *origin : History());
  by_path.try_emplace(path.value >> 1, known);
  known->source = &sources.try_emplace(instance.subprogram, *instance.subprogram).first->second;
  known->records.resize(known->source->declarations.variables().size());
  return *known;
}

void BlameHistory::update(const PassRun &run, const Availability &availability, History &history) {
  llvm::ArrayRef<Declarations::Variable> variables = history.source->declarations.variables();
  llvm::DenseMap<uint32_t, uint32_t> &rows = history.source->line_rows;
  const std::optional<Status> *status = availability.statuses.data();
  for (uint32_t line : availability.lines) {
    size_t start = rows.try_emplace(line, rows.size()).first->second * variables.size();
    history.blame.resize(std::max(history.blame.size(), start + variables.size()));
    for (size_t variable = 0; variable < variables.size(); ++variable, ++status) {
      if (!*status || *status == Status::undecided)
        continue;
      uint32_t &blame = history.blame[start + variable];
      if (*status == Status::available)
        blame = 0;
      else if (blame == 0)
        blame = loss_by(run, loss_kind(**status, history.records[variable],
                                       availability.records[variable],
                                       run.is_tracked && !history.is_tracked));
      if (blame != 0 && run.is_last) {
        uint32_t &first =
            final_blame[variables[variable].node].try_emplace(line, blame).first->second;
        first = std::min(first, blame);
      }
    }
  }
  history.records = availability.records;
  history.is_tracked = run.is_tracked;
}

uint32_t BlameHistory::loss_by(const PassRun &run, const char *kind) {
  for (size_t loss = first_loss_of_run; loss < losses.size(); ++loss)
    if (losses[loss].kind == kind)
      return loss;
  losses.push_back({pass_names.insert(run.pass).first->getKey(), kind});
  return losses.size() - 1;
}

void BlameHistory::write(llvm::json::OStream &out, bool during_calls) const {
  for (const auto &[variable, blame_by_line] : final_blame) {
    std::map<uint32_t, llvm::json::Array> lines_by_loss;
    for (auto [line, loss] : blame_by_line)
      if ((line >= in_call) == during_calls)
        lines_by_loss[loss].push_back(line & ~in_call);
    for (auto &[loss, lines] : lines_by_loss) {
      llvm::json::Object finding =
          describe_finding(*variable, losses[loss].pass, losses[loss].kind);
      finding["lines"] = std::move(lines);
      out.value(std::move(finding));
    }
  }
}

llvm::json::Object describe_finding(const llvm::DILocalVariable &variable, llvm::StringRef pass,
                                    llvm::StringRef kind) {
  const llvm::DISubprogram &function = *variable.getScope()->getSubprogram();
  return llvm::json::Object{{"linkage_name", function.getLinkageName().empty()
                                                 ? function.getName()
                                                 : function.getLinkageName()},
                            {"variable", variable.getName()},
                            {"line", variable.getLine()},
                            {"pass", pass},
                            {"kind", kind}};
}

} // namespace dwarfcov
