#include "client/cli/interrupts.h"
#include "client/commands/commands.h"
#include "client/connection/query.h"
#include "client/symptoms/bug_report.h"
#include "client/symptoms/reducer.h"
#include "support/files.h"
#include "support/output_file.h"
#include "toolchain/flags.h"

#include "llvm/Support/Threading.h"

namespace dwarfcov {
namespace {

namespace fs = std::filesystem;

struct ReduceOptions {
  std::string file;
  std::string variable;
  bool lost = false;
  bool wrong = false;
  std::string out;
  std::string still;
  uint64_t effort = 1;
  uint64_t jobs = llvm::hardware_concurrency().compute_thread_count();
  std::vector<std::string> flags;
};

/// Returns the source with its headers in it, and leaves the probe only the flags that still apply.
llvm::Expected<std::string> preprocess(const std::string &file, Probe &probe) {
  llvm::Expected<Flags> flags = parse_flags(probe.flags, fs::current_path());
  if (!flags)
    return flags.takeError();
  llvm::Expected<Outcome> outcome =
      run_checked({.arguments = probe.compiler({"-w", "-E", "-P", fs::absolute(file)})});
  if (!outcome)
    return outcome.takeError();
  probe.flags.clear();
  if (!flags->target.empty())
    probe.flags.push_back("--target=" + flags->target);
  for (const Flag &flag : flags->flags)
    if (flag.rule->role == FlagRule::Role::option)
      llvm::append_range(probe.flags, flag.words());
  return outcome->out;
}

llvm::Expected<ExitCode> shrink(const ReduceOptions &options, Probe probe,
                                const std::string &work) {
  if (llvm::Error error = Reducer::check_programs())
    return error;
  std::string name = language_of_file(options.file) == Language::c ? "reduced.c" : "reduced.cpp";
  std::string source = work + "/" + name,
              best = absolute_from(fs::current_path(), options.out) + "/" + name;
  std::string report = fs::path(best).replace_filename("report.md");
  if (std::error_code ignored; fs::exists(best, ignored))
    return llvm::createStringError(best + " exists; name another folder with --out");
  llvm::Expected<std::string> text = preprocess(options.file, probe);
  if (llvm::Error error = text ? write_file(source, *text) : text.takeError())
    return error;
  llvm::Expected<Symptom> first = probe.find_first(source, work);
  if (!first)
    return within(options.file, first.takeError());
  if (llvm::Error error = write_file(best, *text))
    return error;
  tell("The pass is " + first->pass + ". Reducing " + count_text(count_lines(source), "line") +
       ", with headers, into " + best);

  std::vector<std::string> own_flags = probe.flags;
  Reducer reducer{probe, first->pass, work, best, std::max<uint64_t>(options.jobs, 1)};
  llvm::Error error = reducer.run();
  bool was_interrupted = std::exchange(probe.stop, {}).stop_requested();
  if (error && !was_interrupted)
    return reclassify(within("the best result so far is " + best, std::move(error)),
                      ErrorKind::bad_input, ErrorKind::run_failed);
  llvm::consumeError(std::move(error));
  reducer.restore_flags(own_flags);
  fs::copy_file(best, source, fs::copy_options::overwrite_existing);
  probe.steps_all = probe.wants_wrong_value;
  llvm::Expected<Symptom> last = probe.find(source, first->pass, work);
  if (!last && std::exchange(probe.steps_all, false)) {
    llvm::consumeError(last.takeError());
    last = probe.find(source, first->pass, work);
  }
  if (!last)
    return within(best, last.takeError());
  llvm::Expected<std::string> markdown = write_bug_report(probe, *last, name, work);
  if (!markdown)
    return markdown.takeError();
  if (llvm::Error failed = write_output_file(report, *markdown))
    return failed;
  llvm::outs() << printable(best) << " has " << count_text(count_lines(best), "line") << ", and "
               << printable(report) << " the report.\n";
  if (was_interrupted)
    return fail(ErrorKind::run_failed, "interrupted; that is the best result so far");
  return ExitCode::fine;
}

llvm::Expected<ExitCode> reduce(const ReduceOptions &options) {
  if (options.file.empty() || options.variable.empty() || options.lost == options.wrong ||
      options.out.empty() == options.still.empty())
    return llvm::createStringError("say what to keep: dwarfcov reduce FILE --variable "
                                   "FUNCTION:NAME (--lost | --wrong) --out DIR");
  if (std::error_code ignored;
      !fs::is_regular_file(options.file, ignored) ||
      !llvm::is_contained({Language::c, Language::cxx}, language_of_file(options.file)))
    return llvm::createStringError(options.file + ": no such C or C++ source");
  if (options.effort == 0 || options.effort > Probe::max_effort)
    return llvm::createStringError("--effort is 1 to " + llvm::Twine(Probe::max_effort));
  Interrupts interrupts;
  Probe probe{.wants_wrong_value = options.wrong,
              .flags = options.flags,
              .stop = interrupts.token(),
              .effort = options.effort};
  if (llvm::Error error = parse_variable(options.variable).moveInto(probe.variable))
    return error;
  llvm::Expected<ScratchDirectory> scratch = ScratchDirectory::create();
  if (!scratch)
    return scratch.takeError();
  if (options.still.empty())
    return shrink(options, probe, scratch->path());
  if (llvm::Error error =
          probe.find(fs::absolute(options.file), options.still, scratch->path()).takeError())
    return within(options.file, std::move(error));
  return ExitCode::fine;
}

} // namespace

void add_reduce(Command program) {
  auto options = std::make_shared<ReduceOptions>();
  Command command = program.subcommand(
      "reduce", "Shrink a source that loses or falsifies a variable, and write a bug report");
  command.option("FILE", options->file, "A C or C++ source; for --wrong, a whole program");
  command.option("--variable", options->variable, "FUNCTION:NAME");
  command.flag("--lost", options->lost, "Keep the pass that loses it");
  command.flag("--wrong", options->wrong, "Keep the pass that makes its value wrong");
  command.option("--out", options->out, "The folder for reduced.c or reduced.cpp, and report.md");
  command.option("--still", options->still,
                 "Shrink nothing, and exit 0 if this pass still does that");
  command.option("--effort", options->effort,
                 "For --wrong with --still: 1 to 3, for ever longer runs of the program");
  command.option("--jobs", options->jobs, "Candidates to test at once");
  for (const char *name : {"--variable", "--lost", "--wrong", "--out", "--still", "--effort"})
    command.only_on_command_line(name);
  command.trailing_flags(options->flags);
  command.on_run([options] { return reduce(*options); });
}

} // namespace dwarfcov
