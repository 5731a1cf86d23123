#include "client/symptoms/reducer.h"

#include "client/symptoms/source_edits.h"
#include "support/console.h"
#include "support/files.h"
#include "support/installation.h"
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
constexpr const char *formatter = source_formatter.name;
constexpr const char *style = "--style={BasedOnStyle: LLVM, ColumnLimit: 100, "
                              "AllowShortFunctionsOnASingleLine: None, MaxEmptyLinesToKeep: 0}";

/// Nobody has read the programs that a reducer makes.
constexpr const char *sandbox =
    R"(bwrap --ro-bind / / --dev /dev --proc /proc --bind "$PWD" "$PWD" --unshare-all --die-with-parent)";

/// Most runs of lines that C-Vise removes leave a bracket unmatched, and awk starts in a twentieth
/// of the compiler's time.
constexpr const char *bracket_test =
    R"sh(awk '{ gsub(/"([^"\\]|\\.)*"|\047([^\047\\]|\\.)*\047/, "")
  curly += gsub(/[{]/, "") - gsub(/[}]/, ""); round += gsub(/[(]/, "") - gsub(/[)]/, "")
} END { exit curly || round }')sh";

/// With these, no function is inlined or looked into, so a call outlasts its callee's body.
constexpr const char *opaque_calls[] = {"-fPIC", "-fsemantic-interposition"};

/// A source of this many lines fits a screen, and its expressions may keep their meaning.
constexpr size_t screen_lines = 24;
constexpr int max_rounds = 10;

// These are C-Vise's passes. Its own schedule spends most of its time on single tokens, which saves
// few lines and garbles the rest. A candidate that passes costs the most, so the passes that cut
// most at a time come first.
constexpr const char *declaration_passes = "lines:0 lines:0";
constexpr const char *unused_function_passes =
    "clangbinarysearch:remove-unused-function clangbinarysearch:remove-unused-function";
/// A whole program needs its bodies.
constexpr const char *body_passes =
    "clangbinarysearch:remove-unused-function clangbinarysearch:replace-function-def-with-decl ";
constexpr const char *code_passes =
    "clangbinarysearch:remove-unused-function clangbinarysearch:remove-unused-var lines:0 lines:1 "
    "clangbinarysearch:remove-unused-function lines:2 lines:3 lines:10 balanced:curly3 "
    "clangbinarysearch:remove-unused-enum-member clang:remove-unused-field clang:simplify-if "
    "clang:callexpr-to-value clang:return-void balanced:curly balanced:curly-only "
    "clang:replace-simple-typedef ternary:b ternary:c";
/// These are for a source that the others leave longer than a screen.
constexpr const char *fine_passes =
    "clang:param-to-local balanced:parens-to-zero clex:rm-toks-8 "
    "clangbinarysearch:remove-unused-var lines:10 clang:combine-local-var";

/// Returns a schedule that runs each pass once.
std::string to_json(llvm::StringRef passes) {
  llvm::json::Array entries;
  for (llvm::StringRef entry : llvm::split(passes, ' ')) {
    auto [pass, argument] = entry.split(':');
    entries.push_back(llvm::json::Object{{"pass", pass}, {"arg", argument}});
  }
  return llvm::formatv("{0}", llvm::json::Value(llvm::json::Object{{"first", std::move(entries)},
                                                                   {"main", llvm::json::Array()},
                                                                   {"last", llvm::json::Array()}}));
}

std::string name_of(const Reducer &reducer) { return fs::path(reducer.best).filename(); }

llvm::Error run_cvise(const Reducer &reducer, llvm::StringRef schedule, const std::string &script) {
  std::string test = reducer.work + "/test.sh", passes = reducer.work + "/schedule.json";
  if (llvm::Error error = llvm::joinErrors(write_file(test, "#!/bin/sh -e\n" + script),
                                           write_file(passes, to_json(schedule))))
    return error;
  fs::permissions(test, fs::perms::owner_all);
  Invocation cvise{.arguments = {"cvise", "--tidy", "--shaddap", "--skip-key-off", "--timeout=120",
                                 "--clang-delta-std=c++2b", "--pass-group-file=" + passes,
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
  return run_cvise(reducer, declaration_passes,
                   compile + " part.ll\ncmp part.ll " + shell_text({reducer.work + "/whole.ll"}) +
                       "\n");
}

/// Returns the command that tests the file `tested`, in the current folder.
std::string still_command(const Reducer &reducer, const std::string &tested) {
  const Probe &probe = reducer.probe;
  std::vector<std::string> still = {
      own_program(), "reduce",
      tested,        "--still",
      reducer.pass,  probe.wants_wrong_value ? "--wrong" : "--lost",
      "--variable",  probe.variable.function() + ":" + probe.variable.variable(),
      "--effort",    std::to_string(probe.effort),
      "--"};
  llvm::append_range(still, probe.flags);
  return llvm::join_items(' ', "TMPDIR=$PWD", probe.wants_wrong_value ? sandbox : "",
                          shell_text(still));
}

llvm::Error run_script(const Reducer &reducer, const std::string &script) {
  return run_checked({.arguments = {"sh", "-ec", script},
                      .directory = reducer.work,
                      .stop = reducer.probe.stop})
      .takeError();
}

llvm::Error check_symptom(const Reducer &reducer, const std::string &file) {
  return run_script(reducer, still_command(reducer, file));
}

/// Returns C-Vise's test. It rejects a candidate as cheaply as it can, and tests none twice.
std::string symptom_test(const Reducer &reducer, bool formats) {
  // The count knows no raw strings, for one.
  bool counts_brackets =
      !llvm::errorToBool(run_script(reducer, bracket_test + (" <" + name_of(reducer))));
  std::string name = name_of(reducer), tested = "tested-" + name;
  return llvm::formatv(R"sh(best={0}
{1} <{2}
seen={3}/$({4} <{2} | md5sum | cut -c-32)
[ ! -e "$seen.shows" ] || exit 0
[ ! -e "$seen.fails" ]
{5} && {6} {2} >{7} && {8} || {{
  [ $? -gt 2 ] || : >"$seen.fails"
  exit 1
}
set -- $(wc -lc <{7}) $(wc -lc <"$best")
if [ $1 -lt $3 ] || [ $1 -eq $3 -a $2 -lt $4 ]; then
  cp {7} "$best.$$"
  mv "$best.$$" "$best"
fi
: >"$seen.shows"
)sh",
                       shell_text({reducer.best}), counts_brackets ? bracket_test : ":", name,
                       shell_text({reducer.work}), formats ? "tr -d ' \\t\\n'" : "cat",
                       shell_text(reducer.probe.strict_compiler({"-fsyntax-only", name})),
                       formats ? shell_text({formatter, style}) : "cat", tested,
                       still_command(reducer, tested));
}

using Edit = std::string (*)(std::string source, SourceTest accepts);

/// Lays out the source afresh, and has `edit` try its own candidates with C-Vise's test.
llvm::Error run_edit(const Reducer &reducer, Edit edit, const std::string &test) {
  std::string source = reducer.work + "/" + name_of(reducer);
  llvm::Expected<Outcome> formatted = run_checked({.arguments = {formatter, style, source}});
  if (!formatted)
    return formatted.takeError();
  std::string edited = edit(formatted->out, [&](const std::string &text) {
    return !llvm::errorToBool(write_file(source, text)) &&
           !llvm::errorToBool(run_script(reducer, test));
  });
  return write_file(source, edited);
}

llvm::Error run_rounds(const Reducer &reducer, bool formats) {
  std::string test = symptom_test(reducer, formats);
  bool is_whole_program = reducer.probe.wants_wrong_value;
  // Each stub costs a run, so none should be made for a function that nothing calls.
  if (is_whole_program)
    if (llvm::Error error = run_cvise(reducer, unused_function_passes, test))
      return error;
  if (formats)
    if (llvm::Error error = run_edit(reducer, with_external_functions, test))
      return error;
  if (formats && is_whole_program)
    if (llvm::Error error = run_edit(reducer, with_stubs, test))
      return error;
  auto size = [&] { return std::pair(count_lines(reducer.best), fs::file_size(reducer.best)); };
  for (int round = 0; round < max_rounds; ++round) {
    auto before = size();
    if (llvm::Error error = run_cvise(
            reducer, (is_whole_program ? "" : body_passes) + std::string(code_passes), test))
      return error;
    // The edits that follow make small steps, and wait until the large ones are made.
    size_t lines = size().first;
    if (lines > screen_lines && lines * 2 > before.first && formats)
      if (llvm::Error error = run_edit(reducer, with_shorter_expressions, test))
        return error;
    if (lines > screen_lines && size() == before)
      if (llvm::Error error = run_cvise(reducer, fine_passes, test))
        return error;
    if (size() == before)
      break;
  }
  return llvm::Error::success();
}

} // namespace

size_t count_lines(const std::string &path) {
  return llvm::count(llvm::expectedToOptional(read_file(path)).value_or(""), '\n');
}

llvm::Error Reducer::check_programs() {
  for (SystemProgram program : programs_of_reduce)
    if (!llvm::sys::findProgramByName(program.name))
      return llvm::createStringError("cannot find " + llvm::Twine(program.name) + "; install it");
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
  bool formats = !llvm::errorToBool(check_symptom(*this, source));
  if (!formats)
    fs::copy_file(best, source, fs::copy_options::overwrite_existing);
  // C-Vise exits with 0 if its test fails from the start.
  if (llvm::Error error =
          formats ? write_output_file(best, formatted->out) : check_symptom(*this, source))
    return error;
  if (probe.wants_wrong_value) {
    std::vector<std::string> own_flags = probe.flags;
    llvm::append_range(probe.flags, opaque_calls);
    if (llvm::errorToBool(check_symptom(*this, source)))
      probe.flags = own_flags;
  }
  return run_rounds(*this, formats);
}

void Reducer::restore_flags(const std::vector<std::string> &flags) const {
  std::vector<std::string> used = std::exchange(probe.flags, flags);
  if (used != flags && llvm::errorToBool(check_symptom(*this, best)))
    probe.flags = used;
}

} // namespace dwarfcov
