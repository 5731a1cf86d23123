// The helper program behind `dwarfcov verify`.
#include "client/verify/check.h"
#include "client/verify/render.h"
#include "client/verify/scoreboard.h"

#include "dwarfcov/v1/verify.pb.h"

#include <google/protobuf/util/json_util.h>

namespace dwarfcov::verify {
namespace {

llvm::Error validate(const Options &options) {
  if (options.files.empty() && !options.arguments.empty())
    return llvm::createStringError("--arg is for your own program; name its files");
  if (!options.files.empty() && (options.seed != 0 || options.programs != 0))
    return llvm::createStringError(
        "--seed and --programs are for generated programs; name no file");
  if (options.timeout_seconds == 0 || options.timeout_seconds > 1'000'000)
    return llvm::createStringError("--timeout is 1 to 1000000 seconds");
  if (options.max_instructions == 0)
    return llvm::createStringError("--max-instructions must be at least 1");
  return llvm::Error::success();
}

llvm::Error run_check(const Options &options, v1::VerifyReport &report) {
  llvm::Expected<Builder> builder = Builder::create(options);
  if (!builder)
    return builder.takeError();
  Workspace workspace;
  if (llvm::Error error = workspace.open(options.keep))
    return error;
  report.set_toolchain(options.toolchain);
  report.mutable_flags()->Add(builder->all_flags().begin(), builder->all_flags().end());
  for (const Variant &variant : builder->variants()) {
    v1::VariantVerdicts &row = *report.add_variants();
    row.set_name(variant.name);
    row.set_has_code_of_stock(true);
  }

  auto run = [&](llvm::raw_ostream *readings) {
    Check check = {options, *builder, workspace, report, readings};
    return check_generated_programs(check);
  };
  if (options.readings.empty())
    return run(nullptr);
  return llvm::writeToOutput(options.readings, [&](llvm::raw_ostream &out) {
    return run(&(out << Scoreboard::readings_header));
  });
}

void print_json(const v1::VerifyReport &report) {
  google::protobuf::util::JsonPrintOptions style;
  style.add_whitespace = true;
  style.always_print_primitive_fields = true;
  style.preserve_proto_field_names = true;
  std::string json;
  google::protobuf::util::MessageToJsonString(report, &json, style);
  llvm::outs() << json;
}

llvm::Expected<ExitCode> verify(const Options &options) {
  v1::VerifyReport report;
  if (llvm::Error error = validate(options))
    return error;
  if (llvm::Error error = run_check(options, report))
    return error;

  for (const v1::VerifyFailure &failure : report.failures())
    llvm::errs() << "dwarfcov: seed " << failure.seed() << ": " << failure.message() << "\n";
  if (report.programs() == 0)
    return ExitCode::run_failed;
  if (options.format == "json")
    print_json(report);
  else
    print_text(report, options, llvm::outs());
  if (!report.failures().empty())
    return ExitCode::run_failed;
  return report.wrong_values().empty() ? ExitCode::fine : ExitCode::finding;
}

} // namespace
} // namespace dwarfcov::verify

int main(int argc, char **argv) {
  using namespace dwarfcov;
  return run_command_line(argc, argv,
                          [](Command program) { verify::add_command(program, verify::verify); });
}
