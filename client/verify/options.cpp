#include "client/verify/options.h"

#include <memory>

namespace dwarfcov::verify {

void add_command(Command program, llvm::Expected<ExitCode> (*action)(const Options &)) {
  auto options = std::make_shared<Options>();
  Command command = program.subcommand(
      "verify", "Run a program on this machine, and check the values that a debugger would show");
  command.option("files", options->files,
                 "The sources of one program; with none, programs are generated");
  command.option("--variants", options->variants,
                 "Variants to check, such as stock,best or small=-Os (default: all built in)");
  command.option("--target", options->target, "A target triple, such as aarch64-linux-gnu");
  command.option("--toolchain", options->toolchain, "A compiler on the path");
  command.choice("--format", options->format, {"text", "json"}, "How to print the result");
  command.option("--top", options->max_listed,
                 "Wrong values to list for each variant in text; 0 lists all");
  command.option("--keep", options->keep, "Leave the sources and executables in this folder");
  command.option("--readings", options->readings,
                 "Write every reading to this file, separated by tabs");
  command.option("--seed", options->seed, "The seed of the first generated program, from 1");
  command.option("--programs", options->programs,
                 "How many programs to generate (default: 10, or 1 with --seed)");
  command.option("--jobs", options->jobs,
                 "Generated programs to check at once (default: one for each core)");
  command.choice("--runner", options->runner, {"emulator", "process"},
                 "Run generated programs in Unicorn, or like yours: natively or in qemu-user");
  command.option("--arg", options->arguments, "An argument for your program; may be repeated");
  command.option("--timeout", options->timeout_seconds,
                 "Seconds that your program may take at full speed");
  command.option("--max-instructions", options->max_instructions,
                 "Instructions to step through in one run before giving up");
  command.trailing_flags(options->flags);
  command.on_run([options, action] { return action(*options); });
}

} // namespace dwarfcov::verify
