// Reads each compile unit through LLVM's DWARFContext. It shares no code with the reader in
// metrics/, so that a mistake there cannot hide from the judge.
#include "verify/debugger/debug_info.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/DebugInfo/DWARF/DWARFContext.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

#include "dwarfcov/v1/report.pb.h"
#include "metrics/model/filter.h"
#include "support/files.h"

namespace dwarfcov::verify {

using namespace llvm::dwarf;
using llvm::DWARFDie;
using FileKind = llvm::DILineInfoSpecifier::FileLineInfoKind;

namespace {

bool covers(const Scope &scope, uint64_t address) {
  return llvm::any_of(scope.ranges, [&](AddressRange range) { return range.contains(address); });
}

bool is_variable(const DWARFDie &die) {
  return die.getTag() == DW_TAG_variable || die.getTag() == DW_TAG_formal_parameter;
}

DWARFDie origin_of(const DWARFDie &die) {
  return die.getAttributeValueAsReferencedDie(DW_AT_abstract_origin);
}

std::string symbol_of(const DWARFDie &function) {
  return llvm::StringRef(function.getName(llvm::DINameKind::LinkageName)).str();
}

/// gcc gives the functions of lambdas and local classes no linkage name, and static functions share
/// theirs, so the place of the declaration is part of the key.
uint64_t function_key(const DWARFDie &function) {
  std::string file = function.getDeclFile(FileKind::RawValue);
  return llvm::xxh3_64bits(symbol_of(function) + ":" + llvm::sys::path::filename(file).str() + ":" +
                           std::to_string(function.getDeclLine()));
}

std::optional<StackType> stack_type(const DWARFDie &die) {
  uint64_t size = die ? toUnsigned(die.find(DW_AT_byte_size), 0) : 0;
  if (size == 0 || size > 8)
    return std::nullopt;
  StackType type = {StackType::Encoding::unsigned_integer, static_cast<uint8_t>(size)};
  uint64_t encoding = toUnsigned(die.find(DW_AT_encoding), 0);
  if (encoding == DW_ATE_signed || encoding == DW_ATE_signed_char)
    type.encoding = StackType::Encoding::signed_integer;
  if (encoding == DW_ATE_float) {
    type.encoding = StackType::Encoding::floating;
    if (size < 4)
      return std::nullopt;
  }
  return type;
}

Expression constant(const llvm::DWARFFormValue &value, unsigned size_bytes) {
  Operation operation = {DW_OP_implicit_value};
  if (std::optional<llvm::ArrayRef<uint8_t>> block = value.getAsBlock()) {
    operation.block = block->vec();
  } else if (value.isFormClass(llvm::DWARFFormValue::FC_Constant)) {
    bool is_signed = value.getForm() == DW_FORM_sdata || value.getForm() == DW_FORM_implicit_const;
    operation.block.assign(size_bytes,
                           is_signed && static_cast<int64_t>(value.getRawUValue()) < 0 ? 0xff : 0);
    for (unsigned i = 0; i < std::min(size_bytes, 8U); ++i)
      operation.block[i] = value.getRawUValue() >> i * 8;
  }
  return {{std::move(operation)}};
}

bool may_reenter_by_tail_call(const Function &function, const DebugInfo &info) {
  llvm::SetVector<const Function *> reached;
  reached.insert(&function);
  for (size_t i = 0; i < reached.size(); ++i)
    for (const CallSite &site : reached[i]->tail_calls) {
      const Function *callee = info.function_named(site.callee);
      if (site.callee.empty() || !callee || callee == &function)
        return true;
      reached.insert(callee);
    }
  return false;
}

class Chooser {
public:
  explicit Chooser(const FunctionChoice &choice) : choice(choice) {
    for (const std::string &name : choice.names) {
      filters.emplace_back().set_function(name);
      if (auto matcher = llvm::expectedToOptional(Matcher::create(filters.back())))
        matchers.push_back(std::move(*matcher));
    }
  }

  bool takes(const DWARFDie &function) const {
    auto matches = [&](const Matcher &matcher) {
      return matcher.matches(FunctionKey{.name = symbol_of(function)});
    };
    return choice.names.empty()
               ? choice.files.empty() ||
                     choice.files.contains(function.getDeclFile(FileKind::AbsoluteFilePath))
               : llvm::any_of(matchers, matches);
  }

  /// The rest of a build may be large, and its functions may be declared in a chosen file too.
  bool takes(llvm::DWARFUnit &unit) const {
    return choice.files.empty() ||
           choice.files.contains(
               absolute_from(llvm::StringRef(unit.getCompilationDir()).str(),
                             toStringRef(unit.getNonSkeletonUnitDIE().find(DW_AT_name)).str()));
  }

private:
  const FunctionChoice &choice;
  /// The matchers point into these.
  std::deque<v1::Filter> filters;
  std::vector<Matcher> matchers;
};

} // namespace

class UnitReader {
public:
  UnitReader(DebugInfo &info, llvm::DWARFUnit &skeleton, AddressRange code, const Chooser &chooser)
      : info(info), code(code), chooser(chooser), root(skeleton.getNonSkeletonUnitDIE(false)),
        lines(skeleton.getContext().getLineTableForUnit(&skeleton)) {
    llvm::DWARFUnit *unit = root.getDwarfUnit();
    context = {
        .address_bytes = unit->getAddressByteSize(),
        .unit_offset = unit->getOffset(),
        .indexed_address = [unit](uint64_t index) -> std::optional<uint64_t> {
          if (auto item = unit->getAddrOffsetSectionItem(index))
            return item->Address;
          return std::nullopt;
        },
        .base_type = [unit](uint64_t offset) { return stack_type(unit->getDIEForOffset(offset)); }};
  }

  /// The sequences of the line table, keyed by their first addresses.
  using Sequences = std::map<uint64_t, std::vector<LineRow>>;

  void read(Sequences &sequences) {
    llvm::DWARFUnit *unit = root.getDwarfUnit();
    for (const llvm::DWARFDebugInfoEntry &entry : unit->dies())
      if (entry.getTag() == DW_TAG_subprogram)
        read_function({unit, &entry});
    if (lines)
      read_lines(sequences);
  }

private:
  unsigned file_index(uint64_t number) {
    auto [known, is_new] = files.try_emplace(number, info.files.size());
    if (is_new && lines)
      lines->getFileNameByIndex(number, "", FileKind::RelativeFilePath, info.files.emplace_back());
    return lines ? known->second : 0;
  }

  void read_lines(Sequences &sequences) {
    for (const llvm::DWARFDebugLine::Sequence &sequence : lines->Sequences) {
      if (!code.contains(sequence.LowPC) || sequences.contains(sequence.LowPC))
        continue;
      std::vector<LineRow> &rows = sequences[sequence.LowPC];
      for (unsigned i = sequence.FirstRowIndex; i < sequence.LastRowIndex; ++i)
        if (const auto &row = lines->Rows[i]; row.Address.Address < sequence.HighPC)
          rows.push_back({row.Address.Address, file_index(row.File), row.Line, row.IsStmt != 0,
                          row.PrologueEnd != 0, row.EpilogueBegin != 0});
    }
  }

  std::vector<AddressRange> ranges_of(const DWARFDie &die) {
    std::vector<AddressRange> ranges;
    if (auto list = llvm::expectedToOptional(die.getAddressRanges()))
      for (const llvm::DWARFAddressRange &range : *list)
        if (code.contains(range.LowPC) && range.LowPC < range.HighPC)
          ranges.push_back({range.LowPC, range.HighPC});
    return ranges;
  }

  std::optional<Expression> expression_of(const DWARFDie &die, llvm::ArrayRef<Attribute> names) {
    if (std::optional<llvm::ArrayRef<uint8_t>> bytes = toBlock(die.find(names)))
      return decode_expression(*bytes, context);
    return std::nullopt;
  }

  void read_function(const DWARFDie &die) {
    std::vector<AddressRange> ranges = ranges_of(die);
    if (ranges.empty() || info.function_at(ranges[0].begin))
      return;
    function = &info.all_functions.emplace_back();
    function->symbol = symbol_of(die);
    info.by_symbol.try_emplace(function->symbol, function);
    function->entry = ranges[0].begin;
    function->frame_base = expression_of(die, DW_AT_frame_base).value_or(Expression{});
    for (AddressRange range : ranges)
      info.function_ranges[range.end] = {range.begin, function};
    function->scope = function_scope(die, std::move(ranges));
  }

  Scope function_scope(const DWARFDie &die, std::vector<AddressRange> ranges) {
    function->is_chosen = function->is_chosen || (!ranges.empty() && chooser.takes(die));
    const char *name = die.getShortName();
    Scope scope = {.function = name ? name : "(unnamed)",
                   .key = function_key(die),
                   .call_file = file_index(toUnsigned(die.find(DW_AT_call_file), 0)),
                   .call_line = static_cast<unsigned>(toUnsigned(die.find(DW_AT_call_line), 0)),
                   .ranges = std::move(ranges)};
    read_children(die, scope);
    return scope;
  }

  void read_children(const DWARFDie &die, Scope &scope) {
    llvm::SmallVector<DWARFDie> described;
    for (const DWARFDie &child : die.children()) {
      Tag tag = child.getTag();
      if (is_variable(child)) {
        read_variable(child, scope);
        described.push_back(origin_of(child));
      } else if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site) {
        read_call_site(child);
      } else if (tag == DW_TAG_inlined_subroutine) {
        scope.children.push_back(function_scope(child, ranges_of(child)));
      } else if (tag == DW_TAG_lexical_block && child.find({DW_AT_low_pc, DW_AT_ranges})) {
        Scope block = {.key = scope.key, .ranges = ranges_of(child)};
        read_children(child, block);
        scope.children.push_back(std::move(block));
      } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_GNU_formal_parameter_pack) {
        read_children(child, scope);
      }
    }
    // A debugger also lists what only the abstract function has, as optimized out.
    if (DWARFDie origin = origin_of(die))
      for (const DWARFDie &child : origin.children())
        if (is_variable(child) && !llvm::is_contained(described, child))
          read_variable(child, scope);
  }

  const TypeLayout &type_layout_of(const DWARFDie &variable) {
    std::optional<llvm::DWARFFormValue> reference = variable.findRecursively(DW_AT_type);
    DWARFDie type = reference ? variable.getAttributeValueAsReferencedDie(*reference) : DWARFDie();
    const TypeLayout *&type_layout = type_layouts[type.getDebugInfoEntry()];
    if (!type_layout)
      type_layout = &info.type_layouts.emplace_back(flatten_type(type));
    return *type_layout;
  }

  void read_variable(const DWARFDie &die, Scope &scope) {
    const char *name = die.getShortName();
    const TypeLayout &type_layout = type_layout_of(die);
    if (!name || type_layout.fields.empty() || die.find(DW_AT_declaration))
      return;
    std::string identity =
        std::to_string(scope.key) + ":" + name + ":" + std::to_string(die.getDeclLine()) + ":" +
        std::to_string(type_layout.size_bytes) + ":" + std::to_string(type_layout.fields.size());
    Variable variable = {.name = name,
                         .key = llvm::xxh3_64bits(identity),
                         .declaration_line = static_cast<unsigned>(die.getDeclLine()),
                         .is_parameter = die.getTag() == DW_TAG_formal_parameter,
                         .type = &type_layout};
    constexpr AddressRange everywhere = {0, UINT64_MAX};
    if (die.find(DW_AT_location)) {
      if (auto list = llvm::expectedToOptional(die.getLocations(DW_AT_location)))
        for (const llvm::DWARFLocationExpression &entry : *list) {
          variable.has_fixed_location = !entry.Range;
          variable.locations.push_back(
              {entry.Range ? AddressRange{entry.Range->LowPC, entry.Range->HighPC} : everywhere,
               decode_expression(entry.Expr, context)});
        }
    } else if (auto value = die.findRecursively(DW_AT_const_value)) {
      variable.has_fixed_location = true;
      variable.locations.push_back({everywhere, constant(*value, type_layout.size_bytes)});
    }
    scope.variables.push_back(std::move(variable));
  }

  void read_call_site(const DWARFDie &die) {
    CallSite site;
    if (auto origin = die.find({DW_AT_call_origin, DW_AT_abstract_origin}))
      site.callee = symbol_of(die.getAttributeValueAsReferencedDie(*origin));
    site.target = expression_of(die, {DW_AT_call_target, DW_AT_GNU_call_site_target});
    for (const DWARFDie &child : die.children()) {
      std::optional<Expression> value =
          expression_of(child, {DW_AT_call_value, DW_AT_GNU_call_site_value});
      std::optional<Expression> place = expression_of(child, DW_AT_location);
      auto parameter = child.find({DW_AT_call_parameter, DW_AT_abstract_origin});
      DWARFDie declared =
          parameter ? child.getAttributeValueAsReferencedDie(*parameter) : DWARFDie();
      if (value && place && place->operations.size() == 1 &&
          place->operations[0].code == DW_OP_regx)
        site.arguments.push_back({DW_OP_entry_value, place->operations[0].operand, *value});
      else if (value && declared)
        site.arguments.push_back({gnu_parameter_ref, declared.getOffset(), *value});
    }
    // gdb overlooks a call without a return address, as clang's tail calls are in DWARF 5.
    std::optional<uint64_t> address = toAddress(die.find({DW_AT_call_return_pc, DW_AT_low_pc}));
    if (address && die.find({DW_AT_call_tail_call, DW_AT_GNU_tail_call}))
      function->tail_calls.push_back(std::move(site));
    else if (address)
      function->calls.emplace(*address, std::move(site));
  }

  DebugInfo &info;
  AddressRange code;
  const Chooser &chooser;
  DWARFDie root;
  const llvm::DWARFDebugLine::LineTable *lines;
  UnitContext context;
  Function *function = nullptr;
  std::map<uint64_t, unsigned> files;
  std::map<const llvm::DWARFDebugInfoEntry *, const TypeLayout *> type_layouts;
};

const Expression *Variable::location_at(uint64_t address) const {
  for (const Location &location : locations)
    if (location.range.contains(address))
      return location.expression.operations.empty() ? nullptr : &location.expression;
  return nullptr;
}

DebugInfo::DebugInfo(llvm::DWARFContext &dwarf, AddressRange code, const FunctionChoice &choice) {
  UnitReader::Sequences sequences;
  Chooser chooser(choice);
  for (const std::unique_ptr<llvm::DWARFUnit> &unit : dwarf.compile_units())
    if (chooser.takes(*unit))
      UnitReader(*this, *unit, code, chooser).read(sequences);
  for (const auto &[start, sequence] : sequences)
    llvm::append_range(rows, sequence);

  for (Function &function : all_functions) {
    // gcc does not mark the end of a prologue; debuggers take the function's second row.
    llvm::ArrayRef<LineRow> own = rows_in(function.scope.ranges[0]);
    const LineRow *row = llvm::find_if(own, [](const LineRow &row) { return row.ends_prologue; });
    if (row == own.end() && own.size() > 1)
      row = &own[1];
    function.body = row == own.end() ? function.entry : row->address;
    function.may_reenter_by_tail_call = may_reenter_by_tail_call(function, *this);
  }
}

const Function *DebugInfo::function_at(uint64_t address) const {
  auto found = function_ranges.upper_bound(address);
  return found != function_ranges.end() && found->second.first <= address ? found->second.second
                                                                          : nullptr;
}

llvm::ArrayRef<LineRow> DebugInfo::rows_in(AddressRange range) const {
  auto from = [&](uint64_t address) {
    return llvm::partition_point(rows, [=](const LineRow &row) { return row.address < address; }) -
           rows.begin();
  };
  return {rows.data() + from(range.begin), rows.data() + from(range.end)};
}

const std::vector<SourceFrame> &DebugInfo::frames_at(uint64_t address) const {
  auto [known, is_new] = frames_by_address.try_emplace(address);
  std::vector<SourceFrame> &frames = known->second;
  const Function *function = is_new ? function_at(address) : nullptr;
  if (!function)
    return frames;

  for (const Scope *scope = &function->scope; scope;) {
    if (!scope->function.empty()) {
      if (!frames.empty()) {
        frames.back().file = scope->call_file;
        frames.back().line = scope->call_line;
      }
      frames.push_back({.address = address, .scope = scope});
    }
    for (const Variable &variable : scope->variables)
      frames.back().variables.push_back({&variable, variable.location_at(address)});
    auto inner =
        llvm::find_if(scope->children, [&](const Scope &child) { return covers(child, address); });
    scope = inner == scope->children.end() ? nullptr : &*inner;
  }
  if (llvm::ArrayRef<LineRow> before = rows_in({0, address + 1}); !before.empty()) {
    frames.back().file = before.back().file;
    frames.back().line = before.back().line;
  }
  return frames;
}

SourceFrame DebugInfo::nearest_with_line(const SourceFrame &frame) const {
  if (frame.line != 0)
    return frame;
  const SourceFrame *nearest = &frame;
  for (AddressRange range : function_at(frame.address)->scope.ranges)
    for (const LineRow &row : rows_in(range))
      for (const SourceFrame &other : frames_at(row.address))
        if (other.scope == frame.scope && other.line != 0 &&
            (row.address <= frame.address || nearest == &frame))
          nearest = &other;
  return *nearest;
}

} // namespace dwarfcov::verify
