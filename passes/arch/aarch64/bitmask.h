// AArch64's logical immediates, and the constants that are the AND of two.
//
// A bitmask is an element of 2, 4, ... or 64 bits, repeated to fill the register. The element is
// one run of ones, which may wrap around, and one run of zeros.
//
//   0x00200400  =  0x003ffc00 & 0xffe007ff
//
// Throughout, `bits` is 32 or 64 and a value has no bit set above them.
#pragma once

#include <cstdint>
#include <optional>

namespace dwarfcov::aarch64 {

/// The instruction's fields N:immr:imms, if `value` is a bitmask.
std::optional<unsigned> encode_bitmask(uint64_t value, unsigned bits);

/// The bitmask that the fields N:immr:imms stand for, repeated to 64 bits.
uint64_t decode_bitmask(unsigned encoded);

/// Whether one MOVZ, MOVN or ORR puts `value` in a register.
bool takes_one_move(uint64_t value, unsigned bits);

struct Split {
  uint64_t first;
  uint64_t second;
};

/// Two bitmasks whose AND is `value`, whenever there are two and `value` is not one itself.
std::optional<Split> split_into_bitmasks(uint64_t value, unsigned bits);

} // namespace dwarfcov::aarch64
