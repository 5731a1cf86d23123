// The oracle is the table of all bitmasks, made by decoding every encoding bit by bit.
#include "passes/arch/aarch64/bitmask.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace dwarfcov::aarch64 {
namespace {

class Bitmask : public testing::TestWithParam<unsigned> {
protected:
  Bitmask() {
    const std::pair<unsigned, unsigned> size_fields[] = {
        {2, 0b111100}, {4, 0b111000}, {8, 0b110000}, {16, 0b100000}, {32, 0}, {64, 1 << 12}};
    for (auto [size, field] : size_fields)
      for (unsigned ones = 1; ones < size && size <= bits; ++ones)
        for (unsigned rotation = 0; rotation < size; ++rotation)
          add(size, ones, rotation, field | rotation << 6 | (ones - 1));
  }

  void add(unsigned size, unsigned ones, unsigned rotation, unsigned encoding) {
    uint64_t mask = 0;
    for (unsigned bit = 0; bit < bits; ++bit)
      mask |= uint64_t((bit + rotation) % size < ones) << bit;
    encodings[mask] = encoding;
    masks.push_back(mask);
  }

  bool is_product_of_two(uint64_t value) const {
    std::vector<uint64_t> covers;
    for (uint64_t mask : masks)
      if ((mask & value) == value)
        covers.push_back(mask);
    for (uint64_t first : covers)
      for (uint64_t second : covers)
        if ((first & second) == value)
          return true;
    return false;
  }

  void expect_right_split(uint64_t value) const {
    std::optional<Split> split = split_into_bitmasks(value, bits);
    ASSERT_TRUE(split) << std::hex << value;
    EXPECT_EQ(split->first & split->second, value);
    EXPECT_TRUE(encodings.contains(split->first) && encodings.contains(split->second));
  }

  uint64_t any_mask() { return masks[random() % masks.size()]; }

  const unsigned bits = GetParam();
  std::map<uint64_t, unsigned> encodings;
  std::vector<uint64_t> masks;
  std::mt19937_64 random{22}; // NOLINT(bugprone-random-generator-seed): runs must repeat.
};

TEST_P(Bitmask, EncodesEveryOne) {
  EXPECT_EQ(encodings.size(), bits == 32 ? 1302U : 5334U);
  for (auto [mask, encoding] : encodings) {
    ASSERT_EQ(encode_bitmask(mask, bits), encoding) << std::hex << mask;
    ASSERT_EQ(decode_bitmask(encoding), bits == 32 ? mask << 32 | mask : mask);
    ASSERT_TRUE(takes_one_move(mask, bits));
    ASSERT_FALSE(split_into_bitmasks(mask, bits));
  }
}

TEST_P(Bitmask, EncodesNothingElse) {
  EXPECT_FALSE(encode_bitmask(0, bits));
  EXPECT_FALSE(encode_bitmask(~uint64_t(0) >> (64 - bits), bits));
  for (uint64_t mask : masks) {
    uint64_t near = mask ^ uint64_t(1) << random() % bits;
    ASSERT_EQ(encode_bitmask(near, bits).has_value(), encodings.contains(near)) << std::hex << near;
  }
}

TEST_P(Bitmask, SplitsTheAndOfAnyTwo) {
  for (int trial = 0; trial < 20'000 && !HasFailure(); ++trial)
    if (uint64_t value = any_mask() & any_mask(); value != 0 && !encodings.contains(value))
      expect_right_split(value);
}

TEST_P(Bitmask, SplitsNothingElse) {
  int refused = 0;
  for (int trial = 0; trial < 400 && !HasFailure(); ++trial) {
    uint64_t value = (any_mask() & any_mask()) ^ uint64_t(1) << random() % bits;
    if (value == 0 || encodings.contains(value))
      continue;
    if (is_product_of_two(value)) {
      expect_right_split(value);
    } else {
      EXPECT_FALSE(split_into_bitmasks(value, bits)) << std::hex << value;
      ++refused;
    }
  }
  EXPECT_GT(refused, 50);
}

INSTANTIATE_TEST_SUITE_P(Widths, Bitmask, testing::Values(32U, 64U));

TEST(Split, ClearsTheUpperBitsFirst) {
  std::optional<Split> split = split_into_bitmasks(2098176, 32);
  ASSERT_TRUE(split);
  EXPECT_EQ(split->first, 0x3ffc00U);
  EXPECT_EQ(split->second, 0xffe007ffU);
}

TEST(OneMove, DependsOnTheWidth) {
  EXPECT_TRUE(takes_one_move(0x12340000, 32));
  EXPECT_TRUE(takes_one_move(0x123400000000, 64));
  EXPECT_TRUE(takes_one_move(0xffff1234, 32));
  EXPECT_FALSE(takes_one_move(0xffff1234, 64));
  EXPECT_TRUE(takes_one_move(0xffff1234ffffffff, 64));
  EXPECT_FALSE(takes_one_move(0x00018001, 32));
}

} // namespace
} // namespace dwarfcov::aarch64
