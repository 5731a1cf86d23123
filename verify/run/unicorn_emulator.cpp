// Unicorn runs a program inside our process, so looking at it after each instruction costs no
// system call. That makes it many times faster than stepping a process.
#include "verify/debugger/machine.h"

#include "llvm/ADT/StringExtras.h"

#include <unicorn/unicorn.h>

namespace dwarfcov::verify {
namespace {

constexpr uint64_t page_bytes = 0x1000;
constexpr AddressRange stack = {0x7000'0000, 0x7010'0000};

struct Processor {
  uc_arch arch;
  int mode;
  std::optional<int> model;
};

Processor processor_of(Arch arch) {
  switch (arch) {
  case Arch::x86_64:
    return {UC_ARCH_X86, UC_MODE_64, UC_CPU_X86_HASWELL};
  case Arch::x86:
    return {UC_ARCH_X86, UC_MODE_32, UC_CPU_X86_HASWELL};
  case Arch::aarch64:
    return {UC_ARCH_ARM64, UC_MODE_ARM, UC_CPU_ARM64_MAX};
  case Arch::arm:
    return {UC_ARCH_ARM, UC_MODE_ARM, UC_CPU_ARM_CORTEX_A15};
  case Arch::riscv64:
    return {UC_ARCH_RISCV, UC_MODE_RISCV64, std::nullopt};
  default:
    llvm_unreachable("MIPS does not run in Unicorn");
  }
}

/// Unicorn's number for a register that is in one of the target's banks.
int unicorn_register(Arch arch, int reg) {
  constexpr int x86_64[] = {UC_X86_REG_RAX, UC_X86_REG_RDX, UC_X86_REG_RCX, UC_X86_REG_RBX,
                            UC_X86_REG_RSI, UC_X86_REG_RDI, UC_X86_REG_RBP, UC_X86_REG_RSP};
  constexpr int x86[] = {UC_X86_REG_EAX, UC_X86_REG_ECX, UC_X86_REG_EDX,
                         UC_X86_REG_EBX, UC_X86_REG_ESP, UC_X86_REG_EBP,
                         UC_X86_REG_ESI, UC_X86_REG_EDI, UC_X86_REG_EIP};
  constexpr int aarch64[] = {UC_ARM64_REG_X29, UC_ARM64_REG_X30, UC_ARM64_REG_SP};
  constexpr int arm[] = {UC_ARM_REG_SP, UC_ARM_REG_LR, UC_ARM_REG_PC};
  switch (arch) {
  case Arch::x86_64:
    if (reg > 16)
      return reg < 33 ? UC_X86_REG_XMM0 + reg - 17 : UC_X86_REG_ST0 + reg - 33;
    return reg < 8 ? x86_64[reg] : reg < 16 ? UC_X86_REG_R8 + reg - 8 : UC_X86_REG_RIP;
  case Arch::x86:
    return reg < 9 ? x86[reg] : reg < 21 ? UC_X86_REG_ST0 + reg - 11 : UC_X86_REG_XMM0 + reg - 21;
  case Arch::aarch64:
    return reg < 29   ? UC_ARM64_REG_X0 + reg
           : reg < 32 ? aarch64[reg - 29]
                      : UC_ARM64_REG_Q0 + reg - 64;
  case Arch::arm:
    return reg < 13 ? UC_ARM_REG_R0 + reg : reg < 16 ? arm[reg - 13] : UC_ARM_REG_D0 + reg - 256;
  case Arch::riscv64:
    return reg < 32 ? UC_RISCV_REG_X0 + reg : UC_RISCV_REG_F0 + reg - 32;
  default:
    llvm_unreachable("MIPS does not run in Unicorn");
  }
}

llvm::Error check(uc_err status) {
  if (status == UC_ERR_OK)
    return llvm::Error::success();
  return llvm::createStringError(llvm::Twine("cannot set up Unicorn: ") + uc_strerror(status));
}

class Emulator : public Machine {
public:
  explicit Emulator(const Executable &executable)
      : executable(executable), target(*executable.target) {}

  ~Emulator() override {
    if (engine)
      uc_close(engine);
  }

  llvm::Error start() {
    Processor processor = processor_of(target.arch);
    if (llvm::Error error =
            check(uc_open(processor.arch, static_cast<uc_mode>(processor.mode), &engine)))
      return error;
    if (processor.model)
      if (llvm::Error error = check(uc_ctl_set_cpu_model(engine, *processor.model)))
        return error;
    if (llvm::Error error = map_memory())
      return error;
    set(unicorn_register(target.arch, target.stack_pointer), stack.end - page_bytes);
    enable_floating_point();
    return llvm::Error::success();
  }

  llvm::Error run(Visitor visit) override {
    visitor = visit;
    uc_hook hook = 0;
    if (llvm::Error error = check(uc_hook_add(engine, &hook, UC_HOOK_CODE,
                                              reinterpret_cast<void *>(&on_code), this, 1, 0)))
      return error;
    uc_err status = uc_emu_start(engine, executable.entry, 0, 0, 0);
    if (stopped)
      return llvm::Error::success();
    std::string where = " at 0x" + llvm::utohexstr(last_pc, true);
    if (status == UC_ERR_INSN_INVALID || status == UC_ERR_EXCEPTION)
      return llvm::createStringError("traps" + where +
                                     ", or has an instruction there that Unicorn lacks; try "
                                     "--runner process");
    return llvm::createStringError("crashes" + where + ": " + uc_strerror(status));
  }

  std::optional<Register> read_register(unsigned reg) override {
    const RegisterBank *bank = target.bank_of(reg);
    if (!bank)
      return std::nullopt;
    alignas(16) std::array<uint8_t, 32> bytes = {};
    if (uc_reg_read(engine, unicorn_register(target.arch, reg), bytes.data()) != UC_ERR_OK)
      return std::nullopt;
    return Register::of(bytes.data(), bank->size_bytes);
  }

  bool read_memory(uint64_t address, llvm::MutableArrayRef<uint8_t> bytes) override {
    return address < stack.end &&
           uc_mem_read(engine, address, bytes.data(), bytes.size()) == UC_ERR_OK;
  }

  bool write_memory(uint64_t address, llvm::ArrayRef<uint8_t> bytes) override {
    return uc_mem_write(engine, address, bytes.data(), bytes.size()) == UC_ERR_OK;
  }

private:
  void set(int reg, uint64_t value) { uc_reg_write(engine, reg, &value); }

  static void on_code(uc_engine *, uint64_t pc, uint32_t, void *self) {
    static_cast<Emulator *>(self)->before_instruction(pc);
  }

  void before_instruction(uint64_t pc) {
    last_pc = pc;
    if (!stopped)
      stopped = !visitor(pc);
    if (stopped)
      uc_emu_stop(engine);
  }

  llvm::Error map_memory() {
    AddressRange image = {UINT64_MAX, 0};
    for (const Executable::Section &section : executable.sections)
      image = {
          std::min(image.begin, llvm::alignDown(section.address, page_bytes)),
          std::max(image.end, llvm::alignTo(section.address + section.size_bytes, page_bytes))};
    for (AddressRange range : {image, stack})
      if (llvm::Error error =
              check(uc_mem_map(engine, range.begin, range.end - range.begin, UC_PROT_ALL)))
        return error;
    for (const Executable::Section &section : executable.sections)
      write_memory(section.address, llvm::arrayRefFromStringRef(section.contents));
    return llvm::Error::success();
  }

  void enable_floating_point() {
    if (target.arch == Arch::aarch64) {
      set(UC_ARM64_REG_CPACR_EL1, 3 << 20);
    } else if (target.arch == Arch::arm) {
      set(UC_ARM_REG_C1_C0_2, 0xf << 20);
      set(UC_ARM_REG_FPEXC, 1 << 30);
    } else if (target.arch == Arch::riscv64) {
      set(UC_RISCV_REG_MSTATUS, 3 << 13);
    }
  }

  const Executable &executable;
  const Target &target;
  uc_engine *engine = nullptr;
  Visitor visitor;
  uint64_t last_pc = 0;
  bool stopped = false;
};

} // namespace

llvm::Expected<std::unique_ptr<Machine>> start_emulator(const Executable &executable) {
  if (executable.target->is_mips())
    return start_mips_interpreter(executable);
  auto emulator = std::make_unique<Emulator>(executable);
  if (llvm::Error error = emulator->start())
    return error;
  return emulator;
}

} // namespace dwarfcov::verify
