// Reads a WebAssembly module as far as the metrics need: its sections, and for an unlinked one its
// symbols and the relocations of its code.
//
// LLVM's WasmObjectFile decodes every section when it opens a file, and follows indexes in them
// that it has not checked, so damage can crash it. Here each length and index is checked once, and
// users only look into the resulting tables.
#pragma once

#include "llvm/Object/ObjectFile.h"

#include <optional>
#include <vector>

namespace dwarfcov {

struct WasmModule {
  struct Relocation {
    uint8_t type = 0;
    uint64_t offset = 0;
    /// An index into `symbols`. A relocation that names a type has none.
    std::optional<size_t> symbol;
    int64_t addend = 0;
  };

  struct Section {
    uint8_t id = 0;
    /// Only a custom section has a name.
    llvm::StringRef name;
    llvm::StringRef contents;
  };

  struct Symbol {
    llvm::StringRef name;
    uint64_t flags = 0;
    /// For a function defined here, this is the offset of its body's size in the code section.
    std::optional<uint64_t> code_offset;
  };

  std::vector<Section> sections;
  std::vector<Symbol> symbols;
  std::vector<Relocation> code_relocations;
  /// The index of the code section in `sections`.
  std::optional<size_t> code;
  bool is_linked = true;
  bool has_64_bit_memory = false;
};

/// `bytes` must start with WebAssembly's magic number. Throws if the module is damaged.
WasmModule read_wasm_module(llvm::StringRef bytes);

/// The result says isWasm(), but is no WasmObjectFile and must never be cast to one.
std::unique_ptr<llvm::object::ObjectFile> open_wasm(llvm::StringRef bytes);
/// Returns the addend of a relocation in a file that open_wasm returned.
int64_t wasm_addend(llvm::object::RelocationRef relocation);

} // namespace dwarfcov
