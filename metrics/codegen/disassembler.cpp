#include "metrics/codegen/disassembler.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCDisassembler/MCDisassembler.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCInstPrinter.h"
#include "llvm/MC/MCInstrAnalysis.h"
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCRegisterInfo.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/MCTargetOptions.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"

namespace dwarfcov {
namespace {

constexpr uint64_t data_bytes_per_line = 8;

class Decoder {
public:
  Decoder(const llvm::object::ObjectFile &file, bool is_thumb) {
    llvm::InitializeAllTargetInfos();
    llvm::InitializeAllTargetMCs();
    llvm::InitializeAllDisassemblers();
    llvm::Triple triple = file.makeTriple();
    llvm::SubtargetFeatures features =
        llvm::expectedToOptional(file.getFeatures()).value_or(llvm::SubtargetFeatures());
    if (triple.isAArch64())
      features.AddFeature("all");
    if (triple.isARM() || triple.isThumb())
      features.AddFeature("thumb-mode", is_thumb);
    llvm::StringRef cpu = file.tryGetCPUName().value_or("");
    std::string ignored;
    const llvm::Target *target = llvm::TargetRegistry::lookupTarget(triple, ignored);
    // For the oldest GPUs, LLVM would end the process.
    if (!target || (triple.isAMDGPU() && (!cpu.starts_with("gfx") || cpu.starts_with("gfx6") ||
                                          cpu.starts_with("gfx7"))))
      return;
    registers.reset(target->createMCRegInfo(triple));
    syntax.reset(target->createMCAsmInfo(*registers, triple, options));
    subtarget.reset(target->createMCSubtargetInfo(triple, cpu, features.getString()));
    opcodes.reset(target->createMCInstrInfo());
    context.emplace(triple, syntax.get(), registers.get(), subtarget.get());
    printer.reset(target->createMCInstPrinter(triple, syntax->getAssemblerDialect(), *syntax,
                                              *opcodes, *registers));
    analysis.reset(target->createMCInstrAnalysis(opcodes.get()));
    if (printer)
      disassembler.reset(target->createMCDisassembler(*subtarget, *context));
  }

  /// Returns its size, or 0 if there is no instruction at `line.offset`.
  uint64_t decode(const Contents &contents, const CodePiece &piece, ListedLine &line) const {
    llvm::MCInst instruction;
    uint64_t size = 0;
    uint64_t address = piece.offset + line.offset;
    if (!disassembler ||
        disassembler->getInstruction(instruction, size,
                                     llvm::arrayRefFromStringRef(piece.bytes.substr(line.offset)),
                                     address, llvm::nulls()) == llvm::MCDisassembler::Fail)
      return 0;
    std::string printed;
    llvm::raw_string_ostream out(printed);
    printer->printInst(&instruction, address, "", *subtarget, out);
    llvm::SmallVector<llvm::StringRef> words;
    llvm::SplitString(printed, words);

    uint64_t target = 0;
    bool jumps = analysis && words.size() > 1 &&
                 (analysis->isBranch(instruction) || analysis->isCall(instruction)) &&
                 analysis->evaluateBranch(instruction, address, size, target);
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

  uint64_t smallest_instruction() const { return syntax ? syntax->getMinInstAlignment() : 4; }

private:
  llvm::MCTargetOptions options;
  std::unique_ptr<llvm::MCRegisterInfo> registers;
  std::unique_ptr<llvm::MCAsmInfo> syntax;
  std::unique_ptr<llvm::MCSubtargetInfo> subtarget;
  std::unique_ptr<llvm::MCInstrInfo> opcodes;
  std::optional<llvm::MCContext> context;
  std::unique_ptr<llvm::MCInstPrinter> printer;
  std::unique_ptr<llvm::MCInstrAnalysis> analysis;
  std::unique_ptr<llvm::MCDisassembler> disassembler;
};

} // namespace

std::vector<ListedLine> list_piece(const Contents &contents, const CodePiece &piece) {
  if (piece.bytes.empty())
    return {{.text = std::to_string(piece.size) + " zero bytes"}};
  std::optional<Decoder> decoder;
  if (piece.is_function)
    decoder.emplace(contents.file(), piece.is_thumb);
  std::vector<ListedLine> lines;
  auto relocation = piece.relocations.begin();
  for (uint64_t offset = 0; offset < piece.bytes.size();) {
    ListedLine &line = lines.emplace_back(ListedLine{.offset = offset});
    uint64_t size = decoder ? decoder->decode(contents, piece, line) : 0;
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
