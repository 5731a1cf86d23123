// The command line of `dwarfcov verify`.
#pragma once

#include "client/cli/command.h"
#include "verify/options.h"

namespace dwarfcov::verify {

/// Whether to read settings. The helper program does not, since `dwarfcov` passes it every option.
enum class Settings { read, ignore };

/// Declares the command. Both `dwarfcov` and its helper program call this, with different actions.
Command add_command(Command program, Settings settings,
                    llvm::Expected<ExitCode> (*action)(const Options &));

/// The arguments that give the helper program these options.
std::vector<std::string> command_line_of(const Options &options);

} // namespace dwarfcov::verify
