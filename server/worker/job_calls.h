// A worker's calls about one job. Those that move data wait out a server that is down or full,
// until `stop`: a finished compile is worth keeping.
#pragma once

#include "dwarfcov/v1/worker.grpc.pb.h"
#include "server/rpc/remote.h"
#include "server/worker/blob_cache.h"

#include <map>
#include <stop_token>

namespace dwarfcov {

using Files = std::map<std::string, BlobCache::Content>;

struct JobCalls {
  grpc::Status take(v1::TakeJobResponse &response) const;
  /// Every file of `plan`, by digest, from the cache where it can.
  grpc::Status fetch(const v1::Plan &plan, BlobCache &cache, Files &files) const;
  grpc::Status finish(const v1::JobOutput &output) const;
  /// If this fails, the lease runs out instead.
  void release(const std::string &fault, bool killed) const;

  const Remote &remote;
  v1::Workers::Stub &stub;
  v1::JobRequest request;
  std::stop_token stop;
};

} // namespace dwarfcov
