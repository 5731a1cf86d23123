// Splits all that a relocatable object adds to the program into functions and data objects.
//
// Debug info renumbers sections and symbols and adds local labels, so nothing here depends on
// those: a relocation goes by the name of the piece that it points into.
#pragma once

#include "llvm/Object/ObjectFile.h"

#include <map>

namespace dwarfcov {

struct CodePiece {
  /// A symbol's name, or for the bytes between symbols the section's. It is unique in the object.
  std::string name;
  bool is_function = false;
  bool is_thumb = false;
  /// The piece changes whenever a function does, as padding and unwind tables do.
  bool follows_code = false;
  llvm::object::SectionRef section;
  uint64_t offset = 0;
  uint64_t size = 0;
  /// This is empty if the bytes are all zero and not stored in the file.
  llvm::StringRef bytes;
  /// The keys are offsets in the piece, and the values are like "R_X86_64_PLT32 puts-4".
  std::multimap<uint64_t, std::string> relocations;
};

/// The constructor throws ReadError if the object is damaged.
class ObjectContents {
public:
  explicit ObjectContents(const std::string &path);

  const llvm::object::ObjectFile &file() const { return *object.getBinary(); }
  /// The pieces are in the order of the file.
  const std::vector<CodePiece> &pieces() const { return all; }
  /// Names an address by its piece, as in "main+16".
  std::string name_of(llvm::object::SectionRef section, int64_t offset) const;

private:
  void add_section(llvm::object::SectionRef section, std::map<uint64_t, CodePiece> named);
  void add_piece(CodePiece piece, llvm::StringRef section_bytes);
  void add_relocation(llvm::object::SectionRef section, llvm::object::RelocationRef relocation);
  std::optional<size_t> piece_at(llvm::object::SectionRef section, uint64_t offset) const;

  llvm::object::OwningBinary<llvm::object::ObjectFile> object;
  std::vector<CodePiece> all;
  /// This maps a section index and offset to the piece that starts there.
  std::map<std::pair<uint64_t, uint64_t>, size_t> starts;
  std::map<std::string, int> name_counts;
};

} // namespace dwarfcov
