// Runs a program in qemu-user, and drives its gdb stub over a socket in a private folder.
#include "support/files.h"
#include "verify/run/tracee.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Errno.h"

#include <numeric>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace dwarfcov::verify {
namespace {

/// We read the program's memory straight out of qemu's, which takes no round trip.
constexpr uint64_t guest_base = uint64_t{1} << 40;
constexpr unsigned gdb_sigtrap = 5;
constexpr unsigned mips_status = 32;
constexpr uint64_t mips_wide_floating_registers = 1 << 26;

bool has_mips_delay_slot(uint32_t instruction) {
  unsigned opcode = instruction >> 26;
  switch (opcode) {
  case 0: // jr, jalr
    return (instruction & 0x3e) == 8;
  case 1: // bltz, bgez, bal and their like
    return (instruction >> 16 & 0xc) == 0;
  case 17: // bc1t, bc1f
    return (instruction >> 21 & 0x1f) == 8;
  default: // j, jal, beq to bgtz, and their "likely" forms
    return opcode < 8 || (opcode >= 20 && opcode < 24);
  }
}

std::optional<Register> parse_register(llvm::StringRef hex, unsigned size_bytes) {
  std::string bytes;
  if (hex.size() < size_bytes * 2 || !llvm::tryGetFromHex(hex.take_front(size_bytes * 2), bytes))
    return std::nullopt;
  return Register::of(bytes.data(), size_bytes);
}

class QemuTracee : public Tracee {
public:
  explicit QemuTracee(const Executable &executable)
      : Tracee(executable), target(*executable.target) {
    memory_base = guest_base;
  }

  ~QemuTracee() override { close(stub); }

  llvm::Error start(Invocation invocation, const std::string &input) {
    llvm::Expected<ScratchDirectory> folder = ScratchDirectory::create();
    if (!folder)
      return folder.takeError();
    std::string path = folder->path() + "/stub";
    std::vector<std::string> command = runner_command(executable);
    command.insert(command.end(), {"-B", std::to_string(guest_base), "-g", path});
    invocation.arguments.insert(invocation.arguments.begin(), command.begin(), command.end());
    if (llvm::Error error = spawn(invocation, input, false))
      return error;
    if (llvm::Error error = connect_to(path))
      return error;
    // The stub offers floating-point registers only to a client that has asked for this.
    send_packet("qXfer:features:read:target.xml:0,ffb");
    return llvm::Error::success();
  }

  std::optional<Register> read_register(unsigned reg) override {
    const RegisterBank *bank = target.abi.bank_of(reg);
    if (!bank)
      return std::nullopt;
    // When MIPS32 has 64-bit floating-point registers, the odd ones are not the upper halves that
    // DWARF takes them for.
    if (target.triple.isMIPS32() && bank->first == 32 && reg % 2 == 1 &&
        general_register(mips_status) & mips_wide_floating_registers)
      return std::nullopt;
    unsigned number = map_register(target.qemu.registers, reg);
    if (number <= target.qemu.pc_number || target.triple.isMIPS())
      return parse_register(llvm::StringRef(general).substr(number * target.address_bytes * 2),
                            bank->size_bytes);
    auto [known, is_new] = other_registers.try_emplace(number);
    if (is_new)
      known->second = parse_register(send_packet("p" + llvm::utohexstr(number)), bank->size_bytes);
    return known->second;
  }

private:
  llvm::Error connect_to(const std::string &path) {
    sockaddr_un address = {.sun_family = AF_UNIX};
    if (path.size() >= sizeof address.sun_path)
      return llvm::createStringError(path + " is too long for a socket; set a shorter TMPDIR");
    path.copy(address.sun_path, path.size());
    stub = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    while (connect(stub, reinterpret_cast<sockaddr *>(&address), sizeof address) != 0) {
      if (waitpid(pid, nullptr, WNOHANG) != 0) {
        pid = 0;
        return llvm::createStringError(target.qemu.program + " cannot load " + executable.path);
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return llvm::Error::success();
  }

  /// Sends a packet, and returns the reply, which is empty if qemu has gone. The stub waits for us
  /// to acknowledge each reply, and we do that at the start of the next packet.
  std::string send_packet(const std::string &request) {
    uint8_t sum = std::accumulate(request.begin(), request.end(), 0);
    std::string packet = "+$" + request + "#" + llvm::toHex(sum, true);
    if (send(stub, packet.data(), packet.size(), MSG_NOSIGNAL) < 0)
      return "";
    std::string reply;
    while (reply.size() < 3 || reply[reply.size() - 3] != '#') {
      std::array<char, 4096> buffer;
      ssize_t size = llvm::sys::RetryAfterSignal(-1, ::read, stub, buffer.data(), buffer.size());
      if (size <= 0)
        return "";
      reply.append(buffer.data(), size);
    }
    return llvm::StringRef(reply).drop_back(3).split('$').second.str();
  }

  uint64_t general_register(unsigned number) {
    auto value = parse_register(llvm::StringRef(general).substr(number * target.address_bytes * 2),
                                target.address_bytes);
    return value ? value->low_bits() : 0;
  }

  void add_breakpoint(uint64_t address) override {
    send_packet("Z0," + llvm::utohexstr(address) + ",4");
  }

  void remove_breakpoint(uint64_t address) override {
    send_packet("z0," + llvm::utohexstr(address) + ",4");
  }

  /// qemu stops between a MIPS branch and its delay slot, where no debugger does.
  Stop resume(ResumeMode mode) override {
    if (!target.triple.isMIPS() || mode != ResumeMode::step)
      return resume_once(mode);
    uint64_t pc = general_register(target.qemu.pc_number);
    auto [instruction, is_new] = instructions.try_emplace(pc);
    if (is_new)
      instruction->second = read_integer(pc, 4).value_or(0);
    Stop stop = resume_once(mode);
    if (!stop || *stop != pc + 4 || !has_mips_delay_slot(instruction->second))
      return stop;
    return resume_once(mode);
  }

  Stop resume_once(ResumeMode mode) {
    other_registers.clear();
    std::string action = mode == ResumeMode::step ? "s" : "c";
    for (std::string reply = send_packet("vCont;" + action);;) {
      unsigned signal = 0;
      if (reply.starts_with('W'))
        return std::nullopt;
      if (!reply.starts_with('T') || llvm::StringRef(reply).substr(1, 2).getAsInteger(16, signal))
        return llvm::createStringError("was killed in " + target.qemu.program);
      if (signal == gdb_sigtrap)
        break;
      reply = send_packet("vCont;" + llvm::StringRef(action).upper() + reply.substr(1, 2));
    }
    general = send_packet("g");
    return general_register(target.qemu.pc_number);
  }

  const Target &target;
  int stub = -1;
  /// The stub's reply with the general registers.
  std::string general;
  /// The other registers that were read at this stop, keyed by the stub's numbers.
  std::map<unsigned, std::optional<Register>> other_registers;
  std::unordered_map<uint64_t, uint32_t> instructions;
};

} // namespace

llvm::Expected<std::unique_ptr<Machine>> start_in_qemu(const Executable &executable,
                                                       const Invocation &invocation,
                                                       const std::string &input) {
  auto tracee = std::make_unique<QemuTracee>(executable);
  if (llvm::Error error = tracee->start(invocation, input))
    return error;
  return tracee;
}

} // namespace dwarfcov::verify
