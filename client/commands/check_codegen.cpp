#include "client/commands/commands.h"
#include "client/connection/audits.h"
#include "client/connection/measuring.h"
#include "toolchain/variant_table.h"

namespace dwarfcov {

void add_check_codegen(Command program) {
  struct Options {
    MeasureCommandOptions measure = {
        .variants = {stock_variant}, .audits = {"check-codegen"}, .record = false};
    uint64_t limit = 10;
  };
  auto options = std::make_shared<Options>();
  Command command = program.subcommand("check-codegen", "Check that -g does not change the code");
  options->measure.add_to(command);
  options->measure.add_pass_plugins(command);
  command.option("--limit", options->limit, "How many differing functions to show; 0 for all");
  command.flag("--record", options->measure.record, "Keep the run in its series, as measure does");
  command.on_run([options] {
    return measure_and_print(
        options->measure,
        [&](Connection &connection, const v1::Run &run, ExitCode code) -> llvm::Expected<ExitCode> {
          llvm::Expected<v1::AuditReport> report =
              fetch_audit(connection, run, stock_variant, "check-codegen", {}, options->limit);
          if (!report)
            return report.takeError();
          options->measure.output.print(*report);
          return code;
        });
  });
}

} // namespace dwarfcov
