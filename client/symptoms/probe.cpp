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
                                               "null-dereference",
                                               "return-stack-address",
                                               "return-type",
                                               "shift-count-negative",
                                               "shift-count-overflow",
                                               "uninitialized",
                                               "unsequenced"};

/// A reduced program that runs longer has come to loop.
constexpr std::chrono::seconds max_run_time(2);

std::string name_of(const v1::Filter &filter) {
  return filter.function() + ":" + filter.variable();
}

bool matches(const Matcher &matcher, llvm::StringRef function, llvm::StringRef variable) {
  return matcher.matches(FunctionKey{.name = function}) &&
         matcher.matches(VariableKey{.name = variable});
}

llvm::Expected<Symptom> find_loss(const Probe &probe, const Matcher &matcher,
                                  const v1::PassLog &log, const std::string &pass,
                                  const std::string &object) {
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

llvm::Error check_runs_cleanly(const Probe &probe, const std::string &source,
                               const std::string &folder) {
  std::string program = folder + "/sanitized";
  std::vector<std::string> command =
      probe.compiler({"-O0", "-g0", "-w", "-fsanitize=address,undefined",
                      "-fno-sanitize-recover=all", source, "-lm", "-o", program});
  if (language_of_file(source) == Language::cxx)
    command.emplace_back("-lstdc++");
  if (llvm::Error error = run_checked({.arguments = command, .stop = probe.stop}).takeError())
    return error;
  llvm::Expected<Outcome> outcome = run_process({.arguments = {program},
                                                 .directory = folder,
                                                 .environment = {{"ASAN_OPTIONS=detect_leaks=0"}},
                                                 .timeout = max_run_time,
                                                 .stop = probe.stop});
  if (!outcome)
    return outcome.takeError();
  if (llvm::StringRef log = outcome->err; outcome->end != Outcome::End::exited ||
                                          log.contains("Sanitizer") ||
                                          log.contains("runtime error"))
    return llvm::createStringError("with the sanitizers, the program " + outcome->describe_end() +
                                   "\n" + log.take_front(1000));
  return llvm::Error::success();
}

llvm::Expected<Symptom> find_wrong_value(const Probe &probe, const Matcher &matcher,
                                         const v1::PassLog &log, const std::string &pass,
                                         const std::string &source, const std::string &folder) {
  auto is_ours = [&](const v1::Finding &fault) {
    return matches(matcher, fault.linkage_name(), fault.variable());
  };
  auto not_wrong = [&] {
    return llvm::createStringError(
        "'" + name_of(probe.variable) + "' is not " +
        (pass.empty() ? "wrong in a run of the program" : "made wrong by " + pass));
  };
  // Most candidates fail here, before anything runs.
  if (!llvm::is_contained({"", "unexplained", "livedebugvalues"}, pass) &&
      llvm::none_of(log.faults(), [&](const v1::Finding &fault) {
        return is_ours(fault) && fault.pass() == pass;
      }))
    return not_wrong();
  Invocation verify{.arguments = {own_program(), "verify", source, "--variants", stock_variant,
                                  "--blame", "--format", "json", "--timeout",
                                  std::to_string(max_run_time.count()), "--keep", folder, "--"},
                    .directory = folder,
                    .stop = probe.stop};
  llvm::append_range(verify.arguments, probe.flags);
  llvm::Expected<Outcome> outcome = run_process(verify);
  if (!outcome)
    return outcome.takeError();
  if (outcome->end != Outcome::End::exited || outcome->code > 1)
    return within("--wrong needs a whole program that `verify` can check", outcome->check(verify));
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
    return not_wrong();
  if (llvm::Error error = check_runs_cleanly(probe, source, folder))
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

std::string own_program() { return llvm::sys::fs::getMainExecutable(nullptr, nullptr); }

std::vector<std::string> Probe::compiler(const std::vector<std::string> &more) const {
  std::vector<std::string> words = {std::string(default_toolchain), "-O2", "-g"};
  llvm::append_range(words, flags);
  llvm::append_range(words, more);
  return words;
}

llvm::Expected<Symptom> Probe::find(const std::string &source, const std::string &pass,
                                    const std::string &folder) const {
  llvm::Expected<Matcher> matcher = Matcher::create(variable);
  if (!matcher)
    return matcher.takeError();
  std::string object = folder + "/stock.o", log_file = folder + "/passes.json";
  std::vector<std::string> command =
      compiler({"-Wno-everything", "-fno-crash-diagnostics", "-c", source, "-o", object});
  for (const char *warning : undefined_behaviour)
    command.push_back(std::string("-Werror=") + warning);
  llvm::append_range(command,
                     plugin_flags(private_file(plugin_file),
                                  {"-dwarfcov-variant=stock", "-dwarfcov-explain=" + log_file,
                                   "-dwarfcov-assigned-lines=" + assigned_lines_beside(object)}));
  if (llvm::Error error = run_checked({.arguments = command, .stop = stop}).takeError())
    return error;
  v1::PassLog log;
  if (llvm::Error error = read_json(log_file, log))
    return error;
  return wants_wrong_value ? find_wrong_value(*this, *matcher, log, pass, source, folder)
                           : find_loss(*this, *matcher, log, pass, object);
}

} // namespace dwarfcov
