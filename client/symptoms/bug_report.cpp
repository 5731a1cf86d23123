#include "client/symptoms/bug_report.h"

#include "metrics/frames/frame_reader.h"
#include "report/document.h"
#include "support/files.h"
#include "support/text.h"
#include "toolchain/flags.h"

#include "llvm/ADT/StringExtras.h"

namespace dwarfcov {
namespace {

using Words = std::vector<std::string>;

constexpr size_t max_listed_runs = 3;

Words lines_of(llvm::StringRef text) {
  auto lines = llvm::map_range(llvm::split(text.trim('\n'), '\n'), as_text);
  return {lines.begin(), lines.end()};
}

std::string hex(uint64_t address) { return "0x" + llvm::utohexstr(address, /*LowerCase=*/true); }

class Writer {
public:
  Writer(Probe probe, const Symptom &symptom, const std::string &source, const std::string &folder)
      : probe(std::move(probe)), symptom(symptom), source(source), folder(folder) {}

  llvm::Expected<std::string> write() {
    llvm::Expected<std::string> text = read_file(folder + "/" + source);
    if (!text)
      return text.takeError();
    bool is_known = symptom.pass != "unexplained";
    document.heading(
        (is_known ? symptom.pass : "Optimization") +
        (probe.wants_wrong_value ? " leaves a wrong value in '" : " loses the variable '") +
        symptom.variable + "' of " + symptom.function);
    document.listing(lines_of(llvm::StringRef(output_of({probe.compiler({})[0], "--version"}))
                                  .split("\nInstalledDir")
                                  .first));
    document.heading(source);
    document.listing(lines_of(*text));
    document.heading("What gdb shows, and should show");
    if (probe.wants_wrong_value)
      add_wrong_value();
    else
      add_loss();
    if (is_known && symptom.pass != "front end" && symptom.pass != "asm-printer")
      add_pass();
    return document.markdown();
  }

private:
  std::string output_of(const Words &command) const {
    llvm::Expected<Outcome> outcome =
        run_process({.arguments = command,
                     .directory = folder,
                     .environment = environment_without({"DEBUGINFOD_URLS"}),
                     .timeout = std::chrono::seconds(60)});
    return outcome ? outcome->out + outcome->err : llvm::toString(outcome.takeError());
  }

  Words session_of(const Words &build, const Words &commands) {
    Words gdb = {"gdb", "-nx", "-batch"};
    for (const std::string &command : commands)
      gdb.insert(gdb.end(), {"-ex", command});
    gdb.emplace_back("./reduced");
    Words session = {"$ " + shell_text(build), "$ " + shell_text(gdb)};
    output_of(build);
    for (const std::string &line : lines_of(output_of(gdb)))
      if (!line.empty() && !llvm::StringRef(line).contains("thread_db"))
        session.push_back(line);
    return session;
  }

  void add_wrong_value() {
    const v1::WrongValue &wrong = symptom.wrong;
    Words build = probe.compiler({source, "-lm", "-no-pie", "-o", "reduced"});
    if (language_of_file(source) == Language::cxx)
      build.emplace_back("-lstdc++");
    // `verify` links more into its program, so its addresses are not these.
    std::vector<LocatedFrame> frames =
        llvm::expectedToOptional(frames_at(folder + "/stock.elf", hex(wrong.stop_address()), {}, 1))
            .value_or(FramesAt())
            .frames;
    std::string name = symptom.variable + wrong.member();
    Words commands = {"break *" + symbolic(wrong.stop_address(), frames),
                      "ignore 1 " + std::to_string(wrong.stop_count() - 1), "run",
                      "frame function " + symptom.function, "print " + name};
    // This is the return address, and a backtrace reads the frame one byte before it.
    if (wrong.frame() != 0 && wrong.stop_address() == wrong.address())
      commands.insert(commands.end() - 2, "set $pc = $pc - 1");
    Words session = session_of(build, commands);
    // If the program only inlines the function, `verify` has judged the copy for other callers.
    if (!llvm::StringRef(session.back()).starts_with("$1") && !frames.empty()) {
      Words out_of_line = {"-mllvm",
                           "-force-attribute=" + frames.back().frame.linkage_name() + ":noinline"};
      llvm::append_range(build, out_of_line);
      llvm::append_range(probe.flags, out_of_line);
      session = session_of(build, commands);
    }
    document.listing(std::move(session));
    document.paragraph("On line " + std::to_string(wrong.line()) + ", " + name + " should be " +
                       (wrong.reason() == v1::WrongValue::NOT_CURRENT
                            ? "what it was before the call"
                            : wrong.expected()) +
                       ", as it is without optimization, or else <optimized out>. The program runs "
                       "cleanly with -fsanitize=address,undefined.");
  }

  /// Returns `address` of verify's program as FUNCTION+OFFSET.
  std::string symbolic(uint64_t address, const std::vector<LocatedFrame> &frames) const {
    if (frames.empty())
      return hex(address);
    const std::string &name = frames.back().frame.linkage_name();
    auto start = llvm::expectedToOptional(frames_at(folder + "/stock.elf", name, {}, 1));
    return start ? name + "+" + std::to_string(address - start->frames.front().frame.address())
                 : hex(address);
  }

  void add_loss() {
    uint32_t line = symptom.loss.lines(0);
    Words build = probe.compiler({source, "-static", "-nostdlib", "-fuse-ld=lld",
                                  "-Wl,-e,0,--unresolved-symbols=ignore-all", "-o", "reduced"});
    document.listing(session_of(build, {"info scope " + source + ":" + std::to_string(line),
                                        "info line " + source + ":" + std::to_string(line)}));
    document.paragraph((symptom.is_during_call ? "During the call on line " : "On line ") +
                       std::to_string(line) + ", " + symptom.variable +
                       " is in scope and has been assigned, but has no usable location, so gdb " +
                       (symptom.is_during_call ? "shows <optimized out> or garbage in a backtrace"
                                               : "prints <optimized out>") +
                       ". It should print the value, as it does without optimization.");
  }

  void add_pass() {
    bool is_allocation = symptom.pass == "regalloc";
    Words command =
        probe.compiler({"-w", "-c", source, "-o", "/dev/null", "-fno-discard-value-names", "-mllvm",
                        "-print-before=" + (is_allocation ? "greedy" : symptom.pass), "-mllvm",
                        "-print-after=" + (is_allocation ? "virtregrewriter" : symptom.pass)});
    document.heading("Before and after " + symptom.pass);
    document.listing({"$ " + shell_text(command)});
    // This numbers the runs of the passes.
    command.insert(command.end(), {"-mllvm", "-opt-bisect-limit=-1"});
    std::string output = output_of(command);
    llvm::SmallVector<llvm::StringRef> dumps;
    llvm::StringRef(output).split(dumps, "*** IR Dump ");
    auto code_of = [](llvm::StringRef dump) {
      return dump.split('\n').second.split("BISECT: ").first.rtrim(";#\n ");
    };
    // Each is the position of a run's first dump.
    std::vector<size_t> runs;
    for (size_t at = 1; at + 1 < dumps.size(); ++at)
      if (dumps[at].starts_with("Before") && dumps[at + 1].starts_with("After") &&
          code_of(dumps[at]) != code_of(dumps[at + 1]))
        runs.push_back(at);
    auto is_guilty = [&](size_t at) {
      unsigned number = 0;
      auto is_blamed_after = [&](unsigned count) {
        return probe.is_blamed_after(count, symptom, folder + "/" + source, folder);
      };
      return !dumps[at - 1]
                  .rsplit("BISECT: running pass (")
                  .second.split(')')
                  .first.getAsInteger(10, number) &&
             is_blamed_after(number) && !is_blamed_after(number - 1);
    };
    auto is_of_function = [&](size_t at) {
      return dumps[at].split('{').first.contains(symptom.linkage_name);
    };
    if (auto guilty = llvm::find_if(runs, is_guilty); guilty != runs.end())
      runs = {*guilty};
    // An inlined function's variable is in its caller's code.
    else if (llvm::any_of(runs, is_of_function))
      std::erase_if(runs, std::not_fn(is_of_function));
    for (size_t at : llvm::ArrayRef(runs).take_front(max_listed_runs))
      for (llvm::StringRef dump : {dumps[at], dumps[at + 1]}) {
        document.paragraph(dump.split(" ***").first.str());
        document.listing(lines_of(code_of(dump)));
      }
  }

  /// Its flags are those of the listed commands.
  Probe probe;
  const Symptom &symptom;
  const std::string &source;
  const std::string &folder;
  Document document;
};

} // namespace

llvm::Expected<std::string> write_bug_report(const Probe &probe, const Symptom &symptom,
                                             const std::string &source, const std::string &folder) {
  return Writer(probe, symptom, source, folder).write();
}

} // namespace dwarfcov
