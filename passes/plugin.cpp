// The plugin's options, and where its passes go in the compiler's back end.
#include "passes/amdgpu/pipeline.h"
#include "passes/diagnostics.h"
#include "passes/fork.h"
#include "passes/machine/target.h"
#include "passes/repairs/notes.h"
#include "passes/targets.h"
#include "passes/track.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/Module.h"
#include "llvm/InitializePasses.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"

#include <map>

namespace dwarfcov {
namespace {

namespace cl = llvm::cl;

const auto variant_values = cl::values(
    clEnumValN(Variant::off, name_of(Variant::off), "no tracking"),
    clEnumValN(Variant::propagate, name_of(Variant::propagate), "across blocks"),
    clEnumValN(Variant::copies, name_of(Variant::copies), "and after moves and spills"),
    clEnumValN(Variant::backup_local, name_of(Variant::backup_local), "backups within a block"),
    clEnumValN(Variant::backup, name_of(Variant::backup), "backups across blocks"),
    clEnumValN(Variant::stock, name_of(Variant::stock), "the compiler as shipped"),
    clEnumValN(Variant::best, name_of(Variant::best), "all that can be proved"));
const auto code_variant_values = cl::values(
    clEnumValN(Variant::split_and, name_of(Variant::split_and), "AArch64: split an AND's constant"),
    clEnumValN(Variant::return_pair, name_of(Variant::return_pair), "amdgcn: return by any pair"));

/// With LTO the back end runs in the linker, and none of our hooks is ever called. So all that we
/// can go by is the command line.
void warn_of_lto(Variant variant) {
  auto command = llvm::MemoryBuffer::getFileAsStream("/proc/self/cmdline");
  if (variant == Variant::stock || !command)
    return;
  bool uses_lto = false;
  for (llvm::StringRef word : llvm::split((*command)->getBuffer(), '\0'))
    if (word == "-flto" || word.starts_with("-flto=") || word == "-fno-lto")
      uses_lto = word != "-fno-lto";
  if (uses_lto)
    llvm::errs() << "warning: dwarfcov: with -flto the linker generates the code, so variant '"
                 << name_of(variant) << "' has no effect; add -fno-lto\n";
}

cl::opt<Variant> own_variant("dwarfcov-variant", cl::desc("How to track variables"),
                             cl::init(Variant::stock), variant_values, code_variant_values,
                             cl::callback([](const Variant &variant) { warn_of_lto(variant); }));
cl::list<Variant> forked_variants("dwarfcov-fork", cl::CommaSeparated, variant_values,
                                  cl::desc("Also write an object for each of these variants"));
cl::opt<std::string> fork_directory("dwarfcov-fork-dir", cl::value_desc("DIR"),
                                    cl::desc("Where -dwarfcov-fork writes VARIANT.o"));
cl::opt<unsigned> size_limit("dwarfcov-size-limit", cl::init(20'000'000),
                             cl::desc("Track a function as stock does if its blocks times its "
                                      "registers and slots are more than this"));
cl::opt<bool> prints_losses("dwarfcov-losses",
                            cl::desc("Print for each function why best lacks locations"));

/// What our passes share during one compile.
struct Compile {
  Variant variant = tracker_of(own_variant);
  std::map<const llvm::Function *, Notes> notes;
  KeptArguments kept_arguments;
};

class NotePass final : public llvm::MachineFunctionPass {
public:
  using Taker = void (*)(const llvm::MachineFunction &, Notes &);
  static inline char ID = 0;
  NotePass(std::shared_ptr<Compile> compile, Taker take_notes, char &id = ID)
      : MachineFunctionPass(id), compile(std::move(compile)), take_notes(take_notes) {}

  llvm::StringRef getPassName() const override { return "Take notes for dwarfcov"; }
  void getAnalysisUsage(llvm::AnalysisUsage &usage) const override {
    usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(llvm::MachineFunction &function) override {
    if (function.getFunction().getSubprogram())
      take_notes(function, compile->notes[&function.getFunction()]);
    return false;
  }

private:
  std::shared_ptr<Compile> compile;
  Taker take_notes;
};

class TrackPass final : public llvm::MachineFunctionPass {
public:
  static inline char ID = 0;
  explicit TrackPass(std::shared_ptr<Compile> compile = std::make_shared<Compile>())
      : MachineFunctionPass(ID), compile(std::move(compile)) {}

  void getAnalysisUsage(llvm::AnalysisUsage &usage) const override {
    usage.setPreservesCFG();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(llvm::MachineFunction &function) override {
    const llvm::TargetSubtargetInfo &subtarget = function.getSubtarget();
    Target &target = targets.try_emplace(&subtarget, subtarget).first->second;
    auto track = [&] {
      track_variables(function, compile->variant, target, compile->notes[&function.getFunction()],
                      {size_limit, prints_losses}, compile->kept_arguments);
    };
    if (target.is_amdgpu && compile->variant != Variant::stock)
      amdgpu::track_with_notes(*this, function, track);
    else
      track();
    compile->notes.erase(&function.getFunction());
    return true;
  }

private:
  std::shared_ptr<Compile> compile;
  std::map<const llvm::TargetSubtargetInfo *, Target> targets;
};

/// As a module pass, this runs when every function has come this far.
class ForkPass final : public llvm::ModulePass {
public:
  static inline char ID = 0;
  ForkPass(std::shared_ptr<Compile> compile, bool splits_dwarf)
      : ModulePass(ID), compile(std::move(compile)), splits_dwarf(splits_dwarf) {}

  llvm::StringRef getPassName() const override { return "Fork into dwarfcov's variants"; }
  void getAnalysisUsage(llvm::AnalysisUsage &usage) const override { usage.setPreservesAll(); }

  bool runOnModule(llvm::Module &module) override {
    if (llvm::Error error = fork_variants())
      fail(module.getContext(), llvm::toString(std::move(error)));
    return false;
  }

  /// Passes are finalized last to first, so the assembly printer has just written the object.
  bool doFinalization(llvm::Module & /*module*/) override {
    if (child)
      child->save_object_and_exit();
    return false;
  }

private:
  llvm::Error fork_variants() {
    if (fork_directory.empty())
      return llvm::createStringError("-dwarfcov-fork needs -dwarfcov-fork-dir=DIR");
    if (splits_dwarf)
      return llvm::createStringError("-dwarfcov-fork cannot be used with -gsplit-dwarf");
    for (Variant variant : forked_variants) {
      llvm::Expected<std::optional<Child>> forked =
          Child::fork_and_wait(fork_directory + "/" + name_of(variant) + ".o");
      if (!forked)
        return llvm::createStringError("variant '%s' failed: %s", name_of(variant),
                                       llvm::toString(forked.takeError()).c_str());
      child = std::move(*forked);
      if (child) {
        compile->variant = variant;
        break;
      }
    }
    return llvm::Error::success();
  }

  std::shared_ptr<Compile> compile;
  bool splits_dwarf;
  std::optional<Child> child;
};

/// The pipeline can only be extended after a pass, so `note` takes the place of `standard`, and
/// what stood there follows it.
void insert_before(llvm::TargetPassConfig &config, llvm::AnalysisID standard, llvm::Pass *note) {
  llvm::IdentifyingPassPtr original = config.getPassSubstitution(standard);
  config.substitutePass(standard, note);
  config.insertPass(note->getPassID(), original);
}

void add_repairs(const llvm::Triple &triple, llvm::TargetPassConfig &config,
                 const std::shared_ptr<Compile> &compile) {
  // x86 refers to instructions, not registers. ARM lists both of LLVM's schedulers.
  static char before_scheduler_id = 0;
  if (triple.isAArch64() || triple.isRISCV() || triple.isMIPS() || triple.isARM() ||
      triple.isThumb())
    insert_before(config,
                  triple.isARM() || triple.isThumb() ? &llvm::PostMachineSchedulerID
                                                     : &llvm::PostRASchedulerID,
                  new NotePass(compile, note_positions, before_scheduler_id));
  if (triple.isMIPS())
    config.insertPass(&llvm::PatchableFunctionID, new NotePass(compile, note_positions));
  if (own_variant != Variant::best && !llvm::is_contained(forked_variants, Variant::best))
    return;
  config.insertPass(&llvm::FinalizeISelID, new NotePass(compile, note_late_records));
  if (triple.isRISCV64())
    config.insertPass(&llvm::FinalizeISelID, new NotePass(compile, note_opcodes));
  // Of these two, the one that no module pass separates from the printer finds it.
  llvm::PassRegistry &registry = *llvm::PassRegistry::getPassRegistry();
  llvm::initializeMachineOutlinerPass(registry);
  const llvm::PassInfo *outliner = registry.getPassInfo(llvm::StringRef("machine-outliner"));
  for (llvm::AnalysisID earlier :
       {outliner->getTypeInfo(), llvm::AnalysisID(&llvm::MachineSanitizerBinaryMetadataID)})
    config.insertPass(earlier, create_kept_arguments_pass({compile, &compile->kept_arguments}));
}

void add_passes(llvm::TargetMachine &machine, llvm::legacy::PassManagerBase &manager,
                llvm::TargetPassConfig *config) {
  bool tracks = tracker_of(own_variant) != Variant::stock || !forked_variants.empty();
  add_target_passes(machine.getTargetTriple(), manager, *config, own_variant, tracks);
  if (!tracks)
    return;
  auto compile = std::make_shared<Compile>();
  add_repairs(machine.getTargetTriple(), *config, compile);
  if (forked_variants.empty()) {
    config->substitutePass(&llvm::LiveDebugValuesID, new TrackPass(compile));
  } else {
    bool splits_dwarf = !machine.Options.MCOptions.SplitDwarfFile.empty();
    config->substitutePass(&llvm::LiveDebugValuesID, new ForkPass(compile, splits_dwarf));
    if (machine.getTargetTriple().isAMDGCN())
      config->insertPass(&ForkPass::ID, amdgpu::create_function_order_pass());
    config->insertPass(&ForkPass::ID, new TrackPass(compile));
  }
}

const llvm::RegisterTargetPassConfigCallback hook(add_passes);
// For `llc -run-pass=dwarfcov-track`.
const llvm::RegisterPass<TrackPass> track_pass("dwarfcov-track", "Track variable locations");

} // namespace
} // namespace dwarfcov
