// The options that choose variants, and the fork that divides those between two processes.
#include "passes/plugin/chosen_variants.h"

#include "passes/audit/audits.h"
#include "passes/plugin/fork.h"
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
      if (with_code_variants || !variant.changes_code)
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

cl::opt<std::string> fork_directory("dwarfcov-fork-dir", cl::value_desc("DIR"),
                                    cl::desc("Where -dwarfcov-fork writes VARIANT.o"));

std::optional<ForkedCompiler> early_child;

bool is_best(Variant variant) { return variant->tracking == Tracking::best; }

} // namespace

const BuiltInVariant *own_variant() { return own; }

llvm::ArrayRef<const BuiltInVariant *> forked_variants() { return *&forked; }

bool is_best_tracked() { return is_best(own) || llvm::any_of(forked, is_best); }

bool is_forking() { return forked.getNumOccurrences() > 0; }

llvm::Expected<std::string> fork_path(const BuiltInVariant &variant) {
  if (fork_directory.empty())
    return llvm::createStringError("-dwarfcov-fork needs -dwarfcov-fork-dir=DIR");
  return fork_directory + "/" + variant.name.str() + ".o";
}

llvm::Error fork_early() {
  auto is_of_other_kind = [](Variant variant) { return is_best(variant) != is_best(own); };
  std::vector<Variant> others;
  llvm::copy_if(forked, std::back_inserter(others), is_of_other_kind);
  if (others.empty())
    return llvm::Error::success();
  std::erase_if(*&forked, is_of_other_kind);

  llvm::Expected<std::string> path = fork_path(*others.back());
  if (!path)
    return path.takeError();
  llvm::Expected<std::optional<ForkedCompiler>> child = ForkedCompiler::fork_and_wait(*path);
  if (!child)
    return llvm::createStringError("variant '" + others.back()->name +
                                   "' failed: " + llvm::toString(child.takeError()));
  if (*child) {
    early_child = std::move(*child);
    own.setValue(others.back());
    others.pop_back();
    *&forked = std::move(others);
    stop_audits();
  }
  return llvm::Error::success();
}

void finish_early_fork() {
  if (early_child)
    early_child->save_object_and_exit();
}

FaultHandler fault_handler() {
  return {is_best_tracked, is_explain_wanted() ? note_fault : nullptr};
}

} // namespace dwarfcov
