// Decodes DWARF operations from bytes that are written out by hand.
#include "metrics/dwarf/operation.h"

#include <gmock/gmock.h>

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;
using testing::ElementsAre;

/// Returns the general code and both operands of the one operation that `bytes` hold.
std::array<int64_t, 3> decode(const std::vector<uint8_t> &bytes, bool little_endian = true) {
  Cursor cursor({reinterpret_cast<const char *>(bytes.data()), bytes.size()}, 0, little_endian);
  Operation operation = read_operation(cursor, {5, 4, DWARF32});
  EXPECT_TRUE(cursor.at_end());
  return {operation.code, int64_t(operation.operands[0]), int64_t(operation.operands[1])};
}

TEST(Operation, AShortEncodingBecomesTheGeneralOperation) {
  EXPECT_THAT(decode({DW_OP_lit31}), ElementsAre(DW_OP_constu, 31, 0));
  EXPECT_THAT(decode({DW_OP_reg5}), ElementsAre(DW_OP_regx, 5, 0));
  EXPECT_THAT(decode({DW_OP_breg7, 0x78}), ElementsAre(DW_OP_bregx, 7, -8));
  EXPECT_THAT(decode({DW_OP_const2u, 0xfe, 0xff}), ElementsAre(DW_OP_constu, 0xfffe, 0));
  EXPECT_THAT(decode({DW_OP_const2s, 0xff, 0xfe}, false), ElementsAre(DW_OP_consts, -2, 0));
}

TEST(Operation, AGnuOpcodeBecomesTheStandardOperation) {
  EXPECT_THAT(decode({DW_OP_GNU_entry_value, 1, DW_OP_reg5}), ElementsAre(DW_OP_entry_value, 1, 0));
  EXPECT_THAT(decode({gnu_const_type, 9, 2, 0, 0}), ElementsAre(DW_OP_const_type, 9, 2));
}

TEST(Operation, TheLengthOfAWasmIndexDependsOnItsKind) {
  EXPECT_THAT(decode({DW_OP_WASM_location, 0, 7}), ElementsAre(DW_OP_WASM_location, 0, 7));
  EXPECT_THAT(decode({DW_OP_WASM_location, 3, 7, 0, 0, 0}), ElementsAre(DW_OP_WASM_location, 3, 7));
}

TEST(Operation, AnUnknownOpcodeIsReportedAndACutOperandThrows) {
  EXPECT_THAT(decode({0x01}), ElementsAre(unknown_operation, 0, 0));
  EXPECT_THROW(decode({DW_OP_addr, 0, 0, 0}), ReadError);
}

} // namespace
} // namespace dwarfcov
