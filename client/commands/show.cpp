// `dwarfcov show` lists the files, functions and variables of a recorded run, or one of its audits.
#include "client/commands/commands.h"
#include "client/connection/audits.h"
#include "client/connection/pages.h"
#include "client/connection/query.h"
#include "metrics/model/figures.h"
#include "report/csv.h"
#include "toolchain/variant_table.h"

#include <filesystem>

namespace dwarfcov {
namespace {

struct ShowOptions {
  std::string commit;
  uint64_t run = 0;
  std::string variant = stock_variant;
  std::string audit;
  uint64_t limit = 10;
  bool lines = false;
  std::string source_root;
  v1::Filter filter;
  QueryOptions query;
};

llvm::Expected<v1::Run> find_run(const ShowOptions &options, Query &query) {
  v1::RunSelector selector = query.selector(
      options.commit.empty() ? options.query.identity.commit : options.commit, options.variant);
  selector.set_run_id(options.run);
  selector.set_audit(options.audit);
  if (options.commit.empty() && options.query.identity.commit.empty()) {
    auto current = query.connection.find(&Connection::Stub::GetReport, selector);
    if (!current)
      return current.takeError();
    if (*current)
      return **current;
    selector.clear_commit();
  }
  llvm::Expected<v1::Run> run = query.connection.call(&Connection::Stub::GetReport, selector);
  if (run && selector.commit().empty())
    tell("note: the current commit is not recorded, so this is the latest run");
  return run;
}

/// Fills the listings of `overview`, and returns the totals of all that matches.
llvm::Expected<v1::Totals> add_listings(Connection &connection, const v1::ListRowsRequest &request,
                                        uint64_t limit, v1::Overview &overview) {
  v1::Totals matching;
  uint64_t total = 0;
  if (llvm::Error error = fetch(connection, &Connection::Stub::ListFiles,
                                &v1::ListFilesResponse::files, request, UINT64_MAX,
                                [&](const v1::FileRow &row) {
                                  add_totals(matching, row.totals());
                                  if (static_cast<uint64_t>(overview.files_size()) < limit)
                                    *overview.add_files() = row;
                                })
                              .moveInto(total))
    return error;
  overview.set_total_files(total);
  if (llvm::Error error =
          fetch(connection, &Connection::Stub::ListFunctions, &v1::ListFunctionsResponse::functions,
                request, limit,
                [&](const v1::FunctionRow &row) { *overview.add_functions() = row; })
              .moveInto(total))
    return error;
  overview.set_total_functions(total);
  if (llvm::Error error =
          fetch(connection, &Connection::Stub::ListVariables, &v1::ListVariablesResponse::variables,
                request, limit,
                [&](const v1::VariableRow &row) { *overview.add_variables() = row; })
              .moveInto(total))
    return error;
  overview.set_total_variables(total);
  return matching;
}

llvm::Error print_csv(Connection &connection, const v1::ListRowsRequest &request) {
  std::string text = csv_header();
  if (llvm::Error error =
          fetch(connection, &Connection::Stub::ListVariables, &v1::ListVariablesResponse::variables,
                request, UINT64_MAX, [&](const v1::VariableRow &row) { text += csv_row(row); })
              .takeError())
    return error;
  llvm::outs() << text;
  return llvm::Error::success();
}

llvm::Expected<ExitCode> show_audit(const ShowOptions &options, Connection &connection,
                                    const v1::Run &run) {
  if (options.query.output.format == "csv")
    return llvm::createStringError("--audit prints as text, markdown or json");
  llvm::Expected<v1::AuditReport> report =
      fetch_audit(connection, run, options.variant, options.audit, options.filter, options.limit);
  if (!report)
    return report.takeError();
  ExitCode code = tell_outcome(run);
  options.query.output.print(*report);
  return code;
}

llvm::Expected<ExitCode> show(const ShowOptions &options) {
  llvm::Expected<Query> query = Query::open(options.query);
  if (!query)
    return query.takeError();
  v1::Overview overview;
  overview.set_variant(options.variant);
  if (llvm::Error error = find_run(options, *query).moveInto(*overview.mutable_run()))
    return error;
  if (!options.audit.empty())
    return show_audit(options, query->connection, overview.run());
  const v1::Run &run = overview.run();
  v1::ListRowsRequest request;
  request.mutable_run()->set_run_id(run.id());
  request.mutable_run()->set_variant(options.variant);
  *request.mutable_filter() = options.filter;
  if (options.query.output.format == "csv") {
    if (!run.variants().empty())
      if (llvm::Error error = print_csv(query->connection, request))
        return error;
    return tell_outcome(run);
  }

  request.mutable_filter()->set_with_lines(options.lines || !options.filter.variable().empty());
  v1::Totals matching;
  if (!run.variants().empty() && (!run.detail_expired() || request.filter().ByteSizeLong() != 0))
    if (llvm::Error error = add_listings(query->connection, request,
                                         options.limit == 0 ? UINT64_MAX : options.limit, overview)
                                .moveInto(matching))
      return error;
  ExitCode code = tell_outcome(run);
  std::string root = options.source_root.empty()
                         ? query->identity.root()
                         : std::filesystem::absolute(options.source_root).string();
  options.query.output.print(overview, matching, [&](const std::string &file) {
    return query->identity.source(root, run.commit(), file);
  });
  return code;
}

} // namespace

void add_show(Command program) {
  auto options = std::make_shared<ShowOptions>();
  Command command =
      program.subcommand("show", "List a commit's files, functions and variables, worst first");
  command.option("COMMIT", options->commit, "A commit or branch (default: the current one)");
  command.option("--commit", options->query.identity.commit, "The same as COMMIT");
  command.option("--run", options->run, "A run by its id, instead");
  command.option("--variant", options->variant, "The variant to list");
  command.option("--audit", options->audit, "List what this audit found instead, such as explain");
  command.option("--limit", options->limit, "Rows in each list; 0 for all");
  add_filter_options(command, options->filter);
  command.flag("--lines", options->lines,
               "Show where each variable lives on each line; --variable implies this");
  command.option("--source-root", options->source_root,
                 "Where to read those lines (default: the checkout, or this folder)");
  options->query.add_to(command, {"csv"});
  command.on_run([options] { return show(*options); });
}

} // namespace dwarfcov
