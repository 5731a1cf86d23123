// `token` and `visibility`: who may do what.

#include "client/cli/output.h"
#include "client/commands/commands.h"
#include "client/connection/connection.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

namespace dwarfcov {
namespace {

using Admin = v1::Admin::Stub;

struct TokenOptions {
  std::string action;
  std::string id;
  v1::Token wanted;
  std::vector<std::string> scopes;
  bool all_projects = false;
  ConnectionOptions connection;
  OutputOptions output;
};

llvm::Error check_usage(const TokenOptions &options) {
  if (options.action.empty())
    return llvm::createStringError("say what to do: create, list, revoke or confirm");
  bool takes_id = options.action == "revoke" || options.action == "confirm";
  if (uint64_t id = 0; takes_id && !llvm::to_integer(options.id, id, 10) &&
                       (options.action != "confirm" || options.id != "all"))
    return llvm::createStringError(options.action +
                                   " takes a token's number, as 'token list' shows it");
  if (!takes_id && !options.id.empty())
    return llvm::createStringError("only revoke and confirm take a token's number");
  if (options.action != "create" && (!options.scopes.empty() || options.wanted.ByteSizeLong() != 0))
    return llvm::createStringError("only create takes --scope, --project and --name");
  if (options.action == "create" && options.wanted.project().empty() && !options.all_projects)
    return llvm::createStringError("say what the token is for: --project NAME or --all-projects");
  return llvm::Error::success();
}

llvm::Error create(TokenOptions &options, Connection &connection) {
  for (llvm::StringRef list : options.scopes)
    for (llvm::StringRef scope : llvm::split(list, ','))
      options.wanted.add_scopes(scope.str());
  llvm::Expected<v1::CreateTokenResponse> made =
      connection.call(&Admin::CreateToken, options.wanted);
  if (!made)
    return made.takeError();
  llvm::outs() << (options.output.format == "json" ? to_json(*made) : made->secret() + "\n");
  llvm::outs().flush();
  tell("This is token " + llvm::Twine(made->token().id()) + ". It cannot be shown again." +
       (made->token().id() == 1 ? " From now on, a server on this database asks for tokens." : ""));
  return llvm::Error::success();
}

llvm::Error list(const TokenOptions &options, Connection &connection) {
  auto tokens = connection.call(&Admin::ListTokens, v1::ListTokensRequest());
  if (tokens)
    options.output.print(*tokens);
  return tokens.takeError();
}

llvm::Error revoke(const TokenOptions &options, Connection &connection) {
  v1::RevokeTokenRequest request;
  request.set_id(std::stoull(options.id));
  v1::ListTokensResponse revoked;
  if (llvm::Error error =
          connection.call(&Admin::RevokeToken, request).moveInto(*revoked.add_tokens()))
    return error;
  options.output.print(revoked);
  return llvm::Error::success();
}

llvm::Error confirm(const TokenOptions &options, Connection &connection) {
  std::vector<uint64_t> ids;
  if (options.id != "all") {
    ids.push_back(std::stoull(options.id));
  } else if (auto listed = connection.call(&Admin::ListTokens, v1::ListTokensRequest())) {
    for (const v1::Token &token : listed->tokens())
      if (token.suspended())
        ids.push_back(token.id());
  } else {
    return listed.takeError();
  }
  v1::ListTokensResponse confirmed;
  for (uint64_t id : ids) {
    v1::ConfirmTokenRequest request;
    request.set_id(id);
    if (llvm::Error error =
            connection.call(&Admin::ConfirmToken, request).moveInto(*confirmed.add_tokens()))
      return error;
  }
  options.output.print(confirmed);
  return llvm::Error::success();
}

llvm::Expected<ExitCode> manage_tokens(TokenOptions &options) {
  if (llvm::Error error = check_usage(options))
    return error;
  // The first token comes before the server's first start.
  options.connection.local.create_database = options.action == "create";
  const std::string &database = options.connection.database;
  bool is_new = !database.empty() && !llvm::sys::fs::exists(database);
  llvm::Expected<Connection> connection = Connection::open(options.connection);
  if (!connection)
    return connection.takeError();
  if (is_new)
    tell("Made a new database, " + database + ".");
  if (llvm::Error error = options.action == "create"    ? create(options, *connection)
                          : options.action == "list"    ? list(options, *connection)
                          : options.action == "confirm" ? confirm(options, *connection)
                                                        : revoke(options, *connection))
    return error;
  return ExitCode::fine;
}

struct VisibilityOptions {
  std::string project;
  std::string visibility;
  ConnectionOptions connection;
};

llvm::Expected<ExitCode> change_visibility(const VisibilityOptions &options) {
  if (options.visibility.empty())
    return llvm::createStringError("give a project, and then public or private");
  llvm::Expected<Connection> connection = Connection::open(options.connection);
  if (!connection)
    return connection.takeError();
  v1::Visibility request;
  request.set_project(options.project);
  request.set_is_public(options.visibility == "public");
  if (llvm::Error error = connection->call(&Admin::SetVisibility, request).takeError())
    return error;
  tell(options.project +
       (request.is_public()
            ? " is public: anyone who reaches the server can read it, with its sources."
            : " is private, on a server that has tokens."));
  return ExitCode::fine;
}

} // namespace

void add_token(Command program) {
  auto options = std::make_shared<TokenOptions>();
  Command command =
      program.subcommand("token", "Create, list, revoke or confirm a server's tokens");
  command.choice("action", options->action, {"create", "list", "revoke", "confirm"}, "What to do");
  command.option("id", options->id,
                 "The number of the token to revoke or confirm; confirm also takes 'all'");
  command.option("--scope", options->scopes, "What it allows: read, submit, worker or admin");
  command.option("--project", *options->wanted.mutable_project(), "The project that it is for");
  command.flag("--all-projects", options->all_projects, "Make it for every project instead");
  command.option("--name", *options->wanted.mutable_name(), "Who or what it is for");
  for (const char *option : {"--scope", "--project", "--all-projects", "--name"})
    command.only_on_command_line(option);
  command.exclusive("--project", "--all-projects");
  options->connection.add_to(command);
  options->output.add_to(command);
  command.on_run([options] { return manage_tokens(*options); });
}

void add_visibility(Command program) {
  auto options = std::make_shared<VisibilityOptions>();
  Command command = program.subcommand("visibility", "Make a project public or private");
  command.option("project", options->project, "The project");
  command.choice("visibility", options->visibility, {"public", "private"},
                 "Whether it can be read without a token");
  options->connection.add_to(command);
  command.on_run([options] { return change_visibility(*options); });
}

} // namespace dwarfcov
