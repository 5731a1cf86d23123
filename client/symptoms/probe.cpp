#include "client/symptoms/probe.h"

#include "dwarfcov/v1/explain.pb.h"
#include "metrics/audit/pass_blame.h"
#include "metrics/audit/read_json.h"
#include "metrics/model/filter.h"
#include "metrics/score/measure.h"
#include "support/error.h"
#include "support/files.h"
#include "support/installation.h"
#include "toolchain/flags.h"
#include "toolchain/toolchain.h"
#include "toolchain/variant_table.h"
#include "toolchain/variants.h"

#include "llvm/Support/FileSystem.h"

#include <csignal>

namespace dwarfcov {
namespace {

/// What a reducer likes to make of a program, and the compiler can see.
constexpr const char *undefined_behaviour[] = {"array-bounds",
                                               "division-by-zero",
                                               "format-insufficient-args",
                                               "implicit-function-declaration",
                                               "implicit-int",
                                               "incompatible-library-redeclaration",
                                               "incompatible-pointer-types",
                                               "int-conversion",
                                               "main-return-type",
                                               "null-dereference",
                                               "return-stack-address",
                                               "return-type",
                                               "shift-count-negative",
                                               "shift-count-overflow",
                                               "uninitialized",
                                               "unsequenced"};

/// Most candidates that run longer than the user's program have come to loop, so we allow little.
struct Effort {
  uint64_t step_budget;
  uint64_t cpu_milliseconds;
};
constexpr Effort efforts[Probe::max_effort] = {{15'000, 100}, {150'000, 500}, {4'000'000, 5000}};
constexpr std::chrono::seconds max_wall_time(10);

/// Has the kernel end a program after some CPU time, which unlike wall time does not depend on the
/// machine's load. It comes before the preprocessed source, and so can include no header.
constexpr const char *timer_source = R"(
int dwarfcov_set_timer(int, const long *, long *) __asm__("setitimer");
__attribute__((constructor(101))) static void dwarfcov_limit_time(void) {
  static const long timer[] = {0, 0, MILLISECONDS / 1000, MILLISECONDS % 1000 * 1000};
  dwarfcov_set_timer(/*ITIMER_VIRTUAL*/ 1, timer, 0);
}
#undef MILLISECONDS
)";

/// Only a run shows the faults of these. The plugin logs those of all other passes.
constexpr llvm::StringRef unlogged_passes[] = {"unexplained", "prologepilog", "livedebugvalues",
                                               "asm-printer"};

std::string name_of(const v1::Filter &filter) {
  return filter.function() + ":" + filter.variable();
}

bool matches(const Matcher &matcher, llvm::StringRef function, llvm::StringRef variable) {
  return matcher.matches(FunctionKey{.name = function}) &&
         matcher.matches(VariableKey{.name = variable});
}

llvm::Error compile_with_log(const Probe &probe, const std::string &source,
                             const std::string &object, v1::PassLog &log) {
  std::string log_file = object + ".json";
  std::vector<std::string> command = probe.strict_compiler({"-c", source, "-o", object});
  llvm::append_range(command,
                     plugin_flags(private_file(plugin_file),
                                  {"-dwarfcov-variant=stock", "-dwarfcov-explain=" + log_file,
                                   "-dwarfcov-assigned-lines=" + assigned_lines_beside(object)}));
  if (llvm::Error error = run_checked({.arguments = command, .stop = probe.stop}).takeError())
    return error;
  return read_json(log_file, log);
}

llvm::Expected<Symptom> find_loss(const Probe &probe, const Matcher &matcher,
                                  const std::string &pass, const std::string &source,
                                  const std::string &folder) {
  std::string object = folder + "/stock.o";
  v1::PassLog log;
  if (llvm::Error error = compile_with_log(probe, source, object, log))
    return error;
  llvm::Expected<std::vector<v1::ObjectReport>> reports =
      measure_variants({{stock_variant, object}}, "");
  if (!reports)
    return reports.takeError();
  llvm::Expected<RunReport> unit =
      RunReport::merge({std::make_shared<v1::ObjectReport>(reports->front())});
  if (!unit)
    return unit.takeError();
  for (bool is_during_call : {false, true}) {
    llvm::Expected<v1::Audit> audit = is_during_call ? attribute_call_gap(*unit, log.call_losses())
                                                     : attribute_line_gap(*unit, log.losses());
    if (!audit)
      return audit.takeError();
    const v1::Finding *worst = nullptr;
    for (const v1::Finding &loss : audit->findings())
      if (matches(matcher, loss.linkage_name(), loss.variable()) &&
          (pass.empty() || loss.pass() == pass) &&
          (!worst || loss.lines_size() > worst->lines_size()))
        worst = &loss;
    if (worst)
      return Symptom{worst->pass(), worst->function(), worst->linkage_name(), worst->variable(),
                     *worst,        is_during_call};
  }
  if (llvm::cantFail(unit->totals(probe.variable)).variables() == 0)
    return llvm::createStringError("no function with code has the variable '" +
                                   name_of(probe.variable) + "'");
  return llvm::createStringError("'" + name_of(probe.variable) + "' is not lost" +
                                 (pass.empty() ? "" : " by " + pass));
}

llvm::Error check_runs_cleanly(const Probe &probe, const std::string &sanitizers,
                               const std::string &source, const std::string &folder) {
  std::string program = folder + "/sanitized", timer = folder + "/timer.h";
  std::string milliseconds = std::to_string(efforts[probe.effort - 1].cpu_milliseconds);
  if (llvm::Error error = write_file(timer, "#define MILLISECONDS " + milliseconds + timer_source))
    return error;
  std::vector<std::string> command = probe.strict_compiler(
      {"-O0", "-g0", "-fsanitize=" + sanitizers, "-fno-sanitize-recover=all", "-include", timer,
       source, "-fuse-ld=lld", "-Wl,--threads=1,-s", "-lm", "-o", program});
  if (language_of_file(source) == Language::cxx)
    command.insert(command.end(), {"-fsanitize-link-c++-runtime", "-lstdc++"});
  if (llvm::Error error = run_checked({.arguments = command, .stop = probe.stop}).takeError())
    return within("--wrong needs a whole program", std::move(error));
  llvm::Expected<Outcome> outcome = run_process(
      {.arguments = {program},
       .directory = folder,
       .environment = {{"ASAN_OPTIONS=detect_leaks=0:symbolize=0", "MSAN_OPTIONS=symbolize=0"}},
       .timeout = max_wall_time,
       .stop = probe.stop});
  if (!outcome)
    return outcome.takeError();
  if (outcome->end == Outcome::End::signalled && outcome->code == SIGVTALRM)
    return fail(ErrorKind::over_limit, "with the sanitizers, the program runs for more than " +
                                           milliseconds + " ms; give it less to do");
  if (llvm::StringRef log = outcome->err; outcome->end != Outcome::End::exited ||
                                          log.contains("Sanitizer") ||
                                          log.contains("runtime error"))
    return llvm::createStringError("with -fsanitize=" + sanitizers + ", the program " +
                                   outcome->describe_end() + "\n" + log.take_front(1000));
  return llvm::Error::success();
}

/// The checks go from the cheapest to the dearest, and most candidates fail the first.
llvm::Expected<Symptom> find_wrong_value(const Probe &probe, const Matcher &matcher,
                                         const std::string &pass, const std::string &source,
                                         const std::string &folder) {
  auto is_ours = [&](const v1::Finding &fault) {
    return matches(matcher, fault.linkage_name(), fault.variable());
  };
  std::string not_wrong =
      "'" + name_of(probe.variable) + "' is not " +
      (pass.empty() ? "wrong in a run of the program" : "made wrong by " + pass);
  v1::PassLog log;
  if (!llvm::is_contained(unlogged_passes, pass)) {
    if (llvm::Error error = compile_with_log(probe, source, folder + "/stock.o", log))
      return error;
    if (!pass.empty() && llvm::none_of(log.faults(), [&](const v1::Finding &fault) {
          return is_ours(fault) && fault.pass() == pass;
        }))
      return llvm::createStringError(not_wrong);
  }
  if (llvm::Error error = check_runs_cleanly(probe, "address,undefined", source, folder))
    return error;
  Invocation verify{
      .arguments = {private_file("dwarfcov-verify"), "verify", source, "--variants", stock_variant,
                    "--function", probe.steps_all ? "*" : probe.variable.function(),
                    "--step-budget", std::to_string(efforts[probe.effort - 1].step_budget),
                    "--blame", "--format", "json", "--timeout",
                    std::to_string(max_wall_time.count()), "--keep", folder, "--"},
      .directory = folder,
      .environment = environment_without(secret_variables),
      .stop = probe.stop};
  llvm::append_range(verify.arguments, probe.flags);
  llvm::Expected<Outcome> outcome = run_process(verify);
  if (!outcome)
    return outcome.takeError();
  if (outcome->end != Outcome::End::exited || outcome->code > 1)
    return within("`verify` cannot check it", outcome->check(verify));
  v1::VerifyReport report;
  if (llvm::Error error = parse_json(outcome->out, report))
    return error;
  // `verify` names a method without its class.
  v1::Filter unscoped = probe.variable;
  if (size_t colons = unscoped.function().rfind("::"); colons != std::string::npos)
    unscoped.set_function(unscoped.function().substr(colons + 2));
  Matcher by_short_name = llvm::cantFail(Matcher::create(unscoped));
  auto wrong = llvm::find_if(report.wrong_values(), [&](const v1::WrongValue &each) {
    return matches(by_short_name, each.function(), each.variable()) &&
           (pass.empty() || llvm::is_contained(each.passes(), pass));
  });
  if (wrong == report.wrong_values().end())
    return report.hot_functions().empty()
               ? llvm::createStringError(not_wrong)
               : fail(ErrorKind::over_limit, not_wrong + ", as far as it was stepped");
  // The C++ library is not built for MemorySanitizer, which would raise false alarms.
  if (language_of_file(source) == Language::c)
    if (llvm::Error error = check_runs_cleanly(probe, "memory", source, folder))
      return error;
  auto fault = llvm::find_if(log.faults(), is_ours);
  return Symptom{.pass = pass.empty() ? wrong->passes(0) : pass,
                 .function = wrong->function(),
                 .linkage_name =
                     fault == log.faults().end() ? wrong->function() : fault->linkage_name(),
                 .variable = wrong->variable(),
                 .wrong = *wrong};
}

} // namespace

std::vector<std::string> Probe::compiler(const std::vector<std::string> &more) const {
  std::vector<std::string> words = {default_toolchain(), "-O2", "-g"};
  llvm::append_range(words, flags);
  llvm::append_range(words, more);
  return words;
}

std::vector<std::string> Probe::strict_compiler(const std::vector<std::string> &more) const {
  std::vector<std::string> words = compiler({"-Wno-everything", "-fno-crash-diagnostics"});
  for (const char *warning : undefined_behaviour)
    words.push_back(std::string("-Werror=") + warning);
  // Such a program would not link, which is dearer to find out.
  if (wants_wrong_value)
    words.emplace_back("-Werror=undefined-internal");
  llvm::append_range(words, more);
  return words;
}

bool Probe::is_blamed_after(unsigned runs, const Symptom &symptom, const std::string &source,
                            const std::string &folder) const {
  Probe limited = *this;
  limited.flags.insert(limited.flags.end(),
                       {"-mllvm", "-opt-bisect-limit=" + std::to_string(runs)});
  v1::PassLog log;
  if (llvm::errorToBool(compile_with_log(limited, source, folder + "/limited.o", log)))
    return false;
  const Findings &losses = symptom.is_during_call ? log.call_losses() : log.losses();
  return llvm::any_of(wants_wrong_value ? log.faults() : losses, [&](const v1::Finding &finding) {
    return finding.linkage_name() == symptom.linkage_name &&
           finding.variable() == symptom.variable && finding.pass() == symptom.pass;
  });
}

llvm::Expected<Symptom> Probe::find_first(const std::string &source, const std::string &folder) {
  for (;; ++effort) {
    Symptom symptom;
    llvm::Error error = find(source, "", folder).moveInto(symptom);
    if (!error)
      return symptom;
    if (effort == max_effort || !has_kind(error, {ErrorKind::over_limit}))
      return error;
    llvm::consumeError(std::move(error));
  }
}

llvm::Expected<Symptom> Probe::find(const std::string &source, const std::string &pass,
                                    const std::string &folder) const {
  llvm::Expected<Matcher> matcher = Matcher::create(variable);
  if (!matcher)
    return matcher.takeError();
  return (wants_wrong_value ? find_wrong_value : find_loss)(*this, *matcher, pass, source, folder);
}

} // namespace dwarfcov
