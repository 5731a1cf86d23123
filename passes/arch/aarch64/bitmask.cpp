// Encodes, decodes and splits bitmasks by rotating the element that they repeat.
#include "passes/arch/aarch64/bitmask.h"

#include <bit>
#include <vector>

namespace dwarfcov::aarch64 {
namespace {

uint64_t ones(unsigned count) { return count == 64 ? ~uint64_t(0) : (uint64_t(1) << count) - 1; }

uint64_t rotate_left(uint64_t element, unsigned amount, unsigned size) {
  return amount == 0 ? element : (element << amount | element >> (size - amount)) & ones(size);
}

uint64_t repeat(uint64_t element, unsigned size, unsigned bits) {
  return element * (ones(bits) / ones(size));
}

/// The lowest bit of each run of ones.
uint64_t run_starts(uint64_t element, unsigned size) {
  return element & ~rotate_left(element, 1, size);
}

/// Any bitmask that has all the ones of `value` also has all the ones of one of these. Each clears
/// as long a run as `value` leaves empty in every element.
std::vector<uint64_t> tightest_covers(uint64_t value, unsigned bits) {
  std::vector<uint64_t> covers;
  uint64_t folded = value;
  for (unsigned size = bits; size >= 2; size /= 2) {
    uint64_t gaps = ~folded & ones(size);
    for (uint64_t starts = run_starts(gaps, size); starts != 0; starts &= starts - 1) {
      unsigned start = std::countr_zero(starts);
      unsigned length = std::countr_one(rotate_left(gaps, (size - start) % size, size));
      covers.push_back(repeat(~rotate_left(ones(length), start, size) & ones(size), size, bits));
    }
    folded = (folded | folded >> size / 2) & ones(size / 2);
  }
  return covers;
}

} // namespace

std::optional<unsigned> encode_bitmask(uint64_t value, unsigned bits) {
  for (unsigned size = 2; size <= bits; size *= 2) {
    uint64_t element = value & ones(size);
    uint64_t starts = run_starts(element, size);
    if (!std::has_single_bit(starts) || repeat(element, size, bits) != value)
      continue;
    unsigned rotation = (size - std::countr_zero(starts)) % size;
    // The element's size is encoded by a prefix of ones in imms, or for 64 bits by N.
    unsigned size_prefix = size == 64 ? 1 << 12 : -2 * size & 0x3f;
    return size_prefix | rotation << 6 | (std::popcount(element) - 1);
  }
  return std::nullopt;
}

uint64_t decode_bitmask(unsigned encoded) {
  unsigned size = encoded >> 12 & 1 ? 64 : std::bit_floor(~encoded & 63);
  uint64_t element = ones((encoded & (size - 1)) + 1);
  return std::rotr(repeat(element, size, 64), encoded >> 6 & (size - 1));
}

bool takes_one_move(uint64_t value, unsigned bits) {
  for (unsigned shift = 0; shift < bits; shift += 16) {
    uint64_t others = ones(bits) & ~(uint64_t(0xffff) << shift);
    if ((value & others) == 0 || (value & others) == others)
      return true;
  }
  return encode_bitmask(value, bits).has_value();
}

std::optional<Split> split_into_bitmasks(uint64_t value, unsigned bits) {
  if (encode_bitmask(value, bits))
    return std::nullopt;
  std::vector<uint64_t> covers = tightest_covers(value, bits);
  std::optional<Split> best;
  // Of several pairs, we take the one that clears the upper bits first.
  for (uint64_t first : covers)
    for (uint64_t second : covers)
      if ((first & second) == value && (!best || first < best->first))
        best = {.first = first, .second = second};
  return best;
}

} // namespace dwarfcov::aarch64
