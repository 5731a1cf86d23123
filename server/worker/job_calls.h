// A worker's calls about one job. The calls that move data are retried until `stop` while the
// server is down or full, since a finished compile is worth keeping.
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

/// The bytes that a cached file takes, including its digest and the cache's nodes.
inline size_t cost_in_cache(const std::string &content) { return content.size() + 400; }

struct JobCalls {
  llvm::Error take(v1::TakeJobResponse &response) const;
  /// Puts every file of `plan` into `files`, and asks the server only for those not in `cache`.
  llvm::Error fetch(const v1::Plan &plan, BlobCache &cache, Files &files) const;
  llvm::Error finish(const v1::JobOutput &output) const;
  /// Gives the job back to the server. If this call fails, the lease runs out instead.
  void release(const std::string &fault, bool killed) const;

  const Remote &remote;
  v1::Workers::Stub &stub;
  v1::JobRequest request;
  std::stop_token stop;
};

} // namespace dwarfcov
