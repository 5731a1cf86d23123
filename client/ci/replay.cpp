#include "client/ci/replay.h"

#include "support/process.h"

namespace dwarfcov {
namespace {

namespace fs = std::filesystem;

/// Whether `run` has the setup of `reference_run`. A mismatch costs little: the commit is submitted
/// again, and unchanged units are not compiled.
bool was_measured_like(const v1::Run &run, const v1::Run &reference_run, bool compiler_varies) {
  const v1::Setup &own = run.setup(), &wanted = reference_run.setup();
  auto has = [&](const v1::VariantResult &other) {
    return llvm::any_of(run.variants(), [&](const v1::VariantResult &variant) {
      return variant.name() == other.name() && llvm::equal(variant.flags(), other.flags()) &&
             variant.audits_size() >= other.audits_size();
    });
  };
  return run.state() == v1::Run::STATE_COMPLETE && llvm::equal(own.flags(), wanted.flags()) &&
         own.target() == wanted.target() &&
         run.progress().units() == reference_run.progress().units() &&
         (compiler_varies || own.toolchain().digest() == wanted.toolchain().digest()) &&
         llvm::all_of(reference_run.variants(), has);
}

} // namespace

void ReplayOptions::add_to(Command &command) {
  measure.add_to(command);
  measure.add_variants_and_audits(command);
  command.option("--configure", configure,
                 "A shell command that prepares each commit, such as 'cmake -B build'");
  command.only_on_command_line("--configure");
}

Replay::Replay(const ReplayOptions &options, Identity identity, Connection service,
               ScratchDirectory scratch, std::stop_token stop)
    : options(options), identity(std::move(identity)), service(std::move(service)),
      scratch(std::move(scratch)), stop(std::move(stop)),
      clone(real_directory("/", this->scratch.path()) + "/checkout"),
      directory(fs::current_path()) {}

llvm::Expected<Replay> Replay::start(const ReplayOptions &options, llvm::StringRef tip,
                                     const std::stop_token &stop) {
  const MeasureCommandOptions &measure = options.measure;
  if (!measure.identity.commit.empty() || !measure.identity.parents.empty())
    return llvm::createStringError("--commit and --parent come from git for each commit");
  if (measure.project.files.empty() && measure.project.build_directory.empty())
    return llvm::createStringError("name the files to measure, or a build directory with -p");
  // A file that a commit lacks is passed over, which must not hide a mistyped name.
  for (const std::string &file : measure.project.files)
    if (std::error_code ignored; options.configure.empty() && !fs::exists(file, ignored))
      return llvm::createStringError(file + ": no such file");
  llvm::Expected<Identity> identity = Identity::find(measure.identity);
  if (!identity)
    return identity.takeError();
  if (!identity->checkout())
    return llvm::createStringError("this is not a git checkout; --repository names one");
  std::string root = identity->root(), build = measure.project.build_directory;
  if (!build.empty() && measure.identity.repository.empty() &&
      (options.configure.empty() || !is_within(real_directory(fs::current_path(), build), root)))
    return llvm::createStringError("with -p, give --configure a command that makes that directory, "
                                   "inside the checkout, for each commit");

  llvm::Expected<Connection> connection = open_for_measuring(measure);
  if (!connection)
    return connection.takeError();
  llvm::Expected<ScratchDirectory> scratch = ScratchDirectory::create();
  if (!scratch)
    return scratch.takeError();
  Replay replay(options, std::move(*identity), std::move(*connection), std::move(*scratch), stop);
  tip.consume_front("origin/");
  for (const char *prefix : {"refs/heads/", "refs/remotes/origin/"})
    if (tip != "HEAD" && tip.find_first_of("~^") == llvm::StringRef::npos &&
        replay.repository().resolve(prefix + tip.str()))
      replay.branch = tip;
  if (std::error_code error; !fs::create_directory(replay.clone, error))
    return llvm::createFileError(replay.clone, error);
  if (llvm::Error error =
          replay.repository().make_scratch_clone(replay.clone, stop).moveInto(replay.git))
    return error;
  return replay;
}

std::string Replay::path_in_clone(const std::string &path) const {
  std::string absolute = real_file_path(directory, path), root = identity.root();
  return is_within(absolute, root) && !is_within(absolute, clone)
             ? clone + absolute.substr(root.size())
             : absolute;
}

llvm::Expected<Project> Replay::check_out(const std::string &commit) {
  if (llvm::Error error =
          git->run({"checkout", "--quiet", "--force", "--detach", commit}).takeError())
    return error;
  std::error_code ignored;
  std::string here = path_in_clone(directory);
  fs::create_directories(here, ignored);
  if (!options.configure.empty())
    if (llvm::Error error = run_checked({.arguments = {"sh", "-c", options.configure},
                                         .directory = is_within(here, clone) ? here : clone,
                                         .environment = environment_without(secret_variables),
                                         .timeout = std::chrono::hours(24),
                                         .stop = stop})
                                .takeError())
      return llvm::createStringError("--configure: " + llvm::toString(std::move(error)));

  ProjectOptions project = options.measure.project;
  for (std::string &file : project.files)
    file = path_in_clone(file);
  // A file that was added later is no fault of this commit.
  if (llvm::any_of(project.files, [&](const auto &file) { return fs::exists(file, ignored); }))
    std::erase_if(project.files, [&](const auto &file) { return !fs::exists(file, ignored); });
  for (std::string *path : {&project.build_directory, &project.source_root})
    if (!path->empty())
      *path = path_in_clone(*path);
  project.relocate = std::bind_front(&Replay::path_in_clone, this);
  llvm::Expected<Project> loaded = load_project(project, here);
  if (loaded)
    if (llvm::Error error = adapt_to_clone(*loaded))
      return error;
  return loaded;
}

llvm::Error Replay::adapt_to_clone(Project &project) const {
  std::error_code ignored;
  // A compilation database that was made for the work tree also lists files that came later.
  std::erase_if(project.units, [&](const SourceUnit &unit) {
    return is_within(unit.file, clone) && !fs::exists(unit.file, ignored) &&
           repository().file_at("HEAD", unit.file.substr(clone.size() + 1));
  });
  bool has_own_source = !options.measure.identity.repository.empty() && !project.units.empty();
  for (const SourceUnit &unit : project.units) {
    has_own_source |= is_within(unit.file, clone);
    if (is_within(unit.directory, clone))
      fs::create_directories(unit.directory, ignored);
  }
  if (!has_own_source)
    return llvm::createStringError("none of the sources is a file of this commit; to measure other "
                                   "sources for its commits, name the checkout with --repository");
  return llvm::Error::success();
}

llvm::Expected<std::optional<v1::Run>> Replay::find_recorded_run(const std::string &commit) {
  if (!reference_run)
    return std::nullopt;
  v1::RunSelector selector;
  selector.set_project(reference_run->project());
  selector.set_series(reference_run->series());
  selector.set_commit(commit);
  llvm::Expected<std::optional<v1::Run>> run = service.find(&Connection::Stub::GetReport, selector);
  if (run && *run &&
      !was_measured_like(**run, *reference_run, !options.measure.identity.repository.empty()))
    return std::nullopt;
  return run;
}

llvm::Expected<v1::Run> Replay::run_of(const v1::Commit &commit) {
  llvm::Expected<std::optional<v1::Run>> known = find_recorded_run(commit.id());
  if (!known)
    return known.takeError();
  if (*known)
    return **known;

  v1::Run run;
  run.set_commit(commit.id());
  run.set_state(v1::Run::STATE_FAILED);
  if (llvm::Expected<Project> project = check_out(commit.id())) {
    MeasureCommandOptions measure = options.measure;
    measure.project.relocate = std::bind_front(&Replay::path_in_clone, this);
    if (measure.toolchain.find('/') != std::string::npos)
      measure.toolchain = path_in_clone(measure.toolchain);
    if (llvm::Error error =
            measure_project(measure, *project, identity.at(commit.id(), branch), service, stop)
                .moveInto(run))
      return error;
    if (run.state() != v1::Run::STATE_COMPLETE)
      tell_outcome(run);
  } else {
    tell("error: " + commit_text(commit.id()) + ": " + llvm::toString(project.takeError()));
  }
  if (stop.stop_requested())
    return fail(ErrorKind::run_failed, "interrupted; the same command goes on from here");
  if (!reference_run && has_results(run))
    reference_run = run;
  return run;
}

} // namespace dwarfcov
