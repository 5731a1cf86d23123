// Reads every variable in scope at a stop, in all the variants that share the running code.
//
// The variants are judged on the same readings: a variable that one of them does not even list is
// unavailable there. So a variant cannot improve its share by dropping variables.
#pragma once

#include "verify/debugger/evaluate.h"
#include "verify/run/builder.h"

namespace dwarfcov::verify {

enum class Verdict : uint8_t { unavailable, right, undecided, wrong };
/// Why a value is wrong. The numbers are those of WrongValue.Reason.
enum class Reason : uint8_t { never_held = 1, not_current, not_at_this_line };

/// One variable in one frame at one instruction, as each variant shows it.
struct Observation {
  struct View {
    /// This is null if the variant has no location here.
    const Expression *location = nullptr;
    /// This is null if the variant does not list the variable.
    const Variable *variable = nullptr;
    Reading reading = {};
    Verdict verdict = Verdict::unavailable;
    /// If the verdict is `wrong`, these say which field is wrong and why.
    unsigned field = 0;
    Reason reason = Reason::never_held;
    /// With --blame, the back end's pass that would be at fault. This is null if none is known.
    const char *pass = nullptr;
  };

  const Variable *variable = nullptr;
  const SourceFrame *source = nullptr;
  /// The debug info that `source` belongs to.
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
  explicit Observer(const SameCodeVariants &variants) : variants(variants) {}

  /// Must be called at each stop, before `observe`.
  void stop_at(uint64_t pc) {
    stop_address = pc;
    stop_count = ++visits[pc];
  }

  /// The result is overwritten by the next call for the same address.
  std::vector<Observation> &observe(Frame &frame, unsigned depth,
                                    llvm::function_ref<bool(const Observation &)> is_wanted);

private:
  const SameCodeVariants &variants;
  std::unordered_map<uint64_t, std::vector<Observation>> by_address;
  std::unordered_map<uint64_t, uint64_t> visits;
  uint64_t stop_address = 0;
  uint64_t stop_count = 0;
};

/// Whether a location gives the same value whatever the machine's state.
bool is_constant(const Expression &location);

/// Sets the verdict on a whole variable: wrong if any field is, else unavailable if any is missing,
/// else right if any could be judged. `judge` gives the verdict on one field's value.
void judge_fields(Observation::View &view,
                  llvm::function_ref<Verdict(unsigned field, uint64_t bits)> judge);

} // namespace dwarfcov::verify
