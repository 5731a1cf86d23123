// `backup`, `restore` and `expire`: looking after the database.

#include "client/cli/output.h"
#include "client/commands/commands.h"
#include "client/commands/daemon_options.h"
#include "client/connection/connection.h"
#include "server/store/backup.h"
#include "support/user_directories.h"

#include "llvm/ADT/StringExtras.h"

#include <filesystem>

namespace dwarfcov {
namespace {

struct CopyOptions {
  std::string file;
  std::string database;
  /// This is read only to refuse the command when the settings name a server.
  std::string server;
};

void tell_how_to_reopen(const DatabaseCopy &copy, const std::string &database) {
  if (copy.suspended_tokens != 0)
    tell("A backup cannot know which tokens were revoked after it, so all are suspended. See them\n"
         "with 'dwarfcov token list --db " +
         database +
         "', and let each one in again that you\n"
         "still trust, with 'dwarfcov token confirm NUMBER --db " +
         database + "'.");
  if (!copy.hidden_projects.empty())
    tell(
        "These projects were public, and are private until 'dwarfcov visibility PROJECT public': " +
        llvm::join(copy.hidden_projects, ", "));
}

llvm::Expected<ExitCode> copy(const CopyOptions &options, bool restores) {
  if (options.file.empty())
    return llvm::createStringError("name the backup's file");
  if (!options.server.empty())
    return llvm::createStringError("the server " + options.server +
                                   " is named, but this works on a file: run it on "
                                   "the server's machine, with --db");
  std::string source = database_or_default(options.database);
  std::string destination = options.file;
  if (restores) {
    std::swap(source, destination);
    std::error_code ignored;
    std::filesystem::create_directories(std::filesystem::absolute(destination).parent_path(),
                                        ignored);
  }
  llvm::Expected<DatabaseCopy> copy = copy_database(source, destination, restores);
  if (!copy)
    return copy.takeError();
  tell("Copied " + source + " to " + destination + " and checked it, " +
       count_text(copy->bytes, "byte") + ".");
  if (restores)
    tell_how_to_reopen(*copy, destination);
  return ExitCode::fine;
}

void add_copy(Command command, const std::string &file_help, bool restores) {
  auto options = std::make_shared<CopyOptions>();
  command.option("file", options->file, file_help);
  command.option("--db", options->database,
                 "The database (default: ~/.local/share/dwarfcov/dwarfcov.db)");
  command.option("--server", options->server, "Refused, as this works on the server's own machine");
  command.exclusive("--server", "--db");
  command.on_run([=] { return copy(*options, restores); });
}

struct ExpireOptions {
  std::string project;
  RetentionOptions retention;
  ConnectionOptions connection;
  OutputOptions output;
};

llvm::Expected<ExitCode> expire_runs(const ExpireOptions &options) {
  llvm::Expected<Connection> connection = Connection::open(options.connection);
  if (!connection)
    return connection.takeError();
  v1::ExpireRequest request = options.retention.request();
  request.set_project(options.project);
  llvm::Expected<v1::ExpireResponse> done = connection->call(&v1::Admin::Stub::Expire, request);
  if (!done)
    return done.takeError();
  options.output.print(*done);
  return ExitCode::fine;
}

} // namespace

void add_backup_and_restore(Command program) {
  add_copy(program.subcommand("backup", "Copy the database, also while a server uses it"),
           "The new file to write", /*restores=*/false);
  add_copy(program.subcommand("restore", "Make a new database from a backup"), "The backup",
           /*restores=*/true);
}

void add_expire(Command program) {
  auto options = std::make_shared<ExpireOptions>();
  Command command = program.subcommand("expire", "Delete old runs' sources and detail, not trends");
  options->retention.add_to(command);
  command.option("--project", options->project, "Only this project's (default: all)");
  options->connection.add_to(command);
  options->output.add_to(command);
  command.on_run([options] { return expire_runs(*options); });
}

} // namespace dwarfcov
