// The steps that the printer has us take before and after each function, and at the module's end.
#include "passes/printer/handler.h"

#include "passes/printer/address_entries.h"
#include "passes/printer/call_site_entries.h"
#include "passes/printer/implicit_pointers.h"
#include "passes/printer/replay.h"
#include "passes/printer/split_list_labels.h"
#include "passes/printer/stock_ranges.h"
#include "passes/trackers/records.h"
#include "llvm/Target/TargetMachine.h"

namespace dwarfcov {
namespace {

using llvm::MachineInstr;

/// One function, from just before it is printed to just before the writer describes it.
class FunctionHandler {
public:
  FunctionHandler(llvm::AsmPrinter &printer, TrackedFunction &tracked,
                  const BuiltInVariant &variant)
      : code(printer), tracked(tracked) {
    if (auto found = tracked.tables.find(&variant); found != tracked.tables.end())
      table = &found->second;
    if (variant.tracking == Tracking::best)
      choose_policy();
    if (table)
      ranges = replay(*table, *tracked.index, code);
    request_labels(variant);
  }

  /// Returns whether any variable is left with the placeholder of an address. Only `best` has
  /// `pointers`.
  bool replace_histories(SplitListLabels &split_labels, const AddressConstants &addresses,
                         ImplicitPointers *pointers) {
    if (!table && policy.kept == KeptFromStock::nothing)
      return false;
    if (is_powerpc64())
      for (llvm::MachineBasicBlock &block : code.function)
        for (MachineInstr &instruction : block)
          if (instruction.isDebugValue())
            finish(instruction);
    RangesByVariable own = build_ranges();
    for (const auto &[variable, history] : WriterState::histories(code.writer)) {
      RecordRanges &merged = own[variable];
      if (merge_stock_ranges(code, *tracked.target, policy, history, merged))
        const_cast<llvm::DbgValueHistoryMap::Entries &>(history).clear();
      else
        merged.clear();
    }
    bool has_placeholders = false;
    for (auto &[variable, merged] : own)
      has_placeholders |= keep_only_single_placeholder(merged, addresses);
    if (table && !table->tracked_homes.empty())
      llvm::erase_if(code.function.getVariableDbgInfo(), [&](const auto &home) {
        return home.Var &&
               table->tracked_homes.contains({home.Var, std::nullopt, home.Loc->getInlinedAt()});
      });
    if (table && pointers)
      pointers->add_function(code, own);
    for (auto &[variable, merged] : own)
      write_history(code, variable, std::move(merged), split_labels);
    return has_placeholders;
  }

  void describe_calls(CallSiteEntries &entries) {
    std::erase_if(tracked.calls, [&](const CallDescription &description) {
      return tracked.index->step_of(description.call) == none;
    });
    entries.add_function(code, std::move(tracked.calls));
  }

private:
  /// Returns whether one is left.
  bool keep_only_single_placeholder(RecordRanges &merged, const AddressConstants &addresses) {
    auto is_placeholder = [&](const RecordRange &range) {
      const llvm::MachineOperand &operand = range.record->getDebugOperand(0);
      return operand.isImm() && addresses.find(operand.getImm());
    };
    if (llvm::none_of(merged, is_placeholder))
      return false;
    sort_by_begin(merged);
    if (has_one_location(code, merged) &&
        merged.front().record->getDebugExpression()->getNumElements() == 0)
      return true;
    llvm::erase_if(merged, is_placeholder);
    return false;
  }

  void choose_policy() {
    policy.allows_entry_values = tracked.allows_entry_values;
    if (!tracked.target || tracked.target->architecture->lanes)
      return;
    if (!table || !tracked.target->architecture->is_known())
      policy.kept = KeptFromStock::everything;
    else if (tracked.has_untrackable_records)
      policy.kept = KeptFromStock::what_trackers_cannot_follow;
  }

  void request_labels(const BuiltInVariant &variant) {
    auto has_records = [](const llvm::MachineBasicBlock &block) {
      return llvm::any_of(block, std::mem_fn(&MachineInstr::isDebugValue));
    };
    if (policy.kept != KeptFromStock::nothing && llvm::any_of(code.function, has_records))
      for (size_t position : llvm::seq(code.instructions.size()))
        code.request_label(tick_before(position));
    if (variant.tracking == Tracking::best && tracked.target)
      for (unsigned position : code.calls)
        code.request_label(tick_in_call(position));
    code.request_label(0);
    for (const TrackedRange &range : ranges) {
      code.request_label(range.begin);
      code.request_label(range.end);
    }
  }

  /// The tick of the first instruction after the prologue.
  Tick start_of_body() const {
    auto first = llvm::find_if(code.instructions, [](const MachineInstr *each) {
      return !each || (each->getDebugLoc() && !each->getFlag(MachineInstr::FrameSetup));
    });
    return tick_before(first - code.instructions.begin());
  }

  RangesByVariable build_ranges() {
    RangesByVariable result;
    Tick body = start_of_body();
    llvm::DenseMap<std::pair<Variable, unsigned>, MachineInstr *> records;
    for (auto [begin, end, variable, index] : ranges) {
      const VariableInfo &info = table->variables[variable];
      const Location &location = table->locations[index];
      MachineInstr *&record = records[{variable, index}];
      if (!record) {
        record = build_record(code.function, info, &location);
        finish(*record);
      }
      // A constant that is all that a variable ever holds is as true in the prologue.
      if (begin <= body && location.registers.empty() && table->assignment_counts[variable] == 1)
        begin = 0;
      if (!record->isUndefDebugValue())
        result[{info.identity.getVariable(), info.identity.getInlinedAt()}].push_back(
            {begin, end, record});
    }
    return result;
  }

  bool is_powerpc64() const { return code.printer.TM.getTargetTriple().isPPC64(); }

  void finish(MachineInstr &record) {
    if (is_powerpc64())
      widen_powerpc_registers(record, tracked.target->registers);
    if (!tracked.target->architecture->lanes)
      return;
    code.function.front().push_back(&record);
    tracked.target->architecture->finish_record(record);
    record.removeFromParent();
  }

  FinalCode code;
  TrackedFunction &tracked;
  const LocationTable *table = nullptr;
  StockPolicy policy;
  std::vector<TrackedRange> ranges;
};

/// The printer calls this before the writer.
class Handler final : public llvm::AsmPrinterHandler {
public:
  Handler(llvm::AsmPrinter &printer, std::shared_ptr<TrackedModule> module)
      : printer(printer), module(std::move(module)), call_sites(printer), pointers(printer) {}

  void beginFunction(const llvm::MachineFunction * /*function*/) override {
    TrackedFunction &tracked = module->functions[&printer.MF->getFunction()];
    if (tracked.index)
      tracked.index->stop_watching(*printer.MF);
    if (!split_labels)
      split_labels.emplace(printer, is_best());
    if (module->variant->tracking != Tracking::stock && (tracked.target || is_best()))
      current.emplace(printer, tracked, *module->variant);
  }

  void endFunction(const llvm::MachineFunction * /*function*/) override {
    if (current && current->replace_histories(*split_labels, module->addresses,
                                              is_best() ? &pointers : nullptr))
      with_placeholders.push_back(printer.MF->getFunction().getSubprogram());
    if (current && is_best())
      current->describe_calls(call_sites);
    current.reset();
    if (module->frees_functions)
      module->functions.erase(&printer.MF->getFunction());
  }

  void endModule() override {
    if (is_best())
      call_sites.complete();
    for (const llvm::DISubprogram *subprogram : with_placeholders)
      write_addresses(printer, *subprogram, module->addresses, memory);
    pointers.replace_placeholders();
  }

  void after_writer_ends_module() {
    if (split_labels)
      split_labels->stop_pretending();
    pointers.write_lists();
  }

private:
  bool is_best() const { return module->variant->tracking == Tracking::best; }

  llvm::AsmPrinter &printer;
  std::shared_ptr<TrackedModule> module;
  std::optional<FunctionHandler> current;
  CallSiteEntries call_sites;
  ImplicitPointers pointers;
  std::vector<const llvm::DISubprogram *> with_placeholders;
  llvm::BumpPtrAllocator memory;
  std::optional<SplitListLabels> split_labels;
};

/// The printer calls this after the writer.
class LastHandler final : public llvm::AsmPrinterHandler {
public:
  explicit LastHandler(Handler &first) : first(first) {}
  void beginFunction(const llvm::MachineFunction * /*function*/) override {}
  void endFunction(const llvm::MachineFunction * /*function*/) override {}
  void endModule() override { first.after_writer_ends_module(); }

private:
  Handler &first;
};

} // namespace

void add_printer_handlers(llvm::AsmPrinter &printer, std::shared_ptr<TrackedModule> tracked) {
  auto first = std::make_unique<Handler>(printer, std::move(tracked));
  PrinterState::handlers(printer).push_back(std::make_unique<LastHandler>(*first));
  printer.addAsmPrinterHandler(std::move(first));
}

bool are_lists_readable(const llvm::MachineFunction &function) {
  return SplitListLabels::are_lists_readable(function.getTarget(),
                                             function.getFunction().getParent()->getDwarfVersion());
}

} // namespace dwarfcov
