// Finds where each pointee can be read and which entry is its own, and writes the lists.
#include "passes/printer/implicit_pointers.h"

#include "passes/printer/address_entries.h"

#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCStreamer.h"
#include "llvm/Support/LEB128.h"
#include "llvm/Target/TargetLoweringObjectFile.h"
#include "llvm/Target/TargetMachine.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;
using llvm::DIE;
using Ticks = llvm::SmallVector<std::pair<Tick, Tick>, 4>;

/// Any will do that no program is likely to have as a constant.
constexpr uint64_t first_placeholder = 0x6d1f'93a7'c4b2'e851;

/// lldb does not know the operator, and a split unit's lists are in another file.
bool can_write(const FinalCode &code) {
  const llvm::TargetOptions &options = code.printer.TM.Options;
  return code.printer.TM.getTargetTriple().isOSBinFormatELF() &&
         options.MCOptions.SplitDwarfFile.empty() && !code.function.hasBBSections() &&
         options.DebuggerTuning != llvm::DebuggerKind::LLDB &&
         code.printer.getDwarfVersion() >= (options.DebugStrictDwarf ? 5 : 4);
}

/// The size of what a variable points or refers to. This is 0 if it is no pointer.
uint64_t pointee_bits(const llvm::DILocalVariable &variable) {
  bool is_pointer = false;
  const llvm::DIType *type = variable.getType();
  while (const auto *derived = llvm::dyn_cast_or_null<llvm::DIDerivedType>(type)) {
    if (llvm::is_contained(
            {DW_TAG_pointer_type, DW_TAG_reference_type, DW_TAG_rvalue_reference_type},
            derived->getTag()) &&
        std::exchange(is_pointer, true))
      break;
    type = derived->getBaseType();
  }
  return !is_pointer ? 0 : type && type->getSizeInBits() ? type->getSizeInBits() : 8;
}

/// The sorted ticks at which some of the `wanted` bits of `variable` have a location.
Ticks find_readable(FinalCode &code, const RangesByVariable &ranges, WholeVariable variable,
                    llvm::DIExpression::FragmentInfo wanted) {
  auto has_wanted = [&](const llvm::DIExpression &expression) {
    std::optional fragment = expression.getFragmentInfo();
    return !fragment || llvm::DIExpression::fragmentsOverlap(*fragment, wanted);
  };
  Ticks all;
  const auto *found = ranges.find(variable);
  if (found == ranges.end() || found->second.empty()) {
    for (const auto &home : code.function.getVariableDbgInfo())
      if (home.Var == variable.first && home.Loc->getInlinedAt() == variable.second &&
          has_wanted(*home.Expr))
        return {{0, code.end()}};
    return all;
  }
  // gdb would evaluate an entry value in the pointer's frame, which may be an inlined one.
  for (const RecordRange &range : found->second)
    if (has_wanted(*range.record->getDebugExpression()) && !range.record->isDebugEntryValue())
      all.emplace_back(range.begin, range.end);
  llvm::sort(all);
  Ticks merged;
  for (auto [begin, end] : all) {
    if (merged.empty() || merged.back().second < begin)
      merged.emplace_back(begin, end);
    merged.back().second = std::max(merged.back().second, end);
  }
  return merged;
}

const DIE *origin_of(const DIE &entry) {
  llvm::DIEValue origin = entry.findAttribute(DW_AT_abstract_origin);
  return origin ? &origin.getDIEEntry().getEntry() : &entry;
}

/// The copy of `model` that is in scope at `pointer`, so many inlined calls further out.
const DIE *find_copy(const DIE &model, const DIE &pointer, unsigned depth) {
  for (const DIE *scope = pointer.getParent(); scope; scope = scope->getParent()) {
    if (depth == 0)
      for (const DIE &child : scope->children())
        if (origin_of(child) == origin_of(model))
          return &child;
    if (scope->getTag() != DW_TAG_lexical_block && depth-- == 0)
      break;
  }
  return nullptr;
}

} // namespace

void ImplicitPointers::add_function(FinalCode &code, RangesByVariable &ranges) {
  if (!can_write(code))
    return;
  size_t known = pointers.size();
  for (auto [instance, pointee] : list_pointees(code.function.getFunction())) {
    auto [variable, inlined_at] = instance;
    const llvm::DILocation *position =
        llvm::DILocation::get(variable->getContext(), 0, 0, variable->getScope(),
                              const_cast<llvm::DILocation *>(inlined_at));
    llvm::LexicalScope *scope = WriterState::scopes(code.writer).findLexicalScope(position);
    uint64_t bits = pointee_bits(*variable);
    if (!scope || bits == 0 || !ranges[instance].empty())
      continue;
    const llvm::DILocation *frame = inlined_at;
    for (unsigned depth = 0; frame && depth < pointee.depth; ++depth)
      frame = frame->getInlinedAt();

    Pointer pointer = {pointee};
    Ticks readable =
        find_readable(code, ranges, {pointee.variable, frame}, {bits, 8 * pointee.offset});
    for (auto [first, last] : scope->getRanges()) {
      Tick from = code.begin_of(*first);
      Tick to = code.end_of(*last);
      for (auto [begin, end] : llvm::make_range(
               std::ranges::upper_bound(readable, from, {}, &std::pair<Tick, Tick>::second),
               std::ranges::lower_bound(readable, to, {}, &std::pair<Tick, Tick>::first)))
        pointer.ranges.emplace_back(
            begin <= from ? code.writer.getLabelBeforeInsn(first) : code.label(begin),
            end >= to ? code.writer.getLabelAfterInsn(last) : code.label(end));
    }
    if (pointer.ranges.empty())
      continue;
    ranges[instance].push_back(
        {0, code.end(),
         llvm::BuildMI(
             code.function, position,
             code.function.getSubtarget().getInstrInfo()->get(llvm::TargetOpcode::DBG_VALUE), false,
             llvm::MachineOperand::CreateImm(first_placeholder + pointers.size()), variable,
             llvm::DIExpression::get(variable->getContext(), {}))});
    pointers.push_back(std::move(pointer));
  }
  if (pointers.size() > known)
    functions.push_back(code.function.getFunction().getSubprogram());
}

void ImplicitPointers::replace_placeholders() {
  for (const llvm::DISubprogram *function : functions) {
    llvm::DwarfCompileUnit &unit =
        printer.getDwarfDebug()->getOrCreateDwarfCompileUnit(function->getUnit());
    for_each_constant_variable(unit, *function, [&](DIE &entry, uint64_t constant) {
      if (constant - first_placeholder >= pointers.size())
        return;
      Pointer &pointer = pointers[constant - first_placeholder];
      pointer.entry = &entry;
      pointer.pointee_model = unit.getDIE(pointer.pointee.variable);
      pointer.list = printer.createTempSymbol("implicit_pointer");
      entry.replaceValue(memory, DW_AT_const_value, DW_AT_location, DW_FORM_sec_offset,
                         llvm::DIELabel(pointer.list));
    });
  }
}

void ImplicitPointers::write_entries(const Pointer &pointer, const DIE &pointee) {
  llvm::MCStreamer &out = *printer.OutStreamer;
  unsigned address_bytes = printer.MAI->getCodePointerSize();
  unsigned expression_bytes =
      1 + printer.getDwarfOffsetByteSize() + llvm::getSLEB128Size(pointer.pointee.offset);
  bool is_old = printer.getDwarfVersion() < 5;
  for (auto [begin, end] : pointer.ranges) {
    if (is_old) {
      // A pair is relative to a base, which the first pair sets.
      out.emitIntValue(-1, address_bytes);
      out.emitSymbolValue(begin, address_bytes);
      out.emitIntValue(0, address_bytes);
      printer.emitLabelDifference(end, begin, address_bytes);
      printer.emitInt16(int(expression_bytes));
    } else {
      printer.emitInt8(DW_LLE_start_length);
      out.emitSymbolValue(begin, address_bytes);
      printer.emitLabelDifferenceAsULEB128(end, begin);
      printer.emitULEB128(expression_bytes);
    }
    printer.emitInt8(is_old ? DW_OP_GNU_implicit_pointer : DW_OP_implicit_pointer);
    printer.emitDwarfOffset(printer.getObjFileLowering().getDwarfInfoSection()->getBeginSymbol(),
                            pointee.getDebugSectionOffset());
    printer.emitSLEB128(int64_t(pointer.pointee.offset));
  }
}

void ImplicitPointers::write_lists() {
  std::erase_if(pointers, [](const Pointer &pointer) { return !pointer.entry; });
  if (pointers.empty())
    return;
  llvm::MCStreamer &out = *printer.OutStreamer;
  const llvm::TargetLoweringObjectFile &sections = printer.getObjFileLowering();
  unsigned address_bytes = printer.MAI->getCodePointerSize();
  bool is_old = printer.getDwarfVersion() < 5;
  out.switchSection(is_old ? sections.getDwarfLocSection() : sections.getDwarfLoclistsSection());
  llvm::MCSymbol *table_end = nullptr;
  if (!is_old) {
    table_end = llvm::mcdwarf::emitListsTableHeaderStart(out);
    // No entry uses these offsets, but readelf stops at a table that has none.
    printer.emitInt32(int(pointers.size()));
    llvm::MCSymbol *offsets = printer.createTempSymbol("implicit_pointers");
    out.emitLabel(offsets);
    for (const Pointer &pointer : pointers)
      printer.emitLabelDifference(pointer.list, offsets, printer.getDwarfOffsetByteSize());
  }
  for (const Pointer &pointer : pointers) {
    out.emitLabel(pointer.list);
    if (const DIE *pointee =
            pointer.pointee_model
                ? find_copy(*pointer.pointee_model, *pointer.entry, pointer.pointee.depth)
                : nullptr)
      write_entries(pointer, *pointee);
    out.emitZeros(is_old ? 2 * address_bytes : 1);
  }
  if (table_end)
    out.emitLabel(table_end);
}

} // namespace dwarfcov
