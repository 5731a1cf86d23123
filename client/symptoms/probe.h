// Tells whether a source still shows one symptom: a variable that a pass loses, or makes wrong.
#pragma once

#include "dwarfcov/v1/audit.pb.h"
#include "dwarfcov/v1/report.pb.h"
#include "dwarfcov/v1/verify.pb.h"
#include "support/process.h"

namespace dwarfcov {

struct Symptom {
  /// "unexplained" if no pass is known.
  std::string pass;
  std::string function;
  std::string linkage_name;
  std::string variable;
  /// For a lost variable.
  v1::Finding loss = {};
  bool is_during_call = false;
  /// For a wrong one.
  v1::WrongValue wrong = {};
};

struct Probe {
  v1::Filter variable;
  bool wants_wrong_value = false;
  /// They come after -O2 -g.
  std::vector<std::string> flags;
  std::stop_token stop;
  /// From 1 to `max_effort`: how long a program may run, and how much of it is stepped.
  uint64_t effort = 1;
  static constexpr uint64_t max_effort = 3;
  /// Stepping the other functions too is slower, but tells where a callee ends.
  bool steps_all = false;

  /// Returns the symptom of `pass`, or the worst if that is empty. Fails if there is none, or if
  /// the source has signs of undefined behaviour. What it builds stays in `folder`.
  llvm::Expected<Symptom> find(const std::string &source, const std::string &pass,
                               const std::string &folder) const;

  /// Whether the plugin blames the symptom's pass when only the first `runs` runs of passes are
  /// made.
  bool is_blamed_after(unsigned runs, const Symptom &symptom, const std::string &source,
                       const std::string &folder) const;

  /// Finds the worst symptom, and raises `effort` as far as that takes.
  llvm::Expected<Symptom> find_first(const std::string &source, const std::string &folder);

  std::vector<std::string> compiler(const std::vector<std::string> &more) const;
  /// The same, with signs of undefined behaviour as errors, and no warnings.
  std::vector<std::string> strict_compiler(const std::vector<std::string> &more) const;
};

} // namespace dwarfcov
