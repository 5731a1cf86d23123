#include "client/symptoms/reducer.h"

#include "support/console.h"
#include "support/files.h"
#include "support/output_file.h"
#include "support/retry.h"
#include "support/text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Program.h"

#include <thread>

namespace dwarfcov {
namespace {

namespace fs = std::filesystem;

/// Symptoms depend on lines, and C-Vise joins them. So each candidate is laid out afresh.
constexpr const char *formatter = "clang-format-22";
constexpr const char *style =
    "--style={BasedOnStyle: LLVM, ColumnLimit: 100, AllowShortFunctionsOnASingleLine: None}";

/// Nobody has read the programs that a reducer makes.
constexpr const char *sandbox =
    R"(bwrap --ro-bind / / --dev /dev --proc /proc --bind "$PWD" "$PWD" --unshare-all --die-with-parent)";

/// C-Vise runs the first passes once, and the main ones until nothing shrinks. Its own schedule
/// spends most of its time on single tokens, which saves few lines and garbles the rest.
struct Schedule {
  llvm::StringRef first, main;
};
constexpr Schedule for_declarations = {"lines:0 lines:0", ""};
constexpr Schedule for_code = {
    "clangbinarysearch:replace-function-def-with-decl clangbinarysearch:remove-unused-function "
    "balanced:curly-inside "
    "clang:callexpr-to-value clangbinarysearch:remove-unused-function lines:0 lines:1",
    "lines:10 clangbinarysearch:remove-unused-var clangbinarysearch:remove-unused-enum-member "
    "clangbinarysearch:replace-function-def-with-decl clangbinarysearch:remove-unused-function "
    "clang:simplify-if clang:callexpr-to-value clang:return-void clang:simple-inliner "
    "clang:param-to-local "
    "balanced:parens-to-zero balanced:curly balanced:curly-only lines:1 lines:2 lines:3 "
    "clang:remove-unused-field "
    "clang:replace-simple-typedef ternary:b ternary:c clex:rm-toks-16 clex:rm-toks-8 lines:0"};

std::string to_json(const Schedule &schedule) {
  auto passes = [](llvm::StringRef list) {
    llvm::json::Array entries;
    for (llvm::StringRef entry : llvm::split(list, ' '))
      if (auto [pass, argument] = entry.split(':'); !pass.empty())
        entries.push_back(llvm::json::Object{{"pass", pass}, {"arg", argument}});
    return entries;
  };
  return llvm::formatv("{0}",
                       llvm::json::Value(llvm::json::Object{{"first", passes(schedule.first)},
                                                            {"main", passes(schedule.main)},
                                                            {"last", passes("")}}));
}

std::string name_of(const Reducer &reducer) { return fs::path(reducer.best).filename(); }

llvm::Error run_cvise(const Reducer &reducer, const Schedule &schedule, const std::string &script) {
  std::string test = reducer.work + "/test.sh", passes = reducer.work + "/schedule.json";
  if (llvm::Error error = llvm::joinErrors(write_file(test, "#!/bin/sh -e\n" + script),
                                           write_file(passes, to_json(schedule))))
    return error;
  fs::permissions(test, fs::perms::owner_all);
  Invocation cvise{.arguments = {"cvise", "--tidy", "--shaddap", "--skip-key-off", "--timeout=120",
                                 "--pass-group-file=" + passes,
                                 "--n=" + std::to_string(reducer.jobs), test, name_of(reducer)},
                   .directory = reducer.work,
                   .environment = environment_without({"TMPDIR"}),
                   .timeout = std::chrono::days(7),
                   .stop = reducer.probe.stop};
  cvise.environment->push_back("TMPDIR=" + reducer.work);
  return run_checked(cvise).takeError();
}

/// Most of a preprocessed source is declarations that no code uses. To drop those, it is enough
/// that the unoptimized code stays the same, which is far quicker to test than the symptom.
llvm::Error drop_unused_declarations(const Reducer &reducer) {
  std::string compile = shell_text(
      reducer.probe.compiler({"-O0", "-g0", "-w", "-S", "-emit-llvm", name_of(reducer), "-o"}));
  if (llvm::Error error =
          run_checked({.arguments = {"sh", "-c", compile + " whole.ll"}, .directory = reducer.work})
              .takeError())
    return error;
  return run_cvise(reducer, for_declarations,
                   compile + " part.ll\ncmp part.ll " + shell_text({reducer.work + "/whole.ll"}) +
                       "\n");
}

std::string symptom_test(const Reducer &reducer, bool formats) {
  const Probe &probe = reducer.probe;
  std::string name = name_of(reducer), tested = "tested-" + name;
  std::vector<std::string> still = {
      own_program(), "reduce",
      tested,        "--still",
      reducer.pass,  probe.wants_wrong_value ? "--wrong" : "--lost",
      "--variable",  probe.variable.function() + ":" + probe.variable.variable(),
      "--"};
  llvm::append_range(still, probe.flags);
  return llvm::formatv(R"sh(best={0}
{1}
{2} {3} >{4}
TMPDIR=$PWD {5} {6}
if [ "$(wc -c <{4})" -lt "$(wc -c <"$best")" ]; then
  cp {4} "$best.$$"
  mv "$best.$$" "$best"
fi
)sh",
                       shell_text({reducer.best}),
                       shell_text(probe.compiler({"-fsyntax-only", "-w", name})),
                       formats ? shell_text({formatter, style}) : "cat", name, tested,
                       probe.wants_wrong_value ? sandbox : "", shell_text(still));
}

} // namespace

size_t count_lines(const std::string &path) {
  return llvm::count(llvm::expectedToOptional(read_file(path)).value_or(""), '\n');
}

llvm::Error Reducer::check_programs() {
  for (const char *program : {"cvise", formatter, "gdb"})
    if (!llvm::sys::findProgramByName(program))
      return llvm::createStringError("cannot find " + llvm::Twine(program) + "; install it");
  return llvm::Error::success();
}

llvm::Error Reducer::run() const {
  std::jthread progress([&](const std::stop_token &done) {
    for (size_t shown = count_lines(best); pause_for(std::chrono::seconds(2), done);)
      if (size_t lines = count_lines(best); lines < shown)
        tell("Reducing: " + count_text(shown = lines, "line"));
  });
  std::string source = work + "/" + name_of(*this);
  if (llvm::Error error = drop_unused_declarations(*this))
    return error;
  llvm::Expected<Outcome> formatted = run_checked({.arguments = {formatter, style, source}});
  if (llvm::Error error = formatted ? write_file(source, formatted->out) : formatted.takeError())
    return error;
  // A symptom may need the lines as they were written.
  bool formats = !llvm::errorToBool(probe.find(source, pass, work).takeError());
  if (!formats)
    fs::copy_file(best, source, fs::copy_options::overwrite_existing);
  else if (llvm::Error error = write_output_file(best, formatted->out))
    return error;
  return run_cvise(*this, for_code, symptom_test(*this, formats));
}

} // namespace dwarfcov
