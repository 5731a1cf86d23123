#include "client/sources/manifest.h"

#include "client/sources/headers/batch_scan.h"
#include "support/console.h"
#include "support/error.h"
#include "support/files.h"
#include "support/parallel.h"
#include "support/text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

namespace dwarfcov {
namespace {

/// A process of clang-scan-deps pays off from the fewest. The most bounds what is held in memory.
constexpr size_t fewest_in_batch = 4, most_in_batch = 256;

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
  void find_known_answers(llvm::MutableArrayRef<PendingUnit> units);
  llvm::Error scan_alone(UnitScan &unit_scan);
  void scan(PendingUnit &pending);
  void scan_all(std::vector<PendingUnit> &units);
  void add_unit(PendingUnit &pending);
  uint32_t add_file(const std::string &path);
  std::string check_file(const std::string &spelled);

  const ScanSettings &settings;
  DiskState disk;
  ScanCache cache{disk};
  /// Guards all that follows.
  std::mutex mutex;
  v1::Sources sources;
  std::map<std::string, uint32_t> positions;
  std::map<std::string, uint32_t> first_with_identity;
  /// Why the run has to do without the variant `build`, if it has to.
  std::string build_failure;
};

/// Answers the scans that need no process of their own.
void ManifestBuilder::find_known_answers(llvm::MutableArrayRef<PendingUnit> units) {
  std::vector<const Scan *> batch;
  llvm::DenseMap<const Scan *, UnitScan *> owners;
  for (PendingUnit &pending : units)
    for (UnitScan &each : pending.scans) {
      each.files = cache.find(each.scan);
      // We have checked clang-scan-deps only in the versions that the plugin is for.
      if (!each.files && !each.is_for_build && settings.scanner.toolchain.loads_plugin()) {
        batch.push_back(&each.scan);
        owners[&each.scan] = &each;
      }
    }
  if (batch.size() < fewest_in_batch)
    return;
  BatchResult result = scan_together(batch, disk, settings.limits, settings.stop);
  cache.add(result.answers, result.lookups);
  for (ScannedFiles &answer : result.answers)
    owners[answer.scan]->files = std::move(answer.files);
}

llvm::Error ManifestBuilder::scan_alone(UnitScan &unit_scan) {
  llvm::Expected<ScanResult> result =
      scan_headers(unit_scan.scan, disk, settings.limits, settings.stop);
  if (!result)
    return result.takeError();
  cache.add(ScannedFiles{&unit_scan.scan, result->files}, result->lookups);
  unit_scan.files = std::move(result->files);
  return llvm::Error::success();
}

void ManifestBuilder::scan(PendingUnit &pending) {
  for (UnitScan &each : std::exchange(pending.scans, {})) {
    if (llvm::Error error = each.files ? llvm::Error::success() : scan_alone(each)) {
      if (!each.is_for_build || settings.needs_build)
        return pending.unit.set_error(as_message(llvm::toString(std::move(error))));
      std::scoped_lock lock(mutex);
      build_failure = llvm::toString(std::move(error));
      continue;
    }
    for (const std::string &file : *each.files)
      if (!is_within(file, each.builtin_headers))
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
  std::set<std::string> passed = std::exchange(pending.directories, {});
  llvm::StringSet<> with_files;
  std::set<uint32_t> file_positions;
  for (const std::string &spelled : files) {
    const DiskState::ResolvedDirectory &directory = disk.resolve_directory(directory_of(spelled));
    with_files.insert(directory.real_path);
    file_positions.insert(
        add_file(absolute_from(directory.real_path, llvm::sys::path::filename(spelled).str())));
    links.insert(directory.links.begin(), directory.links.end());
    passed.insert(directory.passed.begin(), directory.passed.end());
  }
  pending.unit.mutable_files()->Add(file_positions.begin(), file_positions.end());
  // These exist anyway. Leaving them out gives a unit one key, however it was scanned.
  if (!passed.empty())
    for (llvm::StringRef directory : with_files.keys())
      for (llvm::StringRef path : path_and_parents(directory))
        passed.erase(path.str());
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
  // Each round gives every thread a batch, and then shares out the scans that are left.
  size_t threads = std::max<size_t>(settings.threads, 1);
  for (llvm::MutableArrayRef<PendingUnit> rest = units; !rest.empty();) {
    llvm::MutableArrayRef<PendingUnit> round = rest.take_front(threads * most_in_batch);
    rest = rest.drop_front(round.size());
    size_t batch_size = std::max(llvm::divideCeil(round.size(), threads), fewest_in_batch);
    parallel_for(llvm::divideCeil(round.size(), batch_size), threads, [&](size_t index, unsigned) {
      if (!settings.stop.stop_requested())
        find_known_answers(round.drop_front(index * batch_size).take_front(batch_size));
    });
    parallel_for(round.size(), threads, [&](size_t index, unsigned) {
      if (settings.stop.stop_requested())
        return;
      scan(round[index]);
      std::scoped_lock lock(mutex);
      add_unit(round[index]);
      progress.update(sources.units_size(), units.size(), " units");
    });
  }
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
  return std::move(sources);
}

} // namespace

llvm::Expected<v1::Sources> build_manifest(const Project &project, const ScanSettings &settings,
                                           std::vector<std::string> &notes) {
  return ManifestBuilder(settings).build(project, notes);
}

} // namespace dwarfcov
