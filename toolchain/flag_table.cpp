#include "toolchain/flag_table.h"

namespace dwarfcov {
namespace {

using enum FlagRule::Form;
using enum FlagRule::Role;

constexpr std::string_view loads_code = "it would load or run other code in the compiler";
constexpr std::string_view needs_modules = "modules are not supported";

// The first match wins, so exceptions stand before their family.
constexpr FlagRule rules[] = {
    {"-D", either, macro},
    {"-U", either, macro},
    {"-undef", exact, option},
    {"-I", either, include_directory},
    {"-isystem", either, include_directory},
    {"-iquote", either, include_directory},
    {"-idirafter", either, include_directory},
    {"-include-pch", separate, precompiled_header},
    {"-include", either, forced_include},
    {"--include=", prefix, forced_include},
    {"-imacros", either, forced_include},
    {"-x", either, language},
    {"--target=", prefix, target},
    {"-target", separate, target},

    {"--sysroot=", prefix, system_headers},
    {"--sysroot", separate, system_headers},
    {"-isysroot", either, system_headers},
    {"--gcc-toolchain=", prefix, system_headers},
    {"--gcc-install-dir=", prefix, system_headers},
    {"-stdlib=", prefix, system_headers},
    {"-nostdinc", prefix, system_headers},
    {"-nostdlibinc", exact, system_headers},
    {"-nobuiltininc", exact, system_headers},
    {"-specs=nano.specs", exact, system_headers},
    {"--specs=nano.specs", exact, system_headers},

    // We choose the outputs.
    {"-c", exact, dropped},
    {"-S", exact, dropped},
    {"-E", exact, dropped},
    {"-o", either, dropped},
    {"--output=", prefix, dropped},
    {"-MF", either, dropped},
    {"-MT", either, dropped},
    {"-MQ", either, dropped},
    {"-MJ", either, dropped},
    {"-M", prefix, dropped},
    {"-pipe", exact, dropped},
    {"-v", exact, dropped},
    {"-H", exact, dropped},
    {"-emit-llvm", exact, dropped},
    {"-emit-pch", exact, dropped},
    {"-save-temps", prefix, dropped},
    {"--serialize-diagnostics", separate, dropped},
    {"-fsyntax-only", exact, dropped},
    {"-fdeps-", prefix, dropped},
    {"-fdump-", prefix, dropped},
    {"-fopt-info", prefix, dropped},
    {"-ftime-", prefix, dropped},
    {"-fstack-usage", exact, dropped},
    {"-fsave-optimization-record", prefix, dropped},
    {"-foptimization-record-", prefix, dropped},
    {"-fcrash-diagnostics", prefix, dropped},
    {"-gsplit-dwarf", prefix, dropped},
    {"-gz", prefix, dropped},
    {"-frandom-seed=", prefix, dropped},
    // And the names of paths.
    {"-fdebug-prefix-map=", prefix, dropped},
    {"-ffile-prefix-map=", prefix, dropped},
    {"-fmacro-prefix-map=", prefix, dropped},
    {"-fcoverage-prefix-map=", prefix, dropped},
    {"-fdebug-compilation-dir=", prefix, dropped},
    {"-fdebug-compilation-dir", separate, dropped},
    {"-ffile-compilation-dir=", prefix, dropped},
    {"-no-canonical-prefixes", exact, dropped},
    {"-fno-canonical-system-headers", exact, dropped},

    // Nothing is linked.
    {"-Wl,", prefix, dropped},
    {"-Xlinker", separate, dropped},
    {"-L", either, dropped},
    {"-z", either, dropped},
    {"-s", exact, dropped},
    {"-load", separate, refused, loads_code},
    {"-l", either, dropped},
    {"-shared", prefix, dropped},
    {"-static", prefix, dropped},
    {"-rdynamic", exact, dropped},
    {"-pie", exact, dropped},
    {"-no-pie", exact, dropped},
    {"-nostdlib", prefix, dropped},
    {"-nostartfiles", exact, dropped},
    {"-nodefaultlibs", exact, dropped},
    {"-specs=nosys.specs", exact, dropped},
    {"--specs=nosys.specs", exact, dropped},
    {"-T", either, dropped},
    {"-fuse-ld=", prefix, dropped},
    {"-fuse-linker-plugin", exact, dropped},
    {"-ffat-lto-objects", exact, dropped},
    {"-fno-fat-lto-objects", exact, dropped},
    {"-fwhole-program-vtables", exact, dropped},
    {"-flto", prefix, dropped,
     "each unit is measured as compiled alone, without LTO; --binary gates on what was linked"},

    // Warnings never change the code, but switching off one that is an error by default matters.
    {"-Wno-", prefix, option},
    {"-Wa,", prefix, option},
    {"-W", prefix, dropped},
    {"-w", exact, dropped},
    {"-R", prefix, dropped},
    {"-pedantic", prefix, dropped},
    {"-Qunused-arguments", exact, dropped},
    {"-fcolor-diagnostics", exact, dropped},
    {"-fansi-escape-codes", exact, dropped},
    {"-fdiagnostics-", prefix, dropped},
    {"-fmessage-length=", prefix, dropped},
    {"-fpch-", prefix, dropped},
    {"-fno-pch-", prefix, dropped},

    {"-fprofile-use=", prefix, input_file},
    {"-fprofile-instr-use=", prefix, input_file},
    {"-fprofile-sample-use=", prefix, input_file},
    {"-fsanitize-ignorelist=", prefix, input_file},
    {"-specs=", prefix, dropped, "the flags that it adds are missing; give them after \"--\""},
    {"--specs=", prefix, dropped, "the flags that it adds are missing; give them after \"--\""},
    {"-fplugin", prefix, refused, loads_code},
    {"-fpass-plugin", prefix, refused, loads_code},
    {"-fno-integrated-", prefix, refused, loads_code},
    {"-B", prefix, refused, loads_code},
    {"-wrapper", exact, refused, loads_code},
    {"-fmodules-ts", exact, dropped},
    {"-fmodule-mapper=", prefix, dropped},
    {"-fmodule", prefix, refused, needs_modules},
    {"-fprebuilt-module", prefix, refused, needs_modules},
    {"-module-", prefix, refused, needs_modules},
    {"-gcodeview", prefix, refused, "only DWARF can be measured"},

    {"-mllvm", separate, option},
    {"--param=", prefix, option},
    {"--param", separate, option},
    {"-G", either, option},
    {"-O", prefix, option},
    {"-std=", prefix, option},
    {"--std=", prefix, option},
    {"-ansi", exact, option},
    {"-trigraphs", exact, option},
    {"-pthread", exact, option},
    {"-pg", exact, option},
    {"--coverage", exact, option},
    {"-nogpulib", exact, option},
    {"-cl-", prefix, option},
    {"-EL", exact, option},
    {"-EB", exact, option},
    {"-f", prefix, option},
    {"-g", prefix, option},
    {"-m", prefix, option},
};

} // namespace

const FlagRule *find_flag_rule(std::string_view word) {
  for (const FlagRule &rule : rules) {
    bool whole_word = rule.form == exact || rule.form == separate;
    if (whole_word ? word == rule.spelling : word.starts_with(rule.spelling))
      return &rule;
  }
  return nullptr;
}

} // namespace dwarfcov
