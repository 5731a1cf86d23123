// Checks a user's program. Stepping is slow and a crash in it says little, so every build first
// runs at full speed, and must behave like the unoptimized one.
#include "support/console.h"
#include "support/process.h"
#include "verify/judge/check.h"
#include "verify/judge/judge_user.h"
#include "verify/run/tracee.h"

#include "dwarfcov/v1/verify.pb.h"
#include "toolchain/variant_table.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Program.h"

namespace dwarfcov::verify {
namespace {

constexpr uint8_t first_filler = 0xaa;
/// Moves the second reference's stack.
constexpr size_t environment_padding_bytes = 4432;

/// We follow one thread on one stack.
constexpr llvm::StringRef unsupported_functions[] = {
    "pthread_create", "thrd_create", "GOMP_parallel", "__kmpc_fork_call", "fork", "vfork",
    "makecontext", "sigaltstack",
    // std::thread
    "_ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE"};

llvm::Error failure(const std::string &build, const llvm::Twine &what) {
  return fail(ErrorKind::run_failed, "built " + build + ", the program " + what);
}

std::string build_name(const Twins &twins) {
  return "as " + (llvm::is_contained(twins.names, stock_variant) ? stock_variant : twins.names[0]);
}

llvm::Error check_is_supported(const Executable &executable) {
  for (llvm::StringRef name : unsupported_functions)
    if (llvm::is_contained(executable.imports, name) ||
        (executable.interpreter.empty() && executable.symbols.contains(name.str())))
      return llvm::createStringError("the program uses " +
                                     (name.starts_with("_Z") ? "std::thread" : name) +
                                     ", but verify follows only one thread on one stack");
  if (std::vector<std::string> runner = runner_command(executable);
      !runner.empty() && !llvm::sys::findProgramByName(runner[0]))
    return llvm::createStringError("cannot find " + runner[0] + "; install qemu-user");
  return llvm::Error::success();
}

/// One run of the program. It must outlive the process.
struct ProgramRun {
  std::unique_ptr<DisposableFolder> folder;
  Launch launch;
};

llvm::Expected<ProgramRun> prepare_run(const Executable &executable, const Check &check) {
  const Options &options = check.options;
  ProgramRun run{.launch = {.arguments = {executable.path},
                            .interrupt = options.interrupt,
                            .input = options.input}};
  if (llvm::Error error = DisposableFolder::create(check.folder_method).moveInto(run.folder))
    return error;
  run.launch.directory = run.folder->path();
  for (const std::string &argument : options.arguments)
    run.launch.arguments.push_back(run.folder->redirect(argument));
  return run;
}

llvm::Expected<Outcome> run_freely(const Executable &executable, const Check &check) {
  const Options &options = check.options;
  llvm::Expected<ProgramRun> run = prepare_run(executable, check);
  if (!run)
    return run.takeError();
  Invocation invocation = {.arguments = runner_command(executable),
                           .directory = run->launch.directory,
                           .environment = environment_in(run->launch.directory),
                           .timeout = std::chrono::seconds(options.timeout_seconds),
                           .stop = options.interrupt};
  llvm::append_range(invocation.arguments, run->launch.arguments);
  if (!options.input.empty())
    invocation.arguments.insert(invocation.arguments.begin(),
                                {"/bin/sh", "-c", R"(exec "$@" <"$0")", options.input});
  return run_process(invocation);
}

/// Nothing if the program exited.
std::optional<std::string> describe_failure(const Outcome &outcome, const Options &options) {
  if (outcome.end == Outcome::End::exited)
    return std::nullopt;
  if (outcome.end == Outcome::End::timed_out)
    return "does not end within " + std::to_string(options.timeout_seconds) +
           " s, so it may loop forever; if not, raise --timeout";
  return "crashes: it " + outcome.describe_end();
}

std::string describe_output_difference(llvm::StringRef shown, llvm::StringRef expected) {
  llvm::StringRef common =
      shown.take_front(std::ranges::mismatch(shown, expected).in1 - shown.begin());
  size_t start = common.rfind('\n') + 1;
  auto quoted = [&](llvm::StringRef output) {
    std::string text;
    llvm::raw_string_ostream(text).write_escaped(
        output.substr(start).split('\n').first.take_front(80));
    return start == output.size() ? "missing" : '"' + text + '"';
  };
  return "line " + std::to_string(common.count('\n') + 1) + " of its output is " + quoted(shown) +
         ", not " + quoted(expected);
}

llvm::Error compare_behaviour(const std::vector<Executable> &references,
                              const std::vector<Twins> &groups, const Check &check) {
  const Options &options = check.options;
  std::array<Outcome, 2> plain;
  for (auto [outcome, executable] : llvm::zip(plain, references)) {
    if (llvm::Error error = run_freely(executable, check).moveInto(outcome))
      return error;
    if (std::optional<std::string> what = describe_failure(outcome, options))
      return failure("without optimization", *what);
  }
  if (plain[0].code != plain[1].code)
    return failure("without optimization", "behaves differently from run to run: it " +
                                               plain[0].describe_end() + ", and then with code " +
                                               llvm::Twine(plain[1].code));
  // The shell's and the dynamic loader's code for a program that could not start.
  if (plain[0].code == 127 && llvm::StringRef(plain[0].err).contains("shared libraries"))
    return failure("without optimization", "cannot start: " + llvm::StringRef(plain[0].err).trim());
  bool has_steady_output = plain[0].out == plain[1].out;
  if (!has_steady_output)
    tell("note: the program's output differs from run to run, so only its exit code is compared");

  for (const Twins &twins : groups) {
    llvm::Expected<Outcome> outcome = run_freely(twins.executables[0], check);
    if (!outcome)
      return outcome.takeError();
    std::optional<std::string> what = describe_failure(*outcome, options);
    if (!what && outcome->code != plain[0].code)
      what = outcome->describe_end() + ", not " + std::to_string(plain[0].code);
    if (!what && has_steady_output && outcome->out != plain[0].out)
      what = describe_output_difference(outcome->out, plain[0].out);
    if (what)
      return failure(build_name(twins), "behaves differently from its unoptimized build: " + *what +
                                            "; look for undefined behaviour or a miscompile");
  }
  return llvm::Error::success();
}

llvm::Expected<Reference> observe(const Executable &executable, bool is_second,
                                  const Check &check) {
  uint8_t filler = is_second ? static_cast<uint8_t>(~first_filler) : first_filler;
  llvm::Expected<ProgramRun> run = prepare_run(executable, check);
  if (!run)
    return run.takeError();
  Launch &launch = run->launch;
  // glibc fills each new block with the complement of this byte.
  launch.environment = {"MALLOC_PERTURB_=" + std::to_string(filler ^ 0xff)};
  if (is_second)
    launch.environment.push_back("DWARFCOV_PADDING=" + std::string(environment_padding_bytes, 'x'));
  llvm::Expected<std::unique_ptr<Machine>> machine = start_process(executable, std::move(launch));
  if (!machine)
    return fail(ErrorKind::run_failed, llvm::toString(machine.takeError()));
  llvm::Expected<Reference> reference =
      observe_reference(executable, **machine, filler, check.options.max_instructions);
  if (!reference)
    return failure("without optimization and stepped with garbage in its unassigned variables",
                   llvm::toString(reference.takeError()));
  return reference;
}

llvm::Expected<Reference> learn_reference(const std::vector<Executable> &executables,
                                          const Check &check) {
  llvm::Expected<Reference> first = observe(executables[0], false, check);
  if (!first)
    return first;
  llvm::Expected<Reference> second = observe(executables[1], true, check);
  if (!second)
    return second;
  if (first->instructions != second->instructions)
    tell("note: the program's path depends on addresses, chance or unassigned memory; only values "
         "that two runs share are judged");
  confirm_reference(*first, std::move(*second));
  return first;
}

llvm::Error judge_twins(const Check &check, const Reference &reference, const Twins &twins,
                        FunctionFilter filter) {
  const Executable &executable = twins.executables[0];
  llvm::Expected<ProgramRun> run = prepare_run(executable, check);
  if (!run)
    return run.takeError();
  llvm::Expected<std::unique_ptr<Machine>> machine = start_process(executable, run->launch);
  if (!machine)
    return fail(ErrorKind::run_failed, llvm::toString(machine.takeError()));
  std::string readings;
  Scoreboard scoreboard(twins, 0, check.report, check.readings ? &readings : nullptr);
  llvm::Expected<uint64_t> instructions =
      judge_user(reference, twins, **machine, scoreboard, filter, check.options.max_instructions);
  if (!instructions)
    return failure(build_name(twins), llvm::toString(instructions.takeError()));
  check.report.set_instructions(check.report.instructions() + *instructions);
  if (check.readings)
    *check.readings << readings;
  return llvm::Error::success();
}

uint64_t size_of(const Function &function) {
  uint64_t size_bytes = 0;
  for (AddressRange range : function.scope.ranges)
    size_bytes += range.end - range.begin;
  return size_bytes;
}

/// By variant and symbol.
using IdleCopies = std::map<std::pair<std::string, std::string>, const Function *>;

/// A function that this program only uses inlined may also have a copy for other callers. To run
/// that copy we build again without inlining it, and judge it if its code is as long as before.
llvm::Error judge_idle_copies(const Check &check, const Reference &reference,
                              const IdleCopies &idle) {
  std::set<std::string> symbols;
  for (const auto &[key, function] : idle)
    symbols.insert(function->symbol);
  llvm::Expected<std::vector<Twins>> groups = check.builder.build_hosted(
      check.options.files, check.directory, {symbols.begin(), symbols.end()});
  if (!groups)
    return groups.takeError();
  for (const Twins &twins : *groups) {
    auto filter = [&](const Function &function) -> std::optional<uint64_t> {
      auto original = idle.find({twins.names[0], function.symbol});
      if (original == idle.end() || size_of(*original->second) != size_of(function))
        return std::nullopt;
      return original->second->entry;
    };
    if (llvm::Error error = judge_twins(check, reference, twins, filter))
      return error;
  }
  return llvm::Error::success();
}

llvm::Error judge_builds(const Check &check, const Reference &reference,
                         const std::vector<Twins> &groups) {
  IdleCopies idle;
  for (const Twins &twins : groups) {
    for (const Function &function : twins.executables[0].debug_info->functions())
      if (reference.functions.contains(function.symbol))
        idle[{twins.names[0], function.symbol}] = &function;
    auto filter = [&](const Function &function) {
      idle.erase({twins.names[0], function.symbol});
      return function.entry;
    };
    if (llvm::Error error = judge_twins(check, reference, twins, filter))
      return error;
  }
  return idle.empty() ? llvm::Error::success() : judge_idle_copies(check, reference, idle);
}

} // namespace

llvm::Error check_user_program(const Check &check) {
  const Options &options = check.options;
  for (const std::string &file : options.files)
    if (!llvm::sys::fs::is_regular_file(file))
      return llvm::createStringError(file + ": no such source file");
  llvm::Expected<std::vector<Executable>> references =
      check.builder.build_references(options.files, check.directory);
  if (!references) {
    llvm::Error cause = check.builder.check_libraries(options.files, check.directory);
    if (!cause)
      return references.takeError();
    llvm::consumeError(references.takeError());
    return cause;
  }
  if (llvm::Error error = check_is_supported(references->front()))
    return error;
  llvm::Expected<std::vector<Twins>> groups =
      check.builder.build_hosted(options.files, check.directory);
  if (!groups)
    return groups.takeError();
  tell(llvm::Twine("note: the program runs six times or more, in this folder, where its writes are "
                   "thrown away; elsewhere it has no sandbox") +
       (options.input.empty() ? "; its standard input is empty without --input FILE or --input -"
                              : ""));
  if (llvm::Error error = compare_behaviour(*references, *groups, check))
    return error;

  Stopwatch stopwatch;
  llvm::Expected<Reference> reference = learn_reference(*references, check);
  if (!reference)
    return reference.takeError();
  if (llvm::Error error = judge_builds(check, *reference, *groups))
    return error;
  check.report.set_target(std::string(references->front().target->name));
  check.report.set_programs(1);
  check.report.set_check_seconds(stopwatch.seconds());
  return llvm::Error::success();
}

} // namespace dwarfcov::verify
