// Counts the verdicts of one run, and gathers its wrong values.
//
// Twins are scored on the same readings: a variable that one of them does not even list is
// unavailable there. So a variant cannot improve its share by dropping variables.
#pragma once

#include "verify/debugger/evaluate.h"
#include "verify/run/builder.h"

namespace dwarfcov::v1 {
class VerifyReport;
}

namespace dwarfcov::verify {

enum class Verdict : uint8_t { unavailable, right, undecided, wrong };
/// Numbered like WrongValue.Reason.
enum class Reason : uint8_t { never_held = 1, not_current, not_at_this_line };

/// One variable in one frame at one instruction, as each twin shows it.
struct Observation {
  struct View {
    /// Null if the twin has no location here.
    const Expression *location = nullptr;
    /// Null if it does not list the variable.
    const Variable *variable = nullptr;
    Reading reading = {};
    Verdict verdict = Verdict::unavailable;
    /// For a wrong value.
    unsigned field = 0;
    Reason reason = Reason::never_held;
  };

  const Variable *variable = nullptr;
  const SourceFrame *source = nullptr;
  /// Of the twin that `source` comes from.
  const DebugInfo *info = nullptr;
  uint64_t address = 0;
  unsigned frame = 0;
  uint64_t stop_address = 0;
  uint64_t stop_count = 0;
  llvm::SmallVector<View, 1> views = {};
};

/// Reads every variable in scope in `frame`, leaving the verdicts open.
class Observer {
public:
  explicit Observer(const Twins &twins) : twins(twins) {}

  /// To be told of each stop before it is observed.
  void stop_at(uint64_t pc) {
    stop_address = pc;
    stop_count = ++visits[pc];
  }

  /// The result is overwritten by the next call for the same address.
  std::vector<Observation> &observe(Frame &frame, unsigned depth,
                                    llvm::function_ref<bool(const Observation &)> is_wanted);

private:
  const Twins &twins;
  std::unordered_map<uint64_t, std::vector<Observation>> by_address;
  std::unordered_map<uint64_t, uint64_t> visits;
  uint64_t stop_address = 0;
  uint64_t stop_count = 0;
};

/// Whether a location gives the same value whatever the machine's state.
bool is_constant(const Expression &location);

/// The verdict on a whole variable: wrong if any field is, else unavailable if any is missing, else
/// right if any could be judged. `judge` gives the verdict on one field's value.
void judge_fields(Observation::View &view,
                  llvm::function_ref<Verdict(unsigned field, uint64_t bits)> judge);

class Scoreboard {
public:
  /// Puts the right value of a view's wrong field into words.
  using Expectation = llvm::function_ref<std::string(const Observation::View &)>;

  /// Adds to `report`, which has a row for each variant. `readings` may be null.
  Scoreboard(const Twins &twins, uint64_t seed, v1::VerifyReport &report, std::string *readings);

  void record(const Observation &observation, Expectation expected);

  static const char *const readings_header;

private:
  void count(const Observation &observation, size_t twin);
  void note_wrong(const Observation &observation, size_t twin, Expectation expected);
  void log(const Observation &observation, size_t twin);

  const Twins &twins;
  uint64_t seed;
  v1::VerifyReport &report;
  std::string *readings;
  /// By twin, its row in the report.
  std::vector<int> rows;
  std::optional<size_t> off;
  std::optional<size_t> stock;
  /// The index of a wrong value in the report, by location entry and whether a twin was right.
  std::map<std::tuple<const Expression *, Reason, bool>, int> wrong_values;
};

} // namespace dwarfcov::verify
