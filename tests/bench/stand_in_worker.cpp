// A worker that compiles one unit, and answers every other job with that result under new names.
//
// usage: stand-in-worker SERVER BROKER SLOTS

#include "server/rpc/remote.h"
#include "server/worker/worker.h"

#include <mutex>

using namespace dwarfcov;

int main(int argc, char **argv) {
  if (argc != 4)
    return 2;
  llvm::ExitOnError check("stand-in-worker: ");
  WorkerSettings settings{.broker = {.url = argv[2]}, .slots = std::strtoul(argv[3], nullptr, 10)};
  std::once_flag once;
  v1::JobOutput model;
  settings.compile_step = [&](const v1::Plan &plan, const v1::PlannedUnit &unit, auto &&...rest) {
    std::call_once(once, [&] { model = check(compile_unit(plan, unit, rest...)); });
    // So that the server can share no blob and merge no function.
    v1::JobOutput output = model;
    for (std::string &report : *output.mutable_reports())
      for (size_t at = 0; (at = report.find("XXXXXXXX", at)) != std::string::npos; at += 8)
        report.replace(at, 8, unit.key(), 0, 8);
    return llvm::Expected<v1::JobOutput>(std::move(output));
  };
  check(run_worker(settings, check(Remote::open({.server = argv[1]})), {}));
}
