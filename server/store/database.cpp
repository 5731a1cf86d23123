#include "server/store/database.h"

#include "schema/migrations.h"
#include "support/error.h"

#include "llvm/Support/xxhash.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <filesystem>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unordered_map>

namespace dwarfcov {
namespace {

constexpr int application_id = 0x44436f76; // "DCov"
constexpr int busy_timeout_ms = 60'000;
constexpr size_t idle_connections = 8;

/// Returns the file's format, which is 0 for a new one.
llvm::Expected<size_t> check_format(SQLite::Database &db) {
  SQLite::Statement header(db, "SELECT application_id, user_version, (SELECT count(*) FROM "
                               "sqlite_schema) FROM pragma_application_id, pragma_user_version");
  header.executeStep();
  size_t format = header.getColumn(1).getUInt();
  if ((header.getColumn(0).getInt() != application_id && header.getColumn(2).getInt() != 0) ||
      (format != 0 && format < first_format))
    return llvm::createStringError("it is another program's database");
  if (format > current_format())
    return llvm::createStringError("it has format %zu, from a newer dwarfcov, and this one reads "
                                   "up to format %zu; upgrade dwarfcov",
                                   format, current_format());
  return format;
}

/// Retries by hand: when two processes switch a new file at once, SQLite avoids a deadlock by
/// failing one of them without waiting.
void enter_wal_mode(SQLite::Database &db) {
  for (int waited_ms = 0;
       db.tryExec("PRAGMA journal_mode = WAL") == SQLITE_BUSY && waited_ms < busy_timeout_ms;)
    waited_ms += sqlite3_sleep(10);
}

/// The SQL function xxh3(BLOB), which gives the checksums of stored messages.
void xxh3_in_sql(sqlite3_context *context, int, sqlite3_value **arguments) {
  const auto *bytes = static_cast<const uint8_t *>(sqlite3_value_blob(arguments[0]));
  size_t size = sqlite3_value_bytes(arguments[0]);
  sqlite3_result_int64(context, llvm::xxh3_64bits(llvm::ArrayRef(bytes, size)));
}

} // namespace

struct SqliteConnection {
  explicit SqliteConnection(const std::string &path)
      : db(path, SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE | SQLite::OPEN_NOMUTEX,
           busy_timeout_ms) {
    db.exec("PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
            " PRAGMA journal_size_limit = 67108864; PRAGMA wal_autocheckpoint = 4000");
    db.createFunction("xxh3", 1, /*abDeterministic=*/true, nullptr, xxh3_in_sql);
  }
  SQLite::Database db;
  std::unordered_map<const char *, SQLite::Statement> statements;
};

Rows::~Rows() { statement.tryReset(); }

bool Rows::next() { return statement.executeStep(); }

int64_t Rows::integer(int column) const { return statement.getColumn(column).getInt64(); }

std::string Rows::text(int column) const { return statement.getColumn(column).getString(); }

Transaction::Transaction(Database &database, bool writes, Viewer viewer)
    : viewer(std::move(viewer)), database(database) {
  if (writes) {
    write_lock = std::unique_lock(database.writer);
    connection = std::move(database.writing_connection);
  } else if (std::scoped_lock lock(database.pool_mutex); !database.pool.empty()) {
    connection = std::move(database.pool.back());
    database.pool.pop_back();
  }
  if (!connection)
    connection = std::make_unique<SqliteConnection>(database.path);
  connection->db.exec(writes ? "BEGIN IMMEDIATE" : "BEGIN");
}

Transaction::~Transaction() {
  if (!connection || connection->db.tryExec("ROLLBACK") != SQLITE_OK)
    return;
  if (write_lock)
    database.writing_connection = std::move(connection);
  else if (std::scoped_lock lock(database.pool_mutex); database.pool.size() < idle_connections)
    database.pool.push_back(std::move(connection));
}

void Transaction::commit() {
  connection->db.exec("COMMIT");
  database.writing_connection = std::move(connection);
  write_lock = {};
}

Rows Transaction::bind(const char *sql, std::initializer_list<SqlValue> values) {
  SQLite::Statement &statement =
      connection->statements.try_emplace(sql, connection->db, sql).first->second;
  int position = 0;
  for (const SqlValue &value : values) {
    ++position;
    if (const auto *integer = std::get_if<int64_t>(&value))
      statement.bind(position, *integer);
    else if (const auto *text = std::get_if<std::string_view>(&value))
      statement.bind(position, std::string(*text));
    else if (const auto *bytes = std::get_if<Bytes>(&value))
      statement.bind(position, bytes->data.data(), bytes->data.size());
    else
      statement.bind(position);
  }
  return Rows(statement);
}

int Transaction::changes() const { return connection->db.getChanges(); }

int64_t Transaction::last_id() const { return connection->db.getLastInsertRowid(); }

Database::Database(std::string path) : path(std::move(path)) {}

Database::~Database() = default;

llvm::Error Database::migrate(bool for_use) {
  writing_connection = std::make_unique<SqliteConnection>(path);
  SQLite::Database &db = writing_connection->db;
  llvm::Expected<size_t> format = check_format(db);
  if (!format)
    return format.takeError();
  if (for_use)
    enter_wal_mode(db);
  if (*format == current_format())
    return llvm::Error::success();

  Transaction tx = write();
  format = check_format(db); // Another process may have got here first.
  if (!format)
    return format.takeError();
  for (const char *migration : migrations().subspan(*format == 0 ? 0 : *format - first_format + 1))
    db.exec(migration);
  db.exec("PRAGMA application_id = " + std::to_string(application_id) +
          "; PRAGMA user_version = " + std::to_string(current_format()));
  tx.commit();
  return llvm::Error::success();
}

llvm::Expected<std::unique_ptr<Database>> Database::open(const std::string &path, bool create) {
  // The path is made absolute, so that SQLite never takes it for ":memory:" or a URI.
  std::filesystem::path file = std::filesystem::absolute(path);
  std::error_code ignored;
  if (create) {
    std::filesystem::create_directories(file.parent_path(), ignored);
    mknod(file.c_str(), S_IFREG | 0600, 0); // It holds sources. SQLite would let everyone read it.
  } else if (!std::filesystem::exists(file, ignored)) {
    return fail(ErrorKind::not_found, path + ": no such database; nothing has been measured there");
  }

  std::unique_ptr<Database> database(new Database(file));
  if (llvm::Error error = guard_store([&] { return database->migrate(/*for_use=*/true); }))
    return within(path, reclassify(std::move(error), ErrorKind::internal, ErrorKind::bad_input));
  return database;
}

llvm::Expected<std::unique_ptr<Database>>
Database::copy(const std::string &source, const std::string &destination, bool migrates) {
  SQLite::Database original(std::filesystem::absolute(source), SQLite::OPEN_READONLY,
                            busy_timeout_ms);
  llvm::Expected<size_t> format = check_format(original);
  if (!format)
    return format.takeError();
  if (*format == 0)
    return llvm::createStringError("it is empty");
  SQLite::Statement vacuum(original, "VACUUM INTO ?");
  vacuum.bind(1, destination);
  vacuum.exec();
  std::unique_ptr<Database> copy(new Database(destination));
  if (migrates)
    if (llvm::Error error = copy->migrate(/*for_use=*/false))
      return error;
  return copy;
}

llvm::Error Database::erase_deleted() {
  return guard_store([&]() -> llvm::Error {
    std::scoped_lock lock(writer);
    SqliteConnection connection(path);
    connection.db.exec("VACUUM");
    if (connection.db.execAndGet("PRAGMA wal_checkpoint(TRUNCATE)").getInt() != 0)
      return fail(ErrorKind::run_failed, "another process is still reading the database");
    return llvm::Error::success();
  });
}

llvm::Error guard_store(llvm::function_ref<llvm::Error()> work) {
  try {
    return work();
  } catch (const SQLite::Exception &error) {
    int code = error.getErrorCode() & 0xff;
    return fail(code == SQLITE_FULL   ? ErrorKind::busy
                : code == SQLITE_BUSY ? ErrorKind::unavailable
                                      : ErrorKind::internal,
                llvm::Twine("database error: ") + error.what());
  }
}

} // namespace dwarfcov
