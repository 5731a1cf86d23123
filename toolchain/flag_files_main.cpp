// Writes the clang configuration files that `dwarfcov flags` names, below the current folder.
//
// One word, --config=FILE, serves compile and link lines alike. CMake would drop a repeated
// -Xclang, and under -Werror clang rejects a flag that a line does not use, unless it comes from
// such a file.
#include "support/files.h"
#include "support/installation.h"
#include "toolchain/variant_table.h"
#include "toolchain/variants.h"

#include "llvm/ADT/StringExtras.h"

namespace dwarfcov {
namespace {

std::string flag_file_text(const BuiltInVariant &variant, bool with_lto) {
  std::string text = "# For " + std::string(plugin_compilers) + ". " + variant.name.str() + ": " +
                     variant.summary.str() + "\n";
  if (with_lto)
    text += "-fuse-ld=lld\n";
  if (variant.name == stock_variant)
    return text;
  std::string plugin = "<CFGDIR>/../" + std::string(plugin_file);
  std::vector<std::string> options = {"-dwarfcov-variant=" + variant.name.str()};
  if (with_lto)
    options.insert(options.begin(), "-dwarfcov-lto");
  text += llvm::join(plugin_flags(plugin, options), " ") + "\n";
  if (!with_lto)
    return text;
  text += "# A word that starts with $ is only for linking.\n";
  for (const std::string &option : linker_plugin_options(plugin, variant.name))
    text += "$-Xlinker $" + option + "\n";
  return text;
}

} // namespace
} // namespace dwarfcov

int main() {
  using namespace dwarfcov;
  llvm::ExitOnError exit_on_error;
  for (const BuiltInVariant &variant : built_in_variants)
    for (bool with_lto : {false, true})
      exit_on_error(
          write_file(flag_file_name(variant.name, with_lto), flag_file_text(variant, with_lto)));
}
