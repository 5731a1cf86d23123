// Feeds bytes to the decoder and evaluator of DWARF expressions that `dwarfcov verify` has.
#include "verify/debugger/evaluate.h"

#include "llvm/BinaryFormat/ELF.h"
#include "llvm/DebugInfo/DWARF/DWARFContext.h"

namespace dwarfcov::verify {
namespace {

/// Every register holds its number, and every byte the low bits of its address.
class PatternMachine : public Machine {
public:
  llvm::Error run(Visitor) override { return llvm::Error::success(); }
  std::optional<Register> read_register(unsigned reg) override { return Register::of(&reg, 4); }
  bool write_memory(uint64_t, llvm::ArrayRef<uint8_t>) override { return false; }
  bool read_memory(uint64_t address, llvm::MutableArrayRef<uint8_t> bytes) override {
    for (uint8_t &byte : bytes)
      byte = address++;
    return true;
  }
};

Executable empty_executable() {
  Executable executable = {.target = find_target(llvm::ELF::EM_386, 4)};
  executable.debug_info =
      std::make_unique<DebugInfo>(*llvm::DWARFContext::create({}, 4, true), AddressRange{});
  return executable;
}

std::optional<StackType> base_type(uint64_t offset) {
  return StackType{static_cast<StackType::Encoding>(offset % 3),
                   static_cast<uint8_t>(offset % 3 == 2 ? 4 << offset % 2 : 1 + offset % 8)};
}

} // namespace
} // namespace dwarfcov::verify

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  using namespace dwarfcov::verify;
  static const Executable executable = empty_executable();
  Expression expression =
      decode_expression({data, size}, {4, 0, [](uint64_t index) { return index; }, base_type});
  describe(expression, *executable.target);
  PatternMachine machine;
  Frame frame(machine, executable, 0);
  read_variable(expression, {24, {}}, frame, *executable.debug_info);
  return 0;
}
