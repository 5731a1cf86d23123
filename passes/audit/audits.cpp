#include "passes/audit/audits.h"

#include "passes/audit/code_trace.h"
#include "passes/audit/ledger.h"
#include "passes/audit/record_growth.h"
#include "passes/diagnostics.h"

#include "llvm/IR/Function.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/JSON.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"

namespace dwarfcov {
namespace {

namespace cl = llvm::cl;

cl::opt<std::string> explain_path("dwarfcov-explain", cl::value_desc("FILE"),
                                  cl::desc("Write which pass lost which variable, as JSON"));
cl::opt<std::string> trace_path("dwarfcov-code-trace", cl::value_desc("FILE"),
                                cl::desc("Write a hash of the code after each pass, as JSON"));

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
  /// The optimizer and the back end reach the plugin apart, and must find the same one.
  static Audits &of_this_compile() {
    static Audits audits;
    return audits;
  }
  static bool are_wanted() { return !explain_path.empty() || !trace_path.empty(); }

  static void watch(const Step &step) { of_this_compile().update(step); }
  static void end(llvm::LLVMContext &context) {
    of_this_compile().write(context);
    of_this_compile() = {};
  }

private:
  void update(const Step &step) {
    if (!trace_path.empty())
      trace.update(step);
    if (explain_path.empty() || !step.function.getSubprogram() || !(step.changed || step.is_last))
      return;
    Sketch sketch;
    if (step.machine)
      sketch_machine_code(step, sketch);
    else
      sketch_ir(step.function, sketch);
    ledger.update(step, sketch);
    growth.update(step, sketch);
  }

  void write(llvm::LLVMContext &context) const {
    write_json(context, trace_path, [&](llvm::json::OStream &out) { trace.write(out); });
    write_json(context, explain_path, [&](llvm::json::OStream &out) {
      out.object([&] {
        out.attributeBegin("losses");
        ledger.write(out);
        out.attributeEnd();
        out.attributeBegin("records");
        growth.write(out);
        out.attributeEnd();
      });
    });
  }

  Ledger ledger;
  RecordGrowth growth;
  CodeTrace trace;
};

const llvm::RegisterTargetPassConfigCallback hook([](llvm::TargetMachine & /*machine*/,
                                                     llvm::legacy::PassManagerBase &manager,
                                                     llvm::TargetPassConfig * /*config*/) {
  if (Audits::are_wanted())
    watch_back_end(manager, Audits::watch, Audits::end);
});

} // namespace

void add_optimizer_audits(llvm::PassInstrumentationCallbacks &callbacks) {
  if (Audits::are_wanted())
    watch_optimizer(callbacks, Audits::watch);
}

} // namespace dwarfcov
