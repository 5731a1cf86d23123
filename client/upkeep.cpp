// `backup`, `restore` and `expire`: looking after the database.

#include "client/commands.h"
#include "client/connection.h"
#include "client/daemon_options.h"
#include "client/output.h"
#include "client/user_directories.h"
#include "dwarfcov/v1/admin.grpc.pb.h"
#include "report/wording.h"
#include "server/store/database.h"

namespace dwarfcov {
namespace {

struct CopyOptions {
  std::string file;
  std::string database;
};

llvm::Expected<ExitCode> copy(const CopyOptions &options, bool restores) {
  if (options.file.empty())
    return llvm::createStringError("name the backup's file");
  if (options.database.empty() && std::getenv("DWARFCOV_SERVER"))
    return llvm::createStringError("DWARFCOV_SERVER is set, but this works on a file: run it on "
                                   "the server's machine, with --db");
  std::string source = database_or_default(options.database);
  std::string destination = options.file;
  if (restores) {
    std::swap(source, destination);
    std::error_code ignored;
    std::filesystem::create_directories(std::filesystem::absolute(destination).parent_path(),
                                        ignored);
  }
  llvm::Expected<uint64_t> bytes = copy_database(source, destination);
  if (!bytes)
    return bytes.takeError();
  tell("Copied " + source + " to " + destination + " and checked it, " +
       count_text(*bytes, "byte") + ".");
  return ExitCode::fine;
}

void add_copy(Command command, const std::string &file_help, bool restores) {
  auto options = std::make_shared<CopyOptions>();
  command.option("file", options->file, file_help);
  command.option("--db", options->database,
                 "The database (default: ~/.local/share/dwarfcov/dwarfcov.db)");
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

void add_backup(Command program) {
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
