#include "toolchain/variants.h"

#include "support/installation.h"
#include "support/process.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

namespace dwarfcov {
namespace {

constexpr size_t max_flag_variants = 16;

llvm::Expected<Variant> parse_flag_variant(llvm::StringRef entry) {
  auto [name, flags] = entry.split('=');
  name = name.trim();
  if (!llvm::Regex("^[A-Za-z0-9][A-Za-z0-9_.+-]{0,63}$").match(name))
    return llvm::createStringError("variant '" + entry +
                                   "': a name is 1 to 64 letters, digits and _.+-");
  if (find_built_in_variant(name) || name.equals_insensitive(build_variant))
    return llvm::createStringError("variant '" + entry + "': '" + name +
                                   "' is built in; choose another name");
  return listed_variant(name.str(), split_command_line(flags));
}

llvm::Expected<Variant> parse_disabling_variant(llvm::StringRef entry) {
  if (!llvm::Regex("^no-[a-z0-9][a-z0-9_-]{0,60}$").match(entry.lower()))
    return llvm::createStringError("variant '" + entry +
                                   "': no-PASS takes the name of a pass, as in no-shrink-wrap");
  return Variant{.name = entry.lower(),
                 .kind = Variant::Kind::flags,
                 .disabled_pass = entry.drop_front(3).lower()};
}

llvm::Error lacks_plugin(llvm::StringRef entry) {
  return llvm::createStringError(
      "variant '" + entry + "' needs the plugin, which is for " + plugin_compilers +
      "; this toolchain can run stock, no-PASS and NAME=FLAGS with flags alone");
}

} // namespace

std::vector<std::string> Variant::listed_flags() const {
  std::vector<std::string> words = flags;
  if (!base.empty())
    words.insert(words.begin(), base);
  return words;
}

Variant listed_variant(const std::string &name, std::vector<std::string> listed_flags) {
  Variant variant = {.name = name, .kind = Variant::Kind::flags, .flags = std::move(listed_flags)};
  if (const BuiltInVariant *base =
          variant.flags.empty() ? nullptr : find_built_in_variant(variant.flags[0])) {
    variant.base = base->name == stock_variant ? "" : base->name.str();
    variant.flags.erase(variant.flags.begin());
  }
  return variant;
}

std::vector<std::string> split_variant_list(const std::vector<std::string> &entries) {
  std::vector<std::string> result;
  for (llvm::StringRef entry : entries) {
    bool in_flags = false;
    for (llvm::StringRef part : llvm::split(entry, ',')) {
      llvm::StringRef word = part.trim();
      bool starts_variant =
          (word.contains('=') && !word.starts_with("-") && !word.split('=').first.contains(' ')) ||
          word.starts_with_insensitive("no-") || find_built_in_variant(word) ||
          word.equals_insensitive(build_variant);
      bool ends_in_list =
          in_flags && (word.starts_with("-") ||
                       llvm::Regex("-[^ ]+=[^ ]*$|-W[alp],[^ ]*$").match(result.back()));
      if (ends_in_list && !starts_variant) {
        result.back() += "," + part.str();
      } else if (!word.empty()) {
        result.push_back(word.str());
        in_flags = word.contains('=');
      }
    }
  }
  return result;
}

llvm::Expected<std::vector<Variant>> parse_variants(const std::vector<std::string> &entries,
                                                    bool compiler_loads_plugin) {
  std::vector<std::string> names = split_variant_list(entries);
  std::vector<std::string> built_in = {stock_variant};

  std::vector<Variant> custom;
  for (llvm::StringRef entry : names) {
    if (entry.equals_insensitive(build_variant))
      continue;
    if (entry.contains('=') || entry.starts_with_insensitive("no-")) {
      llvm::Expected<Variant> variant =
          entry.contains('=') ? parse_flag_variant(entry) : parse_disabling_variant(entry);
      if (!variant)
        return variant.takeError();
      if (llvm::any_of(custom, [&](const Variant &other) {
            return llvm::StringRef(other.name).equals_insensitive(variant->name);
          }))
        return llvm::createStringError("variant '" + variant->name + "' is defined twice");
      if (!variant->base.empty() && !compiler_loads_plugin)
        return lacks_plugin(entry);
      custom.push_back(std::move(*variant));
    } else if (!find_built_in_variant(entry)) {
      return llvm::createStringError(
          "unknown variant '" + entry + "'; choose from " +
          llvm::join(llvm::map_range(built_in_variants, std::mem_fn(&BuiltInVariant::name)), ", ") +
          ", or give no-PASS or NAME=FLAGS");
    } else if (entry.lower() != stock_variant && !compiler_loads_plugin) {
      return lacks_plugin(entry);
    } else {
      built_in.push_back(entry.lower());
    }
  }
  if (custom.size() > max_flag_variants)
    return llvm::createStringError("more than %zu no-PASS and NAME=FLAGS variants",
                                   max_flag_variants);

  std::vector<Variant> variants;
  for (const BuiltInVariant &variant : built_in_variants)
    if (llvm::is_contained(built_in, variant.name) ||
        (names.empty() && compiler_loads_plugin && !variant.changes_code))
      variants.push_back({.name = variant.name.str(),
                          .kind = variant.changes_code            ? Variant::Kind::flags
                                  : variant.name == stock_variant ? Variant::Kind::stock
                                                                  : Variant::Kind::tracker});
  llvm::append_range(variants, custom);
  return variants;
}

llvm::Error check_variant_target(const std::string &name, const std::string &triple) {
  const BuiltInVariant *variant = find_built_in_variant(name);
  if (!variant || variant->supports(llvm::Triple(triple)))
    return llvm::Error::success();
  return llvm::createStringError("variant '" + name + "' is for " + variant->architecture() +
                                 ", but the target is " + triple + "; add --target " +
                                 variant->example_target);
}

std::vector<std::string> plugin_options_for_target(const std::string &name,
                                                   const std::string &triple) {
  std::vector<std::string> options;
  if (find_built_in_variant(name) && name != stock_variant)
    options.push_back("-dwarfcov-variant=" + name);
  if (llvm::Triple(triple).isAMDGCN())
    options.emplace_back("-dwarfcov-amdgpu-report");
  return options;
}

std::vector<std::string> plugin_flags(const std::string &path,
                                      const std::vector<std::string> &options) {
  std::vector<std::string> flags = {"-fplugin=" + path, "-fpass-plugin=" + path};
  // A plain -mllvm would also reach the assembler and the linker, which do not know the option.
  for (const std::string &option : options)
    flags.insert(flags.end(), {"-Xclang", "-mllvm", "-Xclang", option});
  return flags;
}

std::vector<std::string> linker_plugin_options(const std::string &path, llvm::StringRef variant) {
  // --load-pass-plugin alone would load it after its options are parsed.
  return {"--mllvm=-load=" + path, "--mllvm=-dwarfcov-variant=" + variant.str(),
          "--load-pass-plugin=" + path};
}

std::string flag_file_name(llvm::StringRef variant, bool with_lto) {
  return "flags/" + variant.str() + (with_lto ? "-lto.cfg" : ".cfg");
}

} // namespace dwarfcov
