// Encodes the report as protobuf by hand, because the plugin links to nothing but LLVM.
#include "passes/arch/amdgpu/report.h"

#include "passes/arch/amdgpu/registers.h"
#include "passes/arch/amdgpu/return_address.h"

#include "llvm/BinaryFormat/ELF.h"
#include "llvm/CodeGen/AsmPrinter.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCSectionELF.h"
#include "llvm/MC/MCStreamer.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/LEB128.h"

namespace dwarfcov::amdgpu {
namespace {

using llvm::MachineInstr;
using llvm::MCSymbol;

llvm::cl::opt<bool> wants_report(
    "dwarfcov-amdgpu-report",
    llvm::cl::desc("Describe each function's registers and return address in .dwarfcov.amdgpu"));

/// A protobuf message. Addresses are fixed32 fields, so its length is known before they are.
class ProtoMessage {
public:
  ProtoMessage &number(unsigned field, uint64_t value) { return key(field, varint).append(value); }

  ProtoMessage &text(unsigned field, llvm::StringRef value) {
    return message(
        field, ProtoMessage(llvm::json::isUTF8(value) ? value.str() : llvm::json::fixUTF8(value)));
  }

  ProtoMessage &address(unsigned field, const MCSymbol *label) {
    key(field, fixed32);
    labels.emplace_back(bytes.size(), label);
    bytes.append(4, '\0');
    return *this;
  }

  ProtoMessage &message(unsigned field, const ProtoMessage &inner) {
    key(field, delimited).append(inner.bytes.size());
    for (auto [position, label] : inner.labels)
      labels.emplace_back(bytes.size() + position, label);
    bytes += inner.bytes;
    return *this;
  }

  /// Emits the message, with each address as an offset from `start`.
  void emit(llvm::MCStreamer &out, const MCSymbol *start) const {
    size_t done = 0;
    for (auto [position, label] : labels) {
      out.emitBytes(llvm::StringRef(bytes).slice(done, position));
      out.emitAbsoluteSymbolDiff(label, start, 4);
      done = position + 4;
    }
    out.emitBytes(llvm::StringRef(bytes).substr(done));
  }

  explicit ProtoMessage(std::string bytes = "") : bytes(std::move(bytes)) {}

private:
  enum WireType { varint = 0, delimited = 2, fixed32 = 5 };

  ProtoMessage &key(unsigned field, WireType type) { return append(field << 3 | type); }
  ProtoMessage &append(uint64_t value) {
    llvm::raw_string_ostream out(bytes);
    llvm::encodeULEB128(value, out);
    return *this;
  }

  std::string bytes;
  std::vector<std::pair<size_t, const MCSymbol *>> labels;
};

/// The hardware allocates from register 0, so the count is one more than the highest number.
unsigned count_registers(const llvm::MachineFunction &function, const char *class_name) {
  const llvm::MachineRegisterInfo &info = function.getRegInfo();
  llvm::ArrayRef<llvm::MCPhysReg> members =
      register_class(*info.getTargetRegisterInfo(), class_name).getRegisters();
  while (!members.empty() && !info.isPhysRegUsed(members.back(), /*SkipRegMaskTest=*/true))
    members = members.drop_back();
  return members.size();
}

const MCSymbol *label_before(MachineInstr &instruction) {
  llvm::MachineFunction &function = *instruction.getMF();
  if (!instruction.getPreInstrSymbol())
    instruction.setPreInstrSymbol(function, function.getContext().createTempSymbol());
  return instruction.getPreInstrSymbol();
}

const MCSymbol *label_at_end(llvm::MachineFunction &function) {
  MachineInstr &last =
      llvm::find_if(llvm::reverse(function), [](auto &block) { return !block.empty(); })->back();
  if (!last.getPostInstrSymbol())
    last.setPostInstrSymbol(function, function.getContext().createTempSymbol());
  return last.getPostInstrSymbol();
}

void write_report(llvm::MachineFunction &function, llvm::Pass &pass) {
  llvm::AsmPrinter *printer = find_asm_printer(pass);
  if (!printer) // `llc` may stop before it.
    return;
  ProtoMessage row;
  row.text(1, function.getName())
      .number(2, !has_return_address(function))
      .number(3, count_registers(function, "SGPR_32"))
      .number(4, count_registers(function, "VGPR_32"))
      .number(5, count_registers(function, "AGPR_32"));

  auto [storages, returns] = follow_return_address(function);
  for (auto [index, change] : llvm::enumerate(storages))
    row.message(6, ProtoMessage()
                       .address(1, label_before(*change.first))
                       .address(2, index + 1 < storages.size()
                                       ? label_before(*storages[index + 1].first)
                                       : label_at_end(function))
                       .number(3, unsigned(change.second.kind))
                       .text(4, change.second.place));
  for (const Return &exit : returns)
    row.message(7, ProtoMessage()
                       .address(1, label_before(*exit.instruction))
                       .text(2, exit.through)
                       .number(3, exit.instruction->isCall())
                       .number(4, exit.is_proven));

  llvm::MCStreamer &out = *printer->OutStreamer;
  out.pushSection();
  out.switchSection(out.getContext().getELFSection(".dwarfcov.amdgpu", llvm::ELF::SHT_PROGBITS, 0));
  ProtoMessage().message(1, row).emit(out, printer->getSymbol(&function.getFunction()));
  out.popSection();
}

const llvm::RegisterPass<SimplePass<write_report>> reporting("dwarfcov-describe-amdgpu",
                                                             "Report registers and returns");

} // namespace

void add_report_pass(Pipeline &pipeline) {
  if (wants_report)
    pipeline.insert_after(last_pass_to_add_code, reporting.getTypeInfo());
}

} // namespace dwarfcov::amdgpu
