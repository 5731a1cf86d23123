// dwarfcov-unit TASK: the program inside the sandbox. It applies the limits, runs the compiler,
// reads the objects and writes a UnitOutput to standard output, so that no object file made from
// submitted sources is parsed outside.

#include "dwarfcov/v1/job.pb.h"
#include "metrics/audit/unit_audits.h"
#include "metrics/score/measure.h"
#include "support/files.h"
#include "support/text.h"
#include "toolchain/compile_limits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/raw_ostream.h"

#include <csignal>
#include <grp.h>
#include <poll.h>
#include <regex>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace dwarfcov {
namespace {

/// Becomes the user nobody, since the limit on processes does not bind root. That happens in a
/// child: bubblewrap ends the sandbox by killing its first process, and may not kill nobody's.
llvm::Error drop_root() {
  constexpr uid_t nobody = 65534;
  pid_t child = fork();
  if (int status = 0; child > 0 && waitpid(child, &status, 0) == child)
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
  if (child != 0 || setgroups(0, nullptr) != 0 || setgid(nobody) != 0 || setuid(nobody) != 0 ||
      unshare(CLONE_NEWUSER) != 0)
    return llvm::createStringError("cannot give up root: " + llvm::errnoAsErrorCode().message());
  return llvm::Error::success();
}

void apply_limits(const v1::UnitTask &task) {
  auto limit = [](int resource, rlim_t value) {
    rlimit current{};
    getrlimit(resource, &current);
    current.rlim_cur = current.rlim_max = std::min(value, current.rlim_max);
    setrlimit(resource, &current);
  };
  limit(RLIMIT_CORE, 0);
  limit(RLIMIT_AS, task.memory_bytes());
  limit(RLIMIT_FSIZE, task.output_bytes());
  limit(RLIMIT_CPU, task.seconds() + 5); // This holds even if our own timer has died.
  if (task.processes() != 0)
    limit(RLIMIT_NPROC, task.processes());
}

/// Rewrites the paths in a compiler's message to the names that reports use.
std::string with_report_paths(const std::string &message) {
  return std::regex_replace(message, std::regex("(^|[ '\"\n])(/src/|/host(?=/))"), "$1");
}

llvm::Error compile_and_measure(const v1::UnitTask &task, v1::UnitOutput &output) {
  auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(task.seconds());
  auto run_compiler = [&](const std::vector<std::string> &command) -> llvm::Error {
    llvm::Expected<Outcome> outcome =
        run_process({.arguments = command,
                     .timeout = std::chrono::ceil<std::chrono::milliseconds>(
                         deadline - std::chrono::steady_clock::now()),
                     .max_output_bytes = 1 << 20});
    if (!outcome)
      return outcome.takeError();
    // We did not kill it, so the kernel most likely did for lack of memory. The unit is retried.
    if (outcome->end == Outcome::End::signalled && outcome->code == SIGKILL)
      _exit(128 + SIGKILL);
    if (!outcome->succeeded())
      return llvm::createStringError(with_report_paths(
          describe_compiler_failure(*outcome, task.seconds(), task.memory_bytes() >> 20)));
    for (llvm::StringRef line : llvm::split(outcome->err, '\n'))
      if (llvm::StringRef note = line.split("warning: dwarfcov: ").second;
          !note.empty() && output.notes_size() < 10)
        output.add_notes(as_message(note));
    return llvm::Error::success();
  };
  for (const v1::Arguments &command : task.commands())
    if (llvm::Error error = run_compiler({command.words().begin(), command.words().end()}))
      return error;

  std::vector<VariantObject> objects;
  for (const v1::UnitTask::Object &object : task.objects())
    objects.push_back({object.variant(), object.path()});
  llvm::Expected<std::vector<v1::ObjectReport>> reports = measure_variants(objects, "/src");
  if (!reports)
    return reports.takeError();
  for (v1::ObjectReport &report : *reports)
    *output.add_reports() = std::move(report);
  return audit_unit(task, run_compiler, output);
}

} // namespace
} // namespace dwarfcov

int main(int argc, char **argv) {
  using namespace dwarfcov;
  llvm::ExitOnError check("dwarfcov-unit: ");
  v1::UnitTask task;
  if (argc != 2 || !task.ParseFromString(check(read_file(argv[1]))))
    check(llvm::createStringError("this program is for dwarfcov to run"));
  if (getpid() == 1 && geteuid() == 0)
    check(drop_root());
  if (task.commands().empty()) // An empty task only checks that the sandbox works.
    return 0;
  // bubblewrap dies with its parent, but not with one that was killed just as it started.
  if (pollfd out{.fd = STDOUT_FILENO}; poll(&out, 1, 0) != 0)
    return 1;
  apply_limits(task);
  if (const char *path = std::getenv("PATH"); path && std::getenv("LD_LIBRARY_PATH"))
    setenv("LD_LIBRARY_PATH", path, /*replace=*/1); // See sandbox.cpp.

  v1::UnitOutput output;
  if (llvm::Error error = compile_and_measure(task, output))
    output.set_error(as_message(llvm::toString(std::move(error))));
  return output.SerializeToFileDescriptor(STDOUT_FILENO) ? 0 : 1;
}
