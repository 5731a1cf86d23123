#include "metrics/object/input.h"

#include "metrics/object/elf.h"
#include "metrics/object/read_error.h"
#include "metrics/object/wasm_module.h"

#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Object/Archive.h"
#include "llvm/Object/BuildID.h"
#include "llvm/Object/MachOUniversal.h"
#include "llvm/Support/FileSystem.h"

namespace dwarfcov {
namespace {

namespace fs = llvm::sys::fs;

/// LLVM's readers take some damage for a fatal error, and would end the process.
void throw_on_fatal_errors() {
  static const llvm::ScopedFatalErrorHandler handler([](void *, const char *cause, bool) {
    throw_error(llvm::Twine("truncated or corrupt file: ") + cause);
  });
}

llvm::StringRef slice_of(llvm::StringRef bytes, llvm::StringRef architecture) {
  auto fat = unwrap(llvm::object::MachOUniversalBinary::create({bytes, ""}));
  std::vector<std::string> names;
  for (const auto &slice : fat->objects()) {
    names.push_back(slice.getArchFlagName());
    if (names.back() == architecture || (architecture.empty() && fat->getNumberOfObjects() == 1))
      return bytes.substr(slice.getOffset(), slice.getSize());
  }
  throw_error("holds code for " + llvm::join(names, ", ") + "; choose one with --arch");
}

/// LLVM's iterators trust the header of an ELF relocation section. They divide by its size of an
/// entry, allocate whatever a CREL section claims, and give one blank relocation for a damaged one.
template <typename Elf> void check_elf_relocations(const Elf &elf) {
  for (const auto &header : unwrap(elf.sections())) {
    if (header.sh_type == llvm::ELF::SHT_REL) {
      std::ignore = unwrap(elf.rels(header));
    } else if (header.sh_type == llvm::ELF::SHT_RELA) {
      std::ignore = unwrap(elf.relas(header));
    } else if (header.sh_type == llvm::ELF::SHT_CREL) {
      // A CREL section opens with eight times its count, and each relocation takes at least a byte.
      llvm::DataExtractor contents(unwrap(elf.getSectionContents(header)), true, 0);
      if (uint64_t at = 0; contents.getULEB128(&at) / 8 > contents.size())
        throw_error("truncated or corrupt file: a CREL section has more relocations than bytes");
      std::ignore = unwrap(elf.crels(header));
    }
  }
}

/// Returns the path of the file inside a dSYM bundle.
std::string bundled_file(const std::string &bundle) {
  std::error_code error;
  fs::directory_iterator entry(bundle + "/Contents/Resources/DWARF", error);
  if (error || entry == fs::directory_iterator())
    throw_error("is a folder, and no dSYM bundle");
  return entry->path();
}

} // namespace

Input map_input(const std::string &path, llvm::StringRef architecture) {
  Input input = {.name = path, .path = fs::is_directory(path) ? bundled_file(path) : path};
  // Debug info names other files, and reading a pipe or a device might never end.
  if (fs::exists(input.path) && !fs::is_regular_file(input.path))
    throw_error("is not a regular file");
  auto file = llvm::MemoryBuffer::getFile(input.path, /*IsText=*/false,
                                          /*RequiresNullTerminator=*/false);
  if (!file)
    throw_error(file.getError().message());
  input.file = std::move(*file);
  input.bytes = input.file->getBuffer();
  if (llvm::identify_magic(input.bytes) == llvm::file_magic::macho_universal_binary)
    input.bytes = slice_of(input.bytes, architecture);
  return input;
}

std::vector<Input> members_of(const Input &input) {
  if (llvm::identify_magic(input.bytes) != llvm::file_magic::archive)
    return {input};
  throw_on_fatal_errors();
  auto archive = unwrap(llvm::object::Archive::create({input.bytes, input.path}));
  llvm::Error error = llvm::Error::success();
  std::vector<llvm::object::Archive::Child> children;
  for (const llvm::object::Archive::Child &child : archive->children(error))
    children.push_back(child);
  if (error)
    throw_error("truncated or corrupt archive: " + llvm::toString(std::move(error)));

  std::vector<Input> members;
  for (const llvm::object::Archive::Child &child : children) {
    Input member = input;
    if (archive->isThin()) {
      if (input.path.empty())
        throw_error("is a thin archive, whose members are other files");
      std::string path = unwrap(child.getFullName());
      member = with_context(path, [&] { return map_input(path); });
    } else {
      member.bytes = unwrap(child.getBuffer());
      // Members are aligned to two bytes only, and LLVM reads ELF headers in place.
      if (reinterpret_cast<uintptr_t>(member.bytes.data()) % 8) {
        member.file = llvm::MemoryBuffer::getMemBufferCopy(member.bytes);
        member.bytes = member.file->getBuffer();
      }
    }
    member.name = input.name + "(" + unwrap(child.getName()).str() + ")";
    members.push_back(std::move(member));
  }
  return members;
}

Object parse_object(Input input) {
  throw_on_fatal_errors();
  switch (llvm::identify_magic(input.bytes)) {
  case llvm::file_magic::bitcode:
    throw_error(
        "is LLVM bitcode, which has no machine code yet; analyze the linked binary, or compile "
        "without -flto");
  case llvm::file_magic::elf_core:
    throw_error("is a core file; `dwarfcov analyze BINARY CORE` reads its frames");
  case llvm::file_magic::pdb:
    throw_error("holds CodeView debug info, and only DWARF can be measured; compile with -gdwarf");
  case llvm::file_magic::unknown:
    throw_error(input.bytes.empty() ? "is empty" : "is not an executable, library or object file");
  case llvm::file_magic::wasm_object:
    return {input, open_wasm(input.bytes)};
  default:
    break;
  }
  auto file = unwrap(llvm::object::ObjectFile::createObjectFile({input.bytes, ""}));
  if (!file->isELF() && !file->isMachO() && !file->isCOFF())
    throw_error("is " + file->getFileFormatName() + ", not ELF, Mach-O, PE or WebAssembly");
  if (file->isRelocatableObject())
    visit_elf(*file, [](const auto &elf) { check_elf_relocations(elf); });
  return {std::move(input), std::move(file)};
}

Object open_object(const std::string &path, llvm::StringRef architecture) {
  return with_context(path, [&] { return parse_object(map_input(path, architecture)); });
}

llvm::StringRef build_id_of(const llvm::object::ObjectFile &file) {
  const auto *macho = llvm::dyn_cast<llvm::object::MachOObjectFile>(&file);
  return llvm::toStringRef(macho ? macho->getUuid() : llvm::object::getBuildID(&file));
}

llvm::StringRef section_contents(const llvm::object::ObjectFile &file, llvm::StringRef name) {
  for (llvm::object::SectionRef section : file.sections())
    if (unwrap(section.getName()) == name)
      return unwrap(section.getContents());
  return {};
}

} // namespace dwarfcov
