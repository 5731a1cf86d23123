// Presents a WasmModule as an ObjectFile, so that the rest of the reader sees one kind of file.
#pragma once

#include "llvm/Object/ObjectFile.h"

namespace dwarfcov {

/// The result says isWasm(), but is no WasmObjectFile and must never be cast to one.
std::unique_ptr<llvm::object::ObjectFile> open_wasm(llvm::StringRef bytes);

/// Of a relocation in a file that open_wasm gave.
int64_t wasm_addend(llvm::object::RelocationRef relocation);

} // namespace dwarfcov
