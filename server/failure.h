// Errors that tell a client what kind of thing went wrong. Any other llvm::Error that reaches a
// client counts as a fault in its request.
#pragma once

#include "llvm/Support/Error.h"

namespace dwarfcov {

enum class Cause {
  bad_request,
  not_found,
  conflict,
  not_ready,
  over_limit,
  /// Past a limit that is not the request's fault.
  busy,
  unauthenticated,
  denied,
  unavailable,
  /// A file that the user asked for could not be written.
  cannot_write,
  internal
};

/// Ends the message of a call that failed as busy, which shares its status code with over_limit.
constexpr std::string_view busy_suffix = "; try again later";

class Failure : public llvm::ErrorInfo<Failure> {
public:
  static inline char ID = 0;
  Failure(Cause cause, std::string text) : cause(cause), text(std::move(text)) {}
  void log(llvm::raw_ostream &out) const override { out << text; }
  std::error_code convertToErrorCode() const override { return llvm::inconvertibleErrorCode(); }

  Cause cause;
  std::string text;
};

inline llvm::Error fail(Cause cause, const llvm::Twine &message) {
  return llvm::make_error<Failure>(cause, message.str());
}

/// Takes `error` apart.
inline Failure failure_of(llvm::Error error) {
  Failure failure(Cause::bad_request, "");
  llvm::handleAllErrors(std::move(error), [&](const llvm::ErrorInfoBase &info) {
    failure.text = info.message();
    if (info.isA<Failure>())
      failure.cause = static_cast<const Failure &>(info).cause;
  });
  return failure;
}

/// The same error, saying which input it is about.
inline llvm::Error within(const llvm::Twine &input, llvm::Error error) {
  Failure failure = failure_of(std::move(error));
  return fail(failure.cause, input + ": " + failure.text);
}

} // namespace dwarfcov
