// Lists a piece of an object as lines of text: instructions for a function, and bytes for the rest.
#pragma once

#include "metrics/codegen/object_contents.h"

namespace dwarfcov {

struct ListedLine {
  uint64_t offset = 0;
  /// The instruction with its relocations, and the name of any other piece that it jumps to.
  std::string text;
  /// The target of a jump within the piece, which changes whenever an instruction in between does.
  std::string target;
};

/// What cannot be decoded is listed as bytes.
std::vector<ListedLine> list_piece(const ObjectContents &contents, const CodePiece &piece);

} // namespace dwarfcov
