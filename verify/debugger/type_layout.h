// A type, flattened to the scalars in it. We compare those and never whole objects, because padding
// and the inactive members of a union may hold anything.
//
//   struct { short a; int b[2]; }  ->  .a bits 0-15, .b[0] bits 32-63, .b[1] bits 64-95
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace llvm {
class DWARFDie;
}

namespace dwarfcov::verify {

struct Field {
  enum class Kind { signed_integer, unsigned_integer, floating, pointer };
  /// Such as ".b[1]". The path is empty if the variable is itself a scalar.
  std::string path;
  Kind kind = Kind::unsigned_integer;
  unsigned offset_bits = 0;
  /// A field has 1 to 64 bits.
  unsigned size_bits = 0;

  double as_double(uint64_t bits) const;
  std::string format(uint64_t bits) const;
};

struct TypeLayout {
  static constexpr unsigned max_bytes = 256;
  static constexpr unsigned max_elements = 16;

  /// The type's size, capped at max_bytes. Every field lies within it.
  unsigned size_bytes = 0;
  std::vector<Field> fields;
};

TypeLayout flatten_type(const llvm::DWARFDie &type);

} // namespace dwarfcov::verify
