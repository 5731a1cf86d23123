// A shadow has no name, and its one annotation points to its source variable. So it survives
// cloning and bitcode, and a debugger skips it if a linker without the plugin writes it out.
#include "passes/variables/shadows.h"

#include "llvm/IR/InstIterator.h"

namespace dwarfcov {
namespace {

constexpr llvm::StringRef shadow_tag = "dwarfcov.shadow";
constexpr llvm::StringRef amendment_tag = "dwarfcov.amendment";

const llvm::DILocalVariable *follow(const llvm::DILocalVariable *variable, llvm::StringRef tag) {
  const auto *annotations = llvm::cast_or_null<llvm::MDTuple>(variable->getRawAnnotations());
  if (!annotations || annotations->getNumOperands() != 1)
    return variable;
  const auto *annotation = llvm::cast<llvm::MDNode>(annotations->getOperand(0));
  return annotation->getOperand(0).equalsStr(tag)
             ? llvm::cast<llvm::DILocalVariable>(annotation->getOperand(1))
             : variable;
}

llvm::DILocalVariable *derive(const llvm::DILocalVariable *variable, llvm::StringRef tag) {
  auto *source = const_cast<llvm::DILocalVariable *>(variable);
  llvm::LLVMContext &context = source->getContext();
  llvm::Metadata *annotation =
      llvm::MDTuple::get(context, {llvm::MDString::get(context, tag), source});
  // It is no parameter, since two variables may not have one number.
  return llvm::DILocalVariable::get(context, source->getScope(), "", source->getFile(),
                                    source->getLine(), source->getType(), 0,
                                    llvm::DINode::FlagArtificial, source->getAlignInBits(),
                                    llvm::MDTuple::get(context, annotation));
}

} // namespace

const llvm::DILocalVariable *subject_of(const llvm::DILocalVariable *variable) {
  return follow(variable, amendment_tag);
}

const llvm::DILocalVariable *source_variable(const llvm::DILocalVariable *variable) {
  return follow(subject_of(variable), shadow_tag);
}

bool is_shadow(const llvm::DILocalVariable *variable) {
  return source_variable(variable) != variable;
}

llvm::DILocalVariable *shadow_of(const llvm::DILocalVariable *variable) {
  return derive(source_variable(variable), shadow_tag);
}

llvm::DILocalVariable *amendment_of(const llvm::DILocalVariable *subject) {
  return derive(subject, amendment_tag);
}

llvm::DenseSet<VariableInstance> list_shadowed(const llvm::Function &function) {
  llvm::DenseSet<VariableInstance> shadowed;
  for (const llvm::Instruction &instruction : llvm::instructions(function))
    for (const llvm::DbgVariableRecord &record :
         llvm::filterDbgVars(instruction.getDbgRecordRange()))
      if (is_shadow(record.getVariable()))
        shadowed.insert(
            {source_variable(record.getVariable()), record.getDebugLoc()->getInlinedAt()});
  return shadowed;
}

void erase_shadows(llvm::MachineFunction &function) {
  for (llvm::MachineBasicBlock &block : function)
    for (llvm::MachineInstr &instruction : llvm::make_early_inc_range(block.instrs()))
      if (instruction.isDebugValueLike() && is_shadow(instruction.getDebugVariable()))
        instruction.eraseFromBundle();
  llvm::erase_if(function.getVariableDbgInfo(),
                 [](const auto &home) { return home.Var && is_shadow(home.Var); });
}

} // namespace dwarfcov
