// Collects each function's calls as it is printed, and edits their entries at the module's end.
#include "passes/printer/call_site_entries.h"

#include "passes/machine/instructions.h"
#include "passes/repairs/tail_calls.h"

#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Support/LEB128.h"
#include "llvm/Target/TargetMachine.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;
using llvm::DIE;
using llvm::MachineInstr;
using llvm::MachineOperand;

class Encoder {
public:
  explicit Encoder(llvm::SmallVectorImpl<uint8_t> &bytes) : bytes(bytes) {}

  void add_register(unsigned number) { add_numbered(DW_OP_reg0, DW_OP_regx, number); }

  /// Returns false if the location has a register that DWARF has no number for.
  bool add_value(const Location &location, const llvm::TargetRegisterInfo &registers,
                 uint8_t entry_value) {
    llvm::SmallVector<Operator, 8> all(operators(location.ops));
    for (llvm::ArrayRef<Operator> rest = all; !rest.empty();) {
      Operator op = rest.consume_front();
      if (op.getOp() != DW_OP_LLVM_arg && op.getOp() != DW_OP_bregx) {
        add_plain(op);
        continue;
      }
      int64_t number = op.getOp() == DW_OP_bregx
                           ? op.getArg(0)
                           : registers.getDwarfRegNum(location.registers[op.getArg(0)], false);
      if (number < 0)
        return false;
      if (location.is_entry_value && op.getOp() == DW_OP_LLVM_arg) {
        bytes.append({entry_value, uint8_t(number < 32 ? 1 : 1 + llvm::getULEB128Size(number))});
        add_register(number);
        continue;
      }
      add_numbered(DW_OP_breg0, DW_OP_bregx, number);
      add_signed(take_offset(rest).value_or(0));
    }
    return true;
  }

  void add_offset(int64_t offset) {
    Ops ops;
    llvm::DIExpression::appendOffset(ops, offset);
    for (Operator op : operators(ops))
      add_plain(op);
  }

private:
  /// Adds an operator that has a short form for the numbers below 32.
  void add_numbered(uint8_t first, uint8_t general, uint64_t number) {
    bytes.push_back(number < 32 ? first + number : general);
    if (number >= 32)
      add_unsigned(number);
  }

  void add_plain(Operator op) {
    if (op.getOp() == DW_OP_constu)
      return add_numbered(DW_OP_lit0, DW_OP_constu, op.getArg(0));
    bytes.push_back(op.getOp());
    if (op.getOp() == DW_OP_consts)
      add_signed(op.getArg(0));
    else if (op.getNumArgs() > 0)
      add_unsigned(op.getArg(0));
  }

  void add_unsigned(uint64_t number) {
    uint8_t buffer[10];
    bytes.append(buffer, buffer + llvm::encodeULEB128(number, buffer));
  }
  void add_signed(int64_t number) {
    uint8_t buffer[10];
    bytes.append(buffer, buffer + llvm::encodeSLEB128(number, buffer));
  }

  llvm::SmallVectorImpl<uint8_t> &bytes;
};

/// The writer looks for the callee in a call's first operand, and skips the call if that is Thumb's
/// condition. The code is printed by now, so the operand is free.
void move_callee_to_front(MachineInstr &call) {
  if (!call.getOperand(0).isImm() || call.getNumExplicitOperands() < 3 ||
      !llvm::isTargetSpecificOpcode(call.getOpcode()) ||
      !call.getMF()->getTarget().getTargetTriple().isThumb())
    return;
  if (const MachineOperand &callee = call.getOperand(2); callee.isGlobal())
    call.getOperand(0).ChangeToGA(callee.getGlobal(), 0);
  else if (callee.isReg() && callee.getReg())
    call.getOperand(0).ChangeToRegister(callee.getReg(), false);
}

/// Whether a function that the module only declares belongs to the C or C++ library. We take it
/// that none of those ends by jumping to the program. They seldom have debug info, and gdb refuses
/// the entry values of a function with a tail call that it cannot follow.
bool is_in_standard_library(const llvm::Function &function,
                            const llvm::TargetLibraryInfoImpl &library) {
  llvm::LibFunc known = llvm::NotLibFunc;
  llvm::StringRef name = function.getName();
  return function.isDeclarationForLinker() &&
         (function.hasFnAttribute(llvm::Attribute::NoCallback) || library.getLibFunc(name, known) ||
          llvm::any_of(llvm::ArrayRef<llvm::StringRef>{"_ZSt", "_ZNS", "_ZNKS", "__", "pthread_"},
                       [&](llvm::StringRef prefix) { return name.starts_with(prefix); }));
}

} // namespace

void CallSiteEntries::add_arguments(llvm::MachineFunction &function,
                                    const CallDescription &description, Call &call) const {
  if (auto listed = function.getCallSitesInfo().find(description.call);
      listed != function.getCallSitesInfo().end()) {
    llvm::MachineFunction::CallSiteInfo info = listed->second;
    llvm::erase_if(info.ArgRegPairs, [&](const llvm::MachineFunction::ArgRegPair &pair) {
      return !llvm::is_contained(description.left_to_llvm, pair.Reg.asMCReg());
    });
    function.eraseAdditionalCallInfo(description.call);
    function.addCallSiteInfo(description.call, std::move(info));
  }

  const llvm::TargetRegisterInfo &registers = *function.getSubtarget().getRegisterInfo();
  bool is_gnu = printer.getDwarfVersion() < 5 &&
                printer.TM.Options.DebuggerTuning != llvm::DebuggerKind::LLDB;
  for (const CallArgument &given : description.arguments) {
    int64_t number = registers.getDwarfRegNum(given.reg, false);
    Argument argument = {unsigned(number),
                         given.global ? printer.getSymbol(given.global) : nullptr};
    Encoder encoder(argument.value);
    encoder.add_offset(given.offset);
    if (number >= 0 && encoder.add_value(given.location, registers,
                                         is_gnu ? DW_OP_GNU_entry_value : DW_OP_entry_value))
      call.arguments.push_back(std::move(argument));
  }
}

void CallSiteEntries::add_function(FinalCode &code, std::vector<CallDescription> descriptions) {
  std::ranges::sort(descriptions, {}, &CallDescription::call);
  Caller caller = {&code.function.getFunction()};
  for (unsigned position : code.calls) {
    const MachineInstr &head = *code.instructions[position];
    Call call = {WriterState::labels_before(code.writer).lookup(&head),
                 WriterState::labels_after(code.writer).lookup(&head), head.isReturn()};
    for (const MachineInstr &member : bundle_members(head)) {
      if (!member.isCall(MachineInstr::IgnoreBundle))
        continue;
      move_callee_to_front(const_cast<MachineInstr &>(member));
      for (const MachineOperand &operand : member.explicit_operands()) {
        if (operand.isGlobal())
          call.callee = llvm::dyn_cast<llvm::Function>(operand.getGlobal());
        // The back end has made this call, of a function in its own library.
        call.is_tail_call &= !operand.isSymbol();
      }
      for (const CallDescription &description :
           std::ranges::equal_range(descriptions, &member, {}, &CallDescription::call))
        add_arguments(code.function, description, call);
    }
    if (call.is_tail_call || call.callee || !call.arguments.empty())
      caller.calls.push_back(std::move(call));
  }
  if (!caller.calls.empty())
    callers.push_back(std::move(caller));
}

/// Edits the entries of one function.
class CallSiteEntries::Editor {
public:
  Editor(CallSiteEntries &owner, const llvm::DISubprogram &subprogram)
      : printer(owner.printer), memory(owner.memory), source(subprogram.getUnit()),
        unit(printer.getDwarfDebug()->getOrCreateDwarfCompileUnit(subprogram.getUnit())) {
    if (DIE *function = unit.getDIE(&subprogram))
      list_entries(*function);
  }

  void edit(const Call &call, bool needs_return_address) {
    if (call.callee)
      name_callee(*call.callee);
    if (call.arguments.empty() && !needs_return_address)
      return;
    DIE *entry = call.is_tail_call ? find(by_start, call.start) : nullptr;
    if (entry && needs_return_address && call.end)
      unit.addLabelAddress(*entry, DW_AT_call_return_pc, call.end);
    if (!entry)
      entry = find(by_end, call.end);
    for (const Argument &argument :
         entry ? llvm::ArrayRef(call.arguments) : llvm::ArrayRef<Argument>())
      add_parameter(*entry, argument);
  }

  /// Under full LTO, the writer leaves the entry empty that stands for a callee in another unit.
  void name_callee(const llvm::Function &callee) {
    const llvm::DISubprogram *subprogram = callee.getSubprogram();
    DIE *entry = subprogram && subprogram->isDefinition() && subprogram->getUnit() != source
                     ? unit.getDIE(subprogram)
                     : nullptr;
    if (!entry || !entry->values().empty() || entry->hasChildren())
      return;
    auto add_text = [&](Attribute attribute, llvm::StringRef text) {
      entry->addValue(memory, attribute, DW_FORM_string,
                      new (memory) llvm::DIEInlineString(text, memory));
    };
    add_text(DW_AT_name, subprogram->getName());
    if (callee.getName() != subprogram->getName())
      add_text(DW_AT_linkage_name, callee.getName());
    entry->addValue(memory, DW_AT_declaration, DW_FORM_flag, llvm::DIEInteger(1));
    entry->addValue(memory, DW_AT_external, DW_FORM_flag,
                    llvm::DIEInteger(!subprogram->isLocalToUnit()));
  }

private:
  using Entries = llvm::DenseMap<uintptr_t, DIE *>;

  /// An address is a label, or an index into the table of addresses. Each is the same for a label.
  static std::optional<uintptr_t> key_of(const llvm::DIEValue &address) {
    if (address.getType() == llvm::DIEValue::isLabel)
      return reinterpret_cast<uintptr_t>(address.getDIELabel().getValue());
    if (address.getType() == llvm::DIEValue::isInteger)
      return address.getDIEInteger().getValue();
    return std::nullopt;
  }

  void list_entries(DIE &parent) {
    for (DIE &child : parent.children()) {
      if (child.getTag() != DW_TAG_call_site && child.getTag() != DW_TAG_GNU_call_site) {
        if (child.getTag() == DW_TAG_lexical_block || child.getTag() == DW_TAG_inlined_subroutine)
          list_entries(child);
        continue;
      }
      for (const llvm::DIEValue &value : child.values()) {
        Attribute name = value.getAttribute();
        if (name == DW_AT_call_pc || name == DW_AT_call_return_pc || name == DW_AT_low_pc)
          if (std::optional<uintptr_t> key = key_of(value))
            (name == DW_AT_call_pc ? by_start : by_end)[*key] = &child;
      }
    }
  }

  DIE *find(const Entries &entries, const llvm::MCSymbol *label) {
    if (entries.empty() || !label)
      return nullptr;
    DIE &probe = *DIE::get(memory, DW_TAG_call_site);
    unit.addLabelAddress(probe, DW_AT_low_pc, label);
    std::optional<uintptr_t> key = key_of(*probe.values().begin());
    return key ? entries.lookup(*key) : nullptr;
  }

  void add_expression(DIE &entry, Attribute attribute, const llvm::MCSymbol *global,
                      llvm::ArrayRef<uint8_t> bytes) {
    auto *expression = new (memory) llvm::DIELoc;
    if (global)
      unit.addOpAddress(*expression, global);
    for (uint8_t byte : bytes)
      expression->addValue(memory, Attribute(0), DW_FORM_data1, llvm::DIEInteger(byte));
    expression->computeSize(printer.getDwarfFormParams());
    entry.addValue(memory, attribute, expression->BestForm(printer.getDwarfVersion()), expression);
  }

  void add_parameter(DIE &call, const Argument &argument) {
    bool is_gnu = call.getTag() == DW_TAG_GNU_call_site;
    DIE &parameter = call.addChild(
        DIE::get(memory, is_gnu ? DW_TAG_GNU_call_site_parameter : DW_TAG_call_site_parameter));
    llvm::SmallVector<uint8_t, 4> place;
    Encoder(place).add_register(argument.dwarf_register);
    add_expression(parameter, DW_AT_location, nullptr, place);
    add_expression(parameter, is_gnu ? DW_AT_GNU_call_site_value : DW_AT_call_value,
                   argument.global, argument.value);
  }

  llvm::AsmPrinter &printer;
  llvm::BumpPtrAllocator &memory;
  const llvm::DICompileUnit *source;
  llvm::DwarfCompileUnit &unit;
  Entries by_start, by_end;
};

void CallSiteEntries::complete() {
  llvm::TargetLibraryInfoImpl library(printer.TM.getTargetTriple());
  auto stays_in_program = [&](const Call &call) {
    return call.is_tail_call && !(call.callee && is_in_standard_library(*call.callee, library));
  };
  // The linker may take another definition of a weak function.
  auto target_of = [](const Call &call) {
    return call.callee && !call.callee->isDeclarationForLinker() && !call.callee->isInterposable()
               ? call.callee
               : nullptr;
  };

  TailCallGraph graph;
  for (const Caller &caller : callers) {
    if (!caller.function->hasLocalLinkage() || caller.function->hasAddressTaken())
      graph.add(nullptr, caller.function);
    for (const Call &call : caller.calls)
      if (stays_in_program(call))
        graph.add(caller.function, target_of(call));
  }
  graph.find_cycles();

  for (const Caller &caller : callers) {
    const llvm::DISubprogram *subprogram = caller.function->getSubprogram();
    if (!subprogram || !subprogram->areAllCallsDescribed() ||
        subprogram->getUnit()->getEmissionKind() != llvm::DICompileUnit::FullDebug)
      continue;
    Editor editor(*this, *subprogram);
    // A debugger that knew only some of the ways to a function would take the wrong one.
    bool lists_all =
        graph.share_cycle(caller.function, nullptr) || !graph.leads_outside(caller.function);
    for (const Call &call : caller.calls)
      editor.edit(call, stays_in_program(call) &&
                            (graph.share_cycle(caller.function, target_of(call)) ||
                             (lists_all && target_of(call) && call.callee->getSubprogram())));
  }
}

} // namespace dwarfcov
