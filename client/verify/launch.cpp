// `dwarfcov verify` hands over to a helper program, so that the other commands do not pay for
// loading an emulator, and the binary that serves has no code that runs a user's program.
#include "client/commands.h"
#include "client/verify/options.h"
#include "server/compile/installation.h"

#include <cstring>
#include <fstream>
#include <unistd.h>

namespace dwarfcov {

void add_verify(Command program) {
  verify::add_command(program, [](const verify::Options &) -> llvm::Expected<ExitCode> {
    std::vector<std::string> words;
    std::ifstream command_line("/proc/self/cmdline");
    for (std::string word; std::getline(command_line, word, '\0');)
      words.push_back(word);
    std::vector<char *> arguments(words.size() + 1);
    std::ranges::transform(words, arguments.begin(), [](std::string &word) { return word.data(); });

    std::string helper = private_file("dwarfcov-verify");
    execv(helper.c_str(), arguments.data());
    return llvm::createStringError("cannot run " + helper + ": " + std::strerror(errno) +
                                   "; build or install dwarfcov again");
  });
}

} // namespace dwarfcov
