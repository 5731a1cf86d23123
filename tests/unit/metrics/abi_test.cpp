// Checks the table of calling conventions against what the psABIs say.
#include "metrics/abi/abi.h"

#include <gtest/gtest.h>

namespace dwarfcov {
namespace {

TEST(Abi, WindowsPreservesMoreRegistersOfX86_64) {
  EXPECT_EQ(find_abi("x86_64").register_name(5), "rdi");
  EXPECT_FALSE(find_abi("x86_64").preserved.contains(5));
  EXPECT_TRUE(find_abi("x86_64", true).preserved.contains(5));
  EXPECT_EQ(&find_abi("aarch64", true), &find_abi("aarch64"));
}

TEST(Abi, ARowServesEveryArchitectureWithItsPrefix) {
  EXPECT_EQ(&find_abi("thumbeb"), &find_abi("arm"));
  EXPECT_EQ(&find_abi("mips64el"), &find_abi("mips64"));
  EXPECT_NE(&find_abi("mips64el"), &find_abi("mipsel"));
}

TEST(Abi, OnlyN64PreservesTheGlobalPointer) {
  EXPECT_TRUE(find_abi("mips64").preserved.contains(28));
  EXPECT_FALSE(find_abi("mips").preserved.contains(28));
}

TEST(Abi, AmdgpuPreservesEveryOtherRunOfEight) {
  const Abi &abi = find_abi("amdgcn");
  std::string preserved;
  for (uint64_t number = 0; number < 1536 + 64; number += 8)
    if (abi.preserved.contains(number))
      preserved += abi.register_name(number) + " ";
  EXPECT_EQ(preserved, "s32 s48 s64 s80 s96 s104 v40 v56 ");
  EXPECT_EQ(abi.register_name(abi.resolve_alias(2560 + 40)), "v40");
}

TEST(Abi, AnUnknownArchitectureStillNamesItsRegisters) {
  EXPECT_FALSE(find_abi("xcore").is_known());
  EXPECT_EQ(find_abi("xcore").register_name(24), "r24");
}

TEST(Abi, PreserveMostKeepsScratchRegistersButNotItsResult) {
  const Abi &abi = find_abi("x86_64");
  auto survives = [&](uint64_t reg, unsigned convention, bool has_result) {
    return (abi.needed_to_survive(convention, has_result) & ~abi.survival_of(reg)) == 0;
  };
  constexpr unsigned rax = 0, rbx = 3, rdi = 5, r11 = 11, preserve_most = 0xc9, normal = 1;
  EXPECT_FALSE(survives(rdi, normal, false));
  EXPECT_TRUE(survives(rbx, normal, true));
  EXPECT_TRUE(survives(rdi, preserve_most, true));
  EXPECT_TRUE(survives(rax, preserve_most, false));
  EXPECT_FALSE(survives(rax, preserve_most, true));
  EXPECT_FALSE(survives(r11, preserve_most, false));
}

} // namespace
} // namespace dwarfcov
