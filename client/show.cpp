#include "client/commands.h"
#include "client/query.h"

namespace dwarfcov {
namespace {

struct ShowOptions {
  std::string commit;
  uint64_t run = 0;
  std::string variant = "stock";
  uint64_t limit = 10;
  v1::Filter filter;
  QueryOptions query;
};

llvm::Expected<v1::Run> find_run(const ShowOptions &options, Query &query) {
  v1::RunSelector selector = query.selector(
      options.commit.empty() ? options.query.identity.commit : options.commit, options.variant);
  selector.set_run_id(options.run);
  v1::Run run;
  grpc::Status status = query.connection.attempt(&Connection::Stub::GetReport, selector, run);
  if (status.error_code() == grpc::NOT_FOUND && options.commit.empty() &&
      options.query.identity.commit.empty()) {
    selector.clear_commit();
    status = query.connection.attempt(&Connection::Stub::GetReport, selector, run);
    if (status.ok())
      tell("note: the current commit is not recorded, so this is the latest run");
  }
  if (llvm::Error error = query.connection.check(status))
    return error;
  return run;
}

/// Reads pages until `rows` has `limit` of them, and returns how many there are in all.
template <typename Response, typename Row>
llvm::Expected<uint64_t>
fetch(Connection &connection, Connection::Method<v1::ListRowsRequest, Response> method,
      const google::protobuf::RepeatedPtrField<Row> &(Response::*page)() const,
      v1::ListRowsRequest request, uint64_t limit, google::protobuf::RepeatedPtrField<Row> &rows) {
  while (true) {
    request.mutable_page()->set_size(std::min<uint64_t>(limit - rows.size(), 10'000));
    llvm::Expected<Response> response = connection.call(method, request);
    if (!response)
      return response.takeError();
    rows.MergeFrom((*response.*page)());
    if (response->next_page_token().empty() || static_cast<uint64_t>(rows.size()) >= limit)
      return response->total();
    request.mutable_page()->set_token(response->next_page_token());
  }
}

llvm::Error add_listings(const ShowOptions &options, Connection &connection,
                         v1::Overview &overview) {
  v1::ListRowsRequest request;
  request.mutable_run()->set_run_id(overview.run().id());
  request.mutable_run()->set_variant(options.variant);
  *request.mutable_filter() = options.filter;
  uint64_t limit = options.limit == 0 ? UINT64_MAX : options.limit;
  uint64_t total = 0;
  if (llvm::Error error =
          fetch(connection, &Connection::Stub::ListFiles, &v1::ListFilesResponse::files, request,
                limit, *overview.mutable_files())
              .moveInto(total))
    return error;
  overview.set_total_files(total);
  if (llvm::Error error =
          fetch(connection, &Connection::Stub::ListFunctions, &v1::ListFunctionsResponse::functions,
                request, limit, *overview.mutable_functions())
              .moveInto(total))
    return error;
  overview.set_total_functions(total);
  if (llvm::Error error =
          fetch(connection, &Connection::Stub::ListVariables, &v1::ListVariablesResponse::variables,
                request, limit, *overview.mutable_variables())
              .moveInto(total))
    return error;
  overview.set_total_variables(total);
  return llvm::Error::success();
}

llvm::Expected<ExitCode> show(const ShowOptions &options) {
  llvm::Expected<Query> query = Query::open(options.query);
  if (!query)
    return query.takeError();
  v1::Overview overview;
  overview.set_variant(options.variant);
  if (llvm::Error error = find_run(options, *query).moveInto(*overview.mutable_run()))
    return error;
  if (!overview.run().variants().empty())
    if (llvm::Error error = add_listings(options, query->connection, overview))
      return error;
  ExitCode code = tell_outcome(overview.run());
  options.query.output.print(overview);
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
  command.option("--limit", options->limit, "Rows in each list; 0 for all");
  add_filter_options(command, options->filter);
  options->query.add_to(command);
  command.on_run([options] { return show(*options); });
}

} // namespace dwarfcov
