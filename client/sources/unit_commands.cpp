#include "client/sources/unit_commands.h"

#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "support/text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

namespace dwarfcov {
namespace {

using Role = FlagRule::Role;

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

llvm::Error check_text(const std::string &text) {
  return llvm::json::isUTF8(text)
             ? llvm::Error::success()
             : llvm::createStringError("'" + as_message(text) + "' is not valid UTF-8");
}

} // namespace

std::string build_compiler_key(const SourceUnit &unit) {
  return unit.build_compiler.find('/') == std::string::npos
             ? unit.build_compiler
             : absolute_from(unit.directory, unit.build_compiler);
}

llvm::Error UnitCommands::find_system_headers(Compile &compile, const std::string &directory) {
  std::vector<std::string> flags = compile.for_target, own = search_path_flags(compile.flags);
  llvm::append_range(flags, own);
  std::vector<std::string> query = flags;
  // Only a sysroot can be relative to the unit's directory.
  bool is_relative =
      llvm::any_of(own, [](llvm::StringRef word) { return word.contains("sysroot"); });
  query.insert(query.end(), {compile.scanner.compiler, language_name(compile.language),
                             is_relative ? directory : "/"});
  auto [cached, is_new] = search_paths.try_emplace(query);
  if (is_new)
    if (llvm::Error error =
            default_search_path(compile.scanner.compiler, compile.language, flags, query.back())
                .moveInto(cached->second)) {
      search_paths.erase(cached);
      return error;
    }
  compile.system = cached->second;
  return llvm::Error::success();
}

/// Asks clang's driver, which names each flag that it rejects. The user's own flags stay, so that a
/// mistyped one is still an error.
void UnitCommands::drop_foreign_flags(Compile &compile) {
  auto is_suspect = [](const Flag &flag) {
    return !flag.for_front_end &&
           llvm::is_contained({"-f", "-m", "-g", "-Wa,"}, flag.rule->spelling);
  };
  std::vector<std::string> words = {compile.scanner.compiler,
                                    "-###",
                                    "-c",
                                    "-w",
                                    "-x" + language_name(compile.language),
                                    "/dev/null"};
  llvm::append_range(words, compile.for_target);
  for (const Flag &flag : compile.flags.flags)
    if (is_suspect(flag))
      llvm::append_range(words, flag.words());
  auto [complaint, is_new] = complaints.try_emplace(words);
  if (is_new)
    if (auto outcome = llvm::expectedToOptional(run_process(
            {.arguments = words, .directory = "/", .environment = compiler_environment()})))
      for (llvm::StringRef line : llvm::split(outcome->err, '\n'))
        if (line.contains("error: unknown argument") || line.contains("error: unsupported option"))
          complaint->second += line.split("; did you mean").first;
  std::erase_if(compile.flags.flags, [&](const Flag &flag) {
    std::string word = flag.words().front();
    if (!is_suspect(flag) || !llvm::StringRef(complaint->second).contains("'" + word + "'") ||
        llvm::is_contained(settings.own_flags, word))
      return false;
    foreign_flags.insert(word);
    return true;
  });
}

/// gcc rejects #include_next in the last directory that exists, so the sandbox needs the last ones
/// even if no header comes from them.
void UnitCommands::prepare_for_gcc(Compile &compile, std::set<std::string> &directories) {
  if (compile.scanner.is_clang())
    return;
  add_predefining_header(compile.system, compile.flags);
  std::vector<std::string> last = compile.system.directories;
  for (const Flag &flag : compile.flags.flags)
    if (flag.rule->role == Role::include_directory &&
        (flag.rule->spelling == "-idirafter" || compile.system.directories.empty()))
      last.push_back(flag.value);
  for (const std::string &directory : last)
    if (directory != builtin_headers_marker && !directories.contains(directory) &&
        llvm::sys::fs::is_directory(directory))
      directories.insert(directory);
}

template <typename Message>
llvm::Error UnitCommands::describe(const Compile &compile, Message &message) const {
  std::vector<std::string> words = {"--target=" + compile.target,
                                    "-x" + language_name(compile.language)};
  for (const Flag &flag : compile.flags.flags)
    if (flag.rule->role != Role::system_headers)
      llvm::append_range(words, flag.words());
  for (const std::string &word : words) {
    if (llvm::Error error = check_text(word))
      return error;
    message.add_flags(word);
  }
  message.mutable_system_include_dirs()->Add(compile.system.directories.begin(),
                                             compile.system.directories.end());
  return llvm::Error::success();
}

void UnitCommands::add_scan(const Compile &compile, const Flags &extra, const SourceUnit &source,
                            PendingUnit &pending) const {
  bool is_clang = compile.scanner.is_clang();
  Scan scan{.command = {compile.scanner.compiler, "-w", "-nostdinc",
                        is_clang ? "-fno-crash-diagnostics" : "-fno-canonical-system-headers"},
            .directory = source.directory,
            .is_clang = is_clang};
  llvm::append_range(scan.command, compile.for_target);
  for (Flag flag : llvm::concat<const Flag>(compile.flags.flags, extra.flags)) {
    Role role = flag.rule->role;
    if (role == Role::input_file)
      pending.files.push_back(flag.value);
    if (role == Role::include_directory)
      scan.search_path.push_back(flag.value);
    // clang's driver would swap it for a precompiled header that stands beside it.
    flag.for_front_end |= role == Role::forced_include && is_clang;
    // The scan has no pass plugin, whose options these may be.
    if (role != Role::system_headers && flag.rule->spelling != "-mllvm")
      llvm::append_range(scan.command, flag.words());
  }
  if (compile.language == Language::ir)
    return;
  for (const std::string &directory : compile.system.directories) {
    scan.search_path.push_back(directory == builtin_headers_marker ? compile.system.builtin_headers
                                                                   : directory);
    scan.command.insert(scan.command.end(), {"-isystem", scan.search_path.back()});
  }
  scan.command.insert(scan.command.end(), {"-x", language_name(compile.language), source.file});
  if (llvm::none_of(pending.scans,
                    [&](const UnitScan &other) { return other.scan.command == scan.command; }))
    pending.scans.push_back({std::move(scan), compile.system.builtin_headers});
}

llvm::Expected<PendingUnit> UnitCommands::prepare(const SourceUnit &source) {
  for (const std::string &path : {source.file, source.directory})
    if (llvm::Error error = check_text(path))
      return error;
  PendingUnit pending{.files = {source.file}};
  pending.unit.set_path(source.file);
  pending.unit.set_directory(source.directory);
  auto aim = [](Compile &compile, const std::string &target) {
    const std::string &own = compile.scanner.toolchain.default_target();
    compile.target = target.empty() ? own : short_target(target);
    return target_flags(compile.target, own, compile.scanner.is_clang())
        .moveInto(compile.for_target);
  };

  std::optional<Compile> build;
  if (auto found = settings.build_scanners.find(build_compiler_key(source));
      found != settings.build_scanners.end()) {
    build.emplace(Compile{found->second, source.build_flags, *source.build_flags.language});
    // Whatever its name suggests, gcc has one target.
    if (llvm::Error error = aim(*build, build->scanner.is_clang() ? build->flags.target : ""))
      return error;
    if (llvm::Error error = find_system_headers(*build, source.directory))
      return error;
  }

  if (source.language == Language::ir && !settings.scanner.is_clang())
    return llvm::createStringError(source.file + ": only clang compiles LLVM IR");
  Compile stock{settings.scanner, source.flags, source.language};
  bool is_gcc_build = build && !build->scanner.is_clang();
  std::string target = !settings.target.empty() ? settings.target
                       : is_gcc_build && source.flags.target == source.build_flags.target
                           ? build->target
                           : source.flags.target;
  if (llvm::Error error = aim(stock, target))
    return error;
  if (is_gcc_build && stock.scanner.is_clang())
    drop_foreign_flags(stock);
  if (llvm::Error error = find_system_headers(stock, source.directory))
    return error;
  // Only a cross gcc knows where the C library for a bare processor is.
  if (is_gcc_build && stock.scanner.is_clang() && stock.target == build->target &&
      !llvm::Triple(stock.target).isOSLinux())
    stock.system.directories = build->system.directories;
  prepare_for_gcc(stock, pending.directories);
  if (llvm::Error error = describe(stock, pending.unit))
    return error;
  for (const Variant &variant : settings.variants) {
    if (variant.kind == Variant::Kind::tracker || !variant.disabled_pass.empty())
      continue;
    llvm::Expected<Flags> extra = parse_flags(variant.flags, source.directory);
    if (!extra)
      return within("variant '" + variant.name + "'", extra.takeError());
    add_scan(stock, *extra, source, pending);
  }

  if (build) {
    prepare_for_gcc(*build, pending.directories);
    pending.unit.mutable_build()->set_toolchain(build->scanner.toolchain.name());
    if (llvm::Error error = describe(*build, *pending.unit.mutable_build()))
      return error;
    size_t earlier = pending.scans.size();
    add_scan(*build, {}, source, pending);
    pending.scans.back().is_for_build = pending.scans.size() > earlier;
  }
  return pending;
}

} // namespace dwarfcov
