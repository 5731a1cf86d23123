#include "metrics/dwarf/declarations.h"

#include "metrics/dwarf/expression.h"
#include "metrics/model/search.h"

#include "llvm/Support/xxhash.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;

/// Returns the index in `sorted` of the first entry on the chain of `origin`, or else its size.
template <typename Item, typename AddressOf>
size_t find_origin(llvm::ArrayRef<Item> sorted, EntryRef origin, AddressOf address_of) {
  for (unsigned depth = 0; origin && depth < max_chain_length && !sorted.empty(); ++depth) {
    const Item *found = sorted.begin() + count_before(sorted, [&](const Item &item) {
                          return std::less()(address_of(item), origin.at);
                        });
    if (found != sorted.end() && address_of(*found) == origin.at)
      return found - sorted.begin();
    origin = Entry(origin).reference(DW_AT_abstract_origin);
  }
  return sorted.size();
}

/// gcc describes the copies of a constructor or destructor as one function with two more
/// parameters, which choose among them. No source declares these, and even -O0 leaves them out.
bool is_structor_switch(llvm::StringRef name) {
  return name == "__in_chrg" || name == "__vtt_parm";
}

llvm::StringRef last_component(llvm::StringRef path) { return path.substr(path.rfind('/') + 1); }

/// gcc gives a lambda no file and line, so it gets those of its first variable that has them.
void place_by_variables(const Entry &function, Declaration &declaration, WorkBudget &budget) {
  const Unit &unit = function.unit();
  Cursor cursor = function.children();
  for (size_t depth = function.has_children(); depth > 0 && !declaration.file_unit;) {
    budget.spend(1);
    const Abbreviation *abbreviation = unit.next(cursor);
    if (!abbreviation) {
      --depth;
    } else if (is_variable(abbreviation->tag)) {
      Declaration variable(Entry(unit, cursor, *abbreviation));
      declaration.file_unit = variable.file_unit;
      declaration.file = variable.file;
      declaration.line = variable.line;
      depth += abbreviation->has_children;
    } else if (abbreviation->tag == DW_TAG_lexical_block) {
      unit.skip_attributes(cursor, *abbreviation);
      depth += abbreviation->has_children;
    } else {
      unit.skip_tree(cursor, *abbreviation);
    }
  }
}

} // namespace

Declaration::Declaration(const Entry &entry) {
  follow_origins(entry, [&](const Entry &link) {
    if (!name_unit && link.has(DW_AT_name)) {
      name_unit = &link.unit();
      stored_name = link[DW_AT_name];
    }
    if (linkage_name.empty())
      linkage_name = link.string(DW_AT_linkage_name);
    if (!file_unit && link.has(DW_AT_decl_file)) {
      file_unit = &link.unit();
      file = link.number(DW_AT_decl_file);
    }
    if (!line)
      line = link.number(DW_AT_decl_line);
    is_external |= link.number(DW_AT_external) != 0;
    return false;
  });
}

const DeclaredVariable *AbstractFunction::find_variable(EntryRef origin) const {
  size_t index = find_origin<DeclaredVariable>(
      variables, origin, [](const DeclaredVariable &variable) { return variable.entry.at; });
  return index < variables.size() ? &variables[index] : nullptr;
}

uint32_t AbstractFunction::find_block(EntryRef origin) const {
  size_t index = find_origin(blocks, origin, [](const char *at) { return at; });
  return index < blocks.size() ? index + 1 : 0;
}

Place constant_of(const Entry &variable) {
  if (!variable.has(DW_AT_const_value))
    return {};
  AttributeValue value = variable[DW_AT_const_value];
  return value.is_constant() ? Place(LocationKind::constant, {}, value.number)
                             : Place(LocationKind::constant);
}

EntryRef type_of(EntryRef variable) {
  EntryRef type;
  follow_origins(Entry(variable), [&](const Entry &link) {
    type = link.reference(DW_AT_type);
    return link.has(DW_AT_type);
  });
  return type;
}

EntryRef callee_of(const Entry &call) {
  return call.reference(call.either(DW_AT_call_origin, DW_AT_abstract_origin));
}

bool is_outlined(EntryRef callee) {
  if (!callee)
    return false;
  // Few callees are artificial, and their abbreviations tell.
  Cursor cursor = callee.unit->cursor_at(callee.at);
  const Abbreviation *abbreviation = callee.unit->next(cursor);
  return abbreviation && abbreviation->has(DW_AT_artificial) &&
         Declaration(Entry(callee)).name().starts_with("OUTLINED_FUNCTION_");
}

std::optional<uint64_t> return_address_of(const Entry &call) {
  Slot address = call.either(DW_AT_call_return_pc, DW_AT_low_pc);
  if (!call.has(address) || call.number(DW_AT_call_tail_call))
    return std::nullopt;
  return call.unit().address(call[address]);
}

void number_repeats(llvm::MutableArrayRef<DeclaredVariable *> variables) {
  llvm::sort(variables, [](const DeclaredVariable *a, const DeclaredVariable *b) {
    std::strong_ordering order = a->key <=> b->key;
    return order != 0 ? order < 0 : a->entry.at < b->entry.at;
  });
  for (size_t index = 1; index < variables.size(); ++index) {
    const VariableKey &previous = variables[index - 1]->key;
    VariableKey &key = variables[index]->key;
    if (key.line == previous.line && key.name == previous.name)
      key.repeat = previous.repeat + 1;
  }
}

const AbstractFunction &Declarations::function_of(const Entry &concrete) {
  if (!concrete.has(DW_AT_abstract_origin))
    return *new_function(concrete);
  return abstract_function(concrete.reference(DW_AT_abstract_origin), 0);
}

AbstractFunction *Declarations::new_function(const Entry &entry) {
  Declaration declaration(entry);
  if (!declaration.file_unit && declaration.name().starts_with("operator()"))
    place_by_variables(entry, declaration, budget);
  auto *function = new (memory) AbstractFunction();
  function->key = {declaration.function_name(),
                   declaration.file_unit ? file_name(*declaration.file_unit, declaration.file)
                                         : file_names.name_of(""),
                   declaration.line};
  if (const Unit *other = declaration.file_unit; other && other != &own_unit &&
                                                 !other->directory.empty() &&
                                                 other->directory != own_unit.directory) {
    auto &same_names = foreign_files[last_component(function->key.file)];
    budget.spend(same_names.size() / 16);
    if (!llvm::is_contained(same_names, function->key.file)) {
      same_names.push_back(function->key.file);
      row_names.clear();
    }
  }
  function->is_nested =
      declaration.linkage_name.starts_with("_ZZ") ||
      (declaration.linkage_name.empty() && declaration.name().starts_with("operator()"));
  return function;
}

const AbstractFunction &Declarations::abstract_function(EntryRef origin, unsigned depth) {
  if (const AbstractFunction *known = functions.lookup(origin.at))
    return *known;
  Entry entry(origin);
  if (entry.has(DW_AT_abstract_origin)) {
    if (depth == max_chain_length)
      throw_corrupt("entries are each other's origins");
    const AbstractFunction &root =
        abstract_function(entry.reference(DW_AT_abstract_origin), depth + 1);
    return *(functions[origin.at] = &root);
  }

  AbstractFunction *function = new_function(entry);
  found_variables.clear();
  found_blocks.clear();
  if (entry.has_children()) {
    Cursor cursor = entry.children();
    read_scope(entry.unit(), cursor, *function, 0, 0);
    budget.spend((cursor.position() - origin.at) / 64);
  }
  function->variables = llvm::ArrayRef(found_variables).copy(memory);
  function->blocks = llvm::ArrayRef(found_blocks).copy(memory);
  if (function->variables.size() > 1) {
    llvm::SmallVector<DeclaredVariable *, 16> variables(
        llvm::make_pointer_range(function->variables));
    number_repeats(variables);
  }
  return *(functions[origin.at] = function);
}

void Declarations::read_scope(const Unit &unit, Cursor &cursor, const SourceFunction &function,
                              uint32_t block, unsigned depth) {
  unit.for_each_child(cursor, depth, [&](EntryRef at, const Abbreviation &abbreviation) {
    bool is_lexical = abbreviation.tag == DW_TAG_lexical_block;
    if (is_variable(abbreviation.tag)) {
      found_variables.push_back(describe(Entry(unit, cursor, abbreviation), at, function));
      found_variables.back().block = block;
      if (abbreviation.has_children)
        unit.skip_children(cursor);
    } else if (is_lexical || abbreviation.tag == DW_TAG_GNU_formal_parameter_pack) {
      unit.skip_attributes(cursor, abbreviation);
      if (is_lexical)
        found_blocks.push_back(at.at);
      if (abbreviation.has_children)
        read_scope(unit, cursor, function, is_lexical ? found_blocks.size() : block, depth + 1);
    } else {
      unit.skip_tree(cursor, abbreviation);
    }
  });
}

DeclaredVariable Declarations::describe(const Entry &entry, EntryRef at,
                                        const SourceFunction &function) {
  DeclaredVariable variable;
  variable.function = &function;
  variable.entry = at;
  variable.key.name = "";
  follow_origins(entry, [&](const Entry &link) {
    if (variable.key.name.empty())
      variable.key.name = link.string(DW_AT_name);
    if (!variable.key.line)
      variable.key.line = link.number(DW_AT_decl_line);
    if (variable.constant.kind() == LocationKind::none)
      variable.constant = constant_of(link);
    // gcc gives a parameter that a clone no longer takes the tag of a variable.
    variable.key.is_parameter = link.tag() == DW_TAG_formal_parameter;
    if (link.has(DW_AT_declaration) || link.has(DW_AT_external) ||
        (link.has(DW_AT_artificial) && is_structor_switch(variable.key.name)))
      variable.is_local = false;
    if (link.has_block(DW_AT_location)) {
      RangeSet bits;
      if (read_expression(link[DW_AT_location].block(), link.unit(), abi, bits).is_static)
        variable.is_local = false;
    }
    return false;
  });
  return variable;
}

uint64_t Declarations::callee_hash(const Entry &function) {
  Declaration declaration(function);
  uint64_t hash = llvm::xxh3_64bits(declaration.function_name());
  if (!declaration.is_external && declaration.file_unit)
    hash += 3 * llvm::xxh3_64bits(file_name(*declaration.file_unit, declaration.file)) +
            declaration.line;
  return hash;
}

uint64_t Declarations::callee_hash(EntryRef function) {
  auto [known, is_new] = callee_hashes.try_emplace(function.at);
  if (is_new)
    known->second = callee_hash(Entry(function));
  return known->second;
}

Declarations::Files &Declarations::files_of(const Unit &unit) {
  std::unique_ptr<Files> &known = files[&unit];
  if (!known) {
    known = std::make_unique<Files>(LineTable(unit));
    known->names.resize(known->table.file_count() + 1);
  }
  return *known;
}

llvm::StringRef Declarations::file_name(const Unit &unit, uint64_t file) {
  Files &known = files_of(unit);
  llvm::StringRef &name = known.names[std::min<uint64_t>(file, known.names.size() - 1)];
  if (!name.data())
    name = file_names.name_of(known.table.path_of(file));
  return name;
}

llvm::StringRef Declarations::add_row_name(uint16_t file) {
  if (file >= row_names.size()) {
    budget.spend((file - row_names.size()) / 64);
    row_names.resize(file + 1);
  }
  return row_names[file] = declared_name(file_name(own_unit, file));
}

/// With gcc's LTO the compile names a declaration's file and the link names a row's, and only one
/// of them may have had -ffile-prefix-map. The names then agree in their ends alone.
llvm::StringRef Declarations::declared_name(llvm::StringRef file) const {
  if (foreign_files.empty())
    return file;
  auto same_names = foreign_files.find(last_component(file));
  if (same_names == foreign_files.end())
    return file;
  budget.spend(same_names->second.size() / 16);
  return *std::ranges::max_element(same_names->second, {}, [&](llvm::StringRef name) {
    return std::pair(std::mismatch(name.rbegin(), name.rend(), file.rbegin(), file.rend()).first -
                         name.rbegin(),
                     name == file);
  });
}

} // namespace dwarfcov
