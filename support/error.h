// The one error type, and what each kind of error becomes for a shell, over gRPC and over HTTP.
//
//   return fail(ErrorKind::not_found, "there is no run 7");
//
// Any other llvm::Error, such as one from createStringError, counts as bad input.
#pragma once

#include "llvm/Support/Error.h"

namespace dwarfcov {

enum class ExitCode { fine = 0, finding = 1, bad_input = 2, run_failed = 3, base_missing = 4 };

enum class ErrorKind {
  bad_input,
  not_found,
  /// What is not found is the base of a comparison.
  base_missing,
  conflict,
  not_ready,
  over_limit,
  /// A limit was reached that is not the request's fault, so another try may work.
  busy,
  unauthenticated,
  denied,
  unavailable,
  internal,
  /// The input was fine, but the work did not finish or its result could not be written.
  run_failed,
  /// Something outside killed the sandbox, most likely the kernel for lack of memory.
  killed,
};

struct ErrorMapping {
  /// As the trailer "dwarfcov-error" of a gRPC call spells the kind.
  std::string_view name;
  ExitCode exit_code;
  int grpc_code;
  const char *grpc_name;
  int http_status;
};

/// In the order of ErrorKind. A gRPC code that comes without a kind means its first row.
constexpr ErrorMapping error_mappings[] = {
    {"bad-input", ExitCode::bad_input, 3, "INVALID_ARGUMENT", 400},
    {"not-found", ExitCode::bad_input, 5, "NOT_FOUND", 404},
    {"base-missing", ExitCode::base_missing, 5, "NOT_FOUND", 404},
    {"conflict", ExitCode::bad_input, 6, "ALREADY_EXISTS", 409},
    {"not-ready", ExitCode::run_failed, 9, "FAILED_PRECONDITION", 400},
    {"over-limit", ExitCode::bad_input, 8, "RESOURCE_EXHAUSTED", 429},
    {"busy", ExitCode::run_failed, 8, "RESOURCE_EXHAUSTED", 429},
    {"unauthenticated", ExitCode::bad_input, 16, "UNAUTHENTICATED", 401},
    {"denied", ExitCode::bad_input, 7, "PERMISSION_DENIED", 403},
    {"unavailable", ExitCode::run_failed, 14, "UNAVAILABLE", 503},
    {"internal", ExitCode::run_failed, 13, "INTERNAL", 500},
    {"run-failed", ExitCode::run_failed, 13, "INTERNAL", 500},
    {"killed", ExitCode::run_failed, 13, "INTERNAL", 500},
};

constexpr const ErrorMapping &mapping_of(ErrorKind kind) {
  return error_mappings[static_cast<int>(kind)];
}

class Failure : public llvm::ErrorInfo<Failure> {
public:
  static inline char ID = 0;
  Failure(ErrorKind kind, std::string text) : kind(kind), text(std::move(text)) {}
  void log(llvm::raw_ostream &out) const override { out << text; }
  std::error_code convertToErrorCode() const override { return llvm::inconvertibleErrorCode(); }

  ErrorKind kind;
  std::string text;
};

inline llvm::Error fail(ErrorKind kind, const llvm::Twine &message) {
  return llvm::make_error<Failure>(kind, message.str());
}

/// Consumes `error`. Of several joined errors, the result has every message and the last kind.
Failure failure_of(llvm::Error error);

/// Whether `error` is set and of one of `kinds`. It stays as it is.
bool has_kind(llvm::Error &error, std::initializer_list<ErrorKind> kinds);

/// The same error, saying which input it is about.
llvm::Error within(const llvm::Twine &input, llvm::Error error);

/// The same error, with the kind `to` if it had the kind `from`.
llvm::Error reclassify(llvm::Error error, ErrorKind from, ErrorKind to);

} // namespace dwarfcov
