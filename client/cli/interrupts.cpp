#include "client/cli/interrupts.h"

#include <csignal>
#include <unistd.h>

namespace dwarfcov {

Interrupts::Interrupts() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  listener = std::jthread([this, signals](const std::stop_token &done) {
    for (int signal = 0; sigwait(&signals, &signal) == 0 && !done.stop_requested();)
      if (!interrupted.request_stop())
        _exit(128 + signal);
  });
}

Interrupts::~Interrupts() {
  listener.request_stop();
  pthread_kill(listener.native_handle(), SIGINT);
}

} // namespace dwarfcov
