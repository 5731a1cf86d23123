// Presents a WasmModule as an ObjectFile, so that the rest of the reader sees one kind of file.
#include "metrics/object/wasm_module.h"

#include "llvm/BinaryFormat/Wasm.h"
#include "llvm/TargetParser/SubtargetFeature.h"

namespace dwarfcov {
namespace {

using namespace llvm::object;
using llvm::Expected;
using llvm::StringRef;

/// A section, symbol or relocation is known by its index in the module's table.
using Row = DataRefImpl;

Row row(size_t index) {
  Row result;
  result.p = index;
  return result;
}

class WasmFile final : public ObjectFile {
public:
  explicit WasmFile(StringRef bytes)
      : ObjectFile(ID_Wasm, {bytes, ""}), module(read_wasm_module(bytes)) {}

  const WasmModule module;

  bool isRelocatableObject() const override { return !module.is_linked; }
  bool is64Bit() const override { return module.has_64_bit_memory; }
  uint8_t getBytesInAddress() const override { return is64Bit() ? 8 : 4; }
  StringRef getFileFormatName() const override { return "WASM"; }
  llvm::Triple::ArchType getArch() const override {
    return is64Bit() ? llvm::Triple::wasm64 : llvm::Triple::wasm32;
  }
  Expected<llvm::SubtargetFeatures> getFeatures() const override {
    return llvm::SubtargetFeatures();
  }

  section_iterator section_begin() const override { return SectionRef(row(0), this); }
  section_iterator section_end() const override {
    return SectionRef(row(module.sections.size()), this);
  }
  basic_symbol_iterator symbol_begin() const override { return SymbolRef(row(0), this); }
  basic_symbol_iterator symbol_end() const override {
    return SymbolRef(row(module.symbols.size()), this);
  }

  Expected<uint32_t> getSymbolFlags(Row at) const override {
    using namespace llvm::wasm;
    uint64_t flags = module.symbols[at.p].flags;
    return (flags & WASM_SYMBOL_BINDING_LOCAL ? 0 : uint32_t{SymbolRef::SF_Global}) |
           (flags & WASM_SYMBOL_BINDING_WEAK ? uint32_t{SymbolRef::SF_Weak} : 0) |
           (flags & WASM_SYMBOL_UNDEFINED ? uint32_t{SymbolRef::SF_Undefined} : 0);
  }
  void moveSymbolNext(Row &at) const override { ++at.p; }

protected:
  Expected<StringRef> getSymbolName(Row at) const override { return module.symbols[at.p].name; }
  Expected<uint64_t> getSymbolAddress(Row at) const override { return getSymbolValueImpl(at); }
  uint64_t getSymbolValueImpl(Row at) const override {
    return module.symbols[at.p].code_offset.value_or(0);
  }
  uint64_t getCommonSymbolSizeImpl(Row) const override { return 0; }
  Expected<SymbolRef::Type> getSymbolType(Row at) const override {
    return module.symbols[at.p].code_offset ? SymbolRef::ST_Function : SymbolRef::ST_Unknown;
  }
  Expected<section_iterator> getSymbolSection(Row at) const override {
    if (module.code && module.symbols[at.p].code_offset)
      return section_iterator(SectionRef(row(*module.code), this));
    return section_end();
  }

  void moveSectionNext(Row &at) const override { ++at.p; }
  Expected<StringRef> getSectionName(Row at) const override { return module.sections[at.p].name; }
  uint64_t getSectionAddress(Row) const override { return 0; }
  uint64_t getSectionIndex(Row at) const override { return at.p; }
  uint64_t getSectionSize(Row at) const override { return module.sections[at.p].contents.size(); }
  Expected<llvm::ArrayRef<uint8_t>> getSectionContents(Row at) const override {
    return llvm::arrayRefFromStringRef(module.sections[at.p].contents);
  }
  uint64_t getSectionAlignment(Row) const override { return 1; }
  bool isSectionCompressed(Row) const override { return false; }
  bool isSectionText(Row at) const override { return module.code == at.p; }
  bool isSectionData(Row at) const override {
    return module.sections[at.p].id == llvm::wasm::WASM_SEC_DATA;
  }
  bool isSectionBSS(Row) const override { return false; }
  bool isSectionVirtual(Row) const override { return false; }

  relocation_iterator section_rel_begin(Row) const override { return RelocationRef(row(0), this); }
  relocation_iterator section_rel_end(Row at) const override {
    return RelocationRef(row(isSectionText(at) ? module.code_relocations.size() : 0), this);
  }
  void moveRelocationNext(Row &at) const override { ++at.p; }
  uint64_t getRelocationOffset(Row at) const override {
    return module.code_relocations[at.p].offset;
  }
  symbol_iterator getRelocationSymbol(Row at) const override {
    return SymbolRef(row(module.code_relocations[at.p].symbol.value_or(module.symbols.size())),
                     this);
  }
  uint64_t getRelocationType(Row at) const override { return module.code_relocations[at.p].type; }
  void getRelocationTypeName(Row at, llvm::SmallVectorImpl<char> &name) const override {
    ("R_WASM_" + llvm::Twine(getRelocationType(at))).toVector(name);
  }
};

} // namespace

std::unique_ptr<ObjectFile> open_wasm(StringRef bytes) { return std::make_unique<WasmFile>(bytes); }

int64_t wasm_addend(RelocationRef relocation) {
  const auto &file = dynamic_cast<const WasmFile &>(*relocation.getObject());
  return file.module.code_relocations[relocation.getRawDataRefImpl().p].addend;
}

} // namespace dwarfcov
