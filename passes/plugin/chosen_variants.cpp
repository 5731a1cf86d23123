// The options that choose variants.
#include "passes/plugin/chosen_variants.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/MemoryBuffer.h"

namespace dwarfcov {
namespace {

namespace cl = llvm::cl;

using Variant = const BuiltInVariant *;

/// Lets an option take the names of the built-in variants, as cl::values does for an enum.
struct VariantValues {
  bool with_code_variants;

  template <class Option> void apply(Option &option) const {
    for (const BuiltInVariant &variant : built_in_variants)
      if (with_code_variants || !variant.changes_code())
        option.getParser().addLiteralOption(variant.name, &variant, variant.summary);
  }
};

cl::opt<bool> reaches_linker("dwarfcov-lto",
                             cl::desc("The linker loads the plugin too; give this first"));

/// Under LTO the back end runs in the linker, which must load the plugin too. No hook of ours runs
/// in such a compile, so we can only detect it from the command line.
void check_lto(Variant variant) {
  auto command = llvm::MemoryBuffer::getFileAsStream("/proc/self/cmdline");
  if (variant->name == stock_variant || !command || reaches_linker)
    return;
  bool uses_lto = false;
  for (llvm::StringRef word : llvm::split((*command)->getBuffer(), '\0'))
    if (word == "-flto" || word.starts_with("-flto=") || word == "-fno-lto")
      uses_lto = word != "-fno-lto";
  if (uses_lto)
    llvm::errs() << "warning: dwarfcov: with -flto the linker generates the code; compile and link "
                    "with the output of `dwarfcov flags "
                 << variant->name << " --lto`\n";
}

cl::opt<Variant> own("dwarfcov-variant", cl::desc("How to track variables"),
                     cl::init(find_built_in_variant(stock_variant)),
                     VariantValues{.with_code_variants = true},
                     cl::callback([](const Variant &variant) { check_lto(variant); }));
cl::list<Variant> forked("dwarfcov-fork", cl::CommaSeparated,
                         VariantValues{.with_code_variants = false},
                         cl::desc("Also write an object for each of these variants"));

} // namespace

const BuiltInVariant *own_variant() { return own; }

llvm::ArrayRef<const BuiltInVariant *> forked_variants() { return *&forked; }

bool is_best_tracked() {
  auto is_best = [](Variant variant) { return variant->tracking == Tracking::best; };
  return is_best(own) || llvm::any_of(forked, is_best);
}

} // namespace dwarfcov
