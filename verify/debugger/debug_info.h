// An executable's functions, scopes, variables, call sites and lines, in the form in which a
// debugger looks them up by address.
#pragma once

#include "verify/debugger/expression.h"
#include "verify/debugger/type_layout.h"

#include "llvm/ADT/StringMap.h"

#include <deque>
#include <map>
#include <set>
#include <unordered_map>

namespace llvm {
class DWARFContext;
}

namespace dwarfcov::verify {

struct AddressRange {
  uint64_t begin = 0;
  uint64_t end = 0;

  bool contains(uint64_t address) const { return begin <= address && address < end; }
};

struct Location {
  AddressRange range;
  Expression expression;
};

struct Variable {
  std::string name;
  /// Identifies the source variable across all builds and inlined copies.
  uint64_t key = 0;
  unsigned declaration_line = 0;
  bool is_parameter = false;
  /// Whether it has one location or constant for all of its scope, and not a list.
  bool has_fixed_location = false;
  const TypeLayout *type = nullptr;
  std::vector<Location> locations;

  const Expression *location_at(uint64_t address) const;
};

/// A function, an inlined copy of one, or a block.
struct Scope {
  /// The function's name, which is empty for a block.
  std::string function;
  /// Identifies the source function across all builds. A block has its function's key.
  uint64_t key = 0;
  /// Where an inlined copy was called.
  unsigned call_file = 0;
  unsigned call_line = 0;
  std::vector<AddressRange> ranges;
  std::vector<Variable> variables;
  std::vector<Scope> children;
};

struct CallSite {
  struct Argument {
    /// DW_OP_entry_value with a register, or gnu_parameter_ref with the offset of a DIE.
    uint8_t code = 0;
    uint64_t operand = 0;
    Expression value;
  };
  /// The callee's symbol, or else an expression for its address.
  std::string callee;
  std::optional<Expression> target;
  std::vector<Argument> arguments;
};

struct Function {
  std::string symbol;
  /// Whether the FunctionChoice has it, or a function that is inlined into it.
  bool is_chosen = false;
  uint64_t entry = 0;
  /// The first address at which the frame is set up.
  uint64_t body = 0;
  Expression frame_base;
  Scope scope;
  /// The calls that return, keyed by their return addresses.
  std::map<uint64_t, CallSite> calls;
  std::vector<CallSite> tail_calls;
  /// If tail calls can lead back to the function, its caller's arguments may belong to an earlier
  /// entry, and so debuggers do not use them.
  bool may_reenter_by_tail_call = false;
};

struct LineRow {
  uint64_t address = 0;
  unsigned file = 0;
  unsigned line = 0;
  bool is_statement = false;
  bool ends_prologue = false;
  bool begins_epilogue = false;
};

/// One function in the chain of inlined calls at an address.
struct SourceFrame {
  struct Visible {
    const Variable *variable;
    /// This is null if the variable has no location at the address.
    const Expression *location;
  };
  uint64_t address = 0;
  const Scope *scope = nullptr;
  unsigned file = 0;
  unsigned line = 0;
  std::vector<Visible> variables;
};

/// The functions to step through. The other functions of their units are read but not stepped, and
/// other units are code without debug info.
struct FunctionChoice {
  /// The absolute paths of the sources that define them, or none for any.
  std::set<std::string> files;
  /// Globs for their names, or none for any.
  std::vector<std::string> names;

  bool takes_all() const { return files.empty() && names.empty(); }
};

class DebugInfo {
public:
  /// Leaves out what the linker discarded, which lies outside `code`.
  DebugInfo(llvm::DWARFContext &dwarf, AddressRange code, const FunctionChoice &choice = {});

  const std::deque<Function> &functions() const { return all_functions; }
  const Function *function_at(uint64_t address) const;
  const Function *function_named(llvm::StringRef symbol) const { return by_symbol.lookup(symbol); }
  /// Returns the frames outermost first, or none if `address` has no debug info.
  const std::vector<SourceFrame> &frames_at(uint64_t address) const;
  /// Returns the frame whose line to report for `frame`. Code that belongs to no line gets the last
  /// line of the same function before it, or else the first after it.
  SourceFrame nearest_with_line(const SourceFrame &frame) const;
  /// The rows of the line table that start at `range`'s addresses.
  llvm::ArrayRef<LineRow> rows_in(AddressRange range) const;
  const std::string &file_name(unsigned file) const { return files[file]; }

private:
  friend class UnitReader;

  std::deque<Function> all_functions;
  /// Maps the end of each range of code to the range's start and its function.
  std::map<uint64_t, std::pair<uint64_t, const Function *>> function_ranges;
  llvm::StringMap<const Function *> by_symbol;
  std::deque<TypeLayout> type_layouts;
  std::vector<LineRow> rows;
  std::vector<std::string> files = {""};
  mutable std::unordered_map<uint64_t, std::vector<SourceFrame>> frames_by_address;
};

} // namespace dwarfcov::verify
