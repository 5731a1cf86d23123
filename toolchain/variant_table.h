// The built-in variants and their properties. The plugin reads this too, so it is header-only.
#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/TargetParser/Triple.h"

namespace dwarfcov {

/// The compiler as it is shipped. Every run has it, and it is the default wherever one is named.
constexpr char stock_variant[] = "stock";

/// The compilation database's own compiler, target and flags. A run has it if its units say how.
constexpr char build_variant[] = "build";
constexpr char build_variant_summary[] = "The build's own compiler and flags";

constexpr char best_variant[] = "best";
/// The variant without any tracking.
constexpr char off_variant[] = "off";
/// The backup gain is the coverage of the second of these less that of the first.
constexpr char no_backup_variant[] = "propagate";
constexpr char backup_variant[] = "backup";

/// How the plugin finds where variables live. Each of the first five does what the one before it
/// does, and one thing more.
enum class Tracking { off, propagate, copies, backup_local, backup, stock, best };

struct BuiltInVariant {
  llvm::StringRef name;
  /// What the plugin's help and the dashboard say of it.
  llvm::StringRef summary;
  Tracking tracking = Tracking::stock;
  /// Such a variant takes a compile of its own, and runs only if it is asked for.
  bool changes_code = false;
  /// For a variant that is for one architecture: a target of that.
  llvm::StringRef example_target = "";

  llvm::StringRef architecture() const { return example_target.split('-').first; }
  bool supports(const llvm::Triple &target) const {
    return example_target.empty() ||
           llvm::Triple::getArchTypePrefix(target.getArch()) ==
               llvm::Triple::getArchTypePrefix(llvm::Triple(example_target).getArch());
  }
};

/// Reports list the variants in this order. One that changes the code also needs a file in
/// passes/ that registers a CodeVariant under its name.
inline constexpr BuiltInVariant built_in_variants[] = {
    {off_variant, "No tracking", Tracking::off},
    {no_backup_variant, "Carries locations across blocks", Tracking::propagate},
    {"copies", "Follows copies and spills", Tracking::copies},
    {"backup-local", "Keeps backups within a block", Tracking::backup_local},
    {backup_variant, "Keeps backups across blocks", Tracking::backup},
    {stock_variant, "The compiler as shipped"},
    {best_variant, "All that can be proved", Tracking::best},
    {"keep", "Saves what a call would lose", Tracking::best, true},
    {"split-and", "AArch64: split an AND's constant", Tracking::stock, true, "aarch64-linux-gnu"},
    {"return-pair", "amdgcn: return by any pair", Tracking::stock, true, "amdgcn-amd-amdhsa"},
};

/// Returns the variant of that name, in any letter case, or null if there is none.
inline const BuiltInVariant *find_built_in_variant(llvm::StringRef name) {
  for (const BuiltInVariant &variant : built_in_variants)
    if (name.equals_insensitive(variant.name))
      return &variant;
  return nullptr;
}

} // namespace dwarfcov
