// Turns the entries of one function into a Body, in one pass over their bytes.
#pragma once

#include "metrics/dwarf/address_lists.h"
#include "metrics/dwarf/declarations.h"
#include "metrics/dwarf/expression.h"
#include "metrics/dwarf/type_layouts.h"
#include "metrics/model/body.h"
#include "llvm/ADT/DenseSet.h"

namespace dwarfcov {

class CodeReader;

/// Reads one unit. The bodies point to declarations that live as long as the reader does.
class BodyReader {
public:
  /// `lines` is scratch memory, which the reader has to itself until its last read. So is
  /// `arm_code`, which is null unless the object is for ARM.
  BodyReader(const Unit &unit, const CodeMap &code, const Abi &abi, FileNames &file_names,
             LineRows &lines, CodeReader *arm_code);

  /// `calls`, if given, receives the return address of each supply's call, or 0 for a tail call.
  void read(const char *function_entry, Body &result, std::vector<uint64_t> *calls = nullptr);

private:
  /// A copy of a function, out of line or inlined, whose entries are being read.
  struct OpenInstance {
    uint32_t index;
    const AbstractFunction &function;
    /// The instance's first indexes in `seen_variables`, `block_scopes` and `own_variables`.
    size_t first_seen, first_block, first_own;
  };

  void read_instance(const Entry &entry, Cursor &cursor, Body::Span scope, unsigned depth);
  void read_scope(Cursor &cursor, const OpenInstance &open, Body::Span scope, unsigned depth);
  void read_block(const Entry &block, Cursor &cursor, const OpenInstance &open, unsigned depth);
  Body::Span add_scope(const Entry &entry);
  void add_variable(const Entry &entry, EntryRef at, const OpenInstance &open, Body::Span scope);
  void add_absent_variables(const OpenInstance &open);
  /// Returns false if the location shows that the variable is static.
  bool add_locations(const AttributeValue &location, const DeclaredVariable &variable);
  void add_constant(Place constant);
  void read_call(const Entry &call, Cursor &cursor);
  bool calls_outlined_code(const Entry &call, EntryRef callee) const;
  Survival needed_to_survive(EntryRef callee) const;
  void add_locations_for_unusual_calls();
  void find_thumb_calls();
  void add_stops(Range range);
  void spend_budget_for_scoring();

  const Unit &unit;
  const CodeMap &code;
  const Abi &abi;
  LineRows &lines;
  CodeReader *arm_code;
  /// gcc ends each location inside a call that overwrites it, so what it claims there is known to
  /// be kept, as under -fipa-ra.
  const Survival granted_survival;
  WorkBudget budget;
  Declarations declarations;
  TypeLayouts layouts;
  ExpressionCache expressions;

  Body *body = nullptr;
  std::vector<uint64_t> *supplying_calls = nullptr;
  RangeSet function_ranges, ranges, located_bits;
  llvm::SmallVector<ListedLocation, 16> listed;
  /// The calls whose callees have a convention of their own, with what it takes to outlast each.
  std::vector<std::pair<uint64_t, Survival>> unusual_calls;
  /// The return addresses of the calls that do not count.
  llvm::DenseSet<uint64_t> outlined_calls;
  llvm::SmallVector<uint8_t, 128> seen_variables;
  llvm::SmallVector<std::optional<Body::Span>, 32> block_scopes;
  llvm::SmallVector<DeclaredVariable *, 32> own_variables;
};

} // namespace dwarfcov
