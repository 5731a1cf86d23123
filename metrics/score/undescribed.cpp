#include "metrics/score/undescribed.h"

#include "dwarfcov/v1/report.pb.h"
#include "metrics/dwarf/debug_info.h"

#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/xxhash.h"

namespace dwarfcov {

void list_undescribed_functions(const DebugInfo &info, RangeSet described,
                                v1::ObjectReport &report) {
  using namespace llvm::object;
  normalize(described);
  const ObjectFile &file = *info.binary().file;
  std::vector<uint64_t> hashes;
  // A damaged symbol costs only this list its entry, so it is no reason to refuse the file.
  auto add = [&](SymbolRef symbol) {
    if (llvm::expectedToOptional(symbol.getType()) != SymbolRef::ST_Function)
      return;
    std::optional<section_iterator> section = llvm::expectedToOptional(symbol.getSection());
    std::optional<uint64_t> address = llvm::expectedToOptional(symbol.getAddress());
    if (!address || !section || *section == file.section_end())
      return;
    *address += info.code().address_of(**section) - (*section)->getAddress();
    if (contains(described, {*address, *address + 1}))
      return;
    llvm::StringRef name = llvm::expectedToOptional(symbol.getName()).value_or("");
    if (file.isMachO())
      name.consume_front("_");
    // Copies of a function have names such as f.part.0 and f.llvm.123.
    hashes.push_back(llvm::xxh3_64bits(name.split('.').first));
  };
  if (const auto *elf = llvm::dyn_cast<ELFObjectFileBase>(&file); elf && elf->symbols().empty())
    llvm::for_each(elf->getDynamicSymbolIterators(), add);
  else if (!file.isWasm())
    llvm::for_each(file.symbols(), add);
  llvm::sort(hashes);
  report.mutable_undescribed_functions()->Add(hashes.begin(), llvm::unique(hashes));
}

} // namespace dwarfcov
