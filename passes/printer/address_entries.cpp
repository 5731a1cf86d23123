// A DW_AT_const_value becomes a DW_AT_location that computes the address.
#include "passes/printer/address_entries.h"

#include "passes/printer/dwarf_writer.h"

#include "llvm/IR/DebugInfoMetadata.h"

namespace dwarfcov {

using namespace llvm::dwarf;

void for_each_constant_variable(llvm::DwarfCompileUnit &unit, const llvm::DISubprogram &subprogram,
                                llvm::function_ref<void(llvm::DIE &, uint64_t)> visit) {
  llvm::SmallVector<llvm::DIE *> pending;
  if (llvm::DIE *function = unit.getDIE(&subprogram))
    pending.push_back(function);
  while (!pending.empty()) {
    llvm::DIE &entry = *pending.pop_back_val();
    llvm::append_range(pending, llvm::make_pointer_range(entry.children()));
    if (entry.getTag() == DW_TAG_variable || entry.getTag() == DW_TAG_formal_parameter)
      if (llvm::DIEValue constant = entry.findAttribute(DW_AT_const_value);
          constant.getType() == llvm::DIEValue::isInteger)
        visit(entry, constant.getDIEInteger().getValue());
  }
}

void write_addresses(llvm::AsmPrinter &printer, const llvm::DISubprogram &subprogram,
                     const AddressConstants &addresses, llvm::BumpPtrAllocator &memory) {
  llvm::DwarfCompileUnit &unit =
      printer.getDwarfDebug()->getOrCreateDwarfCompileUnit(subprogram.getUnit());
  for_each_constant_variable(unit, subprogram, [&](llvm::DIE &entry, uint64_t constant) {
    std::optional address = addresses.find(constant);
    if (!address)
      return;

    auto *expression = new (memory) llvm::DIELoc;
    auto add = [&](Form form, uint64_t number) {
      expression->addValue(memory, Attribute(0), form, llvm::DIEInteger(number));
    };
    unit.addOpAddress(*expression, printer.getSymbol(address->global));
    if (address->offset != 0) {
      add(DW_FORM_data1, DW_OP_plus_uconst);
      add(DW_FORM_udata, address->offset);
    }
    add(DW_FORM_data1, DW_OP_stack_value);
    expression->computeSize(printer.getDwarfFormParams());
    entry.replaceValue(memory, DW_AT_const_value, DW_AT_location,
                       expression->BestForm(printer.getDwarfVersion()), expression);
  });
}

} // namespace dwarfcov
