#include "client/commands/commands.h"
#include "client/connection/query.h"
#include "toolchain/variants.h"

#include <ctime>

namespace dwarfcov {
namespace {

struct TrendOptions {
  std::vector<std::string> variants;
  std::string audit;
  uint64_t limit = 0;
  std::string since;
  v1::Filter filter;
  QueryOptions query;
};

/// Reads 2024-05-17 or 2024-05-17T09:30:00, in UTC, as seconds since 1970.
llvm::Expected<int64_t> parse_date(const std::string &given) {
  std::string text = llvm::StringRef(given).trim().rtrim("Zz").upper();
  for (const char *format :
       {"%Y-%m-%d", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M"}) {
    std::tm parts{};
    const char *end = strptime(text.c_str(), format, &parts);
    int day = parts.tm_mday;
    // timegm moves a day that the month lacks into the next.
    if (int64_t seconds = timegm(&parts); end && !*end && parts.tm_mday == day)
      return std::max<int64_t>(seconds, 1);
  }
  return llvm::createStringError(
      "takes a date such as 2024-05-17 or 2024-05-17T09:30:00, in UTC, not '" + given + "'");
}

bool has_commit(const v1::Trend &trend, const std::string &commit) {
  return std::ranges::count(trend.points(), commit, &v1::TrendPoint::commit) != 0;
}

/// Where the user named nothing, the current branch may have no runs, or lack HEAD's because that
/// was measured on another. The result names the branch that it is about.
llvm::Expected<v1::Trend> fetch_trend(Query &query, v1::GetTrendRequest request,
                                      bool follows_head) {
  if (!follows_head)
    return query.connection.call(&Connection::Stub::GetTrend, request);
  std::optional<v1::Trend> trend, own;
  if (llvm::Error error =
          query.connection.find(&Connection::Stub::GetTrend, request).moveInto(trend))
    return error;
  if (std::string head = query.identity.commit("");
      head != worktree_commit && !(trend && has_commit(*trend, head))) {
    v1::GetTrendRequest from_head = request;
    from_head.set_commit(head);
    if (llvm::Error error =
            query.connection.find(&Connection::Stub::GetTrend, from_head).moveInto(own))
      return error;
  }
  if (own &&
      (trend ? !trend->points().empty() && has_commit(*own, trend->points().rbegin()->commit())
             : !own->points().empty()))
    return *own;
  if (trend)
    return *trend;
  request.clear_branch();
  return query.connection.call(&Connection::Stub::GetTrend, request);
}

llvm::Expected<ExitCode> trend(const TrendOptions &options) {
  llvm::Expected<Query> query = Query::open(options.query);
  if (!query)
    return query.takeError();
  const IdentityOptions &given = options.query.identity;
  v1::GetTrendRequest request;
  request.set_project(query->identity.project());
  request.set_series(given.series);
  request.set_branch(query->identity.branch());
  if (!given.commit.empty())
    request.set_commit(query->identity.commit(given.commit));
  request.set_limit(std::min<uint64_t>(options.limit, UINT32_MAX));
  for (llvm::StringRef variant : split_variant_list(options.variants))
    request.add_variants(variant.split('=').first.trim().str());
  *request.mutable_filter() = options.filter;
  if (!options.since.empty())
    request.set_since_time(llvm::cantFail(parse_date(options.since)));
  if (!options.audit.empty() && options.filter.ByteSizeLong() != 0)
    return llvm::createStringError(
        "an audit's counts are of the whole run, so --audit takes no --path or --function");
  // A table has one column for verdicts.
  if (options.query.output.format != "json") {
    request.set_verdicts(options.audit.empty() ? v1::GetTrendRequest::VERDICTS_ONE_VARIANT
                                               : v1::GetTrendRequest::VERDICTS_NONE);
    request.set_judged_variant(request.variants_size() == 1 ? request.variants(0) : "");
  }

  v1::Trend result;
  if (llvm::Error error = fetch_trend(*query, request, given.branch.empty() && given.commit.empty())
                              .moveInto(result))
    return error;
  if (options.audit.empty()) {
    options.query.output.print(result, options.filter);
    return ExitCode::fine;
  }
  auto &points = *result.mutable_points();
  llvm::erase_if(points, [&](const v1::TrendPoint &point) {
    return std::ranges::count(point.audits(), options.audit, &v1::Audit::name) == 0;
  });
  if (points.empty())
    return llvm::createStringError("audit '" + options.audit +
                                   "' was not made at any of these commits");
  options.query.output.print(result, options.audit);
  return ExitCode::fine;
}

} // namespace

void add_trend(Command program) {
  auto options = std::make_shared<TrendOptions>();
  Command command = program.subcommand("trend", "Print a series over the commits of a branch");
  command.option("--branch", options->query.identity.branch,
                 "The branch (default: the current one)");
  command.option("--commit", options->query.identity.commit,
                 "End here (default: the branch's newest)");
  command.option("--variants", options->variants, "Such as propagate,backup (default: all)");
  command.option("--audit", options->audit, "Print this audit's counts instead of coverage");
  command.option("--limit", options->limit,
                 "How many commits, up to 1000; 0 for 100, or for all with --since");
  command.option("--since", options->since, "Only commits from this date on, such as 2024-05-17");
  command.validate("--since", [](const std::string &date) { return parse_date(date).takeError(); });
  command.option("--path", *options->filter.mutable_path(),
                 "Follow the files that match this glob or directory");
  command.option("--function", *options->filter.mutable_function(),
                 "Follow the functions that match this glob");
  for (const char *name : {"--path", "--function"}) {
    command.validate(name, check_glob);
    // At the top of a file they narrow the gate, and have never meant the trend.
    command.only_for_command(name);
  }
  options->query.add_to(command);
  command.on_run([options] { return trend(*options); });
}

} // namespace dwarfcov
