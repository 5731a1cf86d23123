#include "client/commands.h"
#include "client/query.h"

namespace dwarfcov {
namespace {

struct CompareOptions {
  std::string base;
  std::string head;
  std::string variant = "stock";
  std::string base_variant;
  std::string base_series;
  std::optional<double> max_drop;
  uint64_t limit = 20;
  v1::Filter filter;
  QueryOptions query;
};

llvm::Expected<ExitCode> compare(const CompareOptions &options) {
  if (options.base.empty())
    return llvm::createStringError("name the commits to compare: dwarfcov compare BASE HEAD");
  llvm::Expected<Query> query = Query::open(options.query);
  if (!query)
    return query.takeError();
  v1::CompareRequest request;
  *request.mutable_head() = query->selector(options.head, options.variant);
  *request.mutable_base() = query->selector(options.base, options.base_variant);
  request.mutable_base()->set_series(options.base_series);
  *request.mutable_filter() = options.filter;
  request.set_max_changes(std::min<uint64_t>(options.limit, UINT32_MAX));
  if (options.max_drop)
    request.set_max_drop(*options.max_drop);

  v1::CompareResponse response;
  grpc::Status status = query->connection.attempt(&Connection::Stub::Compare, request, response);
  if (llvm::Error error = query->connection.check(
          status, status.error_message().starts_with("base: ") ? ExitCode::base_missing
                                                               : ExitCode::bad_input))
    return error;
  options.query.output.print(response);
  switch (response.verdict()) {
  case v1::CompareResponse::VERDICT_REGRESSED:
    return ExitCode::finding;
  case v1::CompareResponse::VERDICT_PARTIAL:
    return ExitCode::run_failed;
  default:
    return ExitCode::fine;
  }
}

} // namespace

void add_compare(Command program) {
  auto options = std::make_shared<CompareOptions>();
  Command command =
      program.subcommand("compare", "Compare two commits or variants by matched variables");
  command.option("BASE", options->base, "A commit or branch");
  command.option("HEAD", options->head, "Another (default: the current commit)");
  command.option("--max-drop", options->max_drop, "Exit 1 if more percentage points are lost");
  command.option("--variant", options->variant, "The variant to compare");
  command.option("--base-variant", options->base_variant, "Another variant for the base");
  command.option("--base-series", options->base_series, "Another series for the base");
  command.option("--limit", options->limit, "How many losses and gains to list, up to 1000");
  add_filter_options(command, options->filter);
  options->query.add_to(command);
  command.on_run([options] { return compare(*options); });
}

} // namespace dwarfcov
