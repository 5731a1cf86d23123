// All that a relocatable object gives the program, cut into functions and data objects.
//
// Debug info renumbers sections and symbols and adds local labels, so nothing here depends on
// those: a relocation goes by the name of the piece that it points into.
#pragma once

#include "llvm/Object/ObjectFile.h"

#include <map>

namespace dwarfcov {

struct CodePiece {
  /// A symbol, or for the bytes between symbols the section. Unique in the object.
  std::string name;
  bool is_function = false;
  bool is_thumb = false;
  /// It changes whenever a function does, as padding and unwind tables do.
  bool follows_code = false;
  llvm::object::SectionRef section;
  uint64_t offset = 0;
  uint64_t size = 0;
  /// Empty if they are all zero and not in the file.
  llvm::StringRef bytes;
  /// By offset in the piece, such as "R_X86_64_PLT32 puts-4".
  std::multimap<uint64_t, std::string> relocations;
};

/// Throws Unreadable.
class Contents {
public:
  explicit Contents(const std::string &path);

  const llvm::object::ObjectFile &file() const { return *object.getBinary(); }
  /// In the order of the file.
  const std::vector<CodePiece> &pieces() const { return all; }
  /// Such as "main+16".
  std::string name_of(llvm::object::SectionRef section, int64_t offset) const;

private:
  void add_section(llvm::object::SectionRef section, std::map<uint64_t, CodePiece> named);
  void add_piece(CodePiece piece, llvm::StringRef section_bytes);
  void add_relocation(llvm::object::SectionRef section, llvm::object::RelocationRef relocation);
  std::optional<size_t> piece_at(llvm::object::SectionRef section, uint64_t offset) const;

  llvm::object::OwningBinary<llvm::object::ObjectFile> object;
  std::vector<CodePiece> all;
  /// By section index and offset.
  std::map<std::pair<uint64_t, uint64_t>, size_t> starts;
  std::map<std::string, int> name_counts;
};

} // namespace dwarfcov
