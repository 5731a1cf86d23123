#include "client/sources/manifest.h"

#include "client/output.h"
#include "client/sources/header_scan.h"
#include "server/compile/files.h"
#include "server/compile/messages.h"
#include "server/compile/target.h"
#include "server/failure.h"

#include "llvm/Support/JSON.h"

#include <thread>

namespace dwarfcov {
namespace {

using Role = FlagRule::Role;

struct Work {
  v1::Unit unit;
  /// One for stock and one for each NAME=FLAGS variant, which may include other headers.
  std::vector<Scan> scans;
  std::string builtin_headers;
  /// As spelled.
  std::vector<std::string> files;
};

class ManifestBuilder {
public:
  explicit ManifestBuilder(const ScanSettings &settings) : settings(settings) {}
  llvm::Expected<Manifest> build(const Project &project);

private:
  llvm::Expected<Work> prepare(const SourceUnit &source);
  llvm::Expected<SearchPath> search_path(const SourceUnit &source, std::vector<std::string> flags);
  void add_flags(const Flags &flags, Scan &scan, Work &work) const;
  void scan(Work &work);
  void scan_all(std::vector<Work> &works);
  void add_unit(Work &work);
  uint32_t add_file(const std::string &spelled);

  bool is_clang() const { return settings.toolchain.version().starts_with("clang"); }

  const ScanSettings &settings;
  DiskState disk;
  std::map<std::vector<std::string>, SearchPath> search_paths;
  Manifest manifest;
  std::map<std::string, uint32_t> positions;
  std::map<llvm::sys::fs::UniqueID, uint32_t> first_with_id;
  std::set<std::string> directories;
};

llvm::Expected<SearchPath> ManifestBuilder::search_path(const SourceUnit &source,
                                                        std::vector<std::string> flags) {
  std::vector<std::string> own = search_path_flags(source.flags);
  llvm::append_range(flags, own);
  std::vector<std::string> question = flags;
  question.push_back(language_name(source.language));
  // Only a sysroot can be relative to the unit's directory.
  bool is_relative =
      llvm::any_of(own, [](llvm::StringRef word) { return word.contains("sysroot"); });
  question.push_back(is_relative ? source.directory : "/");
  auto [answer, is_new] = search_paths.try_emplace(question);
  if (is_new)
    if (llvm::Error error =
            default_search_path(settings.compiler, source.language, flags, question.back())
                .moveInto(answer->second))
      return error;
  return answer->second;
}

void ManifestBuilder::add_flags(const Flags &flags, Scan &scan, Work &work) const {
  for (Flag flag : flags.flags) {
    Role role = flag.rule->role;
    if (role == Role::include_directory)
      scan.search_path.push_back(flag.value);
    if (role == Role::input_file)
      work.files.push_back(flag.value);
    // clang's driver would swap it for a precompiled header that stands beside it.
    flag.for_front_end |= role == Role::forced_include && is_clang();
    if (role != Role::system_headers)
      llvm::append_range(scan.command, flag.words());
  }
}

llvm::Expected<Work> ManifestBuilder::prepare(const SourceUnit &source) {
  const std::string &default_target = settings.toolchain.default_target();
  std::string target = short_target(!settings.target.empty()       ? settings.target
                                    : !source.flags.target.empty() ? source.flags.target
                                                                   : default_target);
  llvm::Expected<std::vector<std::string>> for_target =
      target_flags(target, default_target, is_clang());
  if (!for_target)
    return for_target.takeError();
  llvm::Expected<SearchPath> system = search_path(source, *for_target);
  if (!system)
    return system.takeError();

  std::vector<std::string> words = {"--target=" + target, "-x" + language_name(source.language)};
  for (const Flag &flag : source.flags.flags)
    if (flag.rule->role != Role::system_headers)
      llvm::append_range(words, flag.words());
  for (const std::string &text :
       llvm::concat<const std::string>(words, std::array{source.file, source.directory}))
    if (!llvm::json::isUTF8(text))
      return llvm::createStringError("'" + as_message(text) + "' is not valid UTF-8");
  Work work{.builtin_headers = system->builtin_headers, .files = {source.file}};
  work.unit.set_path(source.file);
  work.unit.set_directory(source.directory);
  work.unit.mutable_flags()->Add(words.begin(), words.end());
  work.unit.mutable_system_include_dirs()->Add(system->directories.begin(),
                                               system->directories.end());

  for (const Variant &variant : settings.variants) {
    if (variant.kind == Variant::Kind::tracker || !variant.disabled_pass.empty())
      continue;
    llvm::Expected<Flags> extra = parse_flags(variant.flags, source.directory);
    if (!extra)
      return within("variant '" + variant.name + "'", extra.takeError());
    Scan scan{.command = {settings.compiler, "-w", "-nostdinc",
                          is_clang() ? "-fno-crash-diagnostics" : "-fno-canonical-system-headers"},
              .directory = source.directory};
    llvm::append_range(scan.command, *for_target);
    add_flags(source.flags, scan, work);
    add_flags(*extra, scan, work);
    for (const std::string &directory : system->directories) {
      scan.search_path.push_back(directory == builtin_headers_marker ? system->builtin_headers
                                                                     : directory);
      scan.command.insert(scan.command.end(), {"-isystem", scan.search_path.back()});
    }
    scan.command.insert(scan.command.end(), {"-x", language_name(source.language), source.file});
    work.scans.push_back(std::move(scan));
  }
  return work;
}

void ManifestBuilder::scan(Work &work) {
  for (const Scan &scan : std::exchange(work.scans, {})) {
    llvm::Expected<std::vector<std::string>> files =
        scan_headers(scan, disk, settings.limits, settings.stop);
    if (!files)
      return work.unit.set_error(as_message(llvm::toString(files.takeError())));
    for (const std::string &file : *files)
      if (!is_within(file, work.builtin_headers))
        work.files.push_back(file);
  }
  for (const std::string &file : work.files) {
    if (!llvm::json::isUTF8(file))
      return work.unit.set_error("the path " + as_message(file) + " is not valid UTF-8");
    if (const std::string &error = disk.file(file).error; !error.empty())
      return work.unit.set_error(as_message(error));
  }
}

uint32_t ManifestBuilder::add_file(const std::string &spelled) {
  for (size_t up = spelled.find("/../"); up != std::string::npos; up = spelled.find("/../", up + 1))
    directories.insert(absolute_from("/", spelled.substr(0, up)));
  auto [entry, is_new] = positions.try_emplace(absolute_from("/", spelled), positions.size());
  auto &[path, position] = *entry;
  if (!is_new)
    return position;

  const DiskState::File &found = disk.file(spelled);
  v1::File &file = *manifest.sources.add_files();
  file.set_path(path);
  file.set_digest(found.digest);
  manifest.disk_paths.push_back(spelled);
  if (uint32_t first = first_with_id.try_emplace(found.id, position).first->second;
      first != position) {
    file.set_identity(first + 1);
    manifest.sources.mutable_files(first)->set_identity(first + 1);
  }
  return position;
}

void ManifestBuilder::add_unit(Work &work) {
  std::vector<std::string> files = std::exchange(work.files, {});
  if (work.unit.error().empty())
    for (const std::string &file : files)
      work.unit.add_files(add_file(file));
  *manifest.sources.add_units() = std::move(work.unit);
}

void ManifestBuilder::scan_all(std::vector<Work> &works) {
  ProgressLine progress("Finding headers");
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  std::vector<std::jthread> threads;
  for (size_t i = 0; i < std::min(settings.threads, works.size()); ++i)
    threads.emplace_back([&] {
      for (size_t own = 0; (own = next++) < works.size() && !settings.stop.stop_requested();) {
        scan(works[own]);
        std::scoped_lock lock(mutex);
        add_unit(works[own]);
        progress.update(manifest.sources.units_size(), works.size(), " units");
      }
    });
}

llvm::Expected<Manifest> ManifestBuilder::build(const Project &project) {
  std::vector<Work> works;
  for (const SourceUnit &unit : project.units)
    if (llvm::Error error = prepare(unit).moveInto(works.emplace_back()))
      return error;
  scan_all(works);
  if (settings.stop.stop_requested())
    return exit_error(ExitCode::run_failed, "interrupted");

  manifest.sources.set_has_system_headers(true);
  manifest.sources.set_source_root(project.source_root);
  manifest.sources.set_build_root(project.build_root);
  manifest.sources.mutable_directories()->Add(directories.begin(), directories.end());
  return std::move(manifest);
}

} // namespace

llvm::Expected<Manifest> build_manifest(const Project &project, const ScanSettings &settings) {
  return ManifestBuilder(settings).build(project);
}

} // namespace dwarfcov
