// What one variable lost and gained between two runs.
#pragma once

#include "dwarfcov/v1/comparison.pb.h"
#include "metrics/compare/source_lines.h"

namespace dwarfcov {

struct Share {
  uint64_t covered = 0;
  uint64_t total = 0;

  uint64_t uncovered() const { return total - covered; }
  bool operator==(const Share &) const = default;
  void operator+=(Share other) {
    covered += other.covered;
    total += other.total;
  }
};

struct Shift {
  uint64_t lost = 0;
  uint64_t gained = 0;
  uint64_t total = 0;
  uint64_t kept = 0;

  void operator+=(const Shift &other) {
    lost += other.lost;
    gained += other.gained;
    kept += other.kept;
    total += other.total;
  }
  void write_to(v1::Shift &message) const {
    message.set_lost(lost);
    message.set_gained(gained);
    message.set_kept(kept);
    message.set_total(total);
  }
};

/// Goes by the counts alone. A variable loses only as much as its covered part fell and its
/// uncovered part rose, so what came or went with code does not count.
Shift shift_of_counts(Share before, Share after);

/// Compares the lines that both sides have one by one, and the rest by their counts. Adds the
/// head's lines that are to blame to `lost_lines`.
Shift shift_of_lines(llvm::ArrayRef<LineCounts> before, llvm::ArrayRef<LineCounts> after,
                     const LineAlignment &alignment, std::vector<uint32_t> &lost_lines);

} // namespace dwarfcov
