// Turns the names of variants into compiler flags, and rejects those that cannot be built.
#include "verify/run/variant_selection.h"

#include "support/console.h"
#include "support/installation.h"
#include "toolchain/optional_passes.h"

#include "llvm/TargetParser/Host.h"

namespace dwarfcov::verify {
namespace {

std::string triple_of(const Options &options) {
  return options.target.empty() ? llvm::sys::getDefaultTargetTriple() : options.target;
}

llvm::Error disable_pass(const Options &options, Variant &variant) {
  auto toolchain = Toolchains({}, true).find(options.toolchain);
  if (!toolchain)
    return toolchain.takeError();
  variant.flags = flags_to_disable(variant.disabled_pass, **toolchain);

  v1::Plan plan;
  plan.mutable_setup()->set_target(triple_of(options));
  v1::VariantResult &planned = *plan.add_variants();
  planned.set_name(variant.name);
  planned.set_disabled_pass(variant.disabled_pass);
  auto &words = *plan.add_units()->add_compiles()->mutable_words();
  words.Add("--target=" + triple_of(options));
  words.Add("-O2");
  words.Add(options.flags.begin(), options.flags.end());
  return check_disabled_passes(plan, **toolchain);
}

llvm::Error add_variant_flags(const Options &options, Variant &variant) {
  bool is_disabling = !variant.disabled_pass.empty();
  if (uses_lto(options.flags) && is_disabling)
    return llvm::createStringError("variant '" + variant.name +
                                   "' cannot be built with -flto, where the linker runs the "
                                   "passes; remove the flag or the variant");
  if (is_disabling)
    return disable_pass(options, variant);
  const std::string &built_in = variant.plugin_variant();
  bool needs_linker = uses_lto(options.flags) || uses_lto(variant.flags);
  // Without LTO, the trackers fork from the compile of `stock`.
  if (!find_built_in_variant(built_in) || variant.kind == Variant::Kind::stock ||
      (variant.kind == Variant::Kind::tracker && !needs_linker))
    return llvm::Error::success();
  if (needs_linker)
    variant.flags.push_back("--config=" +
                            private_file(flag_file_name(built_in, /*with_lto=*/true)));
  else
    llvm::append_range(variant.flags,
                       plugin_flags(private_file(plugin_file),
                                    plugin_options_for_target(built_in, triple_of(options))));
  return check_variant_target(built_in, triple_of(options));
}

} // namespace

bool can_load_plugin(llvm::StringRef compiler_macros) {
  auto value_of = [&](llvm::StringRef macro) {
    return compiler_macros.split("#define " + macro.str() + " ").second.split('\n').first.str();
  };
  return !find_plugin_build("clang " + value_of("__clang_major__") + "." +
                            value_of("__clang_minor__"))
              .empty();
}

bool uses_lto(const std::vector<std::string> &flags) {
  bool is_on = false;
  for (llvm::StringRef flag : flags)
    if (flag == "-flto" || flag.starts_with("-flto=") || flag == "-fno-lto")
      is_on = flag != "-fno-lto";
  return is_on;
}

llvm::Expected<std::vector<Variant>> choose_variants(const Options &options,
                                                     llvm::StringRef compiler_macros) {
  bool loads_plugin = can_load_plugin(compiler_macros);
  std::vector<std::string> entries = options.variants;
  if (entries.empty() && loads_plugin && uses_lto(options.flags))
    entries = {best_variant}; // Each variant then takes a build of its own.
  llvm::Expected<std::vector<Variant>> variants = parse_variants(entries, loads_plugin);
  if (!variants)
    return variants;
  for (Variant &variant : *variants) {
    if (llvm::Error error = add_variant_flags(options, variant))
      return error;
    if (options.files.empty() && !compiler_macros.contains("#define __clang__ ") &&
        (uses_lto(options.flags) || uses_lto(variant.flags)))
      return llvm::createStringError(
          "generated programs are linked by lld, which cannot read the LTO objects of " +
          options.toolchain + "; remove -flto, or name a program of your own");
  }
  return variants;
}

} // namespace dwarfcov::verify
