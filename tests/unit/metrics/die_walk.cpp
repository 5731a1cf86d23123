// die_walk FILE: byte coverage by a plain walk over LLVM's DWARFDie. It shares no code with the
// fast reader, which must agree with it. Each line is one variable instance: its function's linkage
// name, its name, its line, its scope bytes and its covered bytes.
#include "llvm/ADT/AddressRanges.h"
#include "llvm/DebugInfo/DWARF/DWARFContext.h"
#include "llvm/DebugInfo/DWARF/LowLevel/DWARFExpression.h"
#include "llvm/Object/ObjectFile.h"

#include <map>
#include <set>

namespace {

using namespace llvm;
using namespace llvm::dwarf;

/// Each section of a relocatable object starts at 0, so its index becomes part of the address.
AddressRange flatten(const DWARFAddressRange &range, bool is_relocatable) {
  uint64_t base = is_relocatable ? (range.SectionIndex & 0xffffff) << 32 : 0;
  return {base + range.LowPC, base + std::max(range.LowPC, range.HighPC)};
}

AddressRanges intersect(const AddressRanges &a, const AddressRanges &b) {
  AddressRanges both;
  for (AddressRange x : a)
    for (AddressRange y : b)
      if (x.intersects(y))
        both.insert({std::max(x.start(), y.start()), std::min(x.end(), y.end())});
  return both;
}

uint64_t size_bytes(const AddressRanges &ranges) {
  uint64_t size = 0;
  for (AddressRange range : ranges)
    size += range.size();
  return size;
}

DWARFDie root_of(DWARFDie die) {
  while (DWARFDie origin = die.getAttributeValueAsReferencedDie(DW_AT_abstract_origin))
    die = origin;
  return die;
}

/// The first value along the chain of abstract origins.
std::optional<DWARFFormValue> inherited(DWARFDie die, dwarf::Attribute attribute) {
  for (; die; die = die.getAttributeValueAsReferencedDie(DW_AT_abstract_origin))
    if (std::optional<DWARFFormValue> value = die.find(attribute))
      return value;
  return std::nullopt;
}

bool is_variable(DWARFDie die) {
  return die.getTag() == DW_TAG_variable || die.getTag() == DW_TAG_formal_parameter;
}

bool is_static_or_extern(DWARFDie die) {
  if (inherited(die, DW_AT_declaration) || inherited(die, DW_AT_external))
    return true;
  std::optional<DWARFFormValue> location = inherited(die, DW_AT_location);
  if (!location || !location->getAsBlock())
    return false;
  uint8_t address_size = die.getDwarfUnit()->getAddressByteSize();
  DWARFExpression expression(DataExtractor(*location->getAsBlock(), true, address_size),
                             address_size);
  bool has_address = false;
  for (const DWARFExpression::Operation &operation : expression) {
    uint8_t code = operation.getCode();
    if (code == DW_OP_stack_value)
      return false;
    has_address |= code == DW_OP_addr || code == DW_OP_addrx || code == DW_OP_GNU_addr_index ||
                   code == DW_OP_form_tls_address || code == DW_OP_GNU_push_tls_address;
  }
  return has_address;
}

bool is_gcc_bookkeeping(DWARFDie die) {
  StringRef name = toStringRef(inherited(die, DW_AT_name));
  return inherited(die, DW_AT_artificial) && (name == "__in_chrg" || name == "__vtt_parm");
}

class Walk {
public:
  explicit Walk(const object::ObjectFile &object) : object(object) {}

  void find_functions(DWARFDie die) {
    if (die.getTag() == DW_TAG_subprogram) {
      AddressRanges ranges = ranges_of(die);
      if (!ranges.empty() && is_code(ranges[0].start())) {
        auto [known, is_new] = functions.try_emplace(ranges[0].start(), die);
        if (name_of(die) < name_of(known->second))
          known->second = die;
      }
    }
    for (DWARFDie child : die.children())
      find_functions(child);
  }

  void walk_functions() {
    for (auto [address, die] : functions) {
      body = ranges_of(die);
      walk_instance(die);
    }
  }

private:
  struct Instance {
    StringRef name;
    std::set<uint64_t> seen;
    /// By the offset of the abstract scope.
    std::map<uint64_t, AddressRanges> scopes;
  };

  static StringRef name_of(DWARFDie die) { return die.getName(DINameKind::LinkageName); }

  bool is_code(uint64_t address) const {
    return object.isRelocatableObject() ||
           any_of(object.sections(), [&](object::SectionRef section) {
             uint64_t start = object.isWasm() ? 0 : section.getAddress();
             return section.isText() && address - start < section.getSize();
           });
  }

  AddressRanges ranges_of(DWARFDie die) const {
    AddressRanges ranges;
    for (const DWARFAddressRange &range : cantFail(die.getAddressRanges()))
      ranges.insert(flatten(range, object.isRelocatableObject()));
    return ranges;
  }

  void walk_instance(DWARFDie die) {
    Instance instance = {.name = name_of(root_of(die))};
    AddressRanges scope = intersect(ranges_of(die), body);
    instance.scopes[root_of(die).getOffset()] = scope;
    walk_scope(die, scope, instance);
    if (root_of(die) != die)
      add_absent(root_of(die), instance.scopes[root_of(die).getOffset()], instance);
  }

  void walk_scope(DWARFDie die, const AddressRanges &scope, Instance &instance) {
    for (DWARFDie child : die.children()) {
      if (child.getTag() == DW_TAG_inlined_subroutine) {
        walk_instance(child);
      } else if (child.getTag() == DW_TAG_GNU_formal_parameter_pack) {
        walk_scope(child, scope, instance);
      } else if (child.getTag() == DW_TAG_lexical_block) {
        AddressRanges inner = intersect(ranges_of(child), body);
        instance.scopes.try_emplace(root_of(child).getOffset(), inner);
        walk_scope(child, inner, instance);
      } else if (is_variable(child)) {
        instance.seen.insert(root_of(child).getOffset());
        instance.scopes.try_emplace(root_of(child).getParent().getOffset(), scope);
        add_variable(child, scope, instance);
      }
    }
  }

  void add_absent(DWARFDie abstract, const AddressRanges &scope, Instance &instance) {
    for (DWARFDie child : abstract.children()) {
      if (child.getTag() == DW_TAG_lexical_block)
        add_absent(child, instance.scopes[child.getOffset()], instance);
      else if (child.getTag() == DW_TAG_GNU_formal_parameter_pack)
        add_absent(child, scope, instance);
      else if (is_variable(child) && !instance.seen.contains(child.getOffset()))
        add_variable(child, scope, instance);
    }
  }

  void add_variable(DWARFDie die, const AddressRanges &scope, const Instance &instance) {
    if (is_static_or_extern(die) || is_gcc_bookkeeping(die))
      return;
    AddressRanges covered;
    if (die.find(DW_AT_location)) {
      for (const DWARFLocationExpression &entry : cantFail(die.getLocations(DW_AT_location)))
        if (!entry.Expr.empty())
          covered.insert(entry.Range ? flatten(*entry.Range, object.isRelocatableObject())
                                     : AddressRange(0, UINT64_MAX));
    } else if (inherited(die, DW_AT_const_value)) {
      covered = scope;
    }
    outs() << instance.name << '\t' << StringRef(die.getShortName()) << '\t' << die.getDeclLine()
           << '\t' << size_bytes(scope) << '\t' << size_bytes(intersect(scope, covered)) << '\n';
  }

  const object::ObjectFile &object;
  std::map<uint64_t, DWARFDie> functions;
  AddressRanges body;
};

} // namespace

int main(int /*argc*/, char **argv) {
  auto file = ExitOnError("die_walk: ")(object::ObjectFile::createObjectFile(argv[1]));
  std::unique_ptr<DWARFContext> context = DWARFContext::create(*file.getBinary());
  Walk walk(*file.getBinary());
  for (const std::unique_ptr<DWARFUnit> &unit : context->compile_units())
    walk.find_functions(unit->getNonSkeletonUnitDIE(false));
  walk.walk_functions();
}
