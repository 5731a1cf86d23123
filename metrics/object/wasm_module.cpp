#include "metrics/object/wasm_module.h"

#include "metrics/object/read_error.h"

#include "llvm/BinaryFormat/Wasm.h"
#include "llvm/Support/LEB128.h"

#include <map>

namespace dwarfcov {
namespace {

using namespace llvm::wasm;

[[noreturn]] void damaged(const llvm::Twine &cause) {
  refuse("truncated or corrupt file: a WebAssembly " + cause);
}

/// Every read takes at least one byte, so no count can keep a loop going for long.
class Fields {
public:
  explicit Fields(llvm::StringRef bytes) : rest(bytes) {}

  llvm::StringRef bytes(uint64_t size) {
    if (size > rest.size())
      damaged("section is cut short");
    return std::exchange(rest, rest.drop_front(size)).take_front(size);
  }
  uint8_t byte() { return bytes(1).front(); }
  uint64_t number() { return decode(llvm::decodeULEB128); }
  int64_t signed_number() { return decode(llvm::decodeSLEB128); }
  /// A name, or the contents of a section or function.
  llvm::StringRef sized() { return bytes(number()); }
  llvm::StringRef remaining() const { return rest; }

private:
  template <typename Number>
  Number decode(Number (*decoder)(const uint8_t *, unsigned *, const uint8_t *, const char **)) {
    unsigned size = 0;
    const char *error = nullptr;
    // LLVM's decoders shift too far on a number that is padded past the format's ten bytes.
    Number value = decoder(rest.bytes_begin(), &size, rest.take_front(10).bytes_end(), &error);
    if (error)
      damaged("number is cut short or too large");
    bytes(size);
    return value;
  }

  llvm::StringRef rest;
};

void skip_value_type(Fields &fields) {
  if (uint8_t type = fields.byte(); type == WASM_TYPE_NULLABLE || type == WASM_TYPE_NONNULLABLE)
    fields.signed_number();
}

/// Reads the bounds of a table or memory, and tells whether its addresses have 64 bits.
bool read_limits(Fields &fields) {
  uint64_t flags = fields.number();
  fields.number();
  for (uint64_t extra : {WASM_LIMITS_FLAG_HAS_MAX, WASM_LIMITS_FLAG_HAS_PAGE_SIZE})
    if (flags & extra)
      fields.number();
  return flags & WASM_LIMITS_FLAG_IS_64;
}

class ModuleReader {
public:
  WasmModule read(Fields file) && {
    if (file.bytes(8).drop_front(4) != llvm::StringRef("\1\0\0\0", 4))
      refuse("is a WebAssembly component, or a module of an unknown version");
    while (!file.remaining().empty()) {
      uint8_t id = file.byte();
      Fields contents(file.sized());
      llvm::StringRef name = id == WASM_SEC_CUSTOM ? contents.sized() : "";
      module.sections.push_back({id, name, contents.remaining()});
      read_section(id, name, contents);
    }
    // A file that was cut between two sections shows no other damage.
    if (declared_functions != code_offsets.size())
      damaged("module declares other functions than it has code for");
    return std::move(module);
  }

private:
  void read_section(uint8_t id, llvm::StringRef name, Fields fields) {
    if (id == WASM_SEC_IMPORT) {
      for (uint64_t count = fields.number(); count > 0; --count)
        read_import(fields);
    } else if (id == WASM_SEC_FUNCTION) {
      declared_functions = fields.number();
    } else if (id == WASM_SEC_MEMORY) {
      for (uint64_t count = fields.number(); count > 0; --count)
        module.has_64_bit_memory |= read_limits(fields);
    } else if (id == WASM_SEC_CODE) {
      read_code(fields);
    } else if (name == "linking") {
      read_linking(fields);
    } else if (name.starts_with("reloc.") && module.code == fields.number()) {
      for (uint64_t count = fields.number(); count > 0; --count)
        read_relocation(fields);
    }
  }

  void read_import(Fields &fields) {
    fields.sized();
    llvm::StringRef name = fields.sized();
    uint8_t kind = fields.byte();
    imports[kind].push_back(name);
    switch (kind) {
    case WASM_EXTERNAL_TAG:
      fields.byte();
      [[fallthrough]];
    case WASM_EXTERNAL_FUNCTION:
      fields.number();
      break;
    case WASM_EXTERNAL_TABLE:
      skip_value_type(fields);
      read_limits(fields);
      break;
    case WASM_EXTERNAL_MEMORY:
      module.has_64_bit_memory |= read_limits(fields);
      break;
    case WASM_EXTERNAL_GLOBAL:
      skip_value_type(fields);
      fields.byte();
      break;
    default:
      damaged("import is of an unknown kind");
    }
  }

  void read_code(Fields fields) {
    if (std::exchange(module.code, module.sections.size() - 1))
      damaged("module has two code sections");
    size_t size = fields.remaining().size();
    for (uint64_t count = fields.number(); count > 0; --count) {
      code_offsets.push_back(size - fields.remaining().size());
      fields.sized();
    }
  }

  void read_linking(Fields fields) {
    module.is_linked = false;
    if (fields.number() != WasmMetadataVersion)
      damaged("linking section has an unknown version");
    while (!fields.remaining().empty()) {
      uint8_t kind = fields.byte();
      Fields part(fields.sized());
      if (kind == WASM_SYMBOL_TABLE)
        for (uint64_t count = part.number(); count > 0; --count)
          read_symbol(part);
    }
  }

  void read_symbol(Fields &fields) {
    uint8_t kind = fields.byte();
    WasmModule::Symbol &symbol = module.symbols.emplace_back();
    symbol.flags = fields.number();
    switch (kind) {
    case WASM_SYMBOL_TYPE_FUNCTION:
      return read_indexed_symbol(fields, WASM_EXTERNAL_FUNCTION, symbol);
    case WASM_SYMBOL_TYPE_GLOBAL:
      return read_indexed_symbol(fields, WASM_EXTERNAL_GLOBAL, symbol);
    case WASM_SYMBOL_TYPE_TAG:
      return read_indexed_symbol(fields, WASM_EXTERNAL_TAG, symbol);
    case WASM_SYMBOL_TYPE_TABLE:
      return read_indexed_symbol(fields, WASM_EXTERNAL_TABLE, symbol);
    case WASM_SYMBOL_TYPE_DATA:
      symbol.name = fields.sized();
      // Its segment, offset and size.
      for (int left = symbol.flags & WASM_SYMBOL_UNDEFINED ? 0 : 3; left > 0; --left)
        fields.number();
      return;
    case WASM_SYMBOL_TYPE_SECTION:
      fields.number();
      return;
    default:
      damaged("symbol is of an unknown kind");
    }
  }

  /// An index counts the imports of its kind first, and then the definitions.
  void read_indexed_symbol(Fields &fields, uint8_t kind, WasmModule::Symbol &symbol) {
    const std::vector<llvm::StringRef> &imported = imports[kind];
    uint64_t index = fields.number();
    bool is_import = symbol.flags & WASM_SYMBOL_UNDEFINED;
    if (is_import != (index < imported.size()))
      damaged("symbol names the wrong import");
    symbol.name =
        is_import && !(symbol.flags & WASM_SYMBOL_EXPLICIT_NAME) ? imported[index] : fields.sized();
    if (is_import || kind != WASM_EXTERNAL_FUNCTION)
      return;
    if (index - imported.size() >= code_offsets.size())
      damaged("symbol names no function");
    symbol.code_offset = code_offsets[index - imported.size()];
  }

  void read_relocation(Fields &fields) {
    WasmModule::Relocation &relocation = module.code_relocations.emplace_back();
    relocation.type = fields.byte();
    relocation.offset = fields.number();
    if (uint64_t index = fields.number(); relocation.type != R_WASM_TYPE_INDEX_LEB) {
      if (index >= module.symbols.size())
        damaged("relocation names no symbol");
      relocation.symbol = index;
    }
    if (relocTypeHasAddend(relocation.type))
      relocation.addend = fields.signed_number();
  }

  WasmModule module;
  std::map<uint8_t, std::vector<llvm::StringRef>> imports;
  uint64_t declared_functions = 0;
  std::vector<uint64_t> code_offsets;
};

} // namespace

WasmModule read_wasm_module(llvm::StringRef bytes) { return ModuleReader().read(Fields(bytes)); }

} // namespace dwarfcov
