// A variant is one way to compile a unit: a tracker of our plugin, the compiler as shipped
// (`stock`), or extra flags (`small=-Os`).
#pragma once

#include "toolchain/variant_table.h"

#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace dwarfcov {

struct Variant {
  enum class Kind { tracker, stock, flags };
  std::string name;
  Kind kind = Kind::stock;
  std::vector<std::string> flags;
  /// The pass of a no-PASS variant, whose flags depend on the compiler and are left to the planner.
  std::string disabled_pass;

  /// Such a variant must produce stock's machine code.
  bool changes_debug_info_only() const { return kind != Kind::flags; }
};

/// Parses entries such as "off,backup" and "small=-Os -fno-inline". With none, returns every
/// built-in variant that the compiler can run. `stock` is always among the result, and the
/// built-in ones come first, in the order of built_in_variants. `build` may be named, but it is
/// the units that bring it.
llvm::Expected<std::vector<Variant>> parse_variants(const std::vector<std::string> &entries,
                                                    bool compiler_loads_plugin);

/// Splits entries at the commas between variants, leaving those in flags such as -Wa,-x alone.
std::vector<std::string> split_variant_list(const std::vector<std::string> &entries);

/// Fails if the variant `name` changes the code for another architecture than that of `triple`.
llvm::Error check_variant_target(const std::string &name, const std::string &triple);

/// What the plugin is to do for `triple` in the compile of the variant `name`, besides tracking.
std::vector<std::string> plugin_options_for_target(const std::string &name,
                                                   const std::string &triple);

/// The clang flags that load the plugin at `path` and give it `options`, such as
/// "-dwarfcov-variant=best".
std::vector<std::string> plugin_flags(const std::string &path,
                                      const std::vector<std::string> &options);

/// The options of lld that load the plugin at `path` for link-time optimization, as `variant`.
std::vector<std::string> linker_plugin_options(const std::string &path, llvm::StringRef variant);

/// The name of the clang configuration file, beside the plugin, that builds as `variant`.
std::string flag_file_name(llvm::StringRef variant, bool with_lto);

} // namespace dwarfcov
