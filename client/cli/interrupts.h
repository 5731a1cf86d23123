// Lets a command tidy up after SIGINT or SIGTERM. A second signal ends the process at once.
#pragma once

#include <stop_token>
#include <thread>

namespace dwarfcov {

class Interrupts {
public:
  /// Construct this before any other thread starts, since threads inherit the signal mask.
  Interrupts();
  ~Interrupts();

  std::stop_token token() const { return interrupted.get_token(); }

private:
  std::stop_source interrupted;
  std::jthread listener;
};

} // namespace dwarfcov
