// One list of verify's options serves both to parse them and to pass them on to the helper program.
#include "client/commands/verify_options.h"

namespace dwarfcov::verify {
namespace {

using Words = std::vector<std::string>;

void for_each_option(auto &options, auto visit) {
  visit("--build-dir", options.build_directory,
        "The directory of compile_commands.json, for the files' flags and the rest of the program");
  visit("--function", options.functions,
        "Step only the functions that match this glob; may be repeated");
  visit("--variants", options.variants,
        "Variants to check, such as stock,best or small=-Os (default: all built in)");
  visit("--target", options.target, "A target triple, such as aarch64-linux-gnu");
  visit("--toolchain", options.toolchain, "A compiler on the path");
  visit("--format", options.format, "How to print the result", Words{"text", "json", "markdown"});
  visit("--top", options.max_listed,
        "Wrong values to list for each variant, and hot functions; 0 lists all");
  visit("--keep", options.keep, "Leave the sources and executables in this folder");
  visit("--readings", options.readings, "Write every reading to this file, separated by tabs");
  visit("--seed", options.seed, "The seed of the first generated program, from 1");
  visit("--programs", options.programs,
        "How many programs to generate (default: 10, or 1 with --seed)");
  visit("--jobs", options.jobs, "Generated programs to check at once (default: one for each core)");
  visit("--runner", options.runner,
        "Run generated programs in an emulator, or like yours: natively or in qemu-user",
        Words{"emulator", "process"});
  visit("--arg", options.arguments, "An argument for your program; may be repeated");
  visit("--input", options.input,
        "A file that each run of your program reads as its standard input; - passes on ours");
  visit("--timeout", options.timeout_seconds, "Seconds that your program may take at full speed");
  visit("--max-instructions", options.max_instructions,
        "Instructions to step through in one run before giving up");
  visit("--step-budget", options.step_budget,
        "Instructions that the functions share; one that has had its share runs at full speed "
        "(default: 150000 with -p or --function, else no limit)");
}

Words values_of(const Words &values) { return values; }
Words values_of(const std::string &value) { return {value}; }
Words values_of(uint64_t value) { return {std::to_string(value)}; }

} // namespace

Command add_command(Command program, Settings settings,
                    llvm::Expected<ExitCode> (*action)(const Options &)) {
  auto options = std::make_shared<Options>();
  Command command = program.subcommand(
      "verify", "Run a program on this machine, and check the values that a debugger would show");
  command.option("files", options->files,
                 "The sources of one program; with none, programs are generated");
  for_each_option(
      *options, [&](const char *name, auto &value, const char *help, const auto &...choices) {
        bool is_build = name == std::string("--build-dir");
        if constexpr (sizeof...(choices) == 0)
          command.option(is_build ? "-p,--build-dir" : name, value, help);
        else
          command.choice(name, value, choices..., help);
        // In a settings file, these two are meant for `measure` and the gate.
        if (settings == Settings::ignore || is_build || name == std::string("--function"))
          command.only_on_command_line(name);
      });
  command.flag("--blame", options->blame, "Also name the pass that made each value wrong");
  command.only_on_command_line("--blame");
  command.trailing_flags(options->flags);
  command.on_run([options, action] { return action(*options); });
  return command;
}

Words command_line_of(const Options &options) {
  Words words = {"verify"};
  words.insert(words.end(), options.files.begin(), options.files.end());
  for_each_option(options, [&](const std::string &name, const auto &value, const auto &...) {
    for (const std::string &text : values_of(value)) {
      if (text.empty())
        words.insert(words.end(), {name, ""});
      else
        words.push_back((name + "=").append(text));
    }
  });
  if (options.blame)
    words.emplace_back("--blame");
  words.emplace_back("--");
  words.insert(words.end(), options.flags.begin(), options.flags.end());
  return words;
}

} // namespace dwarfcov::verify
