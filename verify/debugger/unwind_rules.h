// The call frame information of an executable: how to get a caller's registers back at an address.
#pragma once

#include "verify/debugger/expression.h"

#include <map>

namespace llvm {
class DWARFContext;
}

namespace dwarfcov::verify {

struct UnwindRule {
  enum class Base { undefined, cfa, reg, expression };
  Base base = Base::undefined;
  unsigned reg = 0;
  int64_t offset = 0;
  Expression expression;
  /// The result is the address of the value, not the value.
  bool in_memory = false;
};

struct UnwindRow {
  uint64_t end = 0;
  unsigned return_address_column = 0;
  UnwindRule cfa;
  /// A register without a rule still has its value.
  std::map<unsigned, UnwindRule> registers;
};

class UnwindRules {
public:
  UnwindRules(llvm::DWARFContext &dwarf, const Target &target);

  const UnwindRow *row_at(uint64_t address) const;

private:
  std::map<uint64_t, UnwindRow> rows;
};

} // namespace dwarfcov::verify
