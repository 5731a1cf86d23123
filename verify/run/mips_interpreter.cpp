// Runs MIPS32 and MIPS64 code of release 2 inside our process. Unicorn 2.0 offers no such 64-bit
// processor and reads no floating-point register, and qemu takes two round trips for each step.
//
// A mistake here cannot pass for a verdict: a generated program's results are checked at each call.
// A 32-bit program runs on the same 64-bit registers, whose values then stay sign-extended.
#include "verify/run/emulator.h"
#include "verify/run/mips_fpu.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MipsABIFlags.h"

namespace dwarfcov::verify {
namespace {

constexpr unsigned first_float = 32;
constexpr unsigned dwarf_hi = 64;

uint64_t word(uint64_t value) { return llvm::SignExtend64<32>(value); }
uint64_t low_mask(unsigned count) { return llvm::maskTrailingOnes<uint64_t>(std::min(count, 64U)); }

class Interpreter : public Machine {
public:
  explicit Interpreter(const Executable &executable)
      : target(*executable.target), fpu(target.address_bytes == 8), pc(executable.entry) {
    for (const Executable::Section &section : executable.sections) {
      regions.push_back({section.address, section.contents});
      regions.back().bytes.resize(section.size_bytes);
    }
    regions.push_back(
        {emulated_stack.begin, std::string(emulated_stack.end - emulated_stack.begin, 0)});
    registers[target.abi.stack_pointer] = initial_stack_pointer;
  }

  llvm::Error run(Visitor visit) override {
    while (state == State::running && visit(pc)) {
      execute();
      // No debugger stops in a delay slot.
      if (std::optional<uint64_t> next = std::exchange(branch_destination, std::nullopt)) {
        execute();
        if (state == State::running)
          pc = *next;
      }
    }
    std::string where = " at 0x" + llvm::utohexstr(pc, true);
    if (state == State::crashed)
      return llvm::createStringError("crashes" + where);
    if (state == State::unknown_instruction)
      return llvm::createStringError("has an instruction" + where +
                                     " that our interpreter lacks; try --runner process");
    return llvm::Error::success();
  }

  std::optional<Register> read_register(unsigned reg) override {
    const RegisterBank *bank = target.abi.bank_of(reg);
    if (!bank)
      return std::nullopt;
    uint64_t value = reg < first_float ? registers[reg]
                     : reg < dwarf_hi  ? fpu.read(reg - first_float, bank->size_bytes)
                     : reg == dwarf_hi ? hi
                                       : lo;
    return Register::of(&value, bank->size_bytes);
  }

  bool read_memory(uint64_t address, llvm::MutableArrayRef<uint8_t> bytes) override {
    char *place = find(address, bytes.size());
    return place && std::memcpy(bytes.data(), place, bytes.size());
  }

  bool write_memory(uint64_t address, llvm::ArrayRef<uint8_t> bytes) override {
    char *place = find(address, bytes.size());
    return place && std::memcpy(place, bytes.data(), bytes.size());
  }

private:
  enum class State : uint8_t { running, exited, crashed, unknown_instruction };
  struct Region {
    uint64_t address;
    std::string bytes;
  };

  char *find(uint64_t address, uint64_t size_bytes) {
    for (Region &region : llvm::reverse(regions))
      if (uint64_t offset = address - region.address;
          offset < region.bytes.size() && size_bytes <= region.bytes.size() - offset)
        return &region.bytes[offset];
    return nullptr;
  }

  uint64_t load(uint64_t address, unsigned size_bytes) {
    std::optional<uint64_t> value = read_integer(address, size_bytes);
    trap_if(!value);
    return value.value_or(0);
  }

  void store(uint64_t address, unsigned size_bytes, uint64_t value) {
    trap_if(!write_memory(address, {reinterpret_cast<uint8_t *>(&value), size_bytes}));
  }

  void trap_if(bool condition) {
    if (condition)
      state = State::crashed;
  }

  void expect_known(bool is_known) {
    if (!is_known)
      state = State::unknown_instruction;
  }

  void set(unsigned reg, uint64_t value) { registers[reg] = reg == 0 ? 0 : value; }

  void jump(uint64_t destination, unsigned link = 0) {
    branch_destination = destination;
    set(link, pc + 8);
  }

  void branch(const MipsInstruction &op, bool is_taken, unsigned link = 0) {
    jump(is_taken ? pc + 4 + op.immediate * 4 : pc + 8, link);
  }

  void execute() {
    MipsInstruction op(load(pc, 4));
    if (op.opcode == 0)
      execute_special(op);
    else if (op.opcode < 8)
      execute_branch(op);
    else if (op.opcode < 16 || op.opcode == 25)
      execute_immediate(op);
    else if (op.opcode == 17)
      execute_coprocessor(op);
    else if (op.opcode == 19)
      execute_indexed(op);
    else if (op.opcode == 28)
      execute_special2(op);
    else if (op.opcode == 31)
      execute_special3(op);
    else
      access_memory(op);
    if (state == State::running)
      pc += 4;
  }

  void execute_branch(const MipsInstruction &op) {
    auto a = static_cast<int64_t>(registers[op.rs]);
    switch (op.opcode) {
    case 1: // bltz, bgez, bltzal, bgezal
      expect_known((op.rt & 14) == 0);
      return branch(op, (a >= 0) == (op.rt & 1), op.rt & 16 ? 31 : 0);
    case 2: // j
    case 3: // jal
      return jump(((pc + 4) & ~low_mask(28)) | op.jump_index << 2, op.opcode == 3 ? 31 : 0);
    case 4: // beq
    case 5: // bne
      return branch(op, (registers[op.rs] == registers[op.rt]) == (op.opcode == 4));
    default: // blez, bgtz
      return branch(op, (a <= 0) == (op.opcode == 6));
    }
  }

  void execute_immediate(const MipsInstruction &op) {
    uint64_t a = registers[op.rs];
    uint64_t b = op.immediate;
    uint64_t mask = b & 0xffff;
    // addi, addiu, slti, sltiu, andi, ori, xori, lui
    const uint64_t results[] = {word(a + b), word(a + b), static_cast<int64_t>(a) < op.immediate,
                                a < b,       a & mask,    a | mask,
                                a ^ mask,    b << 16};
    set(op.rt, op.opcode == 25 ? a + b : results[op.opcode - 8]);
  }

  /// Shifts come in five groups of function codes: 0 on 32 bits, 1 the same by a register, 14 on 64
  /// bits, 5 the same by a register, and 15 on 64 bits by 32 more. Within a group, code 0 shifts to
  /// the left, 2 shifts or rotates to the right, and 3 shifts to the right with the sign.
  void shift(const MipsInstruction &op, unsigned group, unsigned kind) {
    bool by_register = group == 1 || group == 5;
    bool rotates = (by_register ? op.sa : op.rs) & 1;
    unsigned bits = group < 2 ? 32 : 64;
    unsigned amount = (by_register ? registers[op.rs] : op.sa + (group == 15 ? 32 : 0)) % bits;
    uint64_t value = registers[op.rt];
    uint64_t plain = value & low_mask(bits);
    uint64_t result = kind == 0   ? value << amount
                      : kind == 3 ? llvm::SignExtend64(value, bits) >> amount
                      : rotates   ? plain >> amount | plain << (bits - amount) % bits
                                  : plain >> amount;
    set(op.rd, llvm::SignExtend64(result, bits));
  }

  void multiply_or_divide(const MipsInstruction &op) {
    unsigned bits = op.function & 4 ? 64 : 32;
    auto widen = [&](unsigned reg) -> __int128 {
      if (op.function & 1)
        return registers[reg] & low_mask(bits);
      return llvm::SignExtend64(registers[reg], bits);
    };
    __int128 a = widen(op.rs);
    __int128 b = widen(op.rt);
    if ((op.function & 2) == 0) {
      unsigned __int128 product = static_cast<unsigned __int128>(a) * b;
      set_hi_and_lo(product >> bits, product, bits);
    } else if (b != 0) {
      set_hi_and_lo(a % b, a / b, bits);
    }
  }

  void set_hi_and_lo(uint64_t high, uint64_t low, unsigned bits) {
    hi = llvm::SignExtend64(high, bits);
    lo = llvm::SignExtend64(low, bits);
  }

  void execute_special(const MipsInstruction &op) {
    uint64_t a = registers[op.rs];
    uint64_t b = registers[op.rt];
    if (op.function % 4 != 1 && llvm::is_contained({0U, 1U, 5U, 14U, 15U}, op.function / 4))
      return shift(op, op.function / 4, op.function % 4);
    switch (op.function) {
    case 1: // movf, movt
      return set(fpu.condition_holds(op.rt) ? op.rd : 0, a);
    case 8: // jr, jalr
    case 9:
      return jump(a, op.rd);
    case 10: // movz, movn
    case 11:
      return set((b == 0) == (op.function == 10) ? op.rd : 0, a);
    case 12: // The only system call of our runtime is exit.
      state = State::exited;
      return;
    case 13: // break
      return trap_if(true);
    case 16: // mfhi, mflo
    case 18:
      return set(op.rd, op.function == 16 ? hi : lo);
    case 17: // mthi, mtlo
    case 19:
      (op.function == 17 ? hi : lo) = a;
      return;
    case 33:
      return set(op.rd, word(a + b));
    case 35:
      return set(op.rd, word(a - b));
    case 36:
      return set(op.rd, a & b);
    case 37:
      return set(op.rd, a | b);
    case 38:
      return set(op.rd, a ^ b);
    case 39:
      return set(op.rd, ~(a | b));
    case 42:
      return set(op.rd, static_cast<int64_t>(a) < static_cast<int64_t>(b));
    case 43:
      return set(op.rd, a < b);
    case 45:
      return set(op.rd, a + b);
    case 47:
      return set(op.rd, a - b);
    case 52: // teq
      return trap_if(a == b);
    default:
      expect_known(op.function / 8 == 3);
      return multiply_or_divide(op);
    }
  }

  void execute_special2(const MipsInstruction &op) {
    uint64_t a = registers[op.rs];
    uint64_t b = registers[op.rt];
    switch (op.function) {
    case 2:
      return set(op.rd, word(a * b));
    case 32: // clz, clo
    case 33:
      return set(op.rd, std::countl_zero<uint32_t>(op.function & 1 ? ~a : a));
    case 36: // dclz, dclo
    case 37:
      return set(op.rd, std::countl_zero(op.function & 1 ? ~a : a));
    default: // madd, maddu, msub, msubu
      expect_known((op.function & ~5U) == 0);
      uint64_t product =
          op.function & 1 ? (a & low_mask(32)) * (b & low_mask(32)) : word(a) * word(b);
      uint64_t sum = llvm::Make_64(hi, lo) + (op.function & 4 ? -product : product);
      return set_hi_and_lo(sum >> 32, sum, 32);
    }
  }

  void execute_special3(const MipsInstruction &op) {
    uint64_t a = registers[op.rs];
    uint64_t b = registers[op.rt];
    if (op.function < 8) { // ext, dextm, dextu, dext, and the four that insert
      unsigned kind = op.function % 4;
      unsigned low = op.sa + (kind == 2 ? 32 : 0);
      uint64_t result = a >> low & low_mask(op.rd + (kind == 1 ? 33 : 1));
      if (op.function >= 4) {
        uint64_t mask = low_mask(op.rd + (kind == 1 || kind == 2 ? 33 : 1)) & ~low_mask(low);
        result = (b & ~mask) | (a << low & mask);
      }
      return set(op.rt, kind == 0 ? word(result) : result);
    }
    constexpr uint64_t even_bytes = 0x00ff'00ff'00ff'00ff;
    auto swap_in_pairs = [](uint64_t x) { return (x & even_bytes) << 8 | (x >> 8 & even_bytes); };
    if (op.function == 32 && (op.sa == 16 || op.sa == 24)) // seb, seh
      return set(op.rd, llvm::SignExtend64(b, op.sa - 8));
    if (op.function == 32 && op.sa == 2) // wsbh
      return set(op.rd, word(swap_in_pairs(b)));
    expect_known(op.function == 36 && (op.sa == 2 || op.sa == 5)); // dsbh, dshd
    set(op.rd, swap_in_pairs(op.sa == 2 ? b : llvm::byteswap(b)));
  }

  void execute_coprocessor(const MipsInstruction &op) {
    uint64_t b = registers[op.rt];
    switch (op.rs) {
    case 0: // mfc1
      return set(op.rt, word(fpu.read(op.rd, 4)));
    case 1: // dmfc1
      return set(op.rt, fpu.read(op.rd, 8));
    case 3: // mfhc1
      return set(op.rt, word(fpu.read(op.rd, 8) >> 32));
    case 4: // mtc1, dmtc1
    case 5:
      return fpu.write(op.rd, op.rs == 4 ? 4 : 8, b);
    case 7: // mthc1
      return fpu.write(op.rd, 8, llvm::Make_64(b, fpu.read(op.rd, 4)));
    case 8: // bc1f, bc1t
      expect_known((op.rt & 2) == 0);
      return branch(op, fpu.condition_holds(op.rt));
    default:
      return expect_known(fpu.compute(op, b));
    }
  }

  uint64_t address_of(uint64_t base, uint64_t offset) const {
    return (base + offset) & low_mask(target.address_bytes * 8);
  }

  void execute_indexed(const MipsInstruction &op) {
    uint64_t address = address_of(registers[op.rs], registers[op.rt]);
    unsigned size_bytes = op.function & 1 ? 8 : 4;
    if (op.function / 2 == 0) // lwxc1, ldxc1
      fpu.write(op.sa, size_bytes, load(address, size_bytes));
    else if (op.function / 2 == 4) // swxc1, sdxc1
      store(address, size_bytes, fpu.read(op.rd, size_bytes));
    else
      expect_known(fpu.multiply_and_add(op));
  }

  /// An unaligned access takes two instructions. Each moves the bytes between its address and one
  /// end of the aligned word: the left one the register's top, the right one its bottom.
  void access_part(unsigned reg, uint64_t address, unsigned size_bytes, bool is_left,
                   bool is_store) {
    unsigned inside = address % size_bytes;
    unsigned count = is_left ? inside + 1 : size_bytes - inside;
    uint64_t first = is_left ? address - inside : address;
    unsigned low = is_left ? (size_bytes - count) * 8 : 0;
    if (is_store)
      return store(first, count, registers[reg] >> low);
    uint64_t kept = registers[reg] & ~(low_mask(count * 8) << low);
    set(reg, llvm::SignExtend64(kept | load(first, count) << low, size_bytes * 8));
  }

  void access_memory(const MipsInstruction &op) {
    uint64_t address = address_of(registers[op.rs], op.immediate);
    unsigned size_bytes = op.opcode % 4 + 1;
    switch (op.opcode) {
    case 32: // lb, lh, lw
    case 33:
    case 35:
      return set(op.rt, llvm::SignExtend64(load(address, size_bytes), size_bytes * 8));
    case 36: // lbu, lhu, lwu
    case 37:
    case 39:
      return set(op.rt, load(address, size_bytes));
    case 40: // sb, sh, sw
    case 41:
    case 43:
      return store(address, size_bytes, registers[op.rt]);
    case 55: // ld
      return set(op.rt, load(address, 8));
    case 63: // sd
      return store(address, 8, registers[op.rt]);
    case 49: // lwc1, ldc1
    case 53:
      size_bytes = op.opcode & 4 ? 8 : 4;
      return fpu.write(op.rt, size_bytes, load(address, size_bytes));
    case 57: // swc1, sdc1
    case 61:
      size_bytes = op.opcode & 4 ? 8 : 4;
      return store(address, size_bytes, fpu.read(op.rt, size_bytes));
    case 34: // lwl, lwr, swl, swr
    case 38:
    case 42:
    case 46:
      return access_part(op.rt, address, 4, (op.opcode & 4) == 0, op.opcode & 8);
    case 26: // ldl, ldr, sdl, sdr
    case 27:
    case 44:
    case 45:
      return access_part(op.rt, address, 8, op.opcode % 2 == 0, op.opcode > 27);
    default:
      return expect_known(false);
    }
  }

  const Target &target;
  std::vector<Region> regions;
  std::array<uint64_t, 32> registers = {};
  uint64_t hi = 0;
  uint64_t lo = 0;
  MipsFpu fpu;
  uint64_t pc;
  /// The destination of the branch that has just run, to be taken after its delay slot.
  std::optional<uint64_t> branch_destination;
  State state = State::running;
};

} // namespace

bool can_interpret_mips(const Executable &executable) {
  // These are the offsets of fields in the section .MIPS.abiflags.
  enum : uint8_t { revision = 3, integer_size, float_size, extensions = 8, end_of_extensions = 16 };
  for (const Executable::Section &section : executable.sections)
    if (llvm::StringRef flags = section.contents;
        section.name == ".MIPS.abiflags" && flags.size() >= end_of_extensions)
      return flags[revision] <= 2 &&
             flags[integer_size] == (executable.target->address_bytes == 8
                                         ? llvm::Mips::AFL_REG_64
                                         : llvm::Mips::AFL_REG_32) &&
             flags[float_size] == flags[integer_size] &&
             flags.slice(extensions, end_of_extensions).ltrim('\0').empty();
  return false;
}

std::unique_ptr<Machine> start_mips_interpreter(const Executable &executable) {
  return std::make_unique<Interpreter>(executable);
}

} // namespace dwarfcov::verify
