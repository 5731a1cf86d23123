// Checks each thing that a command depends on by trying it, and says how to fix what fails.

#include "client/cli/output.h"
#include "client/commands/commands.h"
#include "client/commands/daemon_options.h"
#include "client/connection/connection.h"
#include "server/compile/planner.h"
#include "server/store/damage.h"
#include "support/digest.h"
#include "support/installation.h"
#include "support/user_directories.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Program.h"

namespace dwarfcov {
namespace {

struct DoctorOptions {
  ToolchainOptions toolchains;
  ConnectionOptions connection;
  BrokerSettings broker;
  OutputOptions output;
};

struct Doctor {
  /// Records what was seen or what went wrong, and returns whether the check passed.
  bool add_check(const std::string &subject, llvm::Expected<std::string> finding,
                 const std::string &advice) {
    v1::Diagnosis::Check &check = *diagnosis.add_checks();
    check.set_subject(subject);
    check.set_passed(static_cast<bool>(finding));
    check.set_finding(finding ? *finding : llvm::toString(finding.takeError()));
    check.set_advice(check.passed() ? "" : advice);
    return check.passed();
  }
  bool add_check(const std::string &subject, llvm::Error error, const std::string &if_fine,
                 const std::string &advice) {
    return error ? add_check(subject, std::move(error), advice)
                 : add_check(subject, if_fine, advice);
  }

  /// Records the lack of something that only some commands need, which is no failure.
  void add_absence(const std::string &subject, const std::string &finding,
                   const std::string &advice) {
    add_check(subject, finding, "");
    diagnosis.mutable_checks()->rbegin()->set_advice(advice);
  }

  bool check_installation();
  void check_other_programs();
  void check_compilers(const ToolchainOptions &options);
  void check_database(const ConnectionOptions &options);
  void check_server(const ConnectionOptions &options);
  void check_load(const v1::Load &load);
  void check_broker(const BrokerSettings &settings);

  v1::Diagnosis diagnosis;
};

constexpr const char *sandbox_advice =
    "apt install bubblewrap. The sysctls user.max_user_namespaces and "
    "kernel.unprivileged_userns_clone must be above 0, and Ubuntu's "
    "kernel.apparmor_restrict_unprivileged_userns must be 0. A container needs seccomp and "
    "AppArmor profiles that allow namespaces and mounts.";

bool is_installed(const std::string &program) {
  return static_cast<bool>(llvm::sys::findProgramByName(program));
}

/// Takes one function through the planner, the compiler and the reader, in every variant.
llvm::Expected<std::string> measure_sample(const Toolchain &toolchain, bool sandboxed) {
  std::string text = "int g(int); int f(int x) { return g(x) + x; }\n";
  v1::Sources sources;
  v1::File &file = *sources.add_files();
  file.set_path("sample.c");
  file.set_digest(digest_of(text));
  llvm::Expected<v1::Plan> plan = plan_submission(sources, toolchain, {}, "", {});
  if (!plan)
    return plan.takeError();
  llvm::Expected<v1::JobOutput> output =
      compile_unit(*plan, plan->units(0), toolchain, {.sandboxed = sandboxed},
                   [&](const std::string &) -> llvm::Expected<std::string> { return text; }, {});
  if (!output)
    return output.takeError();
  if (!output->error().empty())
    return llvm::createStringError(output->error());
  return "measured a sample in " + count_text(output->reports_size(), "variant");
}

bool Doctor::check_installation() {
  std::vector<std::string> missing;
  std::string plugin_build = plugin_build_file(plugin_llvm_versions.front());
  for (std::string_view name : {plugin_file,
                                {plugin_build},
                                unit_program_file,
                                trace_program_file,
                                {"dwarfcov-lint"},
                                {"dwarfcov-verify"}})
    if (!llvm::sys::fs::exists(private_file(name)))
      missing.push_back(private_file(name));
  return add_check(
      "installation",
      missing.empty() ? llvm::Error::success()
                      : llvm::createStringError("missing: " + llvm::join(missing, ", ")),
      private_file(""),
      "Install dwarfcov again. bin/dwarfcov needs lib/dwarfcov beside its own folder.");
}

void Doctor::check_compilers(const ToolchainOptions &options) {
  Toolchains toolchains(options.programs(), /*any_on_path=*/false);
  std::optional<bool> has_sandbox;
  bool has_plugin = false;
  for (const std::string &name : toolchains.names()) {
    std::shared_ptr<const Toolchain> toolchain;
    llvm::Error error = toolchains.find(name).moveInto(toolchain);
    if (!add_check(
            "toolchain", std::move(error), toolchain ? toolchain->description() : "",
            name == default_toolchain()
                ? "Install a compiler: apt install clang-22. Without one, `analyze`, `lint`, "
                  "`compare`, `ci --binary` and `serve` work, but nothing that compiles."
                : "Install it, or give its path: --toolchain NAME=PROGRAM"))
      continue;
    if (!has_sandbox)
      has_sandbox =
          add_check("sandbox", check_sandbox(*toolchain), "bubblewrap works", sandbox_advice);
    bool uses_plugin = toolchain->info.loads_plugin();
    has_plugin |= uses_plugin;
    add_check(uses_plugin ? "plugin in " + name : "compiling with " + name,
              measure_sample(*toolchain, *has_sandbox),
              uses_plugin
                  ? "Build dwarfcov against the LLVM of this clang, and see that $TMPDIR has room."
                  : "See that it compiles a file with -O2 -g -c, and that $TMPDIR has room.");
  }
  if (!has_sandbox && !is_installed("bwrap"))
    add_check("sandbox", llvm::createStringError("bubblewrap is not installed"), sandbox_advice);
  if (has_sandbox && !has_plugin)
    add_absence("plugin",
                "No compiler here can load it, so `explain` and the variants best and keep are "
                "not available.",
                "Install " + std::string(plugin_compilers) + ": apt install clang-22");
}

void Doctor::check_other_programs() {
  auto check = [&](SystemProgram program, const std::string &needed_for) {
    if (!is_installed(program.name))
      add_absence(program.name, "It is needed for " + needed_for + ".",
                  std::string("apt install ") + program.package);
  };
  check({"git", "git"}, "taking the project, commit and base from a checkout");
  check({"ld.lld-22", "lld-22"}, "`verify` on generated programs");
  for (SystemProgram program : programs_of_reduce)
    check(program, "`reduce`");
}

void Doctor::check_database(const ConnectionOptions &options) {
  std::string path = database_or_default(options.database);
  auto examine = [&]() -> llvm::Expected<std::string> {
    if (options.database.empty() && !llvm::sys::fs::exists(path))
      return path + " will be made by the first run";
    llvm::Expected<std::unique_ptr<Database>> database = Database::open(path, /*create=*/false);
    if (!database)
      return database.takeError();
    size_t unneeded = 0;
    if (llvm::Error error =
            guard_store([&] { return check_for_damage(**database).moveInto(unneeded); }))
      return within(path, std::move(error));
    return unneeded == 0 ? path + " is sound"
                         : "every run in " + path + " is sound; it has " +
                               count_text(unneeded, "damaged file") + " that none of them needs";
  };
  add_check(
      "database", examine(),
      "Check its path, and that you may write to its folder. Measure damaged runs' commits again. "
      "If more is damaged, use 'dwarfcov restore' on a backup.");
}

void Doctor::check_load(const v1::Load &load) {
  add_check("server's work",
            load.problems().empty() ? llvm::Error::success()
                                    : llvm::createStringError(llvm::join(load.problems(), "; ")),
            count_text(load.waiting_jobs(), "job") + " waiting",
            "Runs go on by themselves once this is mended. The server's log has more.");
  if (load.has_broker())
    add_check("workers",
              load.workers().empty() && load.local_slots() == 0
                  ? llvm::createStringError("none is running, and the server does not compile")
                  : llvm::Error::success(),
              count_text(load.workers_size(), "worker"),
              "Start one: dwarfcov worker --server HOST:PORT --nats URL");
}

void Doctor::check_server(const ConnectionOptions &options) {
  std::optional<Connection> connection;
  if (llvm::Error error = Connection::open(options).moveInto(connection)) {
    add_check("server", std::move(error),
              "Correct the options, as 'dwarfcov doctor --help' lists them.");
    return;
  }
  v1::ServerStatus status;
  llvm::Error error =
      connection->call(&v1::Admin::Stub::GetStatus, v1::GetStatusRequest()).moveInto(status);
  const char *token_advice =
      "Have an admin run 'dwarfcov token create --project NAME --scope submit', and put what it "
      "prints in DWARFCOV_TOKEN.";
  if (has_kind(error, {ErrorKind::unauthenticated})) {
    add_check("token", std::move(error), token_advice);
    return;
  }
  if (!error && !status.ready())
    error = fail(ErrorKind::unavailable, options.server + ": it is stopping");
  if (!add_check(
          "server", std::move(error), "dwarfcov " + status.version() + " at " + options.server,
          "See that 'dwarfcov serve' listens there. Pass --tls or --tls-ca exactly if it has a "
          "certificate, and use a name that the certificate has."))
    return;
  const v1::Token &token = status.token();
  if (status.requires_tokens())
    add_check("token",
              status.has_token()
                  ? llvm::Error::success()
                  : llvm::createStringError("none is set, so only public projects can be read"),
              "number " + std::to_string(token.id()) + ": " + llvm::join(token.scopes(), ", ") +
                  " on " + (token.project().empty() ? "all projects" : token.project()),
              token_advice);
  if (status.has_load())
    check_load(status.load());
}

void Doctor::check_broker(const BrokerSettings &settings) {
  llvm::Expected<std::unique_ptr<Broker>> broker = Broker::connect(settings, /*may_be_down=*/false);
  add_check("broker", broker ? (*broker)->check() : broker.takeError(),
            "JetStream at " + settings.shown_url(),
            "Start it with 'nats-server -js'. Check the URL's user and password, and --nats-ca.");
}

llvm::Expected<ExitCode> diagnose(const DoctorOptions &options) {
  Doctor doctor;
  if (doctor.check_installation())
    doctor.check_compilers(options.toolchains);
  doctor.check_other_programs();
  if (options.connection.server.empty())
    doctor.check_database(options.connection);
  else
    doctor.check_server(options.connection);
  if (!options.broker.url.empty())
    doctor.check_broker(options.broker);
  options.output.print(doctor.diagnosis);
  return llvm::all_of(doctor.diagnosis.checks(), std::mem_fn(&v1::Diagnosis::Check::passed))
             ? ExitCode::fine
             : ExitCode::finding;
}

} // namespace

void add_doctor(Command program) {
  auto options = std::make_shared<DoctorOptions>();
  Command command = program.subcommand(
      "doctor", "Check the toolchains, plugin, sandbox and server, and say how to fix them");
  options->toolchains.add_to(command);
  options->connection.add_to(command);
  add_broker_options(command, options->broker, "Also check this broker");
  options->output.add_to(command);
  command.on_run([options] { return diagnose(*options); });
}

} // namespace dwarfcov
