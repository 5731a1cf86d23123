// LLVM's disassembler, set up for an object's processor and its features. It serves one thread.
#pragma once

#include "llvm/Object/ObjectFile.h"

namespace llvm {
class MCInst;
class MCInstrAnalysis;
class MCInstrInfo;
class MCRegisterInfo;
} // namespace llvm

namespace dwarfcov {

class Disassembler {
public:
  Disassembler(const llvm::object::ObjectFile &file, bool is_thumb);
  ~Disassembler();

  /// Returns the size of the instruction that `bytes` start with; 0 if they start with none, or
  /// LLVM cannot decode this processor.
  uint64_t decode(llvm::StringRef bytes, uint64_t address, llvm::MCInst &instruction) const;
  uint64_t smallest_instruction() const;

  /// These exist once an instruction has been decoded.
  const llvm::MCRegisterInfo &registers() const;
  const llvm::MCInstrInfo &opcodes() const;
  const llvm::MCInstrAnalysis &analysis() const;
  std::string print(const llvm::MCInst &instruction, uint64_t address) const;

private:
  struct Parts;
  std::unique_ptr<Parts> parts;
};

} // namespace dwarfcov
