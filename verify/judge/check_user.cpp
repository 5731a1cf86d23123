// Checks a user's program. Stepping is slow and a crash in it says little, so every build first
// runs at full speed, and must behave like the unoptimized one.
#include "support/console.h"
#include "verify/judge/check.h"
#include "verify/judge/judge_user.h"
#include "verify/run/tracee.h"

#include "dwarfcov/v1/verify.pb.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

#include <csignal>

namespace dwarfcov::verify {
namespace {

constexpr uint8_t first_fill_byte = 0xaa;
/// An environment variable of this size moves the stack of the second unoptimized run.
constexpr size_t environment_padding_bytes = 4432;

/// A build's own tests are sized for its optimized code, so with -p the unoptimized builds get this
/// many times --timeout.
constexpr uint64_t unoptimized_slowdown = 6;

llvm::Error failure(const std::string &build, const llvm::Twine &what) {
  return fail(ErrorKind::run_failed, "built " + build + ", the program " + what);
}

std::string build_name(const SameCodeVariants &variants) {
  return "as " +
         (llvm::is_contained(variants.names, stock_variant) ? stock_variant : variants.names[0]);
}

/// A static program has the C library's own functions, so we cannot tell whether it calls them.
llvm::Error check_is_supported(const Executable &executable) {
  for (const char *name : {"__pthread_create", "__libc_fork"})
    if (executable.interpreter.empty() && executable.symbols.contains(name))
      return llvm::createStringError("the program is static and links threads or fork; link it "
                                     "dynamically, so that verify can tell whether it uses them");
  return check_runner_exists(executable);
}

/// One run of the program. The folder comes first, since it must outlive the process.
struct ProgramRun {
  std::unique_ptr<DisposableFolder> folder;
  Invocation invocation;
  /// This is null in a run at full speed.
  std::unique_ptr<Machine> machine;
};

/// `environment` has the NAME=VALUE entries to add to our own.
llvm::Expected<ProgramRun> prepare_run(const Executable &executable, const CheckContext &check,
                                       std::vector<std::string> environment = {}) {
  ProgramRun run;
  if (llvm::Error error =
          DisposableFolder::create(check.folder_method, check.folder_plan).moveInto(run.folder))
    return error;
  llvm::append_range(environment, environment_without({"PWD"}));
  environment.push_back("PWD=" + run.folder->path());
  run.invocation = {.arguments = {executable.path},
                    .directory = run.folder->path(),
                    .environment = std::move(environment),
                    .stop = check.options.interrupt};
  for (const std::string &argument : check.options.arguments)
    run.invocation.arguments.push_back(run.folder->redirect(argument));
  return run;
}

llvm::Expected<ProgramRun> start_stepping(const Executable &executable, const CheckContext &check,
                                          std::vector<std::string> environment = {}) {
  llvm::Expected<ProgramRun> run = prepare_run(executable, check, std::move(environment));
  if (run)
    if (llvm::Error error =
            start_process(executable, run->invocation, check.options.input).moveInto(run->machine))
      return reclassify(std::move(error), ErrorKind::bad_input, ErrorKind::run_failed);
  if (run)
    run->machine->final_signal = check.final_signal;
  return run;
}

llvm::Expected<Outcome> run_at_full_speed(const Executable &executable, const CheckContext &check,
                                          uint64_t timeout_seconds) {
  llvm::Expected<ProgramRun> run = prepare_run(executable, check);
  if (!run)
    return run.takeError();
  run->invocation.timeout = std::chrono::seconds(timeout_seconds);
  std::vector<std::string> prefix = runner_command(executable);
  if (!check.options.input.empty())
    prefix.insert(prefix.begin(), {"/bin/sh", "-c", R"(exec "$@" <"$0")", check.options.input});
  std::vector<std::string> &arguments = run->invocation.arguments;
  arguments.insert(arguments.begin(), prefix.begin(), prefix.end());
  llvm::Expected<Outcome> outcome = run_process(run->invocation);
  if (llvm::StringRef name =
          outcome ? llvm::StringRef(outcome->err).split(unsupported_call_marker).second : "";
      !name.empty())
    return llvm::createStringError("the program uses " + name.split('\n').first +
                                   ", but verify follows only one thread on one stack");
  return outcome;
}

/// Returns nothing if the program ended as it should.
std::optional<std::string> describe_failure(const Outcome &outcome, const CheckContext &check,
                                            uint64_t timeout_seconds) {
  if (outcome.end == Outcome::End::exited && check.final_signal != 0)
    return "does not crash";
  if (outcome.end == Outcome::End::exited ||
      (outcome.end == Outcome::End::signalled && outcome.code == check.final_signal))
    return std::nullopt;
  if (outcome.end == Outcome::End::timed_out)
    return "does not end within " + std::to_string(timeout_seconds) +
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
                              const std::vector<SameCodeVariants> &groups, CheckContext &check) {
  uint64_t timeout = check.options.timeout_seconds;
  uint64_t unoptimized_timeout =
      timeout * (check.options.build_directory.empty() ? 1 : unoptimized_slowdown);
  std::array<Outcome, 2> unoptimized;
  for (auto [outcome, executable] : llvm::zip(unoptimized, references)) {
    if (llvm::Error error =
            run_at_full_speed(executable, check, unoptimized_timeout).moveInto(outcome))
      return error;
    // Only a native process can be held at its crash.
    if (&outcome == &unoptimized[0] && outcome.end == Outcome::End::signalled &&
        runner_command(executable).empty() &&
        llvm::is_contained({SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL}, outcome.code)) {
      check.final_signal = outcome.code;
      tell("note: the program " + outcome.describe_end() + ", so its last backtrace is judged too");
    }
    if (std::optional<std::string> what = describe_failure(outcome, check, unoptimized_timeout))
      return failure("without optimization", *what);
  }
  if (unoptimized[0].code != unoptimized[1].code)
    return failure("without optimization",
                   "behaves differently from run to run: it " + unoptimized[0].describe_end() +
                       ", and then with code " + llvm::Twine(unoptimized[1].code));
  // The dynamic loader exits with 127 if it cannot start the program.
  if (unoptimized[0].code == 127 &&
      llvm::StringRef(unoptimized[0].err).contains("shared libraries"))
    return failure("without optimization",
                   "cannot start: " + llvm::StringRef(unoptimized[0].err).trim());
  bool has_repeatable_output = unoptimized[0].out == unoptimized[1].out;
  if (!has_repeatable_output)
    tell("note: the program's output differs from run to run, so only its exit code is compared");

  for (const SameCodeVariants &variants : groups) {
    llvm::Expected<Outcome> outcome = run_at_full_speed(variants.executables[0], check, timeout);
    if (!outcome)
      return outcome.takeError();
    std::optional<std::string> what = describe_failure(*outcome, check, timeout);
    if (!what && outcome->code != unoptimized[0].code)
      what = outcome->describe_end() + ", not " + std::to_string(unoptimized[0].code);
    if (!what && has_repeatable_output && outcome->out != unoptimized[0].out)
      what = describe_output_difference(outcome->out, unoptimized[0].out);
    if (what)
      return failure(build_name(variants),
                     "behaves differently from its unoptimized build: " + *what +
                         "; look for undefined behaviour or a miscompile");
  }
  return llvm::Error::success();
}

llvm::Expected<ReferenceValues> step_reference_build(const Executable &executable, bool is_second,
                                                     const CheckContext &check) {
  uint8_t fill_byte = is_second ? static_cast<uint8_t>(~first_fill_byte) : first_fill_byte;
  // glibc fills each new block with the complement of this byte.
  std::vector<std::string> environment = {"MALLOC_PERTURB_=" + std::to_string(fill_byte ^ 0xff)};
  if (is_second)
    environment.push_back("DWARFCOV_PADDING=" + std::string(environment_padding_bytes, 'x'));
  llvm::Expected<ProgramRun> run = start_stepping(executable, check, std::move(environment));
  if (!run)
    return run.takeError();
  llvm::Expected<ReferenceValues> reference =
      record_reference(executable, *run->machine, fill_byte, check.options);
  if (!reference)
    return failure("without optimization and stepped with garbage in its unassigned variables",
                   llvm::toString(reference.takeError()));
  return reference;
}

llvm::Expected<ReferenceValues> collect_reference_values(const std::vector<Executable> &executables,
                                                         const CheckContext &check) {
  llvm::Expected<ReferenceValues> first = step_reference_build(executables[0], false, check);
  if (!first)
    return first;
  llvm::Expected<ReferenceValues> second = step_reference_build(executables[1], true, check);
  if (!second)
    return second;
  if (first->instructions != second->instructions)
    tell("note: the program's path depends on addresses, chance or unassigned memory; only values "
         "that two runs share are judged");
  confirm_reference(*first, std::move(*second));
  return first;
}

llvm::Error judge_variants(const CheckContext &check, const ReferenceValues &reference,
                           const SameCodeVariants &variants, FunctionFilter filter,
                           Progress &total) {
  llvm::Expected<ProgramRun> run = start_stepping(variants.executables[0], check);
  if (!run)
    return run.takeError();
  VerdictRecorder recorder(variants, 0, check.report, check.readings);
  recorder.names_passes = check.options.blame;
  llvm::Expected<Progress> progress =
      judge_user(reference, variants, *run->machine, recorder, filter, check.options);
  if (!progress)
    return failure(build_name(variants), llvm::toString(progress.takeError()));
  total.instructions += progress->instructions;
  total.hot_functions.merge(progress->hot_functions);
  if (llvm::is_contained(variants.names, stock_variant))
    for (auto [function, calls] : progress->whole_calls)
      total.whole_calls[function] += calls;
  return llvm::Error::success();
}

uint64_t size_of(const Function &function) {
  uint64_t size_bytes = 0;
  for (AddressRange range : function.scope.ranges)
    size_bytes += range.end - range.begin;
  return size_bytes;
}

/// The out-of-line copies of functions that only ran inlined, keyed by variant and symbol.
using UncalledCopies = std::map<std::pair<std::string, std::string>, const Function *>;

/// A function that this program only uses inlined may also have a copy for other callers. To run
/// that copy we build again without inlining it, and judge it if its code is as long as before.
llvm::Error judge_uncalled_copies(const CheckContext &check, const ReferenceValues &reference,
                                  const UncalledCopies &uncalled, Progress &total) {
  std::set<std::string> symbols;
  for (const auto &[key, function] : uncalled)
    symbols.insert(function->symbol);
  llvm::Expected<std::vector<SameCodeVariants>> groups = check.builder.build_hosted(
      check.options.files, check.directory, {symbols.begin(), symbols.end()});
  if (!groups)
    return groups.takeError();
  for (const SameCodeVariants &variants : *groups) {
    auto filter = [&](const Function &function) -> std::optional<uint64_t> {
      auto original = uncalled.find({variants.names[0], function.symbol});
      if (original == uncalled.end() || size_of(*original->second) != size_of(function))
        return std::nullopt;
      return original->second->entry;
    };
    if (llvm::Error error = judge_variants(check, reference, variants, filter, total))
      return error;
  }
  return llvm::Error::success();
}

llvm::Error judge_builds(const CheckContext &check, const ReferenceValues &reference,
                         const std::vector<SameCodeVariants> &groups) {
  UncalledCopies uncalled;
  Progress total;
  for (const SameCodeVariants &variants : groups) {
    for (const Function &function : variants.executables[0].debug_info->functions())
      if (reference.functions.contains(function.symbol))
        uncalled[{variants.names[0], function.symbol}] = &function;
    auto filter = [&](const Function &function) {
      uncalled.erase({variants.names[0], function.symbol});
      return function.entry;
    };
    if (llvm::Error error = judge_variants(check, reference, variants, filter, total))
      return error;
  }
  if (!uncalled.empty())
    if (llvm::Error error = judge_uncalled_copies(check, reference, uncalled, total))
      return error;
  check.report.set_instructions(total.instructions);
  for (const auto &[key, hot] : reference.hot_functions)
    total.hot_functions.emplace(key, hot.name);
  for (const auto &[key, name] : total.hot_functions) {
    v1::HotFunction &hot = *check.report.add_hot_functions();
    hot.set_name(name);
    hot.set_checked_calls(total.whole_calls[key]);
  }
  std::ranges::sort(*check.report.mutable_hot_functions(), {}, &v1::HotFunction::name);
  return llvm::Error::success();
}

} // namespace

llvm::Error check_user_program(CheckContext check) {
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
  llvm::Expected<std::vector<SameCodeVariants>> groups =
      check.builder.build_hosted(options.files, check.directory);
  if (!groups)
    return groups.takeError();
  tell(llvm::Twine("note: the program runs six times or more, in this folder, where its writes are "
                   "thrown away; elsewhere it has no sandbox") +
       (options.input.empty() ? "; its standard input is empty without --input FILE or --input -"
                              : ""));
  if (llvm::Error error =
          DisposableFolder::make_plan(check.folder_method).moveInto(check.folder_plan))
    return error;
  if (llvm::Error error = compare_behaviour(*references, *groups, check))
    return error;

  Clock::time_point start = Clock::now();
  llvm::Expected<ReferenceValues> reference = collect_reference_values(*references, check);
  if (!reference)
    return reference.takeError();
  if (llvm::Error error = judge_builds(check, *reference, *groups))
    return error;
  if (options.blame)
    if (llvm::Error error = blame_passes(check))
      return error;
  check.report.set_target(references->front().target->name);
  check.report.set_programs(1);
  check.report.set_check_seconds(seconds_since(start));
  return llvm::Error::success();
}

} // namespace dwarfcov::verify
