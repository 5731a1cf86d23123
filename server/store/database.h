// The SQLite file: one writer at a time, and any number of readers, each on a snapshot.
//
//   Transaction tx = database.write();
//   int64_t id = tx.insert("INSERT INTO projects (name) VALUES (?)", name);
//   tx.commit(); // Dropping tx instead rolls back.
//
// Statements throw when SQLite fails. Code that starts a transaction runs under guard_store,
// which turns that into an error.
#pragma once

#include "server/store/viewer.h"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <memory>
#include <mutex>
#include <optional>
#include <variant>
#include <vector>

namespace SQLite {
class Statement;
}

namespace dwarfcov {

struct Bytes {
  std::string_view data;
};
using SqlValue = std::variant<std::nullptr_t, int64_t, std::string_view, Bytes>;

class Rows {
public:
  explicit Rows(SQLite::Statement &statement) : statement(statement) {}
  Rows(const Rows &) = delete;
  ~Rows();

  bool next();
  int64_t integer(int column) const;
  /// Reads a column of text or a blob.
  std::string text(int column) const;

private:
  SQLite::Statement &statement;
};

class Database;
struct SqliteConnection;

class Transaction {
public:
  Transaction(const Transaction &) = delete;
  ~Transaction();

  /// `sql` is a literal, prepared once. Its previous rows must have been dropped.
  template <typename... Values> Rows query(const char *sql, const Values &...values) {
    return bind(sql, {SqlValue(values)...});
  }
  /// Returns the first column of the first row, if there is one.
  template <typename... Values>
  std::optional<int64_t> find(const char *sql, const Values &...values) {
    Rows rows = query(sql, values...);
    return rows.next() ? std::optional(rows.integer(0)) : std::nullopt;
  }
  /// Returns the first column of every row.
  template <typename... Values>
  std::vector<int64_t> find_all(const char *sql, const Values &...values) {
    std::vector<int64_t> all;
    for (Rows rows = query(sql, values...); rows.next();)
      all.push_back(rows.integer(0));
    return all;
  }
  /// Returns how many rows changed.
  template <typename... Values> int execute(const char *sql, const Values &...values) {
    query(sql, values...).next();
    return changes();
  }
  /// Returns the new row's id.
  template <typename... Values> int64_t insert(const char *sql, const Values &...values) {
    execute(sql, values...);
    return last_id();
  }

  /// Ends the transaction. All its Rows must have been dropped.
  void commit();

  const Viewer viewer;

private:
  friend class Database;
  Transaction(Database &database, bool writes, Viewer viewer);
  Rows bind(const char *sql, std::initializer_list<SqlValue> values);
  int changes() const;
  int64_t last_id() const;

  Database &database;
  std::unique_lock<std::mutex> write_lock;
  std::unique_ptr<SqliteConnection> connection;
};

class Database {
public:
  /// Brings an older file up to date, and refuses a newer or foreign one without touching it.
  static llvm::Expected<std::unique_ptr<Database>> open(const std::string &path, bool create);
  /// Writes one snapshot of `source`, which may be in use, to the empty file `destination`, and
  /// opens that without a write-ahead log. It keeps its format unless `migrates`.
  static llvm::Expected<std::unique_ptr<Database>>
  copy(const std::string &source, const std::string &destination, bool migrates);
  ~Database();

  Transaction read(Viewer viewer = {}) { return {*this, false, std::move(viewer)}; }
  Transaction write(Viewer viewer = {}) { return {*this, true, std::move(viewer)}; }

  /// Writes the file anew and empties its log, so that no byte of a deleted row is left in either.
  llvm::Error erase_deleted();

private:
  friend class Transaction;
  explicit Database(std::string path);
  /// A database `for_use` gets a write-ahead log. A backup has none, so that it is one file.
  llvm::Error migrate(bool for_use);

  std::string path;
  std::mutex writer;
  /// The writer has its own connection, since one drops its cache whenever another has written.
  std::unique_ptr<SqliteConnection> writing_connection;
  std::mutex pool_mutex;
  std::vector<std::unique_ptr<SqliteConnection>> pool;
};

/// Runs `work`, and turns an exception from SQLite into an error.
llvm::Error guard_store(llvm::function_ref<llvm::Error()> work);

} // namespace dwarfcov
