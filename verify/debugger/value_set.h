// The values that one field of a variable holds, at some line or in a whole run.
#pragma once

#include "verify/debugger/type_layout.h"

#include <set>

namespace dwarfcov::verify {

class ValueSet {
public:
  void insert(uint64_t bits) { values.insert(bits); }
  void erase(uint64_t bits) { values.erase(bits); }
  size_t size() const { return values.size(); }
  bool empty() const { return values.empty(); }
  bool contains(uint64_t bits) const { return values.contains(bits); }

  /// Whether each half of `bits` is that half of a value. A 32-bit processor updates a 64-bit
  /// variable with two instructions, and no debug info can be blamed for the state between them.
  bool contains_halves(uint64_t bits) const;

  /// Whether a value is within rounding of `bits`, as a fused multiply and add leaves it.
  bool contains_close(uint64_t bits, const Field &field) const;

  /// Such as "4", "0, 1 or 2", or "1, 2, 3 or 17 others".
  std::string describe(const Field &field) const;

  bool operator==(const ValueSet &) const = default;

private:
  std::set<uint64_t> values;
};

} // namespace dwarfcov::verify
