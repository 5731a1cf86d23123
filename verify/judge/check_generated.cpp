// Checks generated programs: generates, builds, runs and judges each seed, several at a time, and
// adds the results up in one report.
#include "support/console.h"
#include "support/files.h"
#include "support/parallel.h"
#include "verify/judge/check.h"
#include "verify/judge/judge_generated.h"
#include "verify/run/emulator.h"
#include "verify/run/tracee.h"

#include "dwarfcov/v1/verify.pb.h"

#include "llvm/Support/Path.h"

#include <mutex>
#include <thread>

namespace dwarfcov::verify {
namespace {

constexpr uint64_t default_programs = 10;

struct SeedResult {
  v1::VerifyReport report;
  std::string readings = {};
};

llvm::Expected<std::unique_ptr<Machine>> start_machine(const Executable &executable,
                                                       const Options &options) {
  if (options.runner == "emulator" && executable.target->unicorn)
    return start_unicorn(executable);
  if (options.runner == "emulator" && can_interpret_mips(executable))
    return start_mips_interpreter(executable);
  return start_process(executable, {.arguments = {executable.path}, .stop = options.interrupt});
}

llvm::Error judge_variants(const CheckContext &check, const generated::Program &program,
                           const SameCodeVariants &variants, SeedResult &result) {
  const Executable &executable = variants.executables[0];
  Clock::time_point start = Clock::now();
  llvm::Expected<std::unique_ptr<Machine>> machine = start_machine(executable, check.options);
  if (!machine)
    return machine.takeError();
  llvm::raw_string_ostream readings(result.readings);
  VerdictRecorder recorder(variants, program.seed, result.report,
                           check.readings ? &readings : nullptr);
  llvm::Expected<uint64_t> instructions =
      judge_generated(program, variants, **machine, recorder, check.options.max_instructions);
  if (!instructions)
    return llvm::createStringError("built as " + variants.names.back() + ", the program " +
                                   llvm::toString(instructions.takeError()));
  result.report.set_target(executable.target->name);
  result.report.set_instructions(result.report.instructions() + *instructions);
  result.report.set_check_seconds(result.report.check_seconds() + seconds_since(start));
  return llvm::Error::success();
}

llvm::Error check_seed(const CheckContext &check, uint64_t seed, const std::string &directory,
                       SeedResult &result) {
  generated::Program program = generated::generate_program(seed);
  std::string source = directory + "/program.c";
  if (llvm::Error error = write_file(source, to_c_source(program)))
    return error;
  llvm::Expected<std::vector<SameCodeVariants>> groups =
      check.builder.build_freestanding(source, check.directory + "/runtime.o", directory);
  if (!groups)
    return groups.takeError();
  for (const SameCodeVariants &variants : *groups)
    if (llvm::Error error = judge_variants(check, program, variants, result))
      return error;
  for (v1::WrongValue &wrong : *result.report.mutable_wrong_values())
    wrong.set_file(llvm::sys::path::filename(wrong.file()).str());
  result.report.set_programs(1);
  return llvm::Error::success();
}

SeedResult result_of_seed(const CheckContext &check, const v1::VerifyReport &empty, uint64_t seed) {
  std::string directory = check.directory + "/seed-" + std::to_string(seed);
  SeedResult result = {empty};
  if (llvm::Error error = check_seed(check, seed, directory, result)) {
    result = {empty};
    v1::VerifyFailure &failure = *result.report.add_failures();
    failure.set_seed(seed);
    failure.set_message(llvm::toString(std::move(error)));
  }
  if (std::error_code ignored; check.options.keep.empty())
    std::filesystem::remove_all(directory, ignored);
  return result;
}

void add_counts(v1::VariantVerdicts &sum, const v1::VariantVerdicts &part) {
  const google::protobuf::Reflection &fields = *v1::VariantVerdicts::GetReflection();
  for (int i = 0; i < v1::VariantVerdicts::descriptor()->field_count(); ++i)
    if (const auto *field = v1::VariantVerdicts::descriptor()->field(i);
        field->type() == google::protobuf::FieldDescriptor::TYPE_UINT64)
      fields.SetUInt64(&sum, field, fields.GetUInt64(sum, field) + fields.GetUInt64(part, field));
  sum.set_has_code_of_stock(sum.has_code_of_stock() && part.has_code_of_stock());
}

void add_result(const CheckContext &check, const SeedResult &result) {
  v1::VerifyReport &sum = check.report;
  const v1::VerifyReport &part = result.report;
  if (part.programs() != 0)
    sum.set_target(part.target());
  sum.set_programs(sum.programs() + part.programs());
  sum.set_instructions(sum.instructions() + part.instructions());
  sum.set_check_seconds(sum.check_seconds() + part.check_seconds());
  for (int i = 0; i < sum.variants_size(); ++i)
    add_counts(*sum.mutable_variants(i), part.variants(i));
  sum.mutable_wrong_values()->MergeFrom(part.wrong_values());
  sum.mutable_failures()->MergeFrom(part.failures());
  if (check.readings)
    *check.readings << result.readings;
}

} // namespace

llvm::Error check_generated_programs(const CheckContext &check) {
  const Options &options = check.options;
  if (llvm::Error error = check.builder.compile_runtime(check.directory))
    return error;

  uint64_t first_seed = std::max<uint64_t>(options.seed, 1);
  uint64_t count = options.programs != 0 ? options.programs
                   : options.seed != 0   ? 1
                                         : default_programs;
  uint64_t jobs = options.jobs != 0 ? options.jobs : std::thread::hardware_concurrency();
  const v1::VerifyReport empty = check.report;

  // Results are added in the order of the seeds, so that the report does not depend on timing.
  std::mutex mutex;
  std::map<uint64_t, SeedResult> finished;
  uint64_t added = 0;
  ProgressLine progress("programs");
  parallel_for(count, std::clamp<uint64_t>(jobs, 1, 256), [&](size_t index, unsigned) {
    if (options.interrupt.stop_requested())
      return;
    SeedResult result = result_of_seed(check, empty, first_seed + index);
    std::scoped_lock lock(mutex);
    finished.emplace(index, std::move(result));
    for (; finished.contains(added); ++added)
      add_result(check, finished.extract(added).mapped());
    if (count > 1)
      progress.update(added, count);
  });
  return llvm::Error::success();
}

} // namespace dwarfcov::verify
