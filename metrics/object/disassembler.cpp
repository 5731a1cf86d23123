#include "metrics/object/disassembler.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"

namespace dwarfcov {

Disassembler::Disassembler(const llvm::object::ObjectFile &file, bool is_thumb) {
  [[maybe_unused]] static const bool is_registered = [] {
    LLVMInitializeARMTargetInfo();
    LLVMInitializeARMTargetMC();
    LLVMInitializeARMDisassembler();
    return true;
  }();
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

  registers.reset(target->createMCRegInfo(triple));
  syntax.reset(target->createMCAsmInfo(*registers, triple, options));
  subtarget.reset(target->createMCSubtargetInfo(triple, cpu, features.getString()));
  opcodes.reset(target->createMCInstrInfo());
  context.emplace(triple, syntax.get(), registers.get(), subtarget.get());
  printer.reset(target->createMCInstPrinter(triple, syntax->getAssemblerDialect(), *syntax,
                                            *opcodes, *registers));
  analysis.reset(target->createMCInstrAnalysis(opcodes.get()));
  if (!analysis)
    analysis = std::make_unique<llvm::MCInstrAnalysis>(opcodes.get());
  if (printer)
    decoder.reset(target->createMCDisassembler(*subtarget, *context));
}

uint64_t Disassembler::decode(llvm::StringRef bytes, uint64_t address,
                              llvm::MCInst &instruction) const {
  uint64_t size = 0;
  bool is_decoded = decoder && !bytes.empty() &&
                    decoder->getInstruction(instruction, size, llvm::arrayRefFromStringRef(bytes),
                                            address, llvm::nulls()) != llvm::MCDisassembler::Fail;
  return is_decoded ? size : 0;
}

std::string Disassembler::print(const llvm::MCInst &instruction, uint64_t address) const {
  std::string text;
  llvm::raw_string_ostream out(text);
  printer->printInst(&instruction, address, "", *subtarget, out);
  return text;
}

} // namespace dwarfcov
