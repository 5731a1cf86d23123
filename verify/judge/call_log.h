// Finds a call of the optimized program among those of the unoptimized one.
//
// Of a hot function, the reference has only the first calls. A value that it lacks is wrong only
// in one of those. So we log the calls of each call site, and take the optimized program's in turn:
//
//   unoptimized, line 9:  f(1) f(2) f(2) f(3) | no more are stepped
//   optimized,   line 9:  f(1) f(2)      f(3)   f(4)
//   found:                yes  yes       yes    no
//
// An optimizer may merge calls that do the same, so those that repeat the one before may be
// missing. If other calls are missing, the arguments disagree, and no more of that site are found.
#pragma once

#include "verify/debugger/frame.h"

namespace dwarfcov::verify {

/// A time in the unoptimized run, in stepped instructions.
using ReferenceTime = uint64_t;
constexpr ReferenceTime never = UINT64_MAX;

/// What tells one call from another in every build.
struct CallIdentity {
  /// A hash of the callee, and of the file and line of the call.
  uint64_t site = 0;
  /// The first field of each parameter that can be read, by Variable::key.
  std::map<uint64_t, uint64_t> arguments;
};

class CallIdentifier {
public:
  /// `frame` is at the entry of `function`, or in unoptimized code at the start of its body.
  CallIdentity identify(const Function &function, uint64_t return_address, Frame &frame);

private:
  /// A hash of the file and line before each return address.
  std::unordered_map<uint64_t, uint64_t> places;
};

struct LoggedCall {
  std::map<uint64_t, uint64_t> arguments;
  ReferenceTime end = never;
  /// A hash of all the values that its variables had, in order.
  uint64_t digest = 0;
};

/// The calls of each site, in the order in which they began.
using CallLog = std::unordered_map<uint64_t, std::deque<LoggedCall>>;

class CallFinder {
public:
  explicit CallFinder(const CallLog &log) : log(log) {}

  /// Takes each call of the optimized run in turn. Returns when it ended in the unoptimized one, or
  /// `never` if it is not found.
  ReferenceTime find_end(const CallIdentity &call);

private:
  const CallLog &log;
  /// For each site, the position after the last call that was found.
  std::unordered_map<uint64_t, size_t> positions;
};

} // namespace dwarfcov::verify
