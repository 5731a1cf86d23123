// Unicorn runs a program inside our process, so looking at it after each instruction costs no
// system call. That makes it many times faster than stepping a process.
#include "verify/run/emulator.h"

#include "llvm/ADT/StringExtras.h"

#include <unicorn/unicorn.h>

namespace dwarfcov::verify {
namespace {

constexpr uint64_t page_bytes = 0x1000;

llvm::Error check(uc_err status) {
  if (status == UC_ERR_OK)
    return llvm::Error::success();
  return llvm::createStringError(llvm::Twine("cannot set up Unicorn: ") + uc_strerror(status));
}

class UnicornEmulator : public Machine {
public:
  explicit UnicornEmulator(const Executable &executable)
      : executable(executable), abi(executable.target->abi), settings(*executable.target->unicorn) {
  }

  ~UnicornEmulator() override {
    if (engine)
      uc_close(engine);
  }

  llvm::Error start() {
    if (llvm::Error error = check(uc_open(uc_arch(settings.arch), uc_mode(settings.mode), &engine)))
      return error;
    if (settings.cpu_model)
      if (llvm::Error error = check(uc_ctl_set_cpu_model(engine, *settings.cpu_model)))
        return error;
    if (llvm::Error error = map_memory())
      return error;
    uc_reg_write(engine, map_register(settings.registers, abi.stack_pointer),
                 &initial_stack_pointer);
    for (auto [reg, value] : settings.initial_registers)
      uc_reg_write(engine, reg, &value);
    return llvm::Error::success();
  }

  llvm::Error run(Visitor visit) override {
    visitor = visit;
    uc_hook hook = 0;
    if (llvm::Error error =
            check(uc_hook_add(engine, &hook, UC_HOOK_CODE,
                              reinterpret_cast<void *>(&before_instruction), this, 1, 0)))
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
    const RegisterBank *bank = abi.bank_of(reg);
    if (!bank)
      return std::nullopt;
    alignas(16) std::array<uint8_t, 32> bytes = {};
    if (uc_reg_read(engine, map_register(settings.registers, reg), bytes.data()) != UC_ERR_OK)
      return std::nullopt;
    return Register::of(bytes.data(), bank->size_bytes);
  }

  bool read_memory(uint64_t address, llvm::MutableArrayRef<uint8_t> bytes) override {
    return address < emulated_stack.end &&
           uc_mem_read(engine, address, bytes.data(), bytes.size()) == UC_ERR_OK;
  }

  bool write_memory(uint64_t address, llvm::ArrayRef<uint8_t> bytes) override {
    return uc_mem_write(engine, address, bytes.data(), bytes.size()) == UC_ERR_OK;
  }

private:
  static void before_instruction(uc_engine *engine, uint64_t pc, uint32_t, void *emulator) {
    auto &self = *static_cast<UnicornEmulator *>(emulator);
    self.last_pc = pc;
    self.stopped = self.stopped || !self.visitor(pc);
    if (self.stopped)
      uc_emu_stop(engine);
  }

  llvm::Error map_memory() {
    AddressRange image = executable.extent(/*code_only=*/false);
    image = {llvm::alignDown(image.begin, page_bytes), llvm::alignTo(image.end, page_bytes)};
    for (AddressRange range : {image, emulated_stack})
      if (llvm::Error error =
              check(uc_mem_map(engine, range.begin, range.end - range.begin, UC_PROT_ALL)))
        return error;
    for (const Executable::Section &section : executable.sections)
      write_memory(section.address, llvm::arrayRefFromStringRef(section.contents));
    return llvm::Error::success();
  }

  const Executable &executable;
  const Abi &abi;
  const Target::Unicorn &settings;
  uc_engine *engine = nullptr;
  Visitor visitor;
  uint64_t last_pc = 0;
  bool stopped = false;
};

} // namespace

llvm::Expected<std::unique_ptr<Machine>> start_unicorn(const Executable &executable) {
  auto emulator = std::make_unique<UnicornEmulator>(executable);
  if (llvm::Error error = emulator->start())
    return error;
  return emulator;
}

} // namespace dwarfcov::verify
