// A WebAssembly module, read as far as the metrics need: its sections, and for an unlinked one its
// symbols and the relocations of its code.
//
// LLVM's WasmObjectFile decodes every section when it opens a file, and follows indexes in them
// that it has not checked, so damage can crash it. Here each length and index is checked once, and
// users only look into the resulting tables.
#pragma once

#include "llvm/ADT/StringRef.h"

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
    /// Only a custom section has one.
    llvm::StringRef name;
    llvm::StringRef contents;
  };

  struct Symbol {
    llvm::StringRef name;
    uint64_t flags = 0;
    /// Of a function that is defined here: where the size of its body is in the code section.
    std::optional<uint64_t> code_offset;
  };

  std::vector<Section> sections;
  std::vector<Symbol> symbols;
  std::vector<Relocation> code_relocations;
  /// An index into `sections`.
  std::optional<size_t> code;
  bool is_linked = true;
  bool has_64_bit_memory = false;
};

/// `bytes` start with WebAssembly's magic number. Refuses a module that is damaged.
WasmModule read_wasm_module(llvm::StringRef bytes);

} // namespace dwarfcov
