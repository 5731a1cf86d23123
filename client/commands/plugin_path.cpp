#include "client/commands/commands.h"
#include "support/installation.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/raw_ostream.h"

namespace dwarfcov {

void add_plugin_path(Command program) {
  program.subcommand("plugin-path", "Print the path of the clang plugin")
      .on_run([]() -> llvm::Expected<ExitCode> {
        std::string path = private_file(plugin_file);
        if (!llvm::sys::fs::exists(path))
          return llvm::createStringError(path + " is missing; build or install dwarfcov again");
        llvm::outs() << path << "\n";
        return ExitCode::fine;
      });
}

} // namespace dwarfcov
