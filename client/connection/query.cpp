#include "client/connection/query.h"

#include "metrics/model/filter.h"

namespace dwarfcov {

void QueryOptions::add_to(Command &command, const std::vector<std::string> &more_formats) {
  identity.add_for_reading(command);
  connection.add_to(command);
  output.add_to(command, more_formats);
}

llvm::Error check_glob(const std::string &text) { return Matcher::compile(text).takeError(); }

void add_filter_options(Command &command, v1::Filter &filter) {
  command.option("--path", *filter.mutable_path(), "Only files that match this glob or directory");
  command.option("--function", *filter.mutable_function(), "Only functions that match this glob");
  command.option("--variable", *filter.mutable_variable(), "Only variables that match this glob");
  for (const char *name : {"--path", "--function", "--variable"})
    command.validate(name, check_glob);
}

llvm::Expected<Query> Query::open(const QueryOptions &options) {
  llvm::Expected<Identity> identity = Identity::find(options.identity);
  if (!identity)
    return identity.takeError();
  llvm::Expected<Connection> connection = Connection::open(options.connection);
  if (!connection)
    return connection.takeError();
  return Query{std::move(*identity), std::move(*connection), options.identity.series};
}

v1::RunSelector Query::selector(const std::string &revision, const std::string &variant) const {
  v1::RunSelector selector;
  selector.set_project(identity.project());
  selector.set_series(series);
  selector.set_commit(identity.commit(revision));
  selector.set_variant(variant);
  return selector;
}

llvm::Expected<v1::Filter> parse_variable(llvm::StringRef given) {
  auto [function, name] = given.rsplit(':');
  if (function.empty() || name.empty() || function.ends_with(":"))
    return llvm::createStringError("--variable '" + given +
                                   "' is not FUNCTION:NAME; '*:NAME' looks in every function");
  v1::Filter filter;
  filter.set_function(function.str());
  filter.set_variable(name.str());
  return filter;
}

} // namespace dwarfcov
