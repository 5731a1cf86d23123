#include "metrics/codegen/listing.h"

#include "metrics/object/disassembler.h"

#include "llvm/ADT/StringExtras.h"

namespace dwarfcov {
namespace {

constexpr uint64_t data_bytes_per_line = 8;

/// Decodes the instruction at `line.offset` into `line`. Returns its size, or 0 if there is none.
uint64_t decode(const Disassembler &disassembler, const ObjectContents &contents,
                const CodePiece &piece, ListedLine &line) {
  llvm::MCInst instruction;
  uint64_t address = piece.offset + line.offset;
  uint64_t size = disassembler.decode(piece.bytes.substr(line.offset), address, instruction);
  if (size == 0)
    return 0;
  std::string printed = disassembler.print(instruction, address);
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(printed, words);

  const llvm::MCInstrAnalysis &analysis = *disassembler.analysis;
  uint64_t target = 0;
  bool jumps = words.size() > 1 &&
               (analysis.isBranch(instruction) || analysis.isCall(instruction)) &&
               analysis.evaluateBranch(instruction, address, size, target);
  if (jumps)
    words.pop_back();
  line.text = llvm::join(words, " ");
  if (!jumps || piece.relocations.lower_bound(line.offset) !=
                    piece.relocations.lower_bound(line.offset + size))
    return size;
  if (target - piece.offset < piece.size)
    line.target = " 0x" + llvm::utohexstr(target - piece.offset, /*LowerCase=*/true);
  else
    line.text += " " + contents.name_of(piece.section, target);
  return size;
}

} // namespace

std::vector<ListedLine> list_piece(const ObjectContents &contents, const CodePiece &piece) {
  if (piece.bytes.empty())
    return {{.text = std::to_string(piece.size) + " zero bytes"}};
  enable_all_disassemblers();
  std::optional<Disassembler> decoder;
  if (piece.is_function)
    decoder.emplace(contents.file(), piece.is_thumb);
  std::vector<ListedLine> lines;
  auto relocation = piece.relocations.begin();
  for (uint64_t offset = 0; offset < piece.bytes.size();) {
    ListedLine &line = lines.emplace_back(ListedLine{.offset = offset});
    uint64_t size = decoder ? decode(*decoder, contents, piece, line) : 0;
    if (size == 0) {
      size = decoder ? decoder->smallest_instruction() : data_bytes_per_line;
      line.text = "bytes " + llvm::toHex(piece.bytes.substr(offset, size), /*LowerCase=*/true);
    }
    offset += size;
    for (; relocation != piece.relocations.end() && relocation->first < offset; ++relocation)
      line.text += "  {" + llvm::StringRef(relocation->second).trim().str() + "}";
  }
  return lines;
}

} // namespace dwarfcov
