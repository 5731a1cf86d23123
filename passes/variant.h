// The ways in which the plugin can compile. Those up to `best` leave the machine code alone.
#pragma once

namespace dwarfcov {

/// Each rung up to `backup` does what the one before does, and one thing more.
enum class Variant {
  off,
  propagate,
  copies,
  backup_local,
  backup,
  stock,
  best,
  split_and,
  return_pair
};

constexpr const char *variant_names[] = {"off",          "propagate", "copies",
                                         "backup-local", "backup",    "stock",
                                         "best",         "split-and", "return-pair"};

constexpr const char *name_of(Variant variant) { return variant_names[static_cast<int>(variant)]; }

/// A variant that changes the code tracks as `stock` does, so that the two can be compared.
constexpr Variant tracker_of(Variant variant) {
  return variant > Variant::best ? Variant::stock : variant;
}

} // namespace dwarfcov
