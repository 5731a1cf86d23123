// Reads the declarations of functions and variables. DWARF spreads each over a chain of entries,
// which override the later ones: a concrete copy, its abstract origin, and a class's declaration.
#pragma once

#include "metrics/dwarf/line_table.h"
#include "metrics/dwarf/work_budget.h"
#include "metrics/model/body.h"
#include "metrics/model/file_names.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/Support/Allocator.h"

namespace dwarfcov {

/// The first value of each attribute along an entry's chain.
struct Declaration {
  explicit Declaration(const Entry &entry);

  llvm::StringRef linkage_name;
  /// The unit whose line table `file` counts in.
  const Unit *file_unit = nullptr;
  uint64_t file = 0;
  uint32_t line = 0;
  bool is_external = false;

  /// Few functions of C++ need this, and fetching it is a miss in every cache.
  llvm::StringRef name() const { return name_unit ? name_unit->string(stored_name) : ""; }
  llvm::StringRef function_name() const { return linkage_name.empty() ? name() : linkage_name; }

private:
  const Unit *name_unit = nullptr;
  AttributeValue stored_name = {0, nullptr, llvm::dwarf::DW_FORM_string};
};

struct DeclaredVariable : SourceVariable {
  /// The entry that leads to the variable's type, which only a location in pieces needs.
  EntryRef entry;
  /// The variable's block in an abstract function, counting from 1, or 0 outside any block.
  uint32_t block = 0;
  /// This is false for a variable that no optimizer can take away, such as a static or extern one.
  bool is_local = true;
  /// The constant value that the variable has in every copy, if there is one.
  Place constant;
};

/// A function that other entries are copies of. Its lists are in the order of their entries.
struct AbstractFunction : SourceFunction {
  llvm::MutableArrayRef<DeclaredVariable> variables;
  llvm::ArrayRef<const char *> blocks;

  /// These follow `origin` to a variable or block of this function, or else return null and 0.
  const DeclaredVariable *find_variable(EntryRef origin) const;
  uint32_t find_block(EntryRef origin) const;
};

Place constant_of(const Entry &variable);
EntryRef type_of(EntryRef variable);
EntryRef callee_of(const Entry &call);
/// Whether the callee is a stretch of its callers' code, which keeps the registers that they need.
bool is_outlined(EntryRef callee);
/// Returns nothing for a tail call, which never returns to its caller.
std::optional<uint64_t> return_address_of(const Entry &call);
/// Numbers the variables that have the same name and line, in the order given.
void number_repeats(llvm::MutableArrayRef<DeclaredVariable *> variables);

/// Caches the declarations that one unit uses, and owns their memory.
class Declarations {
public:
  Declarations(const Unit &unit, FileNames &file_names, const Abi &abi, WorkBudget &budget)
      : own_unit(unit), file_names(file_names), abi(abi), budget(budget) {}

  /// The function that an entry with code is a copy of. If the entry has no abstract origin, the
  /// function has no variables: the entry declares them itself.
  const AbstractFunction &function_of(const Entry &concrete);
  DeclaredVariable *declare(const Entry &variable, EntryRef at, const SourceFunction &function) {
    return new (memory) DeclaredVariable(describe(variable, at, function));
  }

  /// Returns the hash by which Arguments::function identifies the function.
  uint64_t callee_hash(const Entry &function);
  uint64_t callee_hash(EntryRef function);

  const LineTable &line_table(const Unit &unit) { return files_of(unit).table; }
  llvm::StringRef file_name(const Unit &unit, uint64_t file);
  /// Returns the name that the declarations read so far use for the file of a line table's row.
  llvm::StringRef row_file_name(uint16_t file) {
    return file < row_names.size() && row_names[file].data() ? row_names[file] : add_row_name(file);
  }

private:
  struct Files {
    LineTable table;
    std::vector<llvm::StringRef> names;
  };

  Files &files_of(const Unit &unit);
  llvm::StringRef add_row_name(uint16_t file);
  llvm::StringRef declared_name(llvm::StringRef file) const;
  AbstractFunction *new_function(const Entry &entry);
  const AbstractFunction &abstract_function(EntryRef origin, unsigned depth);
  void read_scope(const Unit &unit, Cursor &cursor, const SourceFunction &function, uint32_t block,
                  unsigned depth);
  DeclaredVariable describe(const Entry &variable, EntryRef at, const SourceFunction &function);

  const Unit &own_unit;
  FileNames &file_names;
  const Abi &abi;
  WorkBudget &budget;
  llvm::BumpPtrAllocatorImpl<llvm::MallocAllocator, 16384> memory;
  llvm::DenseMap<const char *, const AbstractFunction *> functions;
  llvm::DenseMap<const char *, uint64_t> callee_hashes;
  llvm::SmallDenseMap<const Unit *, std::unique_ptr<Files>, 4> files;
  /// The files of functions that a unit of another folder declares, by their last components.
  llvm::DenseMap<llvm::StringRef, llvm::SmallVector<llvm::StringRef, 1>> foreign_files;
  /// The results of row_file_name, which last until `foreign_files` grows.
  llvm::SmallVector<llvm::StringRef, 32> row_names;
  llvm::SmallVector<DeclaredVariable, 16> found_variables;
  llvm::SmallVector<const char *, 16> found_blocks;
};

} // namespace dwarfcov
