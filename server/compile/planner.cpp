#include "server/compile/planner.h"

#include "metrics/audit/kinds.h"
#include "metrics/score/measure.h"
#include "server/compile/source_tree.h"
#include "support/digest.h"
#include "support/files.h"
#include "support/limits.h"
#include "toolchain/optional_passes.h"
#include "toolchain/target.h"
#include "toolchain/variants.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

#include <set>

namespace dwarfcov {
namespace {

namespace fs = std::filesystem;
using Role = FlagRule::Role;
using OrderedSet = llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>>;

/// Makes `key` change when a package adds, removes or replaces a header below `directory`.
void add_header_times(KeyBuilder &key, const std::string &directory) {
  std::error_code ignored;
  for (const fs::directory_entry &entry : fs::recursive_directory_iterator(
           directory, fs::directory_options::skip_permission_denied, ignored))
    key.add(entry.path().native())
        .add(std::to_string(entry.last_write_time(ignored).time_since_epoch().count()));
}

/// Parses flags that a client has prepared. The result has the language of the source at `path`.
llvm::Expected<Flags> parse_unit_flags(const std::vector<std::string> &words,
                                       const std::string &directory, const std::string &path) {
  llvm::Expected<Flags> flags = parse_flags(words, directory);
  if (!flags)
    return flags;
  if (!flags->inputs.empty())
    return llvm::createStringError("'" + flags->inputs[0] + "' is among the flags, but is not one");
  flags->language = flags->language.value_or(language_of_file(path));
  if (flags->language == Language::other)
    return llvm::createStringError(
        "only C, C++, OpenCL C and LLVM IR can be measured; say which with -x");
  if (!flags->precompiled_headers.empty())
    return llvm::createStringError("a precompiled header cannot be used; -include its source");
  return flags;
}

class Planner {
public:
  Planner(const v1::Sources &sources, const Toolchain &toolchain, Toolchains *toolchains)
      : sources(sources), toolchain(toolchain), toolchains(toolchains) {}

  llvm::Expected<v1::Plan> run(const std::vector<std::string> &variant_names,
                               const std::string &target, const std::vector<std::string> &audits);

private:
  llvm::Expected<std::vector<v1::Unit>> list_units() const;
  llvm::Error add_unit(const v1::Unit &given);
  llvm::Error add_compile(const v1::Unit &given, const std::string &path,
                          const std::vector<std::string> &variant_flags, v1::PlannedUnit &unit);
  llvm::Error add_build(const v1::BuildCommand &given, const std::string &path,
                        v1::PlannedUnit &unit);
  v1::Arguments compile_words(std::vector<std::string> command, const Flags &flags,
                              llvm::ArrayRef<std::string> directories, const Toolchain &compiler,
                              const std::string &path) const;
  llvm::Expected<std::vector<std::string>> search_path(const v1::Unit &given, Language language,
                                                       const Flags &flags,
                                                       const std::vector<std::string> &for_target);
  std::vector<std::string> placed_words(Flag flag) const;
  std::string files_key(const v1::PlannedUnit &unit) const;
  std::string links_and_directories_key(const v1::PlannedUnit &unit) const;
  void finish();

  /// Returns the path in the unit's tree, after a NUL that stands for the tree's root.
  std::string rooted(const std::string &path) const { return '\0' + layout.place(path); }

  const v1::Sources &sources;
  const Toolchain &toolchain;
  Toolchains *toolchains;
  std::map<std::string, std::shared_ptr<const Toolchain>> build_compilers;
  std::vector<Variant> variants;
  std::string requested_target;
  Layout layout;
  v1::Plan plan;
  llvm::StringMap<uint32_t> positions;
  std::map<std::vector<std::string>, std::vector<std::string>> server_search_paths;
  std::set<std::string> server_directories;
  OrderedSet notes;
  OrderedSet flags_in_use;
};

llvm::Expected<std::vector<v1::Unit>> Planner::list_units() const {
  std::vector<v1::Unit> units(sources.units().begin(), sources.units().end());
  if (units.empty())
    for (const v1::File &file : sources.files())
      if (language_of_file(file.path()) != Language::other)
        units.emplace_back().set_path(file.path());
  if (units.empty())
    return llvm::createStringError("there is no C or C++ source file to measure");
  if (llvm::Error error = limits::check(units.size(), limits::units, "units"))
    return error;
  std::ranges::sort(units, {}, &v1::Unit::path);
  return units;
}

std::vector<std::string> Planner::placed_words(Flag flag) const {
  if (flag.names_path()) {
    flag.value = rooted(flag.value);
  } else if (flag.rule->role == Role::macro) {
    // Builds like to define DATA_DIR="/home/kim/project/data".
    for (const std::string &root : {layout.source_root, layout.build_root}) {
      size_t at = root.size() > 1 ? flag.value.find('"' + root) : std::string::npos;
      if (at != std::string::npos && llvm::is_contained("/\"", flag.value[at + 1 + root.size()]))
        flag.value.replace(at + 1, root.size(), layout.place(root));
    }
  }
  return flag.words();
}

llvm::Expected<std::vector<std::string>>
Planner::search_path(const v1::Unit &given, Language language, const Flags &flags,
                     const std::vector<std::string> &for_target) {
  if (sources.has_system_headers())
    return std::vector(given.system_include_dirs().begin(), given.system_include_dirs().end());

  // This probe runs outside the sandbox, so it gets no flag that could name a directory.
  std::vector<std::string> probe_flags = for_target;
  for (const std::string &word : search_path_flags(flags)) {
    if (llvm::is_contained({"-m32", "-m64", "-mx32", "-nostdinc", "-nostdinc++", "-nostdlibinc",
                            "-stdlib=libc++", "-stdlib=libstdc++"},
                           word))
      probe_flags.push_back(word);
    else if (word.starts_with('-') && !word.starts_with("-m"))
      notes.insert(word + " is left out: sources without system headers use the server's");
  }
  std::vector<std::string> probe_key = probe_flags;
  probe_key.push_back(language_name(language));
  auto [answer, is_new] = server_search_paths.try_emplace(probe_key);
  if (is_new) {
    llvm::Expected<SearchPath> found =
        default_search_path(toolchain.executable, language, probe_flags, "/");
    if (!found)
      return found.takeError();
    answer->second = found->directories;
    server_directories.insert(found->directories.begin(), found->directories.end());
  }
  return answer->second;
}

/// `command` has the flags that choose the target.
v1::Arguments Planner::compile_words(std::vector<std::string> command, const Flags &flags,
                                     llvm::ArrayRef<std::string> directories,
                                     const Toolchain &compiler, const std::string &path) const {
  for (const Flag &flag : flags.flags)
    if (flag.rule->role != Role::system_headers)
      llvm::append_range(command, placed_words(flag));
  command.emplace_back("-nostdinc");
  for (const std::string &directory : directories)
    command.insert(command.end(), {"-isystem", directory == builtin_headers_marker
                                                   ? compiler.builtin_headers
                                                   : rooted(absolute_from("/", directory))});
  command.insert(command.end(), {"-x", language_name(*flags.language), rooted(path)});
  v1::Arguments arguments;
  arguments.mutable_words()->Add(command.begin(), command.end());
  return arguments;
}

llvm::Error Planner::add_build(const v1::BuildCommand &given, const std::string &path,
                               v1::PlannedUnit &unit) {
  if (!toolchains || !sources.has_system_headers())
    return llvm::createStringError("it needs sources that have their system headers");
  std::shared_ptr<const Toolchain> &compiler = build_compilers[given.toolchain()];
  if (!compiler)
    if (llvm::Error error = toolchains->find(given.toolchain()).moveInto(compiler))
      return error;
  llvm::Expected<Flags> flags =
      parse_unit_flags({given.flags().begin(), given.flags().end()}, unit.directory(), path);
  if (!flags)
    return flags.takeError();
  v1::Toolchain info = compiler->info;
  if (!flags->target.empty())
    info.set_default_target(short_target(flags->target));
  llvm::Expected<std::vector<std::string>> for_target =
      target_flags(info.default_target(), compiler->info.default_target(), compiler->is_clang);
  if (!for_target)
    return for_target.takeError();
  if (std::string text = compiler_text(info);
      !llvm::is_contained(plan.setup().build_compilers(), text))
    plan.mutable_setup()->add_build_compilers(text);

  std::vector directories(given.system_include_dirs().begin(), given.system_include_dirs().end());
  v1::Arguments command = compile_words(*for_target, *flags, directories, *compiler, path);
  if (info.digest() != toolchain.info.digest() ||
      !llvm::equal(command.words(), unit.compiles(0).words())) {
    *unit.mutable_build_compiler() = compiler->info;
    *unit.mutable_build_compile() = std::move(command);
  }
  return llvm::Error::success();
}

llvm::Error Planner::add_compile(const v1::Unit &given, const std::string &path,
                                 const std::vector<std::string> &variant_flags,
                                 v1::PlannedUnit &unit) {
  std::vector<std::string> words(given.flags().begin(), given.flags().end());
  llvm::append_range(words, sources.flags());
  llvm::append_range(words, variant_flags);
  llvm::Expected<Flags> flags = parse_unit_flags(words, unit.directory(), path);
  if (!flags)
    return flags.takeError();
  if (llvm::Error error = require_debug_info(*flags))
    return error;

  std::string target = short_target(!requested_target.empty() ? requested_target
                                    : !flags->target.empty()  ? flags->target
                                                              : toolchain.info.default_target());
  llvm::Expected<std::vector<std::string>> command =
      target_flags(target, toolchain.info.default_target(), toolchain.is_clang);
  if (!command)
    return command.takeError();
  llvm::Expected<std::vector<std::string>> directories =
      search_path(given, *flags->language, *flags, *command);
  if (!directories)
    return directories.takeError();

  bool is_stock = unit.compiles().empty();
  if (plan.setup().target().empty())
    plan.mutable_setup()->set_target(target);
  else if (is_stock && target != plan.setup().target())
    notes.insert("some units are compiled for " + target + ", not " + plan.setup().target());
  if (is_stock)
    notes.insert_range(flags->notes);
  for (const Flag &flag : flags->flags) {
    if (flag.rule->role == Role::system_headers)
      continue;
    // A client that lists all headers also lists the directories that they need.
    if (flag.rule->role == Role::include_directory && !sources.has_system_headers())
      unit.add_directories(flag.value);
    if (is_stock && !flag.names_path() && flags_in_use.size() < 500)
      flags_in_use.insert(llvm::join(placed_words(flag), " "));
  }
  *unit.add_compiles() = compile_words(*command, *flags, *directories, toolchain, path);
  return llvm::Error::success();
}

llvm::Error Planner::add_unit(const v1::Unit &given) {
  llvm::Expected<std::string> path = checked_path(given.path(), layout);
  if (!path)
    return path.takeError();
  v1::PlannedUnit &unit = *plan.add_units();
  unit.set_name(layout.name(*path));
  if (!given.error().empty()) {
    unit.set_error(given.error());
    return llvm::Error::success();
  }
  if (fs::path(*path).filename().native().starts_with('@'))
    return llvm::createStringError("the compiler takes a name that starts with '@' for a file of "
                                   "flags; rename it");

  auto position = positions.find(*path);
  if (position == positions.end())
    return llvm::createStringError("it is not among the submitted files");
  std::set<uint32_t> files(given.files().begin(), given.files().end());
  if (!files.empty() && *files.rbegin() >= positions.size())
    return llvm::createStringError("it lists file %u, and there are only %u", *files.rbegin(),
                                   positions.size());
  if (!files.empty())
    files.insert(position->second);
  unit.mutable_files()->Add(files.begin(), files.end());
  if (llvm::Error error = checked_path(given.directory().empty() ? "." : given.directory(), layout)
                              .moveInto(*unit.mutable_directory()))
    return error;
  unit.add_directories(unit.directory());
  if (llvm::Error error = plan_links_and_directories(given, layout, unit))
    return error;

  if (llvm::Error error = add_compile(given, *path, {}, unit))
    return error;
  for (const Variant &variant : variants)
    if (variant.kind == Variant::Kind::flags)
      if (llvm::Error error = add_compile(given, *path, variant.flags, unit))
        return within("variant '" + variant.name + "'", std::move(error));
  if (given.has_build())
    if (llvm::Error error = add_build(given.build(), *path, unit))
      return within("variant 'build'", std::move(error));
  return llvm::Error::success();
}

std::string Planner::files_key(const v1::PlannedUnit &unit) const {
  std::vector<std::string> entries;
  for (const v1::File *file : files_of(plan, unit))
    entries.push_back(file->digest() + (file->identity() ? "=" : " ") + layout.place(file->path()));
  std::ranges::sort(entries);
  return KeyBuilder().add_all(entries).finish();
}

std::string Planner::links_and_directories_key(const v1::PlannedUnit &unit) const {
  KeyBuilder key;
  for (const v1::Link &link : unit.links())
    key.add(layout.place(link.path())).add(layout.place(link.target()));
  key.add("");
  for (const std::string &directory : unit.directories())
    key.add(layout.place(directory));
  return key.finish();
}

/// Sets the keys, which need all units to have been seen, and drops units that repeat another.
void Planner::finish() {
  KeyBuilder shared;
  shared.add(toolchain.info.digest()).add(toolchain.tools_digest);
  for (const std::string &directory : server_directories) {
    if (directory == builtin_headers_marker ||
        llvm::any_of(plan.server_directories(),
                     [&](const std::string &outer) { return is_within(directory, outer); }))
      continue;
    plan.add_server_directories(directory);
    add_header_times(shared, directory);
  }
  std::string shared_key = shared.finish();
  std::string all_files_key = files_key({});

  std::set<std::string> inputs;
  std::set<std::string> names;
  google::protobuf::RepeatedPtrField<v1::PlannedUnit> units;
  units.Swap(plan.mutable_units());
  for (v1::PlannedUnit &unit : units) {
    KeyBuilder key;
    key.add(shared_key).add(unit.name()).add(unit.error()).add(layout.place(unit.directory()));
    key.add(unit.files().empty() ? all_files_key : files_key(unit))
        .add(links_and_directories_key(unit));
    if (!unit.compiles().empty())
      key.add_all(unit.compiles(0).words());
    if (unit.has_build_compile())
      key.add(unit.build_compiler().digest()).add_all(unit.build_compile().words());
    if (!inputs.insert(key.finish()).second)
      continue;
    if (!names.insert(unit.name()).second)
      notes.insert("some files are compiled more than once with different flags; each time counts");
    for (const v1::Arguments &compile : unit.compiles())
      key.add_all(compile.words());
    for (const v1::VariantResult &variant : plan.variants())
      key.add(variant.name());
    for (const Variant &variant : variants)
      if (!variant.base.empty())
        key.add(variant.name + "=" + variant.base);
    unit.set_key(key.add_all(plan.audits()).finish());
    *plan.add_units() = std::move(unit);
  }
  plan.set_inputs_digest(KeyBuilder().add_all(inputs).finish());
  plan.mutable_notes()->Add(notes.begin(), notes.end());
  plan.mutable_setup()->mutable_flags()->Add(flags_in_use.begin(), flags_in_use.end());
}

llvm::Expected<v1::Plan> Planner::run(const std::vector<std::string> &variant_names,
                                      const std::string &target,
                                      const std::vector<std::string> &audits) {
  if (llvm::Error error = check_audits(audits, toolchain.info))
    return error;
  for (const std::string &audit : std::set(audits.begin(), audits.end()))
    plan.add_audits(audit);
  if (llvm::Error error =
          parse_variants(variant_names, toolchain.info.loads_plugin()).moveInto(variants))
    return error;
  for (Variant &variant : variants) {
    v1::VariantResult &planned = *plan.add_variants();
    if (!variant.disabled_pass.empty())
      variant.flags = flags_to_disable(variant.disabled_pass, toolchain);
    planned.set_disabled_pass(variant.disabled_pass);
    planned.set_name(variant.name);
    planned.set_debug_only(variant.changes_debug_info_only());
    for (const std::string &word : variant.listed_flags())
      planned.add_flags(word);
  }
  requested_target = target;
  v1::Setup &setup = *plan.mutable_setup();
  *setup.mutable_toolchain() = toolchain.info;
  setup.set_target(short_target(target));
  setup.set_plugin_version(toolchain.plugin_version);
  setup.set_metric_version(metric_version);

  if (llvm::Error error = plan_files(sources, plan))
    return error;
  layout = layout_of(plan);
  for (const auto &[position, file] : llvm::enumerate(plan.files()))
    positions[file.path()] = position;

  llvm::Expected<std::vector<v1::Unit>> units = list_units();
  if (!units)
    return units.takeError();
  if (llvm::any_of(*units, std::mem_fn(&v1::Unit::has_build))) {
    if (!llvm::all_of(*units, std::mem_fn(&v1::Unit::has_build)))
      return llvm::createStringError("either every unit says how it is built, or none");
    plan.add_variants()->set_name(build_variant);
  }
  for (const v1::Unit &unit : *units)
    if (llvm::Error error = add_unit(unit))
      return within(unit.path().substr(0, limits::name_bytes), std::move(error));
  if (setup.target().empty())
    setup.set_target(toolchain.info.default_target());
  for (const Variant &variant : variants)
    if (llvm::Error error = check_variant_target(variant.plugin_variant(), setup.target()))
      return error;
  if (llvm::Error error = check_disabled_passes(plan, toolchain))
    return error;
  finish();
  return std::move(plan);
}

} // namespace

llvm::Expected<v1::Plan> plan_submission(const v1::Sources &sources, const Toolchain &toolchain,
                                         const std::vector<std::string> &variants,
                                         const std::string &target,
                                         const std::vector<std::string> &audits,
                                         Toolchains *toolchains) {
  return Planner(sources, toolchain, toolchains).run(variants, target, audits);
}

} // namespace dwarfcov
