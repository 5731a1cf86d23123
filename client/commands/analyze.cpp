#include "client/commands/commands.h"
#include "client/commands/plain_analyze.h"
#include "client/connection/binaries.h"
#include "client/connection/query.h"
#include "client/symptoms/backtrace.h"
#include "client/symptoms/core_file.h"

namespace dwarfcov {
namespace {

struct AnalyzeCommandOptions : PlainAnalyzeOptions {
  std::string at;
  bool record = false;
  /// Telling this command where a run belongs is asking for it to be recorded.
  bool names_destination = false;
  bool no_record = false;
  ConnectionOptions connection;
};

llvm::Expected<ExitCode> print_frames(AnalyzeCommandOptions &options) {
  llvm::Expected<Identity> identity = Identity::find(options.identity);
  if (!identity)
    return identity.takeError();
  std::vector<std::string> files = options.binaries;
  std::ranges::partition(files, std::not_fn(is_core_file));
  if (files.size() != (options.at.empty() ? 2 : 1) || is_core_file(files[0]))
    return llvm::createStringError("name one binary, and either its core file or --at: "
                                   "dwarfcov analyze BINARY CORE");
  const OutputOptions &output = options.output;
  if (options.filters() || llvm::is_contained({"csv", "llvm-statistics"}, output.format))
    return llvm::createStringError("frames are printed whole, as text, JSON or Markdown");
  options.reader.source_root = source_root_of(options.reader.source_root, *identity);
  llvm::Expected<v1::Backtrace> frames =
      options.at.empty() ? backtrace_of_core(files[0], files[1], options.reader)
                         : backtrace_at(files[0], options.at, options.reader, options.limit);
  if (!frames)
    return frames.takeError();
  output.print(*frames);
  return ExitCode::fine;
}

llvm::Expected<ExitCode> analyze(AnalyzeCommandOptions &options) {
  if (llvm::Error error = options.prepare())
    return error;
  if (!options.at.empty() || llvm::any_of(options.binaries, is_core_file))
    return print_frames(options);
  if (options.no_record || !(options.record || options.names_destination))
    return analyze_binaries(options);
  options.connection.local.create_database = true;
  return analyze_binaries(
      options,
      [&](const Identity &identity, const BinaryReports &reports) -> llvm::Expected<v1::Run> {
        llvm::Expected<Connection> connection = Connection::open(options.connection);
        if (!connection)
          return connection.takeError();
        return record_binaries(*connection, identity, reports, {});
      });
}

} // namespace

void add_analyze(Command program) {
  auto options = std::make_shared<AnalyzeCommandOptions>();
  Command command = options->add_command(program);
  command.option("--at", options->at,
                 "List the frames and variables at ADDRESS, SYMBOL+OFFSET or FILE:LINE");
  command.only_on_command_line("--at");
  add_filter_options(command, options->filter);
  command.flag("--record", options->record,
               "Record the result; naming its project, series, commit, parent, branch, "
               "server or database here or in [analyze] implies this");
  options->identity.add_for_recording(command);
  options->connection.add_to(command);
  command.only_for_command("--record");
  for (const char *name :
       {"--project", "--series", "--commit", "--parent", "--branch", "--server", "--db"})
    command.note_if_given_for_command(name, options->names_destination);
  command.flag("--no-record", options->no_record, "Do not record, whatever else is set");
  command.on_run([options] { return analyze(*options); });
}

} // namespace dwarfcov
