// A worker's calls about one job. Those that move data wait out a server that is down or full,
// until `stop`: a finished compile is worth keeping.
#pragma once

#include "dwarfcov/v1/worker.grpc.pb.h"
#include "server/rpc/remote.h"
#include "support/lru_cache.h"

#include <map>
#include <stop_token>

namespace dwarfcov {

/// The files that a worker has fetched, by digest.
using BlobCache = LruCache<std::string>;
using Files = std::map<std::string, BlobCache::Pointer>;

/// In bytes, with the digests and nodes that it takes to keep a file.
inline size_t cost_in_cache(const std::string &content) { return content.size() + 400; }

struct JobCalls {
  llvm::Error take(v1::TakeJobResponse &response) const;
  /// Every file of `plan`, by digest, from the cache where it can.
  llvm::Error fetch(const v1::Plan &plan, BlobCache &cache, Files &files) const;
  llvm::Error finish(const v1::JobOutput &output) const;
  /// If this fails, the lease runs out instead.
  void release(const std::string &fault, bool killed) const;

  const Remote &remote;
  v1::Workers::Stub &stub;
  v1::JobRequest request;
  std::stop_token stop;
};

} // namespace dwarfcov
