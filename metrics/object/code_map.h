// Maps the addresses at which an object has code.
//
// Every section of a relocatable ELF or COFF object starts at 0, so we give each an address of its
// own. Code comes first: two objects with the same code get the same addresses.
#pragma once

#include "metrics/model/ranges.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Object/ObjectFile.h"

namespace dwarfcov {

class CodeMap {
public:
  explicit CodeMap(const llvm::object::ObjectFile &file);

  /// Returns the address of a section, which must not be a debug section.
  uint64_t address_of(llvm::object::SectionRef section) const;

  /// Returns false outside every code section, where a linker points the ranges of discarded code.
  bool has_code(Range range) const { return contains(code, range); }
  /// Address 0 is also the usual tombstone. This tells whether a symbol puts `name` there.
  bool is_at_zero(llvm::StringRef name) const;

  /// Returns the name under which the linker keeps only one copy of the code at `address`, if any.
  llvm::StringRef group_at(uint64_t address) const;

  bool empty() const { return code.empty(); }
  bool is_linked() const { return linked; }

private:
  struct Group {
    Range range;
    llvm::StringRef name;
  };

  void place_sections(const llvm::object::ObjectFile &file);
  void find_groups(const llvm::object::ObjectFile &file);
  void find_functions_at_zero(const llvm::object::ObjectFile &file);

  bool linked;
  RangeSet code;
  /// The address that we gave each section, by index. It is empty if they have addresses already.
  std::vector<uint64_t> placed;
  std::vector<Group> groups;
  llvm::StringSet<> functions_at_zero;
};

/// Returns a digest that is equal for two objects exactly when their code and its relocations are.
std::string digest_code(const llvm::object::ObjectFile &file);

} // namespace dwarfcov
