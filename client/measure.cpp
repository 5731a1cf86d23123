#include "client/measure.h"

#include "client/commands.h"
#include "client/compile_options.h"
#include "client/interrupts.h"
#include "client/sources/manifest.h"
#include "client/submit.h"
#include "report/wording.h"
#include "server/audit/kinds.h"
#include "server/compile/layout.h"

namespace dwarfcov {
namespace {

llvm::Expected<ScanSettings> scan_settings(const MeasureCommandOptions &options,
                                           Connection &connection) {
  ScanSettings settings{.target = options.target,
                        .limits = options.connection.local.compile.limits,
                        .threads = options.connection.local.workers};
  v1::GetToolchainRequest request;
  request.set_name(options.toolchain);
  if (llvm::Error error =
          connection.call(&Connection::Stub::GetToolchain, request).moveInto(settings.toolchain))
    return error;
  if (llvm::Error error = check_audits(options.audits, settings.toolchain))
    return error;
  if (llvm::Error error = parse_variants(options.variants, settings.toolchain.loads_plugin())
                              .moveInto(settings.variants))
    return error;
  std::string program = !options.scanner.empty()            ? options.scanner
                        : options.connection.server.empty() ? settings.toolchain.name()
                                                            : settings.toolchain.program();
  if (llvm::Error error = find_compiler(program).moveInto(settings.compiler))
    return llvm::createStringError(llvm::toString(std::move(error)) +
                                   ", which has to list the headers on this machine; install " +
                                   settings.toolchain.version() + ", or name it with --scanner");
  return settings;
}

std::optional<std::string> note_on_uncommitted(const Identity &identity,
                                               const v1::Sources &sources) {
  std::set<std::string> changed = identity.uncommitted_files();
  std::set<std::string> measured;
  for (const v1::File &file : sources.files())
    if (changed.contains(file.path()))
      measured.insert(Layout{sources.source_root(), sources.build_root()}.name(file.path()));
  if (measured.empty())
    return std::nullopt;
  return "measured with uncommitted changes to " + count_text(measured.size(), "file") +
         ", such as " + *measured.begin() + "; --commit worktree keeps those apart from the commit";
}

} // namespace

llvm::Expected<ExitCode> measure_then(MeasureCommandOptions &options, PrintRun print) {
  Interrupts interrupts;
  if (llvm::Error error = check_compile_options(options.connection.local))
    return error;
  if (options.no_sandbox && !options.connection.server.empty())
    return llvm::createStringError("--no-sandbox is for local runs; a server always uses one");
  options.connection.local.compile.sandboxed = !options.no_sandbox;
  options.connection.local.create_database = true;

  llvm::Expected<Project> project = load_project(options.project);
  if (!project)
    return project.takeError();
  llvm::Expected<Identity> identity = Identity::find(options.identity, project->source_root);
  if (!identity)
    return identity.takeError();
  llvm::Expected<Connection> connection = Connection::open(options.connection);
  if (!connection)
    return connection.takeError();
  llvm::Expected<ScanSettings> settings = scan_settings(options, *connection);
  if (!settings)
    return settings.takeError();
  settings->stop = interrupts.token();
  llvm::Expected<Manifest> manifest = build_manifest(*project, *settings);
  if (!manifest)
    return manifest.takeError();

  std::vector<Upload> uploads;
  for (const auto &[file, path] : llvm::zip(manifest->sources.files(), manifest->disk_paths))
    uploads.push_back({.digest = file.digest(), .path = path});
  if (llvm::Error error = upload_missing(*connection, identity->project(), uploads))
    return error;

  v1::SubmitRequest request;
  *request.mutable_origin() = identity->origin();
  request.mutable_variants()->Add(options.variants.begin(), options.variants.end());
  request.mutable_audits()->Add(options.audits.begin(), options.audits.end());
  request.set_unrecorded(!options.record);
  request.set_toolchain(options.toolchain);
  request.set_target(options.target);
  request.mutable_notes()->Add(project->notes.begin(), project->notes.end());
  if (std::optional<std::string> note = note_on_uncommitted(*identity, manifest->sources);
      note && options.record)
    request.add_notes(*note);
  *request.mutable_sources() = std::move(manifest->sources);
  llvm::Expected<v1::Run> run =
      submit_and_watch(*connection, std::move(request), interrupts.token());
  if (!run)
    return run.takeError();
  return print(*connection, *run, tell_outcome(*run));
}

void MeasureCommandOptions::add_to(Command &command) {
  project.add_to(command);
  command.option("--target", target, "The triple to compile for");
  command.option("--toolchain", toolchain,
                 "One that the server names, or locally any compiler (default: clang-22)");
  command.option("--scanner", scanner,
                 "The compiler that lists headers here (default: the toolchain's)");
  identity.add_for_recording(command);
  connection.add_to(command);
  output.add_to(command);
  add_compile_options(command, connection.local);
  command.flag("--no-sandbox", no_sandbox, "Compile locally without bubblewrap");
  command.only_on_command_line("--no-sandbox");
}

void add_measure(Command program) {
  auto options = std::make_shared<MeasureCommandOptions>();
  auto audits = std::make_shared<std::map<std::string, bool>>();
  Command command =
      program.subcommand("measure", "Compile sources in each variant, and record the result");
  options->add_to(command);
  command.option("--variants", options->variants,
                 "Such as backup,stock, no-licm or small=-Os (default: all built-in ones)");
  for (const AuditKind &kind : audit_kinds())
    command.flag("--" + kind.name, (*audits)[kind.name], kind.help);
  command.on_run([options, audits] {
    for (const auto &[name, is_wanted] : *audits)
      if (is_wanted)
        options->audits.push_back(name);
    return measure_then(*options, [&](Connection &, const v1::Run &run, ExitCode code) {
      options->output.print(run);
      return code;
    });
  });
}

} // namespace dwarfcov
