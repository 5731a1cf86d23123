#include "metrics/object/streamed_section.h"

#include "metrics/object/read_error.h"

#include <isa-l/igzip_lib.h>

namespace dwarfcov {
namespace {

/// Each step copies 32 KiB of history, and may wake a reader.
constexpr size_t step_bytes = size_t{512} << 10;
constexpr size_t report_bytes = size_t{4} << 20;

} // namespace

StreamedSection::StreamedSection(std::string name, llvm::StringRef stored,
                                 llvm::MutableArrayRef<char> destination,
                                 std::function<void(llvm::StringRef)> on_consumed)
    : name(std::move(name)), stored(stored), destination(destination),
      on_consumed(std::move(on_consumed)), state(std::make_unique<inflate_state>()),
      thread([this](const std::stop_token &stop) {
        publish(inflate(stop) ? this->destination.size() : corrupt);
      }) {}

StreamedSection::~StreamedSection() = default;

bool StreamedSection::inflate(const std::stop_token &stop) {
  isal_inflate_init(state.get());
  state->crc_flag = ISAL_ZLIB;
  size_t read = 0, reported = 0, written = 0;
  while (state->block_state != ISAL_BLOCK_FINISH) {
    size_t offered = std::min(stored.size() - read, 2 * step_bytes);
    size_t room = std::min(destination.size() - written, step_bytes);
    state->next_in = const_cast<uint8_t *>(stored.bytes_begin() + read);
    state->avail_in = offered;
    state->next_out = reinterpret_cast<uint8_t *>(destination.data() + written);
    state->avail_out = room;
    if (stop.stop_requested() || isal_inflate(state.get()) != ISAL_DECOMP_OK)
      return false;
    // A stream that is cut short, or longer than its header says, comes to a standstill.
    if (state->avail_in == offered && state->avail_out == room &&
        state->block_state != ISAL_BLOCK_FINISH)
      return false;
    read += offered - state->avail_in;
    if (read - reported >= report_bytes || state->block_state == ISAL_BLOCK_FINISH)
      on_consumed(stored.take_front(reported = read));
    written += room - state->avail_out;
    publish(std::min(written, destination.size() - 1));
  }
  return written == destination.size();
}

void StreamedSection::publish(size_t bytes) {
  ready_bytes = bytes;
  ready_bytes.notify_all();
}

size_t StreamedSection::wait_for(size_t bytes) const {
  size_t ready = ready_bytes;
  for (; ready < std::min(bytes, destination.size()); ready = ready_bytes)
    ready_bytes.wait(ready);
  if (ready == corrupt)
    throw_corrupt_compression(name);
  return ready;
}

} // namespace dwarfcov
