// `delete` and `rename`: mending what a team has stored.

#include "client/commands/commands.h"
#include "client/connection/query.h"

namespace dwarfcov {
namespace {

struct EditOptions {
  IdentityOptions identity;
  ConnectionOptions connection;
  OutputOptions output;

  void add_to(Command &command) {
    command.option("--project", identity.project,
                   "The project (default: the repository's or folder's name)");
    connection.add_to(command);
    output.add_to(command);
  }

  llvm::Expected<std::string> project() const {
    llvm::Expected<Identity> found = Identity::find(identity);
    if (!found)
      return found.takeError();
    return found->project();
  }

  template <typename Request, typename Response>
  llvm::Expected<ExitCode> send(Connection::Method<v1::Admin::Stub, Request, Response> method,
                                const Request &request) const {
    llvm::Expected<Connection> service = Connection::open(connection);
    if (!service)
      return service.takeError();
    llvm::Expected<Response> response = service->call(method, request);
    if (!response)
      return response.takeError();
    output.print(*response);
    return ExitCode::fine;
  }
};

struct DeleteOptions : EditOptions {
  uint64_t run = 0;
  std::string branch;
  std::string series;
  /// A setting that names the project for every command must not be enough to delete it.
  bool names_project = false;
  bool project_is_checkouts = false;
  bool yes = false;
};

llvm::Expected<ExitCode> delete_runs(const DeleteOptions &options) {
  v1::DeleteRequest request;
  request.set_confirmed(options.yes);
  bool names_project =
      options.names_project && !options.project_is_checkouts && !options.identity.project.empty();
  int parts = (options.run != 0) + !options.branch.empty() + !options.series.empty();
  if (parts > 1 || (parts == 0 && !names_project))
    return llvm::createStringError(
        "name one thing to delete: --run ID, --branch NAME, --series NAME or --project NAME");
  if (options.run == 0 || names_project)
    if (llvm::Error error = options.project().moveInto(*request.mutable_project()))
      return error;
  if (options.run != 0)
    request.set_run_id(options.run);
  else if (!options.branch.empty())
    request.set_branch(options.branch);
  else if (!options.series.empty())
    request.set_series(options.series);
  else
    request.set_whole_project(true);
  return options.send(&v1::Admin::Stub::Delete, request);
}

struct RenameOptions : EditOptions {
  std::string kind;
  std::string old_name;
  std::string new_name;
};

llvm::Expected<ExitCode> rename_runs(const RenameOptions &options) {
  std::string kind = llvm::StringRef(options.kind).lower();
  if (!llvm::is_contained({"project", "series", "branch"}, kind) || options.old_name.empty() ||
      options.new_name.empty())
    return llvm::createStringError(
        "say what to rename: dwarfcov rename project|series|branch OLD NEW");
  for (const std::string &name : {options.old_name, options.new_name})
    if (as_text(name) != name)
      return llvm::createStringError("the name '" + as_message(name) + "' is not valid UTF-8");
  v1::RenameRequest request;
  request.set_new_name(options.new_name);
  if (kind == "project")
    request.set_project(options.old_name);
  else if (llvm::Error error = options.project().moveInto(*request.mutable_project()))
    return error;
  if (kind == "series")
    request.set_series(options.old_name);
  else if (kind == "branch")
    request.set_branch(options.old_name);
  return options.send(&v1::Admin::Stub::Rename, request);
}

} // namespace

void add_delete_and_rename(Command program) {
  auto deleting = std::make_shared<DeleteOptions>();
  Command command = program.subcommand("delete", "Erase a run, a branch, a series or a project");
  command.option("--run", deleting->run, "A run, by its id");
  command.option("--branch", deleting->branch, "The project's runs on this branch");
  command.option("--series", deleting->series, "The project's runs in this series");
  command.flag("--yes", deleting->yes, "Do it; otherwise only say what would go");
  for (const char *name : {"--run", "--branch", "--series", "--yes"})
    command.only_on_command_line(name);
  // An empty value, as from a variable that is not set, must not come to mean the whole project.
  for (const char *name : {"--branch", "--series"})
    command.validate(name, [](const std::string &value) {
      return value.empty() ? llvm::createStringError("takes a name") : llvm::Error::success();
    });
  command.validate("--run", [](const std::string &value) {
    uint64_t id = 0;
    return llvm::StringRef(value).getAsInteger(10, id) || id == 0
               ? llvm::createStringError("takes the id of a run")
               : llvm::Error::success();
  });
  deleting->add_to(command);
  command.note_if_given_for_command("--project", deleting->names_project);
  command.note_if_from_checkout("--project", deleting->project_is_checkouts);
  command.on_run([deleting] { return delete_runs(*deleting); });

  auto renaming = std::make_shared<RenameOptions>();
  command = program.subcommand("rename", "Rename a project, series or branch, with its history");
  command.option("KIND", renaming->kind, "project, series or branch");
  command.option("OLD", renaming->old_name, "Its name");
  command.option("NEW", renaming->new_name, "Its new name");
  renaming->add_to(command);
  command.on_run([renaming] { return rename_runs(*renaming); });
}

} // namespace dwarfcov
