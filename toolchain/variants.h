// A variant is one way to compile a unit: a tracker of our plugin, the compiler as shipped
// (`stock`), or extra flags (`small=-Os`), which may follow a built-in variant (`x=best -Og`).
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
  /// The built-in variant that `flags` are added to. This is empty for `stock`, and for a variant
  /// that is built in itself.
  std::string base;
  std::vector<std::string> flags;
  /// The pass of a no-PASS variant, whose flags depend on the compiler and are left to the planner.
  std::string disabled_pass;

  /// Such a variant must produce stock's machine code.
  bool changes_debug_info_only() const { return kind != Kind::flags; }
  const std::string &plugin_variant() const { return base.empty() ? name : base; }
  /// As results list the flags, where the base comes first.
  std::vector<std::string> listed_flags() const;
};

/// The name, base and flags of a variant that a result lists.
Variant listed_variant(const std::string &name, std::vector<std::string> listed_flags);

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

/// What the plugin is to do for `triple` in a compile for the variant `name` alone.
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
