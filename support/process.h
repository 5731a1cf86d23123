// Runs a program to its end, with no shell, a deadline and a cap on what we keep of its output.
//
// The program gets a process group of its own, so that stopping it stops its children too.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <chrono>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace dwarfcov {

struct Invocation {
  /// The first argument is the program, looked up on PATH if it has no slash.
  std::vector<std::string> arguments;
  /// The program's working directory, or empty for our own.
  std::string directory;
  /// NAME=VALUE entries that replace our own environment.
  std::optional<std::vector<std::string>> environment;
  std::chrono::milliseconds timeout = std::chrono::minutes(10);
  /// Output past this is read and dropped, for each of the two streams.
  size_t max_output_bytes = size_t{64} << 20;
  std::stop_token stop;
};

struct Outcome {
  enum class End { exited, signalled, timed_out, stopped };
  End end = End::exited;
  /// The exit code or the signal.
  int code = 0;
  std::string out;
  std::string err;

  bool succeeded() const { return end == End::exited && code == 0; }
  /// Says how the program ended, such as "exited with code 1".
  std::string describe_end() const;
  /// Fails, with the program's messages, unless it succeeded.
  llvm::Error check(const Invocation &invocation) const;
};

/// The variables that hold our token and the broker's password. A program that comes from the
/// measured sources must not inherit them.
constexpr const char *secret_variables[] = {"DWARFCOV_TOKEN", "DWARFCOV_NATS"};

/// Returns the null-terminated array that exec takes. It points into `strings`.
std::vector<char *> c_strings(const std::vector<std::string> &strings);

/// Splits `line` into words as gcc would, respecting quotes and backslashes.
std::vector<std::string> split_command_line(llvm::StringRef line);

/// Our own environment, as NAME=VALUE entries, without the variables in `names`.
std::vector<std::string> environment_without(llvm::ArrayRef<const char *> names);

/// Runs the program to its end. Fails only if it could not be started.
llvm::Expected<Outcome> run_process(const Invocation &invocation);

/// Returns the outcome of a program that succeeded, or else an error with its messages.
llvm::Expected<Outcome> run_checked(const Invocation &invocation);

} // namespace dwarfcov
