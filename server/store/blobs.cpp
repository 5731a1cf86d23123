#include "server/store/blobs.h"

#include "support/compression.h"
#include "support/digest.h"
#include "support/limits.h"

namespace dwarfcov {

PackedBlob pack_blob(std::string_view content) {
  return {digest_of(content), static_cast<int64_t>(content.size()), compress(content)};
}

int64_t store_blob(Transaction &tx, const PackedBlob &blob) {
  if (std::optional<int64_t> id = tx.find("SELECT id FROM blobs WHERE digest = ?", blob.digest)) {
    // This mends a damaged copy, for all the runs that share it.
    if (!blob.packed.empty())
      tx.execute("UPDATE blobs SET size = ?2, packed = ?3 WHERE id = ?1 AND"
                 " (size != ?2 OR packed != ?3)",
                 *id, blob.size, Bytes{blob.packed});
    return *id;
  }
  return tx.insert("INSERT INTO blobs (digest, size, packed) VALUES (?, ?, ?)", blob.digest,
                   blob.size, Bytes{blob.packed});
}

void store_upload(Transaction &tx, int64_t project, const PackedBlob &blob) {
  tx.execute("INSERT OR REPLACE INTO uploads VALUES (?, ?, unixepoch())", project,
             store_blob(tx, blob));
}

std::optional<int64_t> find_upload(Transaction &tx, const std::string &project,
                                   const std::string &digest) {
  return tx.find("SELECT blob FROM uploads WHERE project = (SELECT id FROM projects WHERE name = ?)"
                 " AND blob = (SELECT id FROM blobs WHERE digest = ?)",
                 project, digest);
}

llvm::Expected<std::string> load_blob(Transaction &tx, const std::string &digest) {
  Rows row = tx.query("SELECT size, packed FROM blobs WHERE digest = ?", digest);
  if (row.next())
    if (std::optional<std::string> content =
            decompress(row.text(1), std::min<size_t>(row.integer(0), limits::blob_bytes));
        content && digest_of(*content) == digest)
      return std::move(*content);
  return fail(ErrorKind::internal,
              "the database's copy of blob " + digest.substr(0, 12) +
                  " is missing or damaged; measure the commit again to mend it");
}

bool is_blob_intact(Transaction &tx, const std::string &digest) {
  return !llvm::errorToBool(load_blob(tx, digest).takeError());
}

llvm::Error require_upload(Transaction &tx, const std::string &project, const std::string &digest) {
  if (find_upload(tx, project, digest))
    return llvm::Error::success();
  return fail(ErrorKind::not_ready,
              "project '" + project + "' has not uploaded the blob '" + digest.substr(0, 64) + "'");
}

llvm::Error renew_upload(Transaction &tx, const std::string &project, const std::string &digest) {
  if (tx.execute("UPDATE uploads SET used_time = unixepoch() WHERE project = (SELECT id FROM"
                 " projects WHERE name = ?) AND blob = (SELECT id FROM blobs WHERE digest = ?)",
                 project, digest))
    return llvm::Error::success();
  return fail(ErrorKind::not_ready, "the blob '" + digest + "' has just expired; submit again");
}

} // namespace dwarfcov
