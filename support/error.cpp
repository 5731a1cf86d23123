#include "support/error.h"

#include "llvm/ADT/STLExtras.h"

namespace dwarfcov {

Failure failure_of(llvm::Error error) {
  Failure failure(ErrorKind::bad_input, "");
  llvm::handleAllErrors(std::move(error), [&](const llvm::ErrorInfoBase &info) {
    failure.text += (failure.text.empty() ? "" : "\n") + info.message();
    if (info.isA<Failure>())
      failure.kind = static_cast<const Failure &>(info).kind;
  });
  return failure;
}

bool has_kind(llvm::Error &error, std::initializer_list<ErrorKind> kinds) {
  bool found = false;
  llvm::visitErrors(error, [&](const llvm::ErrorInfoBase &info) {
    found |= llvm::is_contained(kinds, info.isA<Failure>() ? static_cast<const Failure &>(info).kind
                                                           : ErrorKind::bad_input);
  });
  return found;
}

llvm::Error within(const llvm::Twine &input, llvm::Error error) {
  Failure failure = failure_of(std::move(error));
  return fail(failure.kind, input + ": " + failure.text);
}

llvm::Error reclassify(llvm::Error error, ErrorKind from, ErrorKind to) {
  return has_kind(error, {from}) ? fail(to, llvm::toString(std::move(error))) : std::move(error);
}

} // namespace dwarfcov
