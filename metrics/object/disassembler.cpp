#include "metrics/object/disassembler.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCDisassembler/MCDisassembler.h"
#include "llvm/MC/MCInstPrinter.h"
#include "llvm/MC/MCInstrAnalysis.h"
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCRegisterInfo.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/MCTargetOptions.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"

#include <mutex>

namespace dwarfcov {

struct Disassembler::Parts {
  llvm::MCTargetOptions options;
  std::unique_ptr<llvm::MCRegisterInfo> registers;
  std::unique_ptr<llvm::MCAsmInfo> syntax;
  std::unique_ptr<llvm::MCSubtargetInfo> subtarget;
  std::unique_ptr<llvm::MCInstrInfo> opcodes;
  std::optional<llvm::MCContext> context;
  std::unique_ptr<llvm::MCInstPrinter> printer;
  std::unique_ptr<llvm::MCInstrAnalysis> analysis;
  std::unique_ptr<llvm::MCDisassembler> decoder;
};

Disassembler::Disassembler(const llvm::object::ObjectFile &file, bool is_thumb)
    : parts(std::make_unique<Parts>()) {
  static std::once_flag registered;
  std::call_once(registered, [] {
    llvm::InitializeAllTargetInfos();
    llvm::InitializeAllTargetMCs();
    llvm::InitializeAllDisassemblers();
  });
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
  if (!target || (triple.isAMDGPU() &&
                  (!cpu.starts_with("gfx") || cpu.starts_with("gfx6") || cpu.starts_with("gfx7"))))
    return;

  Parts &own = *parts;
  own.registers.reset(target->createMCRegInfo(triple));
  own.syntax.reset(target->createMCAsmInfo(*own.registers, triple, own.options));
  own.subtarget.reset(target->createMCSubtargetInfo(triple, cpu, features.getString()));
  own.opcodes.reset(target->createMCInstrInfo());
  own.context.emplace(triple, own.syntax.get(), own.registers.get(), own.subtarget.get());
  own.printer.reset(target->createMCInstPrinter(triple, own.syntax->getAssemblerDialect(),
                                                *own.syntax, *own.opcodes, *own.registers));
  own.analysis.reset(target->createMCInstrAnalysis(own.opcodes.get()));
  if (!own.analysis)
    own.analysis = std::make_unique<llvm::MCInstrAnalysis>(own.opcodes.get());
  if (own.printer)
    own.decoder.reset(target->createMCDisassembler(*own.subtarget, *own.context));
}

Disassembler::~Disassembler() = default;

uint64_t Disassembler::decode(llvm::StringRef bytes, uint64_t address,
                              llvm::MCInst &instruction) const {
  uint64_t size = 0;
  bool is_decoded =
      parts->decoder && !bytes.empty() &&
      parts->decoder->getInstruction(instruction, size, llvm::arrayRefFromStringRef(bytes), address,
                                     llvm::nulls()) != llvm::MCDisassembler::Fail;
  return is_decoded ? size : 0;
}

uint64_t Disassembler::smallest_instruction() const {
  return parts->syntax ? parts->syntax->getMinInstAlignment() : 4;
}

const llvm::MCRegisterInfo &Disassembler::registers() const { return *parts->registers; }
const llvm::MCInstrInfo &Disassembler::opcodes() const { return *parts->opcodes; }
const llvm::MCInstrAnalysis &Disassembler::analysis() const { return *parts->analysis; }

std::string Disassembler::print(const llvm::MCInst &instruction, uint64_t address) const {
  std::string text;
  llvm::raw_string_ostream out(text);
  parts->printer->printInst(&instruction, address, "", *parts->subtarget, out);
  return text;
}

} // namespace dwarfcov
