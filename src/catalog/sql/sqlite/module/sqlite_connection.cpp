#include <sqlite3.h>

#include "catalog/sql/connection.h"

namespace lakelet::sql {
namespace {

using Handle = std::unique_ptr<sqlite3, decltype(&sqlite3_close_v2)>;
using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

class SqliteConnection final : public Connection {
 public:
  explicit SqliteConnection(const std::string& path) {
    sqlite3* opened = nullptr;
    const int status = sqlite3_open_v2(path.c_str(), &opened,
                                       SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
    database_.reset(opened);
    check(status);
    sqlite3_busy_timeout(opened, kLockWaitSeconds * 1000);
    // Deleting the journal is what commits, and only this level syncs the folder afterwards.
    run("PRAGMA synchronous = EXTRA", {});
  }

  Answer run(const std::string& text, const std::vector<std::string>& parameters) override {
    const Prepared& prepared = prepare(text);
    // A statement that is not reset keeps its lock.
    const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_reset)> running(prepared.statement.get(), &sqlite3_reset);
    sqlite3_stmt* statement = running.get();
    for (int slot = 0; const size_t number : prepared.parameter_of_slot) {
      const std::string& value = parameters.at(number);
      check(sqlite3_bind_text64(statement, ++slot, value.data(), value.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
    }
    Answer answer;
    while (check(sqlite3_step(statement)) == SQLITE_ROW) {
      Row& row = answer.rows.emplace_back();
      for (int column = 0; column < sqlite3_column_count(statement); ++column) {
        const auto* value = reinterpret_cast<const char*>(sqlite3_column_text(statement, column));
        row.emplace_back(value == nullptr ? "" : value, sqlite3_column_bytes(statement, column));
      }
    }
    answer.changed = sqlite3_changes64(database_.get());
    return answer;
  }

  // A writer that began as a reader could not wait for the lock without risking a deadlock.
  void begin(Access access) override { run(access == Access::kSnapshot ? "BEGIN" : "BEGIN IMMEDIATE", {}); }

  bool snapshot_blocks_writers() override { return run("PRAGMA journal_mode", {}).rows.at(0).at(0) != "wal"; }

  std::vector<Row> columns_of(const std::string& table) override {
    return run("SELECT lower(name) FROM pragma_table_info($1)", {table}).rows;
  }

 private:
  struct Prepared {
    Statement statement;
    // To SQLite "$2" is a name, and the slots go by first appearance. It finds a slot's name by a linear search.
    std::vector<size_t> parameter_of_slot{};
  };

  const Prepared& prepare(const std::string& text) {
    if (const auto known = statements_.find(text); known != statements_.end()) return known->second;
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v3(database_.get(), text.c_str(), -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr));
    Prepared prepared{.statement = Statement(statement, &sqlite3_finalize)};
    for (int slot = 1; slot <= sqlite3_bind_parameter_count(statement); ++slot)
      prepared.parameter_of_slot.push_back(std::stoul(sqlite3_bind_parameter_name(statement, slot) + 1) - 1);
    return statements_.emplace(text, std::move(prepared)).first->second;
  }

  int check(int status) const {
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return status;
    const bool is_broken = status == SQLITE_IOERR || status == SQLITE_NOMEM;
    throw Failure(is_broken ? Failure::Kind::kBroken : Failure::Kind::kRefused, sqlite3_errmsg(database_.get()));
  }

  Handle database_{nullptr, &sqlite3_close_v2};
  std::map<std::string, Prepared> statements_;
};

}  // namespace

void lakelet_connect(const Target& target, std::unique_ptr<Connection>& connection) {
  connection = std::make_unique<SqliteConnection>(target.address);
}

}  // namespace lakelet::sql
