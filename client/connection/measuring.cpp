#include "client/connection/measuring.h"

#include "client/cli/compile_options.h"
#include "client/cli/interrupts.h"
#include "client/connection/submit.h"
#include "client/sources/installed_compiler.h"
#include "client/sources/manifest.h"
#include "metrics/audit/kinds.h"
#include "support/files.h"

namespace dwarfcov {
namespace {

llvm::Expected<ScanSettings> scan_settings(const MeasureCommandOptions &options,
                                           Connection &connection) {
  ScanSettings settings{.needs_build = options.needs_build,
                        .target = options.target,
                        .own_flags = options.project.flags,
                        .limits = options.connection.local.compile.limits,
                        .threads = options.connection.local.workers};
  v1::GetToolchainRequest request;
  request.set_name(options.toolchain);
  if (llvm::Error error = connection.call(&Connection::Stub::GetToolchain, request)
                              .moveInto(settings.scanner.toolchain))
    return error;
  if (llvm::Error error = check_audits(options.all_audits(), settings.scanner.toolchain))
    return error;
  if (llvm::Error error =
          parse_variants(options.variants, settings.scanner.toolchain.loads_plugin())
              .moveInto(settings.variants))
    return error;
  std::string program = !options.scanner.empty()            ? options.scanner
                        : options.connection.server.empty() ? settings.scanner.toolchain.name()
                                                            : settings.scanner.toolchain.program();
  if (options.connection.named_by_checkout && options.scanner.empty() && !is_compiler_name(program))
    return llvm::createStringError("a server that only the checkout names asks for the program '" +
                                   program + "'; name the compiler with --scanner");
  if (llvm::Error error = find_compiler(program).moveInto(settings.scanner.compiler))
    return llvm::createStringError(llvm::toString(std::move(error)) +
                                   ", which has to list the headers on this machine; install " +
                                   settings.scanner.toolchain.version() +
                                   ", or name it with --scanner");
  return settings;
}

/// Finds each compiler of the compilation database, here and in the service.
llvm::Expected<std::map<std::string, Scanner>>
find_build_scanners(const Project &project, const Scanner &chosen, Connection &connection) {
  std::map<std::string, Scanner> scanners;
  for (const SourceUnit &unit : project.units) {
    std::string key = build_compiler_key(unit);
    if (key.empty() || scanners.contains(key))
      continue;
    Scanner &scanner = scanners[key];
    // The user has named this one.
    if (real_directory("/", key) == real_directory("/", chosen.compiler))
      scanner.compiler = chosen.compiler;
    else if (llvm::Error error = find_installed_compiler(unit, project).moveInto(scanner.compiler))
      return error;
    v1::GetToolchainRequest request;
    if (llvm::Error error = identify_compiler(scanner.compiler).moveInto(*request.mutable_like()))
      return error;
    // gcc and g++ are two files, and one compiler.
    auto folder_of = [](const std::string &program) {
      return std::filesystem::path(real_directory("/", program)).parent_path();
    };
    if (folder_of(scanner.compiler) == folder_of(chosen.compiler) &&
        compiler_text(request.like()) == compiler_text(chosen.toolchain)) {
      scanner = chosen;
      continue;
    }
    llvm::Error error =
        connection.call(&Connection::Stub::GetToolchain, request).moveInto(scanner.toolchain);
    if (has_kind(error, {ErrorKind::not_found}))
      return llvm::createStringError(
          "on the server " + llvm::toString(std::move(error)) +
          "; install it there, and start the server and its workers with --toolchain " +
          request.like().program());
    if (error)
      return error;
  }
  return scanners;
}

RunInputs inputs_of(const ProjectOptions &options, const v1::Sources &sources) {
  bool has_file_of_flags =
      llvm::any_of(options.flags, [](llvm::StringRef flag) { return flag.starts_with("@"); });
  RunInputs inputs;
  for (const v1::File &file : sources.files())
    inputs.files.push_back(file.path());
  for (const v1::Unit &unit : sources.units()) {
    // A unit that failed has no files.
    inputs.files.push_back(unit.path());
    for (const v1::Link &link : unit.links())
      inputs.files.push_back(link.path());
  }
  if (!options.build_directory.empty() || has_file_of_flags)
    inputs.kind = RunInputs::Kind::build;
  inputs.build_directory = options.real_build_directory(std::filesystem::current_path());
  return inputs;
}

} // namespace

llvm::Expected<Connection> open_for_measuring(const MeasureCommandOptions &options) {
  ConnectionOptions connection = options.connection;
  if (llvm::Error error =
          check_compile_options(connection.local.workers, connection.local.compile.limits))
    return error;
  if (options.no_sandbox && !connection.server.empty())
    return llvm::createStringError("--no-sandbox is for local runs; a server always uses one");
  connection.local.compile.sandboxed = !options.no_sandbox;
  connection.local.create_database = true;
  return Connection::open(connection);
}

llvm::Expected<v1::Run> measure_project(const MeasureCommandOptions &options,
                                        const Project &project, const Identity &identity,
                                        Connection &connection, const std::stop_token &stop) {
  llvm::Expected<ScanSettings> settings = scan_settings(options, connection);
  if (!settings)
    return settings.takeError();
  settings->stop = stop;
  settings->relocate = options.project.relocate;
  std::vector<std::string> notes = project.notes;
  if (options.record)
    if (llvm::Error error = find_build_scanners(project, settings->scanner, connection)
                                .moveInto(settings->build_scanners)) {
      std::string cause = llvm::toString(std::move(error));
      if (settings->needs_build)
        return llvm::createStringError("the build's own compiler cannot be used: " + cause +
                                       ". Or gate on what it has built, with --binary, or on "
                                       "clang's code, with --variant stock");
      notes.push_back("the variant build is not measured: " + cause);
    }
  llvm::Expected<v1::Sources> manifest = build_manifest(project, *settings, notes);
  if (!manifest)
    return manifest.takeError();

  // Relocated sources are in a clone that we have checked out ourselves.
  llvm::Expected<RunOrigin> run_origin =
      options.record && !options.project.relocate
          ? identity.origin_for(inputs_of(options.project, *manifest))
          : RunOrigin{.origin = identity.origin()};
  if (!run_origin)
    return run_origin.takeError();

  std::vector<Upload> uploads;
  for (const v1::File &file : manifest->files())
    uploads.push_back({.digest = file.digest(), .path = file.path()});

  v1::SubmitRequest request;
  *request.mutable_origin() = run_origin->origin;
  request.mutable_variants()->Add(options.variants.begin(), options.variants.end());
  for (const std::string &audit : options.all_audits())
    request.add_audits(audit);
  request.set_unrecorded(!options.record);
  request.set_toolchain(options.toolchain);
  request.set_target(options.target);
  request.mutable_notes()->Add(notes.begin(), notes.end());
  if (!run_origin->note.empty())
    request.add_notes(run_origin->note);
  request.set_for_gate(options.for_gate || !identity.pipeline().commit.empty());
  *request.mutable_gate() = options.gate;
  request.set_named_files(!options.project.files.empty());
  *request.mutable_sources() = std::move(*manifest);
  return submit_and_watch(connection, std::move(request), std::move(uploads), stop);
}

llvm::Expected<Measurement> measure(const MeasureCommandOptions &options,
                                    const std::stop_token &stop) {
  llvm::Expected<Project> project = load_project(options.project, std::filesystem::current_path());
  if (!project)
    return project.takeError();
  llvm::Expected<Identity> identity = Identity::find(options.identity, project->source_root);
  if (!identity)
    return identity.takeError();
  llvm::Expected<Connection> connection = open_for_measuring(options);
  if (!connection)
    return connection.takeError();
  llvm::Expected<v1::Run> run = measure_project(options, *project, *identity, *connection, stop);
  if (!run)
    return run.takeError();
  return Measurement{std::move(*identity), std::move(*connection), std::move(*run),
                     std::move(*project)};
}

llvm::Expected<ExitCode> measure_and_print(MeasureCommandOptions &options, PrintRun print) {
  Interrupts interrupts;
  if (llvm::Error error = options.use_pass_plugins())
    return error;
  llvm::Expected<Measurement> measured = measure(options, interrupts.token());
  if (!measured)
    return measured.takeError();
  return print(measured->connection, measured->run, tell_outcome(measured->run));
}

void MeasureCommandOptions::add_to(Command &command, const std::vector<std::string> &more_formats) {
  project.add_to(command);
  command.option("--target", target, "The triple to compile for; `measure` takes several, as A,B");
  command.option("--toolchain", toolchain,
                 "One that the server names, or locally any compiler (default: clang, else gcc)");
  command.option("--scanner", scanner,
                 "The compiler that lists headers here (default: the toolchain's)");
  identity.add_for_recording(command);
  connection.add_to(command);
  output.add_to(command, more_formats);
  add_compile_options(command, connection.local.workers, connection.local.compile.limits);
  command.flag("--no-sandbox", no_sandbox, "Compile locally without bubblewrap");
  command.only_on_command_line("--no-sandbox");
}

void MeasureCommandOptions::add_variants_and_audits(Command &command) {
  command.option(
      "--variants", variants,
      "Such as backup,stock, no-licm, small=-Os or 'x=best -Og' (default: all built-in ones)");
  command.validate("--variants", check_variant_entry);
  for (const AuditKind &kind : audit_kinds())
    command.flag("--" + kind.name, audit_flags[kind.name], kind.help);
}

llvm::Error check_variant_entry(const std::string &entry) {
  return parse_variants({entry}, /*compiler_loads_plugin=*/true).takeError();
}

void MeasureCommandOptions::add_pass_plugins(Command &command) {
  command.option("--pass-plugin", pass_plugins,
                 "Load your own LLVM pass plugin, in a local run; repeat for more");
  command.only_on_command_line("--pass-plugin");
}

llvm::Error MeasureCommandOptions::use_pass_plugins() {
  if (pass_plugins.empty())
    return llvm::Error::success();
  if (!connection.server.empty())
    return llvm::createStringError(
        "--pass-plugin is for local runs, with --db; a server loads no code that a client names");
  ToolchainSource source{.program = toolchain.empty() ? default_toolchain() : toolchain};
  scanner = scanner.empty() ? source.program : scanner;
  toolchain = std::filesystem::path(source.program).filename();
  for (const std::string &plugin : std::exchange(pass_plugins, {})) {
    if (std::error_code ignored; !std::filesystem::is_regular_file(plugin, ignored))
      return llvm::createStringError("--pass-plugin " + plugin + ": no such file");
    source.pass_plugins.push_back(real_directory(std::filesystem::current_path(), plugin));
    toolchain += "+" + std::filesystem::path(plugin).stem().string();
  }
  connection.local.toolchains[toolchain] = source;
  return llvm::Error::success();
}

std::vector<std::string> MeasureCommandOptions::all_audits() const {
  std::vector<std::string> names = audits;
  for (const auto &[name, is_wanted] : audit_flags)
    if (is_wanted)
      names.push_back(name);
  return names;
}

} // namespace dwarfcov
