#include "client/cli/interrupts.h"
#include "client/commands/commands.h"
#include "client/connection/audits.h"
#include "client/connection/measuring.h"
#include "client/connection/pages.h"
#include "client/connection/query.h"
#include "client/symptoms/cures.h"
#include "proto/audit_counts.h"
#include "report/audits.h"
#include "toolchain/variant_table.h"

#include "llvm/ADT/StringExtras.h"

#include <set>

namespace dwarfcov {
namespace {

using Variables = google::protobuf::RepeatedPtrField<v1::VariableRow>;

constexpr uint64_t suggested_variables = 20;

struct ExplainOptions {
  MeasureCommandOptions measure = {
      .variants = {stock_variant}, .audits = {"explain"}, .record = false};
  std::string variable;
  std::vector<std::string> cures;
  uint64_t limit = 5;
};

class Explainer {
public:
  Explainer(Connection &connection, const v1::Run &run) : connection(connection), run(run) {}

  llvm::Expected<v1::Explanation> explain(const std::optional<v1::Filter> &chosen, uint64_t limit) {
    *result.mutable_run() = run;
    if (run.variants().empty())
      return result;
    llvm::Expected<v1::AuditReport> records =
        fetch_audit(connection, run, stock_variant, "records", {}, limit);
    if (!records)
      return records.takeError();
    *result.mutable_records() = records->audit();
    llvm::Expected<v1::AuditReport> faults =
        fetch_audit(connection, run, stock_variant, "faults", chosen.value_or(v1::Filter()),
                    chosen ? 0 : limit);
    if (!faults)
      return faults.takeError();
    *result.mutable_faults() = faults->audit();
    for (const v1::Audit &audit : run.variants(0).audits())
      if (audit.name() == "explain")
        rank_passes(audit, result);
    if (llvm::Error error = chosen ? add_chosen(*chosen) : add_worst(limit))
      return error;
    return result;
  }

private:
  llvm::Expected<Variables> list_variables(const v1::Filter &filter, uint64_t limit) {
    v1::ListRowsRequest request;
    request.mutable_run()->set_run_id(run.id());
    *request.mutable_filter() = filter;
    Variables rows;
    if (llvm::Error error = fetch(connection, &Connection::Stub::ListVariables,
                                  &v1::ListVariablesResponse::variables, request, limit,
                                  [&](const v1::VariableRow &row) { *rows.Add() = row; })
                                .takeError())
      return error;
    return rows;
  }

  llvm::Error add_chosen(v1::Filter filter) {
    filter.set_with_lines(true);
    llvm::Expected<Variables> variables = list_variables(filter, UINT64_MAX);
    if (!variables)
      return variables.takeError();
    if (variables->empty())
      return unknown_variable(filter);
    for (const v1::VariableRow &variable : *variables)
      *result.add_stories()->mutable_variable() = variable;
    if (llvm::Error error = add_losses("explain", filter, &v1::Story::add_losses))
      return error;
    return add_losses("calls", filter, &v1::Story::add_call_losses);
  }

  /// The findings come a variable at a time, worst first. Only the variables' own rows have their
  /// totals, so the variables that are listed here lack them.
  llvm::Error add_worst(uint64_t limit) {
    constexpr uint64_t most_losses_of_a_variable = 1000;
    llvm::Expected<v1::AuditReport> losses =
        fetch_audit(connection, run, stock_variant, "explain", {},
                    llvm::SaturatingMultiply(limit, most_losses_of_a_variable));
    if (!losses)
      return losses.takeError();
    group_losses_by_variable(losses->audit(), limit, result);
    return llvm::Error::success();
  }

  using Key = std::tuple<std::string_view, std::string_view, uint32_t, std::string_view>;
  static Key key_of(const v1::Finding &loss) {
    return {loss.linkage_name(), loss.file(), loss.line(), loss.variable()};
  }
  static Key key_of(const v1::VariableRow &row) {
    return {row.linkage_name(), row.file(), row.line(), row.name()};
  }

  llvm::Error add_losses(const std::string &audit, const v1::Filter &filter,
                         v1::Finding *(v1::Story::*add)()) {
    llvm::Expected<v1::AuditReport> losses =
        fetch_audit(connection, run, stock_variant, audit, filter, 0);
    if (!losses)
      return losses.takeError();
    std::map<Key, v1::Story *> stories;
    for (v1::Story &story : *result.mutable_stories())
      stories.emplace(key_of(story.variable()), &story);
    for (const v1::Finding &loss : losses->audit().findings())
      if (auto story = stories.find(key_of(loss)); story != stories.end())
        *(story->second->*add)() = loss;
    return llvm::Error::success();
  }

  llvm::Error unknown_variable(v1::Filter filter) {
    std::string wanted = "unknown variable '" + filter.function() + ":" + filter.variable() + "': ";
    filter.clear_variable();
    llvm::Expected<Variables> others = list_variables(filter, suggested_variables + 1);
    if (!others)
      return others.takeError();
    if (others->empty())
      return llvm::createStringError(wanted + "no function '" + filter.function() +
                                     "' has both code and variables in these units");
    std::set<std::string> names;
    for (const v1::VariableRow &row : *others)
      names.insert(row.name());
    return llvm::createStringError(
        wanted + "the function has " + llvm::join(names, ", ") +
        (std::cmp_greater(others->size(), suggested_variables) ? ", ..." : ""));
  }

  Connection &connection;
  const v1::Run &run;
  v1::Explanation result;
};

llvm::Expected<ExitCode> explain(ExplainOptions &options) {
  std::optional<v1::Filter> chosen;
  if (!options.variable.empty())
    if (llvm::Error error = parse_variable(options.variable).moveInto(chosen))
      return error;
  Interrupts interrupts;
  if (llvm::Error error = options.measure.use_pass_plugins())
    return error;
  llvm::Expected<Measurement> measured = measure(options.measure, interrupts.token());
  if (!measured)
    return measured.takeError();
  ExitCode code = tell_outcome(measured->run);
  llvm::Expected<v1::Explanation> explanation =
      Explainer(measured->connection, measured->run).explain(chosen, options.limit);
  if (!explanation)
    return explanation.takeError();
  if (!options.cures.empty() && !explanation->stories().empty())
    if (llvm::Error error =
            add_cures(options.measure, options.cures, *measured, interrupts.token(), *explanation))
      return error;
  options.measure.output.print(*explanation);
  return code;
}

} // namespace

void add_explain(Command program) {
  auto options = std::make_shared<ExplainOptions>();
  Command command = program.subcommand("explain", "Say which pass lost which variable, and how");
  options->measure.add_to(command);
  command.option("--variable", options->variable,
                 "FUNCTION:NAME, whose story to tell; each may be a glob");
  command.only_on_command_line("--variable");
  command.option(
      "--variants", options->cures,
      "Also say whether these, such as best,keep, or switching its pass off bring a variable back");
  command.validate("--variants", check_variant_entry);
  command.only_for_command("--variants");
  options->measure.add_pass_plugins(command);
  command.option("--limit", options->limit,
                 "How many of the worst variables and functions to list; 0 for all");
  command.flag("--record", options->measure.record, "Keep the run in its series, as measure does");
  command.on_run([options] { return explain(*options); });
}

} // namespace dwarfcov
