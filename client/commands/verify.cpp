// `dwarfcov verify` hands over to a helper program, so that the other commands do not pay for
// loading an emulator, and the binary that serves has no code that runs a user's program.
#include "client/commands/commands.h"
#include "client/commands/verify_options.h"
#include "client/sources/work_tree.h"
#include "support/installation.h"
#include "support/process.h"

#include <cstring>
#include <unistd.h>

namespace dwarfcov {

void add_verify(Command program) {
  using verify::Options, verify::Settings;
  Command command = verify::add_command(
      program, Settings::read, [](const Options &options) -> llvm::Expected<ExitCode> {
        std::string helper = private_file("dwarfcov-verify");
        std::vector<std::string> words = command_line_of(options);
        words.insert(words.begin(), helper);

        for (const char *name : secret_variables)
          unsetenv(name);
        execv(helper.c_str(), c_strings(words).data());
        return llvm::createStringError("cannot run " + helper + ": " + std::strerror(errno) +
                                       "; build or install dwarfcov again");
      });
  for (const char *name : {"--readings", "--keep"})
    command.validate(name, check_output_path);
}

} // namespace dwarfcov
