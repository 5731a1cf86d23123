// Runs the compiler and the linker. One compile yields the objects of all the trackers.
#include "verify/run/builder.h"

#include "dwarfcov/v1/explain.pb.h"
#include "metrics/audit/read_json.h"
#include "support/error.h"
#include "support/files.h"
#include "support/installation.h"
#include "support/process.h"
#include "toolchain/target.h"
#include "verify/generated/program.h"
#include "verify/run/variant_selection.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

namespace dwarfcov::verify {
namespace {

using Arguments = std::vector<std::string>;

const Arguments default_flags = {"-O2", "-g"};
const Arguments freestanding_flags = {"-fno-stack-protector", "-w"};

/// This padding moves the code and data of the second unoptimized build. The sizes are no multiples
/// of a page, so that the low bits of addresses change too.
constexpr const char *padding_source = R"(
#define PAD(name, kind, size) \
  __asm__(".pushsection " name ", " kind "\n.zero " size "\n.popsection")
PAD(".text", "\"ax\"", "4432");
PAD(".rodata", "\"a\"", "4432");
PAD(".data", "\"aw\"", "4432");
PAD(".bss", "\"aw\", %nobits", "70480");
)";

/// Every run must see the same time, or `srand(time(0))` would make them differ. This clock
/// advances by a second each time it is read, so that a program that waits for it ends.
/// The same file has the functions after which we could not follow the program.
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

/* The shared libraries call these in place of the C library's too. */
long write(int, const void *, unsigned long);
void _exit(int);
#define REFUSE(name) \
  WEAK int refuse_##name(void) __asm__(#name); \
  int refuse_##name(void) { return write(2, MARKER #name "\n", sizeof MARKER #name), _exit(1), 0; }
REFUSE(pthread_create) REFUSE(thrd_create) REFUSE(fork) REFUSE(vfork) REFUSE(makecontext) REFUSE(sigaltstack)
)";

std::string clock_object(const std::string &directory) { return directory + "/objects/clock.o"; }

Arguments operator+(Arguments left, const Arguments &right) {
  llvm::append_range(left, right);
  return left;
}

bool is_assembly(llvm::StringRef source) { return source.ends_with_insensitive(".s"); }

bool is_cxx(const std::string &source) {
  return language_of_file(source) == Language::cxx || source.ends_with(".ii");
}

/// A program may mix C and C++, and each compiler rejects the other's -std.
bool suits_language(llvm::StringRef flag, const std::string &source) {
  return !flag.starts_with("-std=") || flag.contains("++") == is_cxx(source);
}

const Target *target_named(const std::string &triple) {
  return find_target(llvm::Triple(llvm::Triple::normalize(triple)));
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
  if (options.blame && !can_load_plugin(macros->out))
    return llvm::createStringError("--blame needs " + llvm::Twine(plugin_compilers) + ", and " +
                                   options.toolchain + " is not that");
  builder.flags = default_flags + options.flags;
  builder.build_flags = options.build_flags;
  builder.rest_of_build = options.rest_of_build;
  builder.choice.names = options.functions;
  for (const auto &[file, flags] : options.build_flags)
    builder.choice.files.insert(file);
  if (llvm::Error error = target_flags(options.target, "", /*is_clang=*/true).takeError())
    return error;
  std::string named = options.target;
  for (llvm::StringRef flag : options.flags)
    if (flag.consume_front("--target="))
      named = flag;
  if (!named.empty() && !target_named(named))
    return cannot_run("programs for " + named);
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

llvm::Error Builder::run(Arguments arguments) const {
  return run_checked({.arguments = std::move(arguments), .stop = interrupt}).takeError();
}

Arguments Builder::compiler_command(const Arguments &extra_flags) const {
  Arguments command = {compiler};
  if (!target.empty())
    command.push_back("--target=" + target);
  // The same flags serve for compiling and for linking, so each step leaves some unused.
  if (is_clang)
    command.emplace_back("-Qunused-arguments");
  return command + extra_flags;
}

llvm::Error Builder::compile(const std::string &source, const Arguments &extra_flags,
                             const std::string &object) const {
  Arguments own = flags + extra_flags;
  std::erase_if(own, [&](const std::string &flag) { return !suits_language(flag, source); });
  if (auto found = build_flags.find(source); found != build_flags.end())
    own.insert(own.begin() + std::min(default_flags.size(), own.size()), found->second.begin(),
               found->second.end());
  return run(compiler_command(own) +
             Arguments{"-c", source.starts_with('-') ? "./" + source : source, "-o", object});
}

llvm::Error Builder::compile_text(const std::string &source, const std::string &text,
                                  const Arguments &extra_flags, const std::string &object) const {
  if (llvm::Error error = write_file(source, text))
    return error;
  return compile(source, extra_flags, object);
}

llvm::Error Builder::compile_variants(const std::string &source, const Arguments &extra_flags,
                                      const std::string &directory) const {
  if (std::error_code error = llvm::sys::fs::create_directories(directory))
    return llvm::createFileError(directory, error);
  Arguments trackers;
  for (const Variant &variant : all_variants) {
    if (variant.kind == Variant::Kind::tracker && variant.flags.empty())
      trackers.push_back(variant.name);
    else if (variant.kind != Variant::Kind::stock)
      if (llvm::Error error =
              compile(source, extra_flags + variant.flags, directory + "/" + variant.name + ".o"))
        return error;
  }

  std::string stock = directory + "/stock.o";
  if (!trackers.empty() && !is_assembly(source))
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

llvm::Expected<std::vector<SameCodeVariants>> Builder::build(const Arguments &sources,
                                                             const Arguments &extra_flags,
                                                             const std::string &directory,
                                                             Linker link) const {
  for (auto [unit, source] : llvm::enumerate(sources))
    if (llvm::Error error = compile_variants(source, extra_flags, unit_directory(directory, unit)))
      return error;

  std::vector<SameCodeVariants> groups;
  for (const Variant &variant : all_variants) {
    Arguments objects(sources.size());
    for (auto [unit, object] : llvm::enumerate(objects))
      object = unit_directory(directory, unit) + "/" + variant.name + ".o";
    std::string output = directory + "/" + variant.name + ".elf";
    if (llvm::Error error = link(variant, objects, output))
      return error;
    llvm::Expected<Executable> executable = load_executable(output, choice);
    if (!executable)
      return executable.takeError();

    auto group = llvm::find_if(groups, [&](const SameCodeVariants &other) {
      return other.executables[0].sections == executable->sections;
    });
    if (group == groups.end() && !groups.empty() && variant.changes_debug_info_only())
      return fail(ErrorKind::run_failed, "the variants " + groups[0].names[0] + " and " +
                                             variant.name + " differ in their machine code");
    SameCodeVariants &same_code = group == groups.end() ? groups.emplace_back() : *group;
    same_code.names.push_back(variant.name);
    same_code.executables.push_back(std::move(*executable));
  }
  return groups;
}

llvm::Error Builder::compile_runtime(const std::string &directory) const {
  return compile_text(directory + "/runtime.c", generated::runtime_source(),
                      freestanding_flags + Arguments{"-ffreestanding", "-fno-lto"},
                      directory + "/runtime.o");
}

llvm::Expected<std::vector<SameCodeVariants>>
Builder::build_freestanding(const std::string &source, const std::string &runtime_object,
                            const std::string &directory) const {
  return build({source}, freestanding_flags, directory,
               [&](const Variant &variant, const Arguments &objects, const std::string &output) {
                 Arguments command = {
                     "ld.lld-22", "--threads=1",  "-static", "-e",  generated::runtime_entry,
                     objects[0],  runtime_object, "-o",      output};
                 if (const std::string &built_in = variant.plugin_variant();
                     uses_lto(flags + variant.flags) && built_in != stock_variant &&
                     find_built_in_variant(built_in))
                   command = command + linker_plugin_options(private_file(plugin_file), built_in);
                 return run(command);
               });
}

llvm::Error Builder::link_hosted(const Arguments &sources, const Arguments &objects,
                                 const Arguments &extra_flags, const std::string &output) const {
  bool needs_lld = is_clang && (!target.empty() || uses_lto(flags + extra_flags));
  Arguments command = compiler_command(needs_lld ? Arguments{"-fuse-ld=lld"} : Arguments{});
  // Debian's start-up files for MIPS need an executable stack, which lld makes only on request.
  if (llvm::Triple(target).isMIPS())
    command.emplace_back("-Wl,-z,execstack");
  command = command + objects + rest_of_build + flags + extra_flags;
  if (llvm::any_of(sources, is_cxx))
    command.emplace_back(llvm::is_contained(flags, "-stdlib=libc++") ? "-lc++" : "-lstdc++");
  return run(command + Arguments{"-lm", "-no-pie", "-o", output});
}

llvm::Error Builder::explain(const std::string &source, const std::string &directory,
                             v1::PassLog &log) const {
  std::string log_file = directory + "/objects/explain.json";
  if (is_assembly(source))
    return llvm::Error::success();
  if (llvm::Error error =
          compile(source,
                  Arguments{"-fno-lto"} +
                      plugin_flags(private_file(plugin_file),
                                   {"-dwarfcov-variant=stock", "-dwarfcov-explain=" + log_file}),
                  directory + "/objects/explain.o"))
    return within("--blame", std::move(error));
  return read_json(log_file, log);
}

llvm::Error Builder::check_libraries(const Arguments &sources, const std::string &directory) const {
  const Target *cross_target = target.empty() ? nullptr : target_named(target);
  if (!cross_target)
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
  std::string suffix = "-" + cross_target->debian_name + "-cross";
  return llvm::createStringError(compiler + " finds no " + (has_cxx ? "C++" : "C") +
                                 " library for " + target + "; install libc6-dev" + suffix +
                                 " and " + (has_cxx ? "libstdc++" : "libgcc") + "-12-dev" + suffix +
                                 ", which are for " + cross_target->triple.str() +
                                 ", or give your own after --, with --sysroot");
}

llvm::Expected<std::vector<SameCodeVariants>>
Builder::build_hosted(const Arguments &sources, const std::string &directory,
                      const Arguments &not_inlined) const {
  Arguments extra_flags;
  if (is_clang)
    for (const std::string &symbol : not_inlined)
      extra_flags = extra_flags + Arguments{"-mllvm", "-force-attribute=" + symbol + ":noinline"};
  else if (!not_inlined.empty())
    extra_flags = {"-fno-inline"}; // gcc has no flag for one function.
  return build(sources, extra_flags, not_inlined.empty() ? directory : directory + "/out-of-line",
               [&](const Variant &variant, const Arguments &objects, const std::string &output) {
                 return link_hosted(sources, objects + Arguments{clock_object(directory)},
                                    variant.flags, output);
               });
}

llvm::Expected<std::vector<Executable>>
Builder::build_references(const Arguments &sources, const std::string &directory) const {
  Arguments unoptimized = {"-O0", "-fno-lto", "-w"};
  if (!is_clang)
    unoptimized.emplace_back("-fstack-reuse=none");
  std::string folder = directory + "/objects/unoptimized";
  Arguments clock_flags =
      unoptimized + Arguments{"-g0", "-DSTART=" + std::to_string(std::time(nullptr)),
                              "-DMARKER=\"" + unsupported_call_marker.str() + "\""};
  if (llvm::Error error =
          compile_text(folder + "/clock.c", clock_source, clock_flags, clock_object(directory)))
    return error;
  Arguments objects = {folder + "/0.o"};
  if (llvm::Error error =
          compile_text(folder + "/padding.c", padding_source, unoptimized, objects[0]))
    return error;
  for (const std::string &source : sources) {
    objects.push_back(folder + "/" + std::to_string(objects.size()) + ".o");
    if (llvm::Error error = compile(source, unoptimized, objects.back()))
      return error;
  }
  objects.push_back(clock_object(directory));

  std::vector<Executable> references(2);
  for (bool padded : {false, true}) {
    std::string output = padded ? folder + "/padded.elf" : directory + "/unoptimized";
    Arguments chosen(objects.begin() + (padded ? 0 : 1), objects.end());
    if (llvm::Error error = link_hosted(
            sources, chosen,
            unoptimized + (padded ? Arguments{"-Wl,--no-gc-sections"} : Arguments{}), output))
      return error;
    if (llvm::Error error = load_executable(output, choice).moveInto(references[padded]))
      return error;
  }
  return references;
}

} // namespace dwarfcov::verify
