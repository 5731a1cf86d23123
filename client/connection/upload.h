// Sends the service the blobs that a project lacks.
#pragma once

#include "client/connection/connection.h"

namespace dwarfcov {

struct Upload {
  std::string digest;
  /// The file that holds the blob. If this is empty, `content` is the blob.
  std::string path;
  std::string content;
};

/// The server keeps the blobs that came before a broken connection, so each try has less to send.
llvm::Error upload_missing(Connection &connection, const std::string &project,
                           const std::vector<Upload> &uploads);

} // namespace dwarfcov
