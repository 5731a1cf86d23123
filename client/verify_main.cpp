// The helper program behind `dwarfcov verify`.
#include "client/cli/interrupts.h"
#include "client/cli/output.h"
#include "client/commands/verify_options.h"
#include "metrics/model/filter.h"
#include "report/describe_verify.h"
#include "support/files.h"
#include "support/output_file.h"
#include "toolchain/variant_table.h"
#include "verify/judge/check.h"

#include "client/symptoms/real_program.h"
#include "dwarfcov/v1/verify.pb.h"

#include "llvm/Support/MemoryBuffer.h"

namespace dwarfcov::verify {
namespace {

/// A native process steps this many in 7 seconds, and is stepped three or four times.
constexpr uint64_t default_step_budget = 150'000;

llvm::Error validate(const Options &options) {
  for (auto [name, is_given] : {std::pair("--arg", !options.arguments.empty()),
                                {"--input", !options.input.empty()},
                                {"--function", !options.functions.empty()},
                                {"--step-budget", options.step_budget != 0},
                                {"--blame", options.blame}})
    if (is_given && options.files.empty())
      return llvm::createStringError(name +
                                     llvm::Twine(" is for your own program; name its files"));
  if (!options.files.empty() && (options.seed != 0 || options.programs != 0))
    return llvm::createStringError(
        "--seed and --programs are for generated programs; name no file");
  for (const std::string &glob : options.functions)
    if (llvm::Error error = Matcher::compile(glob).takeError())
      return within("--function", std::move(error));
  if (options.timeout_seconds == 0 || options.timeout_seconds > 1'000'000)
    return llvm::createStringError("--timeout is 1 to 1000000 seconds");
  if (options.max_instructions == 0)
    return llvm::createStringError("--max-instructions must be at least 1");
  return llvm::Error::success();
}

llvm::Expected<std::string> read_input(const Options &options) {
  if (options.input.empty())
    return "";
  auto buffer = options.input == "-" ? llvm::MemoryBuffer::getSTDIN()
                                     : llvm::MemoryBuffer::getFileAsStream(options.input);
  if (!buffer)
    return llvm::createFileError(options.input, buffer.getError());
  return (*buffer)->getBuffer().str();
}

llvm::Error run_check(Options options, const std::string &input,
                      DisposableFolder::Method folder_method, v1::VerifyReport &report) {
  llvm::Expected<ScratchDirectory> scratch = ScratchDirectory::create();
  if (!scratch)
    return scratch.takeError();
  if (!options.build_directory.empty())
    if (llvm::Error error = read_build(options, scratch->path()))
      return error;
  llvm::Expected<Builder> builder = Builder::create(options);
  if (!builder)
    return builder.takeError();
  // Every run must get the same input, even from a pipe or from a file that the program rewrites.
  if (!options.input.empty()) {
    options.input = scratch->path() + "/input";
    if (llvm::Error error = write_file(options.input, input))
      return error;
  }
  std::string directory =
      options.keep.empty() ? scratch->path() : std::filesystem::absolute(options.keep).string();
  report.set_toolchain(options.toolchain);
  report.mutable_flags()->Add(builder->all_flags().begin(), builder->all_flags().end());
  for (const Variant &variant : builder->variants()) {
    v1::VariantVerdicts &row = *report.add_variants();
    row.set_name(variant.name);
    row.set_has_code_of_stock(true);
  }

  auto run = [&](llvm::raw_ostream *readings) {
    CheckContext check = {options, *builder, directory, report, readings, folder_method};
    return options.files.empty() ? check_generated_programs(check) : check_user_program(check);
  };
  if (options.readings.empty())
    return run(nullptr);
  return write_output_file(options.readings, [&](llvm::raw_ostream &out) {
    return run(&(out << VerdictRecorder::readings_header));
  });
}

llvm::Expected<ExitCode> verify(const Options &given) {
  if (llvm::Error error = validate(given))
    return error;
  // The input is read before we catch Ctrl-C, which must still be able to end a wait for it.
  llvm::Expected<std::string> input = read_input(given);
  if (!input)
    return input.takeError();
  DisposableFolder::Method folder_method =
      given.files.empty() ? DisposableFolder::Method::copy : DisposableFolder::choose_method();
  Interrupts interrupts;
  Options options = given;
  if (options.step_budget == 0 && (!options.build_directory.empty() || !options.functions.empty()))
    options.step_budget = default_step_budget;
  options.interrupt = interrupts.token();
  v1::VerifyReport report;
  llvm::Error error = run_check(options, *input, folder_method, report);
  if (options.interrupt.stop_requested()) {
    llvm::consumeError(std::move(error));
    return fail(ErrorKind::run_failed, "interrupted");
  }
  if (error)
    return error;

  for (const v1::VerifyFailure &failure : report.failures())
    tell("error: seed " + llvm::Twine(failure.seed()) + ": " + failure.message());
  if (report.programs() == 0)
    return ExitCode::run_failed;
  if (report.instructions() == 0)
    tell("note: the program ran no statement with a variable in scope, so nothing was checked");
  OutputOptions{options.format}.print(report, options);
  if (!report.failures().empty())
    return ExitCode::run_failed;
  // stock always runs, for comparison, but its faults count only if it was asked for.
  std::vector<std::string> asked = split_variant_list(options.variants);
  bool stock_counts = asked.empty() || llvm::any_of(asked, [](llvm::StringRef name) {
                        return name.equals_insensitive(stock_variant);
                      });
  bool is_wrong = llvm::any_of(report.variants(), [&](const v1::VariantVerdicts &row) {
    return row.wrong() != 0 && (stock_counts || row.name() != stock_variant);
  });
  return is_wrong ? ExitCode::finding : ExitCode::fine;
}

} // namespace
} // namespace dwarfcov::verify

int main(int argc, char **argv) {
  using namespace dwarfcov;
  return run_command_line(argc, argv, [](Command program) {
    verify::add_command(program, verify::Settings::ignore, verify::verify);
  });
}
