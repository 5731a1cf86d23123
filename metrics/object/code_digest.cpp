// Digests an object's code. Debug info renumbers sections and symbols and renames local labels, so
// a relocation counts by what it points to: a global's name, or a section's name and an offset.
#include "metrics/model/change_digest.h"
#include "metrics/object/code_map.h"
#include "metrics/object/elf.h"
#include "metrics/object/input.h"
#include "metrics/object/read_error.h"
#include "metrics/object/wasm_module.h"

namespace dwarfcov {
namespace {

using namespace llvm::object;

void add_target(ChangeDigest &digest, const ObjectFile &file, SymbolRef symbol) {
  bool is_global = unwrap(symbol.getFlags()) & (SymbolRef::SF_Global | SymbolRef::SF_Undefined);
  section_iterator section = is_global ? file.section_end() : unwrap(symbol.getSection());
  if (section == file.section_end()) {
    digest.add(unwrap(symbol.getName()));
  } else {
    digest.add(unwrap(section->getName()));
    digest.add(unwrap(symbol.getValue()) - section->getAddress());
  }
}

void add_relocation(ChangeDigest &digest, const ObjectFile &file, RelocationRef relocation) {
  digest.add(relocation.getOffset());
  digest.add(relocation.getType());
  if (symbol_iterator symbol = relocation.getSymbol(); symbol != file.symbol_end())
    add_target(digest, file, *symbol);
  if (file.isELF())
    digest.add(elf_addend(relocation).value_or(0));
  else if (file.isWasm())
    digest.add(wasm_addend(relocation));
}

} // namespace

std::string digest_code(const ObjectFile &file) {
  ChangeDigest digest;
  bool lacks_code = false;
  for (SectionRef section : file.sections()) {
    if (section.isText() && section.getSize() > 0) {
      lacks_code |= section.isVirtual() || section.isStripped();
      digest.add(lacks_code ? "" : unwrap(section.getContents()));
    }
    if (!file.isRelocatableObject())
      continue;
    // ELF keeps relocations in a section of their own.
    section_iterator target = unwrap(section.getRelocatedSection());
    if (target != file.section_end() && target->isText())
      for (RelocationRef relocation : section.relocations())
        add_relocation(digest, file, relocation);
  }

  // A separate debug file has no code. Its build id at least keeps different code from matching.
  if (lacks_code) {
    llvm::StringRef id = build_id_of(file);
    digest.add(id.empty() ? file.getData() : id);
  }
  return digest.hex();
}

} // namespace dwarfcov
