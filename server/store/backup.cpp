#include "server/store/backup.h"

#include "server/store/damage.h"

#include "llvm/Support/FileSystem.h"

#include <fcntl.h>
#include <filesystem>
#include <unistd.h>

namespace dwarfcov {
namespace {

namespace fs = llvm::sys::fs;

void detach_from_original(Database &copy, DatabaseCopy &result) {
  Transaction tx = copy.write();
  // With the same id, the copy's workers would take the original's tickets from a shared broker.
  tx.execute("UPDATE server SET id = lower(hex(randomblob(8)))");
  // A backup in an older format has no such column, and gets these changes when it is restored.
  if (tx.find("SELECT 1 FROM pragma_table_info('tokens') WHERE name = 'suspended'")) {
    result.suspended_tokens = tx.execute("UPDATE tokens SET suspended = 1 WHERE revoked_time = 0");
    tx.execute("UPDATE projects SET was_public = 1, is_public = 0 WHERE is_public");
    for (Rows rows = tx.query("SELECT name FROM projects WHERE was_public"); rows.next();)
      result.hidden_projects.push_back(rows.text(0));
    tx.execute("INSERT INTO sqlite_sequence SELECT 'runs', 0"
               " WHERE NOT EXISTS (SELECT 1 FROM sqlite_sequence WHERE name = 'runs')");
    tx.execute("UPDATE sqlite_sequence SET seq = max(seq, unixepoch()) WHERE name = 'runs'");
  }
  tx.commit();
}

llvm::Error keep_synced(fs::TempFile &file, const std::string &name) {
  llvm::Error error =
      fsync(file.FD) != 0
          ? llvm::joinErrors(llvm::errorCodeToError(llvm::errnoAsErrorCode()), file.discard())
          : file.keep(name);
  if (error)
    return fail(ErrorKind::run_failed,
                "cannot write " + name + ": " + llvm::toString(std::move(error)));
  int directory = open(std::filesystem::absolute(name).parent_path().c_str(), O_RDONLY);
  fsync(directory);
  close(directory);
  return llvm::Error::success();
}

} // namespace

llvm::Expected<DatabaseCopy> copy_database(const std::string &source,
                                           const std::string &destination, bool restores) {
  if (!fs::exists(source))
    return fail(ErrorKind::not_found, source + ": no such database");
  // SQLite would apply a log that another database has left there to the copy.
  for (const char *suffix : {"", "-wal", "-journal"})
    if (fs::exists(destination + suffix))
      return llvm::createStringError(destination + suffix + " exists; move it away first");
  llvm::Expected<fs::TempFile> file = fs::TempFile::create(
      (std::filesystem::absolute(destination).parent_path() / ".dwarfcov-partial-%%%%%%").string(),
      fs::owner_read | fs::owner_write);
  if (!file)
    return fail(ErrorKind::run_failed,
                "cannot write " + destination + ": " + llvm::toString(file.takeError()));

  DatabaseCopy result;
  std::string damage;
  if (llvm::Error error = guard_store([&]() -> llvm::Error {
        llvm::Expected<std::unique_ptr<Database>> copy =
            Database::copy(source, file->TmpName, /*migrates=*/restores);
        if (!copy)
          return copy.takeError();
        detach_from_original(**copy, result);
        damage = llvm::toString(check_for_damage(**copy).takeError());
        return llvm::Error::success();
      })) {
    llvm::consumeError(file->discard());
    return within("cannot copy " + source + " to " + destination,
                  reclassify(std::move(error), ErrorKind::internal, ErrorKind::bad_input));
  }
  // A damaged copy is still worth having, but it must not be taken for an intact one.
  llvm::SmallString<128> name(destination);
  if (!damage.empty())
    fs::createUniquePath(destination + ".damaged-%%%%%%", name, /*MakeAbsolute=*/false);
  if (llvm::Error error = keep_synced(*file, name.str().str()))
    return error;
  if (!damage.empty())
    return fail(ErrorKind::run_failed,
                source + ": " + damage + ". The copy is kept as " + name + ".");
  result.bytes = std::filesystem::file_size(destination);
  return result;
}

} // namespace dwarfcov
