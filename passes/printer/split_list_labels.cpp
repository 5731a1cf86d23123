// Makes aliases of labels, each in a section that is never emitted.
#include "passes/printer/split_list_labels.h"

#include "llvm/BinaryFormat/ELF.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCSectionELF.h"
#include "llvm/MC/MCStreamer.h"
#include "llvm/Target/TargetMachine.h"

namespace dwarfcov {
namespace {

bool has_split_lists(const llvm::TargetMachine &machine, unsigned dwarf_version) {
  return !machine.Options.MCOptions.SplitDwarfFile.empty() && dwarf_version >= 5;
}

/// Where the linker shortens code, an entry's length is not known in time for a .dwo file.
bool can_pretend(const llvm::Triple &triple) {
  return triple.isOSBinFormatELF() && !triple.isRISCV() && !triple.isLoongArch();
}

} // namespace

SplitListLabels::SplitListLabels(llvm::AsmPrinter &printer, bool is_wanted)
    : is_needed(is_wanted && has_split_lists(printer.TM, printer.getDwarfVersion()) &&
                can_pretend(printer.TM.getTargetTriple())),
      printer(printer) {}

bool SplitListLabels::are_lists_readable(const llvm::TargetMachine &machine,
                                         unsigned dwarf_version) {
  return !has_split_lists(machine, dwarf_version) || can_pretend(machine.getTargetTriple());
}

llvm::MCSymbol *SplitListLabels::for_beginning(llvm::MCSymbol *label) {
  section = printer.OutContext.getELFSection(".dwarfcov.unused", llvm::ELF::SHT_PROGBITS, 0, 0, "",
                                             false, aliases.size(), nullptr);
  llvm::MCSymbol *alias = for_end(label);
  printer.getDwarfDebug()->insertSectionLabel(alias);
  return alias;
}

llvm::MCSymbol *SplitListLabels::for_end(llvm::MCSymbol *label) {
  llvm::MCSymbol *alias = printer.OutContext.createTempSymbol();
  printer.OutStreamer->emitAssignment(alias,
                                      llvm::MCSymbolRefExpr::create(label, printer.OutContext));
  alias->setFragment(&section->getDummyFragment());
  aliases.emplace_back(label, alias);
  return alias;
}

void SplitListLabels::stop_pretending() {
  for (auto [label, alias] : aliases)
    alias->setFragment(label->getFragment());
}

} // namespace dwarfcov
