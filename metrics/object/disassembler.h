// LLVM's disassembler, set up for an object's processor and its features. It serves one thread.
#pragma once

#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCDisassembler/MCDisassembler.h"
#include "llvm/MC/MCInstPrinter.h"
#include "llvm/MC/MCInstrAnalysis.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/Object/ObjectFile.h"

namespace dwarfcov {

/// Without this, only ARM code is decoded, which is all that measuring needs. The others add 25 MB
/// and some milliseconds of start-up to each program that calls it.
void enable_all_disassemblers();

class Disassembler {
public:
  Disassembler(const llvm::object::ObjectFile &file, bool is_thumb);

  /// Returns the size of the instruction that `bytes` start with. Returns 0 if they start with
  /// none, or if LLVM cannot decode this processor.
  uint64_t decode(llvm::StringRef bytes, uint64_t address, llvm::MCInst &instruction) const;
  uint64_t smallest_instruction() const { return syntax ? syntax->getMinInstAlignment() : 4; }

  /// Use these only once an instruction has been decoded. They are null for an unknown processor.
  std::string print(const llvm::MCInst &instruction, uint64_t address) const;
  std::unique_ptr<llvm::MCRegisterInfo> registers;
  std::unique_ptr<llvm::MCInstrInfo> opcodes;
  std::unique_ptr<llvm::MCInstrAnalysis> analysis;

private:
  llvm::MCTargetOptions options;
  std::unique_ptr<llvm::MCAsmInfo> syntax;
  std::unique_ptr<llvm::MCSubtargetInfo> subtarget;
  std::optional<llvm::MCContext> context;
  std::unique_ptr<llvm::MCInstPrinter> printer;
  std::unique_ptr<llvm::MCDisassembler> decoder;
};

} // namespace dwarfcov
