#include "client/sources/manifest.h"

#include "support/console.h"
#include "support/error.h"
#include "support/files.h"
#include "support/parallel.h"
#include "support/text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

namespace dwarfcov {
namespace {

std::string directory_of(const std::string &path) {
  return llvm::sys::path::parent_path(path).str();
}

class ManifestBuilder {
public:
  explicit ManifestBuilder(const ScanSettings &settings)
      : settings(settings), disk(/*is_for_gcc=*/!settings.scanner.is_clang() ||
                                 llvm::any_of(settings.build_scanners,
                                              [](auto &each) { return !each.second.is_clang(); })) {
  }
  llvm::Expected<v1::Sources> build(const Project &project, std::vector<std::string> &notes);

private:
  void scan(PendingUnit &pending);
  void scan_all(std::vector<PendingUnit> &units);
  void add_unit(PendingUnit &pending);
  uint32_t add_file(const std::string &path);
  std::string check_file(const std::string &spelled);

  const ScanSettings &settings;
  DiskState disk;
  /// Guards all that follows.
  std::mutex mutex;
  v1::Sources sources;
  std::map<std::string, uint32_t> positions;
  std::map<std::string, uint32_t> first_with_identity;
  /// Why the run has to do without the variant `build`, if it has to.
  std::string build_failure;
};

void ManifestBuilder::scan(PendingUnit &pending) {
  for (const auto &[scan, builtin_headers, is_for_build] : std::exchange(pending.scans, {})) {
    llvm::Expected<std::vector<std::string>> files =
        scan_headers(scan, disk, settings.limits, settings.stop);
    if (!files && is_for_build && !settings.needs_build) {
      std::scoped_lock lock(mutex);
      build_failure = llvm::toString(files.takeError());
      continue;
    }
    if (!files)
      return pending.unit.set_error(as_message(llvm::toString(files.takeError())));
    for (const std::string &file : *files)
      if (!is_within(file, builtin_headers))
        pending.files.push_back(file);
  }
  for (const std::string &file : pending.files)
    if (std::string error = check_file(file); !error.empty())
      return pending.unit.set_error(as_message(error));
}

/// Returns why the file cannot be submitted, if it cannot.
std::string ManifestBuilder::check_file(const std::string &spelled) {
  if (!llvm::json::isUTF8(spelled + disk.resolve_directory(directory_of(spelled)).real_path))
    return "the path " + spelled + " is not valid UTF-8";
  if (std::string real = settings.relocate ? real_directory("/", spelled) : "";
      settings.relocate && settings.relocate(real) != real)
    return "it reads " + real + " from your work tree, and not from that commit";
  return disk.file(spelled).error;
}

/// Returns the file's position in the manifest, adding it if new. `path` has real directories.
uint32_t ManifestBuilder::add_file(const std::string &path) {
  auto [entry, is_new] = positions.try_emplace(path, positions.size());
  uint32_t position = entry->second;
  if (!is_new)
    return position;

  const DiskState::File &found = disk.file(path);
  v1::File &file = *sources.add_files();
  file.set_path(path);
  file.set_digest(found.digest);
  if (uint32_t first = first_with_identity.try_emplace(found.identity, position).first->second;
      first != position) {
    file.set_identity(first + 1);
    sources.mutable_files(first)->set_identity(first + 1);
  }
  return position;
}

void ManifestBuilder::add_unit(PendingUnit &pending) {
  std::vector<std::string> files = std::exchange(pending.files, {});
  if (!pending.unit.error().empty())
    files.clear();
  std::map<std::string, std::string> links;
  std::set<std::string> passed;
  for (const std::string &spelled : files) {
    const DiskState::ResolvedDirectory &directory = disk.resolve_directory(directory_of(spelled));
    pending.unit.add_files(
        add_file(absolute_from(directory.real_path, llvm::sys::path::filename(spelled).str())));
    links.insert(directory.links.begin(), directory.links.end());
    passed.insert(directory.passed.begin(), directory.passed.end());
  }
  for (const auto &[path, target] : links) {
    v1::Link &link = *pending.unit.add_links();
    link.set_path(path);
    link.set_target(target);
  }
  pending.unit.mutable_directories()->Add(passed.begin(), passed.end());
  *sources.add_units() = std::move(pending.unit);
}

void ManifestBuilder::scan_all(std::vector<PendingUnit> &units) {
  ProgressLine progress("Finding headers");
  parallel_for(units.size(), settings.threads, [&](size_t index, unsigned) {
    if (settings.stop.stop_requested())
      return;
    scan(units[index]);
    std::scoped_lock lock(mutex);
    add_unit(units[index]);
    progress.update(sources.units_size(), units.size(), " units");
  });
}

llvm::Expected<v1::Sources> ManifestBuilder::build(const Project &project,
                                                   std::vector<std::string> &notes) {
  UnitCommands commands(settings);
  std::vector<PendingUnit> units;
  for (const SourceUnit &unit : project.units)
    if (llvm::Error error = commands.prepare(unit).moveInto(units.emplace_back()))
      return error;
  scan_all(units);
  if (settings.stop.stop_requested())
    return fail(ErrorKind::run_failed, "interrupted");

  if (!commands.foreign_flags.empty())
    notes.push_back("clang's variants do without the flags that only gcc takes: " +
                    llvm::join(commands.foreign_flags, " "));
  if (!build_failure.empty()) {
    notes.push_back("the variant build is not measured: " + build_failure);
    for (v1::Unit &unit : *sources.mutable_units())
      unit.clear_build();
  }
  sources.set_has_system_headers(true);
  sources.set_source_root(project.source_root);
  sources.set_build_root(project.build_root);
  sources.mutable_directories()->Add(commands.directories.begin(), commands.directories.end());
  return std::move(sources);
}

} // namespace

llvm::Expected<v1::Sources> build_manifest(const Project &project, const ScanSettings &settings,
                                           std::vector<std::string> &notes) {
  return ManifestBuilder(settings).build(project, notes);
}

} // namespace dwarfcov
