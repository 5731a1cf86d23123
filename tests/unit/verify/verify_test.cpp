// The parts of `dwarfcov verify` that need no compiler. The end-to-end tests compare its readings
// with gdb's; these cover the operations and corners that compilers seldom emit.
#include "verify/debugger/evaluate.h"
#include "verify/generated/program.h"
#include "verify/judge/reference_values.h"

#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/DebugInfo/DWARF/DWARFContext.h"

#include <gtest/gtest.h>

#include <bit>
#include <random>

namespace dwarfcov::verify {
namespace {

using namespace llvm::dwarf;
using Bytes = std::vector<uint8_t>;

constexpr uint8_t i32_die = 1, u8_die = 2, f64_die = 3;

const UnitContext unit = {.indexed_address = [](uint64_t index) { return 0x1000 + index; },
                          .base_type = [](uint64_t offset) -> std::optional<StackType> {
                            using enum StackType::Encoding;
                            if (offset > f64_die)
                              return std::nullopt;
                            return std::array<StackType, 3>{{{signed_integer, 4},
                                                             {unsigned_integer, 1},
                                                             {floating, 8}}}[offset - 1];
                          }};

/// rax is -5, every other register is 0x1000 plus its number, and the bytes from 0x1000 count up.
class StoppedMachine : public Machine {
public:
  llvm::Error run(Visitor) override { return llvm::Error::success(); }
  bool write_memory(uint64_t, llvm::ArrayRef<uint8_t>) override { return false; }

  std::optional<Register> read_register(unsigned reg) override {
    uint64_t value = reg == 0 ? -uint64_t{5} : 0x1000 + reg;
    return Register::of(&value, 8);
  }
  bool read_memory(uint64_t address, llvm::MutableArrayRef<uint8_t> bytes) override {
    for (auto [index, byte] : llvm::enumerate(bytes))
      byte = address + index;
    return address >> 8 == 0x10;
  }
};

class Evaluate : public testing::Test {
protected:
  Evaluate() {
    std::unique_ptr<llvm::DWARFContext> empty = llvm::DWARFContext::create({}, 8, true);
    executable.target = find_target(llvm::ELF::EM_X86_64, 8);
    executable.debug_info = std::make_unique<DebugInfo>(*empty, AddressRange{});
  }

  std::optional<uint64_t> read(const Bytes &bytes, unsigned offset_bits = 0,
                               unsigned size_bits = 64) {
    Frame frame(machine, executable, 0);
    return read_variable(decode_expression(bytes, unit), {8, {}}, frame, *executable.debug_info)
        .value_of({.offset_bits = offset_bits, .size_bits = size_bits});
  }

  std::optional<uint64_t> compute(Bytes bytes) {
    bytes.push_back(DW_OP_stack_value);
    return read(bytes);
  }

  StoppedMachine machine;
  Executable executable;
};

TEST_F(Evaluate, TellsRegistersMemoryAndValuesApart) {
  EXPECT_EQ(read({DW_OP_reg3}), 0x1003);
  EXPECT_EQ(read({DW_OP_breg3, 1}), 0x0b0a'0908'0706'0504);
  EXPECT_EQ(compute({DW_OP_breg3, 1}), 0x1004);
  EXPECT_EQ(compute({DW_OP_addrx, 6, DW_OP_deref_size, 2}), 0x0706);
  EXPECT_EQ(read({DW_OP_implicit_value, 8, 1, 2, 0, 0, 0, 0, 0, 0}), 0x0201);
}

TEST_F(Evaluate, LeavesWhatThePiecesDoNotReachUnknown) {
  Bytes pieces = {DW_OP_piece,     2, DW_OP_reg3, DW_OP_piece, 2, DW_OP_lit5, DW_OP_stack_value,
                  DW_OP_bit_piece, 2, 1};
  EXPECT_EQ(read(pieces, 0, 16), std::nullopt);
  EXPECT_EQ(read(pieces, 16, 16), 0x1003);
  EXPECT_EQ(read(pieces, 32, 2), 2);
  EXPECT_EQ(read(pieces, 32, 3), std::nullopt);
}

TEST_F(Evaluate, TakesTheGenericTypeAsSignedExceptInModAndShr) {
  EXPECT_EQ(compute({DW_OP_breg0, 0, DW_OP_lit3, DW_OP_lt}), 1);
  EXPECT_EQ(compute({DW_OP_breg0, 0, DW_OP_lit2, DW_OP_div}), static_cast<uint64_t>(-2));
  EXPECT_EQ(compute({DW_OP_breg0, 0, DW_OP_lit4, DW_OP_mod}), 3);
  EXPECT_EQ(compute({DW_OP_breg0, 0, DW_OP_const1u, 60, DW_OP_shr}), 15);
  EXPECT_EQ(compute({DW_OP_breg0, 0, DW_OP_lit1, DW_OP_shra}), static_cast<uint64_t>(-3));
  EXPECT_EQ(compute({DW_OP_breg0, 0, DW_OP_abs}), 5);
}

TEST_F(Evaluate, ConvertsBetweenTypes) {
  EXPECT_EQ(compute({DW_OP_breg0, 0, DW_OP_convert, u8_die, DW_OP_convert, 0}), 251);
  EXPECT_EQ(compute({DW_OP_regval_type, 0, i32_die, DW_OP_convert, f64_die, DW_OP_dup, DW_OP_mul}),
            std::bit_cast<uint64_t>(25.0));
}

TEST_F(Evaluate, ShufflesTheStackAndBranches) {
  // 1 2 3 becomes 3 1 2, and 3 - (1 - 2) is 4.
  EXPECT_EQ(compute({DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_minus, DW_OP_minus}), 4);
  EXPECT_EQ(compute({DW_OP_lit7, DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_neg}), 7);
  EXPECT_EQ(compute({DW_OP_lit7, DW_OP_lit0, DW_OP_bra, 1, 0, DW_OP_dup, DW_OP_plus}), 14);
}

TEST_F(Evaluate, ShowsNothingWhereADebuggerReportsAnError) {
  EXPECT_EQ(compute({DW_OP_lit1, DW_OP_lit0, DW_OP_div}), std::nullopt);
  EXPECT_EQ(compute({DW_OP_lit1, DW_OP_plus}), std::nullopt);
  EXPECT_EQ(compute({DW_OP_lit1, DW_OP_convert, i32_die, DW_OP_lit1, DW_OP_plus, DW_OP_convert, 0}),
            std::nullopt);
  EXPECT_EQ(compute({DW_OP_lit1, DW_OP_skip, 0xfd, 0xff}), std::nullopt);
  EXPECT_EQ(read({DW_OP_lit8}), std::nullopt);
  EXPECT_EQ(read({DW_OP_reg3, DW_OP_deref}), std::nullopt);
  EXPECT_EQ(read({DW_OP_const4u, 1}), std::nullopt);
}

TEST_F(Evaluate, AddsAnyTwoBytesAsCDoes) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): tests must repeat.
  for (int round = 0; round < 500; ++round) {
    uint8_t left = random(), right = random();
    EXPECT_EQ(compute({DW_OP_const1s, left, DW_OP_const1u, right, DW_OP_plus}),
              static_cast<uint64_t>(static_cast<int8_t>(left) + right));
  }
}

TEST_F(Evaluate, DescribesWithRegisterNames) {
  Bytes bytes = {DW_OP_breg7, 0x78, DW_OP_deref, DW_OP_GNU_entry_value, 1, DW_OP_reg5, DW_OP_plus};
  EXPECT_EQ(describe(decode_expression(bytes, unit), *executable.target),
            "DW_OP_breg rsp-8, DW_OP_deref, DW_OP_entry_value(rdi), DW_OP_plus");
}

TEST(ValueSet, AllowsForRoundingAndForHalfAnUpdate) {
  Field real = {.kind = Field::Kind::floating, .size_bits = 64};
  auto bits = [](double number) { return std::bit_cast<uint64_t>(number); };
  ValueSet numbers = {bits(0.3), bits(0.0)};
  EXPECT_TRUE(contains_close(numbers, bits(0.1 + 0.2), real));
  EXPECT_TRUE(contains_close(numbers, bits(-0.0), real));
  EXPECT_FALSE(contains_close(numbers, bits(-0.3), real));
  EXPECT_FALSE(contains_close(numbers, bits(0.3001), real));

  ValueSet wide = {0x1'0000'0002, 0x3'0000'0004};
  EXPECT_TRUE(contains_halves(wide, 0x1'0000'0004));
  EXPECT_FALSE(contains_halves(wide, 0x1'0000'0003));
}

TEST(ValueSet, ListsAtMostFourValues) {
  Field byte = {.kind = Field::Kind::signed_integer, .size_bits = 8};
  EXPECT_EQ(describe(ValueSet{1, 2, 0xff}, byte), "1, 2 or -1");
  EXPECT_EQ(describe(ValueSet{1, 2, 3, 4, 5}, byte), "1, 2, 3 or 2 others");
}

class Confirm : public testing::Test {
protected:
  /// A run in which a byte has one value at line 1 and another at line 2.
  ReferenceValues run(uint8_t fill_byte, uint64_t first, uint64_t second) {
    FieldValues field = {.held = {first, second}};
    field.lines[1] = {{first}, first == fill_byte};
    field.lines[2] = {{second}, second == fill_byte};
    return {.variables = {{0, {&variable, {field}}}}, .fill_byte = fill_byte};
  }

  static FieldValues confirm(ReferenceValues first, ReferenceValues second) {
    confirm_reference(first, std::move(second));
    return first.variables[0].fields[0];
  }

  TypeLayout type = {1, {{.size_bits = 8}}};
  Variable variable = {.type = &type};
};

TEST_F(Confirm, TakesBothFillersForNoValue) {
  FieldValues field = confirm(run(0xaa, 0xaa, 7), run(0x55, 0x55, 7));
  EXPECT_EQ(field.held, ValueSet({7}));
  EXPECT_FALSE(field.is_unreliable);
  EXPECT_TRUE(field.lines[1].may_be_unassigned);
  EXPECT_FALSE(field.lines[2].may_be_unassigned);
}

TEST_F(Confirm, KeepsATrueValueThatLooksLikeAFiller) {
  FieldValues field = confirm(run(0xaa, 0xaa, 0x55), run(0x55, 0xaa, 0x55));
  EXPECT_EQ(field.held, ValueSet({0xaa, 0x55}));
  EXPECT_FALSE(field.is_unreliable || field.lines[1].may_be_unassigned ||
               field.lines[2].may_be_unassigned);
}

TEST_F(Confirm, DistrustsAValueThatDiffersBetweenRuns) {
  EXPECT_TRUE(confirm(run(0xaa, 1, 16), run(0x55, 1, 32)).is_unreliable);
}

TEST(Generator, GivesEachSeedItsOwnProgramEveryTime) {
  using namespace generated;
  auto text = [](uint64_t seed) {
    Program program = generate_program(seed);
    program.seed = 0;
    return to_c_source(program);
  };
  EXPECT_EQ(text(7), text(7));
  EXPECT_NE(text(7), text(8));
}

TEST(Generator, CoversWhatIsHardOnTrackers) {
  std::string text;
  for (uint64_t seed = 1; seed <= 5; ++seed)
    text += to_c_source(generated::generate_program(seed));
  for (const char *feature : {"  for (", "  if (", "always_inline", "  u8 v", "  i64 v",
                              "  float v", "  double v", "  struct s", "= ext(", "= f3("})
    EXPECT_NE(text.find(feature), std::string::npos) << feature;
}

} // namespace
} // namespace dwarfcov::verify
