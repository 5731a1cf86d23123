// Feeds each pass's result to the audits that are on, and writes their files at the end.
#include "passes/audit/audits.h"

#include "passes/audit/blame_history.h"
#include "passes/audit/code_trace.h"
#include "passes/audit/record_growth.h"
#include "passes/diagnostics.h"

#include "llvm/IR/Function.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"

namespace dwarfcov {
namespace {

namespace cl = llvm::cl;

cl::opt<std::string> explain_path("dwarfcov-explain", cl::value_desc("FILE"),
                                  cl::desc("Write which pass lost which variable, as JSON"));
cl::opt<std::string> trace_path("dwarfcov-code-trace", cl::value_desc("FILE"),
                                cl::desc("Write a hash of the code after each pass, as JSON"));

constexpr const char *fault_names[] = {"", "falsified", "stale", "doubtful"};

void write_json(llvm::LLVMContext &context, const std::string &path,
                llvm::function_ref<void(llvm::json::OStream &)> write) {
  if (path.empty())
    return;
  if (llvm::Error error = llvm::writeToOutput(path, [&](llvm::raw_ostream &file) {
        llvm::json::OStream out(file);
        write(out);
        return llvm::Error::success();
      }))
    fail(context, "cannot write " + llvm::toString(std::move(error)));
}

class Audits {
public:
  /// The optimizer and the back end enter the plugin separately, and must share one instance.
  static Audits &of_this_compile() {
    static Audits audits;
    return audits;
  }
  static bool are_wanted() { return !explain_path.empty() || !trace_path.empty(); }

  static void observe(const PassRun &run) { of_this_compile().update(run); }
  static void end(llvm::LLVMContext &context) {
    of_this_compile().write(context);
    of_this_compile() = {};
  }

  void add_fault(llvm::StringRef pass, const llvm::DILocalVariable &variable, Fault fault) {
    faults.insert(
        {&variable, pass_names.insert(pass).first->getKey(), static_cast<unsigned>(fault)});
  }

private:
  void update(const PassRun &run) {
    if (!trace_path.empty())
      trace.update(run);
    if (explain_path.empty() || !run.function.getSubprogram() || !(run.changed || run.is_last))
      return;
    Snapshot snapshot;
    if (run.machine)
      snapshot_machine_code(run, snapshot);
    else
      snapshot_ir(run.function, snapshot);
    blame.update(run, snapshot);
    growth.update(run, snapshot);
  }

  void write(llvm::LLVMContext &context) const {
    write_json(context, trace_path, [&](llvm::json::OStream &out) { trace.write(out); });
    write_json(context, explain_path, [&](llvm::json::OStream &out) {
      out.object([&] {
        out.attributeArray("losses", [&] { blame.write(out, /*during_calls=*/false); });
        out.attributeArray("call_losses", [&] { blame.write(out, /*during_calls=*/true); });
        out.attributeArray("faults", [&] {
          for (auto [variable, pass, fault] : faults)
            out.value(describe_finding(*variable, pass, fault_names[fault]));
        });
        out.attributeArray("records", [&] { growth.write(out); });
      });
    });
  }

  BlameHistory blame;
  RecordGrowth growth;
  CodeTrace trace;
  /// Each variable that a pass has given a wrong value, with the Fault.
  llvm::SetVector<std::tuple<const llvm::DILocalVariable *, llvm::StringRef, unsigned>> faults;
  llvm::StringSet<> pass_names;
};

const llvm::RegisterTargetPassConfigCallback hook([](llvm::TargetMachine & /*machine*/,
                                                     llvm::legacy::PassManagerBase &manager,
                                                     llvm::TargetPassConfig * /*config*/) {
  if (Audits::are_wanted())
    instrument_back_end(manager, Audits::observe, Audits::end);
});

} // namespace

void stop_audits() {
  explain_path = "";
  trace_path = "";
}

bool is_explain_wanted() { return !explain_path.empty(); }

void note_fault(llvm::StringRef pass, const llvm::DILocalVariable &variable, Fault fault) {
  if (is_explain_wanted())
    Audits::of_this_compile().add_fault(pass, variable, fault);
}

void add_optimizer_audits(llvm::PassInstrumentationCallbacks &callbacks) {
  if (Audits::are_wanted())
    instrument_optimizer(callbacks, Audits::observe);
}

} // namespace dwarfcov
