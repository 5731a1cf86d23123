// Inflates a zlib section on a thread of its own, so that its first bytes can be read long before
// the last are there. Only one thread can inflate a stream, and for .debug_info that would
// otherwise take a third of the whole run, with every other core idle.
//
// The checksum comes last, so what is read early may yet turn out to be damaged. Whoever reads it
// must wait for the whole section before showing any result.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <atomic>
#include <functional>
#include <thread>

struct inflate_state;

namespace dwarfcov {

class StreamedSection {
public:
  /// `stored` must inflate to exactly the size of `destination`, which must not be empty.
  /// `on_consumed` is told now and then how much of `stored` is no longer needed.
  StreamedSection(std::string name, llvm::StringRef stored, llvm::MutableArrayRef<char> destination,
                  std::function<void(llvm::StringRef)> on_consumed);
  ~StreamedSection();

  /// Waits for the first `bytes`, and returns how many are there. Throws if the section is corrupt.
  /// The last byte is held back until the checksum has matched.
  size_t wait_for(size_t bytes) const;

private:
  static constexpr size_t corrupt = SIZE_MAX;

  bool inflate(const std::stop_token &stop);
  void publish(size_t bytes);

  std::string name;
  llvm::StringRef stored;
  llvm::MutableArrayRef<char> destination;
  std::function<void(llvm::StringRef)> on_consumed;
  std::unique_ptr<inflate_state> state;
  std::atomic<size_t> ready_bytes = 0;
  /// This comes last, so that it ends before the other members do.
  std::jthread thread;
};

} // namespace dwarfcov
