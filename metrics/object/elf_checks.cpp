#include "metrics/object/elf_checks.h"

#include "metrics/model/unreadable.h"

#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/DataExtractor.h"

namespace dwarfcov {
namespace {

using namespace llvm::object;

/// A CREL section opens with eight times its count, and each relocation takes at least a byte.
void check_crel_count(llvm::ArrayRef<uint8_t> contents) {
  uint64_t at = 0;
  if (llvm::DataExtractor(contents, true, 0).getULEB128(&at) / 8 > contents.size())
    refuse("truncated or corrupt file: a CREL section has more relocations than bytes");
}

template <typename Format> void check_sections(const ObjectFile &file) {
  const auto *object = llvm::dyn_cast<ELFObjectFile<Format>>(&file);
  if (!object)
    return;
  const ELFFile<Format> &elf = object->getELFFile();
  for (const typename Format::Shdr &header : take(elf.sections())) {
    if (header.sh_type == llvm::ELF::SHT_REL) {
      std::ignore = take(elf.rels(header));
    } else if (header.sh_type == llvm::ELF::SHT_RELA) {
      std::ignore = take(elf.relas(header));
    } else if (header.sh_type == llvm::ELF::SHT_CREL) {
      check_crel_count(take(elf.getSectionContents(header)));
      std::ignore = take(elf.crels(header));
    }
  }
}

} // namespace

void check_elf_relocations(const ObjectFile &file) {
  check_sections<ELF32LE>(file);
  check_sections<ELF32BE>(file);
  check_sections<ELF64LE>(file);
  check_sections<ELF64BE>(file);
}

} // namespace dwarfcov
