// Reads the symbol table, if the binary has a section that shows BOLT's or Go's hand.
#include "metrics/lint/linked_symbols.h"

#include "metrics/object/read_error.h"

#include "llvm/Object/ELFObjectFile.h"

namespace dwarfcov::lint {

LinkedSymbols::LinkedSymbols(const llvm::object::ObjectFile &file) {
  const auto *elf = llvm::dyn_cast<llvm::object::ELFObjectFileBase>(&file);
  if (!elf || file.isRelocatableObject() || elf->symbols().empty())
    return;
  bool is_go = false;
  for (llvm::object::SectionRef section : file.sections()) {
    llvm::StringRef name = unwrap(section.getName());
    is_go |= name == ".go.buildinfo";
    if (name == ".bolt.org.text")
      old_text = {section.getAddress(), section.getAddress() + section.getSize()};
  }
  if (!is_go && old_text.begin == old_text.end)
    return;

  for (llvm::object::ELFSymbolRef symbol : elf->symbols()) {
    if (symbol.getELFType() != llvm::ELF::STT_FUNC)
      continue;
    uint64_t address = unwrap(symbol.getAddress());
    Range range = {address, address + std::max<uint64_t>(symbol.getSize(), 1)};
    llvm::StringRef name = unwrap(symbol.getName());
    // BOLT may leave a jump to the new copy, under a name with ".org.", which is no function.
    if (old_text.begin <= address && address < old_text.end && !name.contains(".org."))
      live_in_old_text.push_back(range);
    if (name.starts_with("runtime.gcWriteBarrier") || name.starts_with("runtime.duff"))
      register_keepers.push_back(range);
  }
  normalize(live_in_old_text);
  normalize(register_keepers);
}

} // namespace dwarfcov::lint
