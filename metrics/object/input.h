// A file that holds objects: one alone, the members of an archive, or a slice of a fat binary.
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
  /// Of the file on disk. Empty if there is none, and then no other file is looked for.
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

/// The members of `input` if it is an archive, or else itself.
std::vector<Input> members_of(const Input &input);

/// Refuses bitcode and whatever else is no object file, saying what it is.
Object parse_object(Input input);

/// Returns an ELF file's build id or a Mach-O file's UUID, which is empty if it has none.
llvm::StringRef build_id_of(const llvm::object::ObjectFile &file);

/// The contents of the first section of this name, which is empty if there is none.
llvm::StringRef section_contents(const llvm::object::ObjectFile &file, llvm::StringRef name);

} // namespace dwarfcov
