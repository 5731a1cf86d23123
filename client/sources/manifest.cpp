#include "client/sources/manifest.h"

#include "client/sources/header_scan.h"
#include "support/console.h"
#include "support/error.h"
#include "support/files.h"
#include "support/parallel.h"
#include "support/text.h"
#include "toolchain/target.h"

#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

namespace dwarfcov {
namespace {

using Role = FlagRule::Role;

struct PendingUnit {
  v1::Unit unit;
  /// Stock has one scan, and so has each NAME=FLAGS variant, which may include other headers.
  std::vector<Scan> scans;
  std::string builtin_headers;
  /// The files that the unit reads, as the compiler spells them.
  std::vector<std::string> files;
};

std::string directory_of(const std::string &path) {
  return llvm::sys::path::parent_path(path).str();
}

/// gcc reads this header before every source, except when it is given its search path in full, as
/// we give it.
void add_predefining_header(const SearchPath &system, Flags &flags) {
  for (const Flag &flag : flags.flags)
    if (llvm::is_contained({"-nostdinc", "-ffreestanding", "-fno-hosted"}, flag.words()[0]))
      return;
  for (const std::string &directory : system.directories)
    if (std::string path = directory + "/stdc-predef.h"; llvm::sys::fs::exists(path)) {
      flags.flags.insert(flags.flags.begin(), {find_flag_rule("-include"), path});
      return;
    }
}

class ManifestBuilder {
public:
  explicit ManifestBuilder(const ScanSettings &settings)
      : settings(settings), disk(/*is_for_gcc=*/!is_clang()) {}
  llvm::Expected<v1::Sources> build(const Project &project);

private:
  llvm::Expected<PendingUnit> prepare(SourceUnit source);
  llvm::Expected<SearchPath> search_path(const SourceUnit &source, std::vector<std::string> flags);
  void keep_end_of_search_path(const SearchPath &system, const Flags &flags);
  void add_flags(const Flags &flags, Scan &scan, PendingUnit &pending) const;
  void scan(PendingUnit &pending);
  void scan_all(std::vector<PendingUnit> &units);
  void add_unit(PendingUnit &pending);
  uint32_t add_file(const std::string &path);
  std::string check_file(const std::string &spelled);

  bool is_clang() const { return settings.toolchain.version().starts_with("clang"); }

  const ScanSettings &settings;
  DiskState disk;
  std::map<std::vector<std::string>, SearchPath> search_paths;
  v1::Sources sources;
  std::map<std::string, uint32_t> positions;
  std::map<std::string, uint32_t> first_with_identity;
  std::set<std::string> directories;
};

llvm::Expected<SearchPath> ManifestBuilder::search_path(const SourceUnit &source,
                                                        std::vector<std::string> flags) {
  std::vector<std::string> own = search_path_flags(source.flags);
  llvm::append_range(flags, own);
  std::vector<std::string> query = flags;
  query.push_back(language_name(source.language));
  // Only a sysroot can be relative to the unit's directory.
  bool is_relative =
      llvm::any_of(own, [](llvm::StringRef word) { return word.contains("sysroot"); });
  query.push_back(is_relative ? source.directory : "/");
  auto [cached, is_new] = search_paths.try_emplace(query);
  if (is_new)
    if (llvm::Error error =
            default_search_path(settings.compiler, source.language, flags, query.back())
                .moveInto(cached->second))
      return error;
  return cached->second;
}

/// gcc rejects #include_next in the last directory that exists, so the sandbox needs the last ones
/// even if no header comes from them.
void ManifestBuilder::keep_end_of_search_path(const SearchPath &system, const Flags &flags) {
  std::vector<std::string> last = system.directories;
  for (const Flag &flag : flags.flags)
    if (flag.rule->role == Role::include_directory &&
        (flag.rule->spelling == "-idirafter" || system.directories.empty()))
      last.push_back(flag.value);
  for (const std::string &directory : last)
    if (directory != builtin_headers_marker &&
        disk.entry(directory).kind == DiskState::Entry::Kind::directory)
      directories.insert(directory);
}

void ManifestBuilder::add_flags(const Flags &flags, Scan &scan, PendingUnit &pending) const {
  for (Flag flag : flags.flags) {
    Role role = flag.rule->role;
    if (role == Role::input_file)
      pending.files.push_back(flag.value);
    // clang's driver would swap it for a precompiled header that stands beside it.
    flag.for_front_end |= role == Role::forced_include && is_clang();
    if (role != Role::system_headers)
      llvm::append_range(scan.command, flag.words());
  }
}

llvm::Expected<PendingUnit> ManifestBuilder::prepare(SourceUnit source) {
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
  if (!is_clang()) {
    add_predefining_header(*system, source.flags);
    keep_end_of_search_path(*system, source.flags);
  }

  std::vector<std::string> words = {"--target=" + target, "-x" + language_name(source.language)};
  for (const Flag &flag : source.flags.flags)
    if (flag.rule->role != Role::system_headers)
      llvm::append_range(words, flag.words());
  for (const std::string &text :
       llvm::concat<const std::string>(words, std::array{source.file, source.directory}))
    if (!llvm::json::isUTF8(text))
      return llvm::createStringError("'" + as_message(text) + "' is not valid UTF-8");
  PendingUnit pending{.builtin_headers = system->builtin_headers, .files = {source.file}};
  pending.unit.set_path(source.file);
  pending.unit.set_directory(source.directory);
  pending.unit.mutable_flags()->Add(words.begin(), words.end());
  pending.unit.mutable_system_include_dirs()->Add(system->directories.begin(),
                                                  system->directories.end());

  for (const Variant &variant : settings.variants) {
    if (variant.kind == Variant::Kind::tracker || !variant.disabled_pass.empty())
      continue;
    llvm::Expected<Flags> extra = parse_flags(variant.flags, source.directory);
    if (!extra)
      return within("variant '" + variant.name + "'", extra.takeError());
    Scan scan{.command = {settings.compiler, "-w", "-nostdinc",
                          is_clang() ? "-fno-crash-diagnostics" : "-fno-canonical-system-headers"},
              .directory = source.directory,
              .is_clang = is_clang()};
    llvm::append_range(scan.command, *for_target);
    add_flags(source.flags, scan, pending);
    add_flags(*extra, scan, pending);
    for (const std::string &directory : system->directories)
      scan.command.insert(
          scan.command.end(),
          {"-isystem", directory == builtin_headers_marker ? system->builtin_headers : directory});
    scan.command.insert(scan.command.end(), {"-x", language_name(source.language), source.file});
    pending.scans.push_back(std::move(scan));
  }
  return pending;
}

void ManifestBuilder::scan(PendingUnit &pending) {
  for (const Scan &scan : std::exchange(pending.scans, {})) {
    llvm::Expected<std::vector<std::string>> files =
        scan_headers(scan, disk, settings.limits, settings.stop);
    if (!files)
      return pending.unit.set_error(as_message(llvm::toString(files.takeError())));
    for (const std::string &file : *files)
      if (!is_within(file, pending.builtin_headers))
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
  std::mutex mutex;
  parallel_for(units.size(), settings.threads, [&](size_t index, unsigned) {
    if (settings.stop.stop_requested())
      return;
    scan(units[index]);
    std::scoped_lock lock(mutex);
    add_unit(units[index]);
    progress.update(sources.units_size(), units.size(), " units");
  });
}

llvm::Expected<v1::Sources> ManifestBuilder::build(const Project &project) {
  std::vector<PendingUnit> units;
  for (const SourceUnit &unit : project.units)
    if (llvm::Error error = prepare(unit).moveInto(units.emplace_back()))
      return error;
  scan_all(units);
  if (settings.stop.stop_requested())
    return fail(ErrorKind::run_failed, "interrupted");

  sources.set_has_system_headers(true);
  sources.set_source_root(project.source_root);
  sources.set_build_root(project.build_root);
  sources.mutable_directories()->Add(directories.begin(), directories.end());
  return std::move(sources);
}

} // namespace

llvm::Expected<v1::Sources> build_manifest(const Project &project, const ScanSettings &settings) {
  return ManifestBuilder(settings).build(project);
}

} // namespace dwarfcov
