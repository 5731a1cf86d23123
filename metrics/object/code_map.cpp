#include "metrics/object/code_map.h"

#include "metrics/object/elf.h"
#include "metrics/object/read_error.h"

#include "llvm/Object/COFF.h"

namespace dwarfcov {
namespace {

using namespace llvm::object;

/// Our addresses start above the tombstones, the 0 and 1 that linkers give to discarded code.
constexpr uint64_t first_address = 0x1000;
/// This limit keeps the sum of any real number of scopes within 64 bits.
constexpr uint64_t max_section_bytes = uint64_t{1} << 36;

/// Calls `visit(section_index, group_name)` for each member of each COMDAT group.
template <typename Format, typename Visit>
void visit_elf_groups(const ELFFile<Format> &elf, Visit visit) {
  for (const typename Format::Shdr &header : unwrap(elf.sections())) {
    if (header.sh_type != llvm::ELF::SHT_GROUP)
      continue;
    auto words = unwrap(elf.template getSectionContentsAsArray<typename Format::Word>(header));
    if (words.empty() || !(words[0] & llvm::ELF::GRP_COMDAT))
      continue;
    const typename Format::Shdr *symbols = unwrap(elf.getSection(header.sh_link));
    llvm::StringRef name = unwrap(unwrap(elf.getSymbol(symbols, header.sh_info))
                                      ->getName(unwrap(elf.getStringTableForSymtab(*symbols))));
    for (uint32_t section : words.drop_front())
      visit(section, name);
  }
}

} // namespace

CodeMap::CodeMap(const ObjectFile &file) : linked(!file.isRelocatableObject()) {
  if (!linked && (file.isELF() || file.isCOFF()))
    place_sections(file);
  for (SectionRef section : file.sections()) {
    if (!section.isText())
      continue;
    if (section.getSize() > max_section_bytes)
      throw_error("has a code section of more than 64 GiB");
    // WebAssembly counts from the start of the code section, whose first byte is no code.
    uint64_t address = file.isWasm() ? 0 : address_of(section);
    // The size of a PE section is that of its data, which a separate debug file lacks.
    uint64_t size = linked && file.isCOFF()
                        ? llvm::cast<COFFObjectFile>(file).getCOFFSection(section)->VirtualSize
                        : section.getSize();
    code.push_back({address + file.isWasm(), address + size});
  }
  normalize(code);
  if (!linked)
    find_groups(file);
  else if (has_code({0, 1}))
    find_functions_at_zero(file);
}

void CodeMap::place_sections(const ObjectFile &file) {
  uint64_t next = first_address;
  for (SectionRef section : file.sections()) {
    placed.resize(std::max<size_t>(placed.size(), section.getIndex() + 1));
    if (section.isText() && section.getSize() > 0) {
      placed[section.getIndex()] = next;
      next = llvm::alignTo(next + section.getSize() + 1, 16);
    }
  }
  // The other sections share one address, since only code is ever told apart by its address.
  llvm::replace(placed, uint64_t{0}, next);
}

void CodeMap::find_groups(const ObjectFile &file) {
  if (file.isELF()) {
    std::vector<SectionRef> sections(file.section_begin(), file.section_end());
    auto add = [&](uint64_t index, llvm::StringRef name) {
      if (index < sections.size() && sections[index].isText() && sections[index].getSize() > 0)
        groups.push_back({{placed[index], placed[index] + sections[index].getSize()}, name});
    };
    visit_elf(file, [&](const auto &elf) { visit_elf_groups(elf, add); });
  } else {
    const auto *coff = llvm::dyn_cast<COFFObjectFile>(&file);
    for (SymbolRef symbol : file.symbols()) {
      uint32_t flags = unwrap(symbol.getFlags());
      if (!(flags & SymbolRef::SF_Global) || flags & SymbolRef::SF_Undefined)
        continue;
      section_iterator section = unwrap(symbol.getSection());
      if (section == file.section_end() || !section->isText())
        continue;
      if (coff ? coff->getCOFFSection(*section)->Characteristics & llvm::COFF::IMAGE_SCN_LNK_COMDAT
               : flags & SymbolRef::SF_Weak) {
        uint64_t address = unwrap(symbol.getAddress()) + (coff ? address_of(*section) : 0);
        // A WebAssembly symbol points at the size that precedes its function's code.
        groups.push_back({{address, address + (file.isWasm() ? 6 : 1)}, unwrap(symbol.getName())});
      }
    }
  }
  llvm::sort(groups, [](const Group &a, const Group &b) {
    return std::tie(a.range.begin, a.name) < std::tie(b.range.begin, b.name);
  });
}

void CodeMap::find_functions_at_zero(const ObjectFile &file) {
  for (SymbolRef symbol : file.symbols())
    if (!(unwrap(symbol.getFlags()) & SymbolRef::SF_Undefined) && unwrap(symbol.getAddress()) == 0)
      functions_at_zero.insert(unwrap(symbol.getName()));
}

uint64_t CodeMap::address_of(SectionRef section) const {
  return section.getIndex() < placed.size() ? placed[section.getIndex()] : section.getAddress();
}

bool CodeMap::is_at_zero(llvm::StringRef name) const {
  return !linked || functions_at_zero.empty() || functions_at_zero.contains(name);
}

llvm::StringRef CodeMap::group_at(uint64_t address) const {
  auto after = llvm::partition_point(
      groups, [&](const Group &group) { return group.range.begin <= address; });
  return after != groups.begin() && address < after[-1].range.end ? after[-1].name : "";
}

} // namespace dwarfcov
