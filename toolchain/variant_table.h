// The built-in variants and their properties. The plugin reads this too, so it is header-only.
#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/TargetParser/Triple.h"

namespace dwarfcov {

/// The compiler as it is shipped. Every run has it, and it is the default wherever one is named.
constexpr char stock_variant[] = "stock";

/// How the plugin finds where variables live. Each of the first five does what the one before it
/// does, and one thing more.
enum class Tracking { off, propagate, copies, backup_local, backup, stock, best };

struct BuiltInVariant {
  llvm::StringRef name;
  Tracking tracking = Tracking::stock;
  /// For a variant that changes the code: a target of the one architecture that it is for. Such a
  /// variant takes a compile of its own, and runs only if it is asked for.
  llvm::StringRef example_target = "";

  constexpr bool changes_code() const { return !example_target.empty(); }
  llvm::StringRef architecture() const { return example_target.split('-').first; }
  bool supports(const llvm::Triple &target) const {
    return !changes_code() ||
           llvm::Triple::getArchTypePrefix(target.getArch()) ==
               llvm::Triple::getArchTypePrefix(llvm::Triple(example_target).getArch());
  }
};

/// In the order in which reports list them.
constexpr BuiltInVariant built_in_variants[] = {
    {"off", Tracking::off},
    {"propagate", Tracking::propagate},
    {"copies", Tracking::copies},
    {"backup-local", Tracking::backup_local},
    {"backup", Tracking::backup},
    {stock_variant},
    {"best", Tracking::best},
    {"split-and", Tracking::stock, "aarch64-linux-gnu"},
    {"return-pair", Tracking::stock, "amdgcn-amd-amdhsa"},
};

/// Null if there is none of that name, in any letter case.
inline const BuiltInVariant *find_built_in_variant(llvm::StringRef name) {
  for (const BuiltInVariant &variant : built_in_variants)
    if (name.equals_insensitive(variant.name))
      return &variant;
  return nullptr;
}

} // namespace dwarfcov
