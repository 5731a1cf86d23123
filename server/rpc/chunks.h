// Splits content that may be too large for one gRPC message into a stream of chunks.
#pragma once

#include <grpcpp/support/sync_stream.h>
#include <string_view>

namespace dwarfcov {

/// A chunk stays well under gRPC's limit of 4 MiB for a message.
constexpr size_t chunk_bytes = size_t{1} << 20;
/// nginx by default refuses a call that sends more than 1 MiB in all, so a client stays below this.
constexpr size_t bytes_per_call = size_t{900} << 10;
constexpr size_t digests_per_call = 10'000;

/// Writes `content`, even if it is empty, as the data of copies of `chunk`, with `mark_last`
/// applied to the last. Returns false if the stream has ended. With `ends_stream`, the end goes
/// in the same packet.
template <typename Writer, typename Chunk, typename Mark>
bool write_chunks(Writer &writer, Chunk chunk, std::string_view content, Mark mark_last,
                  bool ends_stream = false) {
  do {
    chunk.set_data(std::string(content.substr(0, chunk_bytes)));
    content.remove_prefix(chunk.data().size());
    if (content.empty())
      mark_last(chunk);
    grpc::WriteOptions options;
    if (!writer.Write(chunk, content.empty() && ends_stream ? options.set_last_message() : options))
      return false;
  } while (!content.empty());
  return true;
}

} // namespace dwarfcov
