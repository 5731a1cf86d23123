// Opens a file of objects: one alone, the members of an archive, or a slice of a fat binary.
#pragma once

#include "llvm/Object/ObjectFile.h"

#include <memory>
#include <string>
#include <vector>

namespace dwarfcov {

/// An object's bytes, which keep their file open.
struct Input {
  /// The path, and for a member of an archive its name in parentheses.
  std::string name;
  /// The path of the file on disk. If it is empty, no other file is looked for.
  std::string path;
  llvm::StringRef bytes;
  std::shared_ptr<llvm::MemoryBuffer> file;
};

struct Object {
  Input input;
  std::unique_ptr<llvm::object::ObjectFile> file;
};

/// Maps a regular file. `architecture` picks the slice of a fat Mach-O file that has several.
Input map_input(const std::string &path, llvm::StringRef architecture = "");

/// Returns the members of `input` if it is an archive, and otherwise `input` itself.
std::vector<Input> members_of(const Input &input);

/// Throws for bitcode and anything else that is not an object file, saying what it is.
Object parse_object(Input input);

/// Maps and parses a file, and puts its path in front of any error.
Object open_object(const std::string &path, llvm::StringRef architecture = "");

/// Returns an ELF file's build id or a Mach-O file's UUID, which is empty if it has none.
llvm::StringRef build_id_of(const llvm::object::ObjectFile &file);

/// Returns the contents of the first section with this name, which are empty if there is none.
llvm::StringRef section_contents(const llvm::object::ObjectFile &file, llvm::StringRef name);

} // namespace dwarfcov
