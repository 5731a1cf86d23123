#include "metrics/object/wasm_module.h"

#include "metrics/object/cursor.h"

#include "llvm/BinaryFormat/Wasm.h"

#include <map>

namespace dwarfcov {
namespace {

using namespace llvm::wasm;

[[noreturn]] void throw_damaged(const llvm::Twine &cause) {
  throw_error("truncated or corrupt file: a WebAssembly " + cause);
}

/// Every read takes at least one byte, so no count can keep a loop going for long.
Cursor cursor_on(llvm::StringRef bytes) { return {bytes, 0, /*little_endian=*/true}; }

/// The format allows a number ten bytes, and no more padding.
uint64_t read_number(Cursor &fields) {
  const char *start = fields.position();
  uint64_t number = fields.uleb();
  if (fields.position() - start > 10)
    throw_damaged("number is cut short or too large");
  return number;
}

void skip_value_type(Cursor &fields) {
  if (uint8_t type = fields.byte(); type == WASM_TYPE_NULLABLE || type == WASM_TYPE_NONNULLABLE)
    fields.sleb();
}

/// Reads the bounds of a table or memory, and tells whether its addresses have 64 bits.
bool read_limits(Cursor &fields) {
  uint64_t flags = read_number(fields);
  read_number(fields);
  for (uint64_t extra : {WASM_LIMITS_FLAG_HAS_MAX, WASM_LIMITS_FLAG_HAS_PAGE_SIZE})
    if (flags & extra)
      read_number(fields);
  return flags & WASM_LIMITS_FLAG_IS_64;
}

class ModuleReader {
public:
  WasmModule read(Cursor file) && {
    if (file.bytes(8).drop_front(4) != llvm::StringRef("\1\0\0\0", 4))
      throw_error("is a WebAssembly component, or a module of an unknown version");
    while (!file.at_end()) {
      uint8_t id = file.byte();
      Cursor contents = cursor_on(file.sized_bytes());
      llvm::StringRef name = id == WASM_SEC_CUSTOM ? contents.sized_bytes() : "";
      module.sections.push_back({id, name, {contents.position(), contents.remaining()}});
      read_section(id, name, contents);
    }
    // A file that was cut between two sections shows no other damage.
    if (declared_functions != code_offsets.size())
      throw_damaged("module declares other functions than it has code for");
    return std::move(module);
  }

private:
  void read_section(uint8_t id, llvm::StringRef name, Cursor fields) {
    if (id == WASM_SEC_IMPORT) {
      for (uint64_t count = read_number(fields); count > 0; --count)
        read_import(fields);
    } else if (id == WASM_SEC_FUNCTION) {
      declared_functions = read_number(fields);
    } else if (id == WASM_SEC_MEMORY) {
      for (uint64_t count = read_number(fields); count > 0; --count)
        module.has_64_bit_memory |= read_limits(fields);
    } else if (id == WASM_SEC_CODE) {
      read_code(fields);
    } else if (name == "linking") {
      read_linking(fields);
    } else if (name.starts_with("reloc.") && module.code == read_number(fields)) {
      for (uint64_t count = read_number(fields); count > 0; --count)
        read_relocation(fields);
    }
  }

  void read_import(Cursor &fields) {
    fields.sized_bytes();
    llvm::StringRef name = fields.sized_bytes();
    uint8_t kind = fields.byte();
    imports[kind].push_back(name);
    switch (kind) {
    case WASM_EXTERNAL_TAG:
      fields.byte();
      [[fallthrough]];
    case WASM_EXTERNAL_FUNCTION:
      read_number(fields);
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
      throw_damaged("import is of an unknown kind");
    }
  }

  void read_code(Cursor fields) {
    if (std::exchange(module.code, module.sections.size() - 1))
      throw_damaged("module has two code sections");
    size_t size = fields.remaining();
    for (uint64_t count = read_number(fields); count > 0; --count) {
      code_offsets.push_back(size - fields.remaining());
      fields.sized_bytes();
    }
  }

  void read_linking(Cursor fields) {
    module.is_linked = false;
    if (read_number(fields) != WasmMetadataVersion)
      throw_damaged("linking section has an unknown version");
    while (!fields.at_end()) {
      uint8_t kind = fields.byte();
      Cursor part = cursor_on(fields.sized_bytes());
      if (kind == WASM_SYMBOL_TABLE)
        for (uint64_t count = read_number(part); count > 0; --count)
          read_symbol(part);
    }
  }

  void read_symbol(Cursor &fields) {
    uint8_t kind = fields.byte();
    WasmModule::Symbol &symbol = module.symbols.emplace_back();
    symbol.flags = read_number(fields);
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
      symbol.name = fields.sized_bytes();
      // A defined symbol goes on with its segment, offset and size.
      for (int left = symbol.flags & WASM_SYMBOL_UNDEFINED ? 0 : 3; left > 0; --left)
        read_number(fields);
      return;
    case WASM_SYMBOL_TYPE_SECTION:
      read_number(fields);
      return;
    default:
      throw_damaged("symbol is of an unknown kind");
    }
  }

  /// An index counts the imports of its kind first, and then the definitions.
  void read_indexed_symbol(Cursor &fields, uint8_t kind, WasmModule::Symbol &symbol) {
    const std::vector<llvm::StringRef> &imported = imports[kind];
    uint64_t index = read_number(fields);
    bool is_import = symbol.flags & WASM_SYMBOL_UNDEFINED;
    if (is_import != (index < imported.size()))
      throw_damaged("symbol names the wrong import");
    symbol.name = is_import && !(symbol.flags & WASM_SYMBOL_EXPLICIT_NAME) ? imported[index]
                                                                           : fields.sized_bytes();
    if (is_import || kind != WASM_EXTERNAL_FUNCTION)
      return;
    if (index - imported.size() >= code_offsets.size())
      throw_damaged("symbol names no function");
    symbol.code_offset = code_offsets[index - imported.size()];
  }

  void read_relocation(Cursor &fields) {
    WasmModule::Relocation &relocation = module.code_relocations.emplace_back();
    relocation.type = fields.byte();
    relocation.offset = read_number(fields);
    if (uint64_t index = read_number(fields); relocation.type != R_WASM_TYPE_INDEX_LEB) {
      if (index >= module.symbols.size())
        throw_damaged("relocation names no symbol");
      relocation.symbol = index;
    }
    if (relocTypeHasAddend(relocation.type))
      relocation.addend = fields.sleb();
  }

  WasmModule module;
  std::map<uint8_t, std::vector<llvm::StringRef>> imports;
  uint64_t declared_functions = 0;
  std::vector<uint64_t> code_offsets;
};

} // namespace

WasmModule read_wasm_module(llvm::StringRef bytes) try {
  return ModuleReader().read(cursor_on(bytes));
} catch (const Overrun &) {
  throw_damaged("section is cut short");
}

} // namespace dwarfcov
