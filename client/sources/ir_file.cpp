#include "client/sources/ir_file.h"

#include "support/files.h"
#include "support/text.h"

#include "llvm/AsmParser/LLParser.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/SourceMgr.h"

namespace dwarfcov {
namespace {

using Module = std::unique_ptr<llvm::Module>;

/// Neither way runs the verifier, which would end the process. The compiler does that.
llvm::Expected<Module> parse(const std::string &path, llvm::StringRef bytes,
                             llvm::LLVMContext &context) {
  if (llvm::isBitcode(bytes.bytes_begin(), bytes.bytes_end()))
    return llvm::getLazyBitcodeModule({bytes, path}, context);
  llvm::StringRef text = without_byte_order_mark(bytes);
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(text, path), {});
  llvm::SMDiagnostic problem;
  auto module = std::make_unique<llvm::Module>(path, context);
  if (llvm::LLParser(text, sources, problem, module.get(), nullptr, context)
          .Run(/*UpgradeDebugInfo=*/false))
    return llvm::createStringError("line " + llvm::Twine(problem.getLineNo()) + ": " +
                                   problem.getMessage());
  return module;
}

/// Text names its producer only in its metadata.
std::string newer_producer(llvm::StringRef bytes) {
  llvm::SmallVector<llvm::StringRef> groups;
  unsigned version = 0;
  return llvm::Regex("(clang version |LLVM ?)([0-9]+)[.]").match(bytes, &groups) &&
                 !groups[2].getAsInteger(10, version) && version > LLVM_VERSION_MAJOR
             ? "it comes from LLVM " + std::to_string(version) + ", which is newer; "
             : "";
}

} // namespace

llvm::Expected<std::string> check_ir_file(const std::string &path) {
  llvm::Expected<std::string> bytes = read_file(path);
  if (!bytes)
    return bytes.takeError();
  llvm::LLVMContext context;
  llvm::Expected<Module> module = parse(path, *bytes, context);
  if (!module) {
    std::string cause = llvm::toString(module.takeError());
    return llvm::createStringError("LLVM " + llvm::Twine(LLVM_VERSION_MAJOR) +
                                   " cannot read this IR: " + newer_producer(cause + *bytes) +
                                   cause);
  }
  if (llvm::none_of((*module)->debug_compile_units(), [](const llvm::DICompileUnit *unit) {
        return unit->getEmissionKind() == llvm::DICompileUnit::FullDebug;
      }))
    return llvm::createStringError(
        "this IR has no debug info for variables; have its front end write it with -g");
  // The compiler would drop such debug info with a mere warning.
  if (unsigned version = llvm::getDebugMetadataVersionFromModule(**module);
      version != llvm::DEBUG_METADATA_VERSION)
    return llvm::createStringError("this IR's \"Debug Info Version\" is " + llvm::Twine(version) +
                                   ", and LLVM " + llvm::Twine(LLVM_VERSION_MAJOR) +
                                   " reads only " +
                                   llvm::Twine(unsigned{llvm::DEBUG_METADATA_VERSION}));
  return (*module)->getTargetTriple().str();
}

} // namespace dwarfcov
