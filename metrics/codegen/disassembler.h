// A piece of an object as lines of text: instructions for a function, and bytes for the rest.
#pragma once

#include "metrics/codegen/contents.h"

namespace dwarfcov {

struct ListedLine {
  uint64_t offset = 0;
  /// With its relocations, and the name of any other piece that it jumps to.
  std::string text;
  /// Where in its own piece it jumps, which changes whenever an instruction in between does.
  std::string target;
};

/// What cannot be decoded is listed as bytes.
std::vector<ListedLine> list_piece(const Contents &contents, const CodePiece &piece);

} // namespace dwarfcov
