#include "metrics/codegen/object_contents.h"

#include "metrics/object/elf.h"
#include "metrics/object/read_error.h"

namespace dwarfcov {
namespace {

using namespace llvm::object;

bool is_in_program(SectionRef section) {
  if (section.isDebugSection() || section.getSize() == 0)
    return false;
  if (section.getObject()->isELF())
    return ELFSectionRef(section).getFlags() & llvm::ELF::SHF_ALLOC;
  return section.isText() || section.isData() || section.isBSS();
}

bool is_unwind_table(llvm::StringRef section) {
  return section.ends_with("eh_frame") || section.starts_with(".ARM.exidx") ||
         section == "__compact_unwind" || section.starts_with(".pdata");
}

/// The assembler keeps such a label only if something, such as debug info, refers to it.
bool is_label(const ObjectFile &file, llvm::StringRef name) {
  return name.empty() || name.starts_with(".L") || name.starts_with("$") ||
         (file.isMachO() && name.starts_with_insensitive("l"));
}

std::string with_offset(const llvm::Twine &name, int64_t offset) {
  return (offset == 0 ? name : name + (offset > 0 ? "+" : "") + llvm::Twine(offset)).str();
}

} // namespace

ObjectContents::ObjectContents(const std::string &path)
    : object(unwrap(ObjectFile::createObjectFile(path))) {
  std::map<uint64_t, std::map<uint64_t, CodePiece>> named;
  for (SymbolRef symbol : file().symbols()) {
    SymbolRef::Type type = unwrap(symbol.getType());
    section_iterator section = unwrap(symbol.getSection());
    llvm::StringRef name = unwrap(symbol.getName());
    if ((type != SymbolRef::ST_Function && type != SymbolRef::ST_Data) ||
        section == file().section_end() || is_label(file(), name))
      continue;
    uint64_t offset = unwrap(symbol.getAddress()) - section->getAddress();
    CodePiece &piece = named[section->getIndex()][offset];
    if (piece.name.empty() ||
        name < piece.name) // Of aliases, any one will do, but always the same.
      piece = {.name = name.str(),
               .is_function = section->isText() && type == SymbolRef::ST_Function,
               .is_thumb = (unwrap(symbol.getFlags()) & SymbolRef::SF_Thumb) != 0,
               .offset = offset,
               .size = file().isELF() ? ELFSymbolRef(symbol).getSize() : 0};
  }
  for (SectionRef section : file().sections())
    if (is_in_program(section))
      add_section(section, std::move(named[section.getIndex()]));
  for (SectionRef section : file().sections()) {
    // ELF keeps relocations in a section of their own.
    section_iterator target = unwrap(section.getRelocatedSection());
    if (target != file().section_end() && is_in_program(*target))
      for (RelocationRef relocation : section.relocations())
        add_relocation(*target, relocation);
  }
}

void ObjectContents::add_section(SectionRef section, std::map<uint64_t, CodePiece> named) {
  llvm::StringRef name = unwrap(section.getName());
  llvm::StringRef bytes = section.isVirtual() ? "" : unwrap(section.getContents());
  named.erase(named.lower_bound(section.getSize()), named.end());
  uint64_t done = 0;
  auto add_gap_up_to = [&](uint64_t end) {
    if (done < end)
      add_piece({.name = done == 0 ? name.str() : name.str() + " after " + all.back().name,
                 .follows_code = is_unwind_table(name) || (section.isText() && done != 0),
                 .section = section,
                 .offset = done,
                 .size = end - done},
                bytes);
  };
  for (auto entry = named.begin(); entry != named.end();) {
    CodePiece &piece = (entry++)->second;
    uint64_t room = (entry == named.end() ? section.getSize() : entry->first) - piece.offset;
    add_gap_up_to(piece.offset);
    piece.section = section;
    piece.size = piece.size == 0 ? room : std::min(piece.size, room);
    done = piece.offset + piece.size;
    add_piece(std::move(piece), bytes);
  }
  add_gap_up_to(section.getSize());
}

void ObjectContents::add_piece(CodePiece piece, llvm::StringRef section_bytes) {
  if (int count = ++name_counts[piece.name]; count > 1)
    piece.name += " #" + std::to_string(count);
  piece.bytes = section_bytes.substr(piece.offset, piece.size);
  starts[{piece.section.getIndex(), piece.offset}] = all.size();
  all.push_back(std::move(piece));
}

std::optional<size_t> ObjectContents::piece_at(SectionRef section, uint64_t offset) const {
  auto next = starts.upper_bound({section.getIndex(), offset});
  if (next == starts.begin() || std::prev(next)->first.first != section.getIndex())
    return std::nullopt;
  return std::prev(next)->second;
}

std::string ObjectContents::name_of(SectionRef section, int64_t offset) const {
  // On x86, an operand relative to the next instruction points four bytes short of its target.
  std::optional<size_t> found = piece_at(section, std::max<int64_t>(offset, 0));
  if (auto ahead = starts.find({section.getIndex(), offset + 4});
      ahead != starts.end() && file().makeTriple().isX86())
    found = ahead->second;
  if (!found)
    return with_offset(unwrap(section.getName()), offset);
  return with_offset(all[*found].name, offset - all[*found].offset);
}

void ObjectContents::add_relocation(SectionRef section, RelocationRef relocation) {
  llvm::SmallString<64> text;
  relocation.getTypeName(text);
  text += ' ';
  int64_t addend = elf_addend(relocation).value_or(0);
  if (symbol_iterator symbol = relocation.getSymbol(); symbol == file().symbol_end()) {
    text += with_offset("", addend);
  } else if (unwrap(symbol->getFlags()) & (SymbolRef::SF_Global | SymbolRef::SF_Undefined) ||
             unwrap(symbol->getSection()) == file().section_end()) {
    text += with_offset(unwrap(symbol->getName()), addend);
  } else {
    SectionRef target = *unwrap(symbol->getSection());
    text += name_of(target, unwrap(symbol->getAddress()) - target.getAddress() + addend);
  }
  if (std::optional<size_t> found = piece_at(section, relocation.getOffset()))
    all[*found].relocations.emplace(relocation.getOffset() - all[*found].offset, text);
}

} // namespace dwarfcov
