// Numbers the variables that a source function declares, and finds which of their bits hold data.
#pragma once

#include "llvm/IR/DebugInfoMetadata.h"

namespace dwarfcov {

class Declarations {
public:
  /// A variable is cut into at most 64 equal parts, of a byte or more.
  struct Variable {
    const llvm::DILocalVariable *node;
    uint64_t part_bits;
    /// One bit for each part that is not all padding.
    uint64_t data_parts = 0;

    uint64_t parts_in(uint64_t offset_bits, uint64_t size_bits) const;
  };

  explicit Declarations(const llvm::DISubprogram &subprogram);

  llvm::ArrayRef<Variable> variables() const { return all; }
  std::optional<uint32_t> number_of(const llvm::DILocalVariable *variable) const;
  /// The numbers of the variables in scope. The result is valid until the next call.
  llvm::ArrayRef<uint32_t> visible_in(const llvm::DILocalScope *scope);

private:
  std::vector<Variable> all;
  llvm::DenseMap<const llvm::DILocalVariable *, uint32_t> numbers;
  llvm::DenseMap<const llvm::DILocalScope *, std::vector<uint32_t>> declared, visible;
};

} // namespace dwarfcov
