#include "client/commands/commands.h"
#include "client/connection/measuring.h"

namespace dwarfcov {

void add_measure(Command program) {
  auto options = std::make_shared<MeasureCommandOptions>();
  Command command =
      program.subcommand("measure", "Compile sources in each variant, and record the result");
  options->add_to(command);
  options->add_variants_and_audits(command);
  command.on_run([options] {
    return measure_and_print(*options, [&](Connection &, const v1::Run &run, ExitCode code) {
      options->output.print(run);
      return code;
    });
  });
}

} // namespace dwarfcov
