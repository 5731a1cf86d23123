#include "client/ci/comparison.h"
#include "client/ci/saved_file.h"
#include "client/ci/worst_losses.h"
#include "client/commands/commands.h"
#include "client/sources/work_tree.h"

namespace dwarfcov {
namespace {

struct CompareOptions {
  std::string base;
  std::string head;
  JudgeOptions judge;
  QueryOptions query;
};

/// Uncommitted changes are recorded as the commit "worktree". If that run is of the changes that
/// the checkout has now, it is the current one.
llvm::Error prefer_work_tree(Connection &connection, const Identity &identity, Operand &head) {
  std::string commit = head.selector.commit();
  if (!identity.checkout() || !identity.pipeline().commit.empty() || commit == worktree_commit)
    return llvm::Error::success();
  llvm::Expected<WorkTreeChanges> changes = changes_since(identity.root(), commit);
  if (!changes || changes->tracked.empty())
    return changes.takeError();
  v1::RunSelector selector = head.selector;
  selector.set_commit(std::string(worktree_commit));
  auto edited = connection.find(&Connection::Stub::GetReport, selector);
  if (edited && *edited && (*edited)->changes_digest() == changes->digest(commit))
    head.selector = selector;
  else if (edited)
    tell("note: the checkout's uncommitted changes are not measured, so this compares HEAD");
  return edited.takeError();
}

void judge_as_ci_does(const v1::Run &head, JudgeOptions &judge) {
  judge.falls_back_on_stock =
      std::ranges::count(head.variants(), build_variant, &v1::VariantResult::name) != 0;
  if (judge.falls_back_on_stock)
    judge.gate.variant = build_variant;
}

llvm::Expected<v1::CompareResponse> find_and_compare(CompareOptions options,
                                                     const Identity &identity) {
  Operand base = Operand::named(options.base, identity);
  Operand head = Operand::named(options.head, identity);
  head.selector.set_series(options.query.identity.series);
  bool follows_gate = options.judge.gate.variant.empty() && options.judge.gate.default_limits &&
                      options.judge.base_variant.empty();
  if (options.judge.gate.variant.empty())
    options.judge.gate.variant = stock_variant;
  if (follows_gate && !head.file.empty() && !head.identity) {
    llvm::Expected<v1::SavedRun> saved = read_saved_run(head.file);
    if (!saved)
      return saved.takeError();
    head.saved = std::make_shared<v1::SavedRun>(std::move(*saved));
    judge_as_ci_does(head.saved->run(), options.judge);
  }
  if (!base.file.empty() && !head.file.empty())
    return compare_operands(options.judge, nullptr, base, head);

  llvm::Expected<Connection> connection = Connection::open(options.query.connection);
  if (!connection)
    return reclassify(connection.takeError(), ErrorKind::not_found, ErrorKind::base_missing);
  if (options.head.empty())
    if (llvm::Error error = prefer_work_tree(*connection, identity, head))
      return error;
  if (follows_gate && head.file.empty())
    if (std::optional<v1::Run> run =
            llvm::expectedToOptional(connection->call(&Connection::Stub::GetReport, head.selector)))
      judge_as_ci_does(*run, options.judge);
  auto with_source = [&](llvm::Expected<v1::CompareResponse> response) {
    if (response && head.file.empty())
      add_lost_lines_text(*response, *connection, "");
    return response;
  };
  if (!options.base.empty())
    return with_source(compare_operands(options.judge, &*connection, base, head));
  head.selector.set_variant(options.judge.gate.variant);
  llvm::Expected<v1::Run> run = connection->call(&Connection::Stub::GetReport, head.selector);
  if (!run)
    return run.takeError();
  return with_source(
      compare_with_base(options.judge, *connection, identity.at(run->commit(), ""), *run));
}

llvm::Expected<ExitCode> compare(const CompareOptions &options) {
  llvm::Expected<Identity> identity = Identity::find(options.query.identity);
  if (!identity)
    return identity.takeError();
  llvm::Expected<v1::CompareResponse> response = find_and_compare(options, *identity);
  if (!response)
    return response.takeError();
  return write_reports(options.judge, options.query.output.format, *response, identity->pipeline());
}

struct SaveOptions {
  std::string file;
  QueryOptions query;
};

llvm::Expected<ExitCode> save(const SaveOptions &options) {
  if (options.file.empty())
    return llvm::createStringError("name the file to write: dwarfcov save FILE");
  llvm::Expected<Query> query = Query::open(options.query);
  if (!query)
    return query.takeError();
  if (llvm::Error error = save_run(
          query->connection, query->selector(options.query.identity.commit, ""), options.file))
    return error;
  return ExitCode::fine;
}

} // namespace

void add_compare(Command program) {
  auto options = std::make_shared<CompareOptions>();
  Command command = program.subcommand(
      "compare", "Compare two commits, variants or binaries by matched variables");
  command.option("BASE", options->base,
                 "A commit, branch, saved run or binary (default: the merge base)");
  command.option("HEAD", options->head, "Another (default: the current commit)");
  options->judge.gate.variant.clear();
  options->judge.add_to(command);
  command.flag("--gate", options->judge.gate.default_limits,
               "Apply the default limits and variant of `ci`");
  options->query.add_to(command, comparison_formats());
  command.on_run([options] { return compare(*options); });
}

void add_save(Command program) {
  auto options = std::make_shared<SaveOptions>();
  Command command = program.subcommand("save", "Write a recorded run to a file for `compare`");
  command.option("FILE", options->file, "Such as main.dwarfcov");
  command.validate("FILE", check_output_path);
  command.option("--commit", options->query.identity.commit, "By default the current one");
  options->query.identity.add_for_reading(command);
  options->query.connection.add_to(command);
  command.on_run([options] { return save(*options); });
}

} // namespace dwarfcov
