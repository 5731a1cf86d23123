// The ways in which the plugin can track variables. All of them leave the machine code alone.
#pragma once

namespace dwarfcov {

/// Each rung up to `backup` does what the one before does, and one thing more.
enum class Variant { off, propagate, copies, backup_local, backup, stock, best };

constexpr const char *variant_names[] = {"off",    "propagate", "copies", "backup-local",
                                         "backup", "stock",     "best"};

constexpr const char *name_of(Variant variant) { return variant_names[static_cast<int>(variant)]; }

} // namespace dwarfcov
