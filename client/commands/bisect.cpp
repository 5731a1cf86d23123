#include "client/ci/comparison.h"
#include "client/ci/replay.h"
#include "client/cli/interrupts.h"
#include "client/commands/commands.h"

#include <numeric>

namespace dwarfcov {
namespace {

constexpr size_t listed_changes = 20;

struct BisectOptions {
  std::string good;
  std::string bad;
  GateOptions gate;
  ReplayOptions replay;
};

/// Returns the id of the commit's run, or 0 if it cannot be measured in full.
llvm::Expected<uint64_t> run_id_of(Replay &replay, const v1::Commit &commit) {
  tell("Trying " + commit_text(commit.id()) + " " + commit.subject());
  llvm::Expected<v1::Run> run = replay.run_of(commit);
  if (!run)
    return run.takeError();
  return run->state() == v1::Run::STATE_COMPLETE ? run->id() : 0;
}

llvm::Expected<v1::CompareResponse> compare(const GateOptions &gate, Replay &replay, uint64_t base,
                                            uint64_t head) {
  v1::CompareRequest request = gate.request();
  request.mutable_base()->set_run_id(base);
  request.mutable_head()->set_run_id(head);
  request.mutable_head()->set_variant(gate.variant);
  request.set_max_changes(listed_changes);
  return replay.connection().call(&Connection::Stub::Compare, request);
}

llvm::Error check_ends(const GateOptions &gate, Replay &replay, uint64_t good, uint64_t bad) {
  if (good == 0 || bad == 0)
    return fail(ErrorKind::run_failed,
                llvm::Twine(good == 0 ? "GOOD" : "BAD") + " cannot be measured in full");
  llvm::Expected<v1::CompareResponse> whole = compare(gate, replay, good, bad);
  if (!whole || whole->verdict() == v1::CompareResponse::VERDICT_REGRESSED)
    return whole.takeError();
  return llvm::createStringError(whole->comparison().base_totals().variables() == 0
                                     ? "no variable at GOOD matches; `dwarfcov show` lists them"
                                     : "BAD has lost nothing that GOOD had, so there is no commit "
                                       "to find");
}

/// Searches `commits`, which run from the good one to the bad one.
llvm::Expected<v1::Bisection> find_first_loss(const GateOptions &gate, Replay &replay,
                                              const std::vector<v1::Commit> &commits) {
  struct Bound {
    size_t position;
    uint64_t run = 0;
  } good{0}, bad{commits.size() - 1};
  for (Bound *end : {&bad, &good})
    if (llvm::Error error = run_id_of(replay, commits[end->position]).moveInto(end->run))
      return error;
  uint64_t reference = good.run;
  if (llvm::Error error = check_ends(gate, replay, good.run, bad.run))
    return error;

  std::vector<size_t> untried(bad.position - 1);
  std::iota(untried.begin(), untried.end(), 1);
  while (!untried.empty()) {
    Bound middle{untried[untried.size() / 2]};
    untried.erase(untried.begin() + untried.size() / 2);
    if (llvm::Error error = run_id_of(replay, commits[middle.position]).moveInto(middle.run))
      return error;
    if (middle.run == 0)
      continue;
    llvm::Expected<v1::CompareResponse> response = compare(gate, replay, reference, middle.run);
    if (!response)
      return response.takeError();
    (response->verdict() == v1::CompareResponse::VERDICT_REGRESSED ? bad : good) = middle;
    std::erase_if(untried, [&](size_t at) { return at < good.position || at > bad.position; });
  }

  v1::Bisection result;
  result.set_commit(commits[bad.position].id());
  result.set_subject(commits[bad.position].subject());
  for (size_t at = good.position + 1; at < bad.position; ++at)
    result.add_unmeasured(commits[at].id());
  if (llvm::Error error =
          compare(gate, replay, good.run, bad.run).moveInto(*result.mutable_comparison()))
    return error;
  return result;
}

/// Lets --variable name its function too. A C++ name has colons of its own.
void split_variable(v1::Filter &filter) {
  std::string both = filter.variable();
  if (size_t colon = both.rfind(':'); colon != std::string::npos) {
    filter.set_function(both.substr(0, colon));
    filter.set_variable(both.substr(colon + 1));
  }
}

llvm::Expected<ExitCode> bisect(BisectOptions &options) {
  if (options.good.empty() || options.bad.empty())
    return llvm::createStringError("name two commits: dwarfcov bisect GOOD BAD FILE... "
                                   "--variable FUNCTION:NAME");
  split_variable(options.gate.filter);
  options.gate.max_drop = options.gate.max_drop.value_or(0);
  if (options.replay.measure.variants.empty())
    options.replay.measure.variants = {options.gate.variant};
  options.replay.measure.needs_build =
      llvm::StringRef(options.gate.variant).equals_insensitive(build_variant);
  Interrupts interrupts;
  llvm::Expected<Replay> replay = Replay::start(options.replay, options.bad, interrupts.token());
  if (!replay)
    return replay.takeError();
  const Repository &repository = replay->repository();
  std::optional<std::string> good = repository.resolve(options.good);
  if (!good)
    return llvm::createStringError("git does not know the commit '" + options.good + "'");
  llvm::Expected<std::vector<v1::Commit>> commits =
      repository.first_parents(options.good + ".." + options.bad);
  if (!commits)
    return commits.takeError();
  commits->push_back(repository.history(*good, 1).front());
  std::ranges::reverse(*commits);

  llvm::Expected<v1::Bisection> result = find_first_loss(options.gate, *replay, *commits);
  if (!result)
    return result.takeError();
  options.replay.measure.output.print(*result);
  return result->unmeasured().empty() ? ExitCode::fine : ExitCode::run_failed;
}

} // namespace

void add_bisect(Command program) {
  auto options = std::make_shared<BisectOptions>();
  Command command = program.subcommand("bisect", "Find the commit that lost a variable");
  command.option("GOOD", options->good, "A commit that has it");
  command.option("BAD", options->bad, "A later one that has lost it");
  options->replay.add_to(command);
  options->gate.add_to(command);
  // A pipeline's gate in dwarfcov.toml would hide the loss that is being looked for.
  for (const char *name : {"--max-drop", "--max-function-drop", "--max-lost-lines", "--include",
                           "--exclude", "--changed-functions-only"})
    command.only_on_command_line(name);
  command.on_run([options] { return bisect(*options); });
}

} // namespace dwarfcov
