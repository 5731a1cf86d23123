// A shadow has no name, and its one annotation points to its source variable. So it survives
// cloning and bitcode, and a debugger skips it if a linker without the plugin writes it out.
#include "passes/variables/shadows.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"

namespace dwarfcov {
namespace {

constexpr llvm::StringRef shadow_tag = "dwarfcov.shadow";
constexpr llvm::StringRef amendment_tag = "dwarfcov.amendment";

/// What follows the tag in the variable's annotation, if it has that one.
llvm::ArrayRef<llvm::MDOperand> annotation_of(const llvm::DILocalVariable *variable,
                                              llvm::StringRef tag) {
  const auto *annotations = llvm::cast_or_null<llvm::MDTuple>(variable->getRawAnnotations());
  if (!annotations || annotations->getNumOperands() != 1)
    return {};
  llvm::ArrayRef<llvm::MDOperand> parts =
      llvm::cast<llvm::MDNode>(annotations->getOperand(0))->operands();
  return parts.drop_front(parts[0].equalsStr(tag) ? 1 : parts.size());
}

const llvm::DILocalVariable *follow(const llvm::DILocalVariable *variable, llvm::StringRef tag) {
  llvm::ArrayRef<llvm::MDOperand> parts = annotation_of(variable, tag);
  return parts.empty() ? variable : llvm::cast<llvm::DILocalVariable>(parts[0]);
}

llvm::DILocalVariable *derive(const llvm::DILocalVariable *variable, llvm::StringRef tag,
                              llvm::ArrayRef<llvm::Metadata *> details = {}) {
  auto *source = const_cast<llvm::DILocalVariable *>(variable);
  llvm::LLVMContext &context = source->getContext();
  llvm::SmallVector<llvm::Metadata *> parts = {llvm::MDString::get(context, tag), source};
  llvm::append_range(parts, details);
  llvm::Metadata *annotation = llvm::MDTuple::get(context, parts);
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

llvm::DILocalVariable *shadow_of(const llvm::DILocalVariable *variable, Pointee pointee) {
  auto number = [&](uint64_t value) {
    return llvm::ConstantAsMetadata::get(
        llvm::ConstantInt::get(variable->getContext(), llvm::APInt(64, value)));
  };
  return derive(source_variable(variable), shadow_tag,
                {const_cast<llvm::DILocalVariable *>(pointee.variable), number(pointee.depth),
                 number(pointee.offset)});
}

llvm::MapVector<VariableInstance, Pointee> list_pointees(const llvm::Function &function) {
  auto number = [](const llvm::MDOperand &part) {
    return llvm::mdconst::extract<llvm::ConstantInt>(part)->getZExtValue();
  };
  llvm::MapVector<VariableInstance, Pointee> pointees;
  for (const llvm::Instruction &instruction : llvm::instructions(function))
    for (const llvm::DbgVariableRecord &record :
         llvm::filterDbgVars(instruction.getDbgRecordRange()))
      if (llvm::ArrayRef<llvm::MDOperand> parts = annotation_of(record.getVariable(), shadow_tag);
          parts.size() > 1)
        pointees.try_emplace(
            {source_variable(record.getVariable()), record.getDebugLoc()->getInlinedAt()},
            llvm::cast<llvm::DILocalVariable>(parts[1]), unsigned(number(parts[2])),
            number(parts[3]));
  return pointees;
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
