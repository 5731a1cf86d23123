#include "verify/run/builder.h"

#include "support/error.h"
#include "support/files.h"
#include "support/installation.h"
#include "support/process.h"
#include "verify/generated/program.h"
#include "verify/run/variant_selection.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/TargetParser/Triple.h"

namespace dwarfcov::verify {
namespace {

using Words = std::vector<std::string>;

const Words bare_flags = {"-fno-stack-protector", "-w"};

/// Sizes that are no multiple of a page, so that the low bits of addresses change too.
constexpr const char *padding_source = R"(
#define PAD(name, kind, size) \
  __asm__(".pushsection " name ", " kind "\n.zero " size "\n.popsection")
PAD(".text", "\"ax\"", "4432");
PAD(".rodata", "\"a\"", "4432");
PAD(".data", "\"aw\"", "4432");
PAD(".bss", "\"aw\", %nobits", "70480");
)";

/// Every run must see the same time, or `srand(time(0))` would make them differ. This clock moves
/// on by a second at each look, so that a program that waits for it ends.
constexpr const char *clock_source = R"(
static long tick(long *parts) {
  static long calls;
  long now = START + ++calls;
  if (parts) {
    parts[0] = now;
    parts[1] = calls % 1000 * 1000;
  }
  return now;
}
#define WEAK __attribute__((weak))
WEAK long time(long *result) { return result ? *result = tick(0) : tick(0); }
WEAK long clock(void) { return (tick(0) - START) * 1000000ul; }
WEAK int gettimeofday(long *result, void *zone) { return tick(result), 0; }
WEAK int clock_gettime(int clock, long *result) { return tick(result), 0; }
)";

std::string clock_object(const std::string &directory) { return directory + "/objects/clock.o"; }

Words operator+(Words left, const Words &right) {
  llvm::append_range(left, right);
  return left;
}

bool has_extension(llvm::StringRef path, llvm::ArrayRef<llvm::StringRef> extensions) {
  return llvm::is_contained(extensions, llvm::sys::path::extension(path));
}

bool is_cxx(const std::string &source) {
  return has_extension(source, {".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".CPP", ".ii"});
}

/// A program may mix C and C++, and each compiler rejects the other's -std.
bool suits_language(llvm::StringRef flag, const std::string &source) {
  return !flag.starts_with("-std=") || flag.contains("++") == is_cxx(source);
}

llvm::Triple triple_of(const std::string &name) {
  return llvm::Triple(llvm::Triple::normalize(name));
}

std::string unit_directory(const std::string &directory, size_t unit) {
  return directory + "/objects/" + std::to_string(unit);
}

} // namespace

llvm::Expected<Builder> Builder::create(const Options &options) {
  llvm::Expected<Outcome> macros =
      run_checked({.arguments = {options.toolchain, "-E", "-dM", "-x", "c", "/dev/null"}});
  if (!macros)
    return macros.takeError();
  Builder builder;
  builder.interrupt = options.interrupt;
  builder.compiler = options.toolchain;
  builder.is_clang = llvm::StringRef(macros->out).contains("#define __clang__ ");
  builder.flags = Words{"-O2", "-g"} + options.flags;
  if (!options.target.empty() &&
      llvm::Triple(options.target).getArch() == llvm::Triple::UnknownArch)
    return llvm::createStringError("unknown target '" + options.target +
                                   "'; give a triple such as aarch64-linux-gnu");
  std::string named = options.target;
  for (llvm::StringRef flag : options.flags)
    if (flag.consume_front("--target="))
      named = flag;
  if (!named.empty() && !find_target(triple_of(named)))
    return llvm::createStringError("cannot run programs for " + named + "; verify runs " +
                                   runnable_targets);
  if (builder.is_clang) {
    builder.target = options.target;
  } else if (!options.target.empty()) {
    llvm::Expected<Outcome> own = run_checked({.arguments = {options.toolchain, "-dumpmachine"}});
    if (!own)
      return own.takeError();
    llvm::StringRef triple = llvm::StringRef(own->out).trim();
    if (llvm::Triple(triple).getArch() != llvm::Triple(options.target).getArch())
      return llvm::createStringError(options.toolchain + " compiles for " + triple + ", not " +
                                     options.target + "; name a cross compiler with --toolchain");
  }

  if (llvm::Error error = choose_variants(options, macros->out).moveInto(builder.all_variants))
    return error;
  return builder;
}

llvm::Error Builder::run(Words arguments) const {
  return run_checked({.arguments = std::move(arguments), .stop = interrupt}).takeError();
}

Words Builder::compiler_command(const Words &extra_flags) const {
  Words command = {compiler};
  if (!target.empty())
    command.push_back("--target=" + target);
  // The flags are for compiling and for linking at once.
  if (is_clang)
    command.emplace_back("-Qunused-arguments");
  return command + extra_flags;
}

llvm::Error Builder::compile(const std::string &source, const Words &extra_flags,
                             const std::string &object) const {
  Words own = flags + extra_flags;
  std::erase_if(own, [&](const std::string &flag) { return !suits_language(flag, source); });
  return run(compiler_command(own) +
             Words{"-c", source.starts_with('-') ? "./" + source : source, "-o", object});
}

llvm::Error Builder::compile_variants(const std::string &source, const Words &extra_flags,
                                      const std::string &directory) const {
  if (std::error_code error = llvm::sys::fs::create_directories(directory))
    return llvm::createFileError(directory, error);
  Words trackers;
  for (const Variant &variant : all_variants) {
    if (variant.kind == Variant::Kind::tracker)
      trackers.push_back(variant.name);
    else if (variant.kind != Variant::Kind::stock)
      if (llvm::Error error =
              compile(source, extra_flags + variant.flags, directory + "/" + variant.name + ".o"))
        return error;
  }

  std::string stock = directory + "/stock.o";
  if (!trackers.empty() && !has_extension(source, {".s", ".S"}))
    return compile(source,
                   extra_flags + plugin_flags(private_file(plugin_file),
                                              {"-dwarfcov-variant=stock",
                                               "-dwarfcov-fork=" + llvm::join(trackers, ","),
                                               "-dwarfcov-fork-dir=" + directory}),
                   stock);
  if (llvm::Error error = compile(source, extra_flags, stock))
    return error;
  for (const std::string &name : trackers)
    if (std::error_code error =
            llvm::sys::fs::copy_file(stock, llvm::Twine(directory) + "/" + name + ".o"))
      return llvm::createFileError(stock, error);
  return llvm::Error::success();
}

llvm::Expected<std::vector<Twins>> Builder::build(const Words &sources, const Words &extra_flags,
                                                  const std::string &directory, Linker link) const {
  for (auto [unit, source] : llvm::enumerate(sources))
    if (llvm::Error error = compile_variants(source, extra_flags, unit_directory(directory, unit)))
      return error;

  std::vector<Twins> groups;
  for (const Variant &variant : all_variants) {
    Words objects(sources.size());
    for (auto [unit, object] : llvm::enumerate(objects))
      object = unit_directory(directory, unit) + "/" + variant.name + ".o";
    std::string output = directory + "/" + variant.name + ".elf";
    if (llvm::Error error = link(variant, objects, output))
      return error;
    llvm::Expected<Executable> executable = load_executable(output);
    if (!executable)
      return executable.takeError();

    auto group = llvm::find_if(groups, [&](const Twins &twins) {
      return twins.executables[0].sections == executable->sections;
    });
    if (group == groups.end() && !groups.empty() && variant.changes_debug_info_only())
      return fail(ErrorKind::run_failed, "the variants " + groups[0].names[0] + " and " +
                                             variant.name + " differ in their machine code");
    Twins &twins = group == groups.end() ? groups.emplace_back() : *group;
    twins.names.push_back(variant.name);
    twins.executables.push_back(std::move(*executable));
  }
  return groups;
}

llvm::Error Builder::compile_runtime(const std::string &source, const std::string &object) const {
  return compile(source, bare_flags + Words{"-ffreestanding", "-fno-lto"}, object);
}

llvm::Expected<std::vector<Twins>> Builder::build_bare(const std::string &source,
                                                       const std::string &runtime_object,
                                                       const std::string &directory) const {
  return build({source}, bare_flags, directory,
               [&](const Variant &, const Words &objects, const std::string &output) {
                 return run({"ld.lld-22", "--threads=1", "-static", "-e", generated::runtime_entry,
                             objects[0], runtime_object, "-o", output});
               });
}

llvm::Error Builder::link_hosted(const Words &sources, const Words &objects,
                                 const Words &extra_flags, const std::string &output) const {
  bool needs_lld = is_clang && (!target.empty() || uses_lto(flags + extra_flags));
  Words command = compiler_command(needs_lld ? Words{"-fuse-ld=lld"} : Words{});
  // Debian's start-up files for MIPS ask for this, and lld wants it confirmed.
  if (llvm::Triple(target).isMIPS())
    command.emplace_back("-Wl,-z,execstack");
  command = command + objects + flags + extra_flags;
  if (llvm::any_of(sources, is_cxx))
    command.emplace_back(llvm::is_contained(flags, "-stdlib=libc++") ? "-lc++" : "-lstdc++");
  return run(command + Words{"-lm", "-no-pie", "-o", output});
}

llvm::Error Builder::check_libraries(const Words &sources, const std::string &directory) const {
  const Target *processor = target.empty() ? nullptr : find_target(triple_of(target));
  if (!processor)
    return llvm::Error::success();
  std::string probe = directory + "/objects/probe";
  bool has_cxx = llvm::any_of(sources, is_cxx);
  std::string source = probe + (has_cxx ? ".cpp" : ".c");
  std::string header = has_cxx ? "cstdio" : "stdio.h";
  if (llvm::Error error =
          write_file(source, "#include <" + header + ">\nint main(void) { return 0; }\n"))
    return error;
  // The user's flags may say where the libraries are, but may also be at fault themselves.
  Builder plain = *this;
  plain.flags.clear();
  auto fails = [&](const Builder &builder) {
    return llvm::errorToBool(builder.compile(source, {}, probe + ".o")) ||
           llvm::errorToBool(builder.link_hosted({source}, {probe + ".o"}, {}, probe));
  };
  if (!fails(plain) || !fails(*this))
    return llvm::Error::success();
  std::string suffix = "-" + std::string(processor->debian_name) + "-cross";
  return llvm::createStringError(
      compiler + " finds no " + (has_cxx ? "C++" : "C") + " library for " + target +
      "; install libc6-dev" + suffix + " and " + (has_cxx ? "libstdc++" : "libgcc") + "-12-dev" +
      suffix + ", which are for " + llvm::sys::path::filename(processor->library_root) +
      ", or give your own after --, with --sysroot");
}

llvm::Expected<std::vector<Twins>> Builder::build_hosted(const Words &sources,
                                                         const std::string &directory,
                                                         const Words &not_inlined) const {
  Words extra_flags;
  if (is_clang)
    for (const std::string &symbol : not_inlined)
      extra_flags = extra_flags + Words{"-mllvm", "-force-attribute=" + symbol + ":noinline"};
  else if (!not_inlined.empty())
    extra_flags = {"-fno-inline"}; // gcc has no flag for one function.
  return build(sources, extra_flags, not_inlined.empty() ? directory : directory + "/out-of-line",
               [&](const Variant &variant, const Words &objects, const std::string &output) {
                 return link_hosted(sources, objects + Words{clock_object(directory)},
                                    variant.flags, output);
               });
}

llvm::Expected<std::vector<Executable>>
Builder::build_references(const Words &sources, const std::string &directory) const {
  Words unoptimized = {"-O0", "-fno-lto", "-w"};
  if (!is_clang)
    unoptimized.emplace_back("-fstack-reuse=none");
  std::string folder = directory + "/objects/unoptimized";
  if (llvm::Error error = write_file(folder + "/padding.c", padding_source))
    return error;
  if (llvm::Error error = write_file(folder + "/clock.c", clock_source))
    return error;
  if (llvm::Error error =
          compile(folder + "/clock.c",
                  unoptimized + Words{"-g0", "-DSTART=" + std::to_string(std::time(nullptr))},
                  clock_object(directory)))
    return error;
  Words objects;
  for (const std::string &source : Words{folder + "/padding.c"} + sources) {
    objects.push_back(folder + "/" + std::to_string(objects.size()) + ".o");
    if (llvm::Error error = compile(source, unoptimized, objects.back()))
      return error;
  }

  objects.push_back(clock_object(directory));

  std::vector<Executable> references(2);
  for (bool padded : {false, true}) {
    std::string output = padded ? folder + "/padded.elf" : directory + "/unoptimized";
    Words chosen(objects.begin() + (padded ? 0 : 1), objects.end());
    if (llvm::Error error =
            link_hosted(sources, chosen,
                        unoptimized + (padded ? Words{"-Wl,--no-gc-sections"} : Words{}), output))
      return error;
    if (llvm::Error error = load_executable(output).moveInto(references[padded]))
      return error;
  }
  return references;
}

} // namespace dwarfcov::verify
