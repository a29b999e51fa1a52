#include <algorithm>
#include <limits>
#include <set>
#include <unordered_map>

#include "ingest/mysql/module/catalog.h"
#include "ingest/mysql/module/server.h"
#include "ingest/mysql/statements.h"
#include "ingest/replication/database_source.h"
#include "model/error.h"
#include "model/text.h"

namespace lakelet::ingest::mysql {
namespace {

constexpr uint32_t kFirstOffset = 4;  // past a file's magic number

const Table& table_of(const FollowedTable& followed) { return static_cast<const Table&>(followed.table()); }

bool starts_as(const SourceTable& table, const Statement::AddedColumn& added) {
  return std::ranges::any_of(table.columns, [&](const SourceColumn& column) {
    return column.name == added.name && column.has_known_start && column.earlier_value == added.value;
  });
}

class MysqlSource final : public DatabaseSource {
 public:
  explicit MysqlSource(const SourceOptions& options)
      : DatabaseSource("mysql", options, Selection(options.address, options.address.path, false)) {
    Connection::check_settings(options.address, selection().other_settings());
  }

 private:
  // A table of the open transaction.
  struct MappedTable {
    FollowedTable* followed = nullptr;
    std::vector<LoggedColumn> columns{};
  };

  enum class Transaction : uint8_t { kNone, kOneStatement, kOpen, kOpenXa };

  std::unique_ptr<Connection> open() {
    return std::make_unique<Connection>(options().address, selection().other_settings());
  }

  void connect() override {
    queries_ = open();
    catalog_.emplace(*queries_, selection());
  }

  void check_log() override {
    std::vector<std::string> databases;
    for (const TableName& table : selection().named()) databases.push_back(table.schema);
    if (databases.empty()) databases.push_back(options().address.path);
    check_log_settings(*queries_, options().address, databases);
    origin_ = fingerprint(queries_->query("SELECT @@server_uuid").at(0)[0]);
    // Only asking for the log shows the right to read it, which should not come out after a long copy.
    open_log(end_of_log(*queries_))->next_event();
  }

  int64_t origin() const override { return origin_; }

  [[noreturn]] void fail_as_lost(const FollowedTable& followed) override {
    fail(ErrorKind::kNotFound,
         "{} is not the server in whose binary log {} has its position. Connect to that one, or copy the table again "
         "with --resnapshot",
         options().address.shown, followed.feed().name());
  }

  SourceTables describe() override { return catalog_->describe(); }

  // Writers wait from the lock until the snapshot and its position are taken, which is a few round trips.
  int64_t begin_snapshot(std::vector<FollowedTable*>& tables) override {
    std::unique_ptr<Connection> locker = options().snapshot_only ? nullptr : lock(tables);
    queries_->query("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
    queries_->query("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY");
    const int64_t position = locker ? end_of_log(*locker) : 0;
    for (const FollowedTable* table : tables) queries_->query("SELECT 1 FROM " + table_of(*table).sql() + " LIMIT 0");
    return position;
  }

  // Tables are locked one at a time, since holding one while waiting for another could deadlock a writer.
  std::unique_ptr<Connection> lock(std::vector<FollowedTable*>& tables) {
    std::unique_ptr<Connection> locker = open();
    locker->query("SET lock_wait_timeout = 3");
    if (locker->try_to("FLUSH TABLES WITH READ LOCK")) return locker;
    tables.resize(1);
    if (locker->try_to("LOCK TABLES " + table_of(*tables.front()).sql() + " READ")) return locker;
    fail(ErrorKind::kInvalid,
         "A consistent copy of {} needs a short lock. GRANT RELOAD ON *.*, or LOCK TABLES on its database, to the user",
         tables.front()->table().name.text());
  }

  void copy_rows(FollowedTable& followed) override {
    const Table& table = table_of(followed);
    std::vector<std::string> columns;
    for (size_t index = 0; index < table.columns.size(); ++index) {
      const SourceColumn& column = table.columns[index];
      columns.push_back(column.is_excluded ? "NULL"
                                           : select_expression(in_quotes(column.name, '`'), table.types[index]));
    }
    queries_->for_each_row(format_text("SELECT {} FROM {}", join(columns, ", "), table.sql()),
                           [&](std::span<const Cell> row) {
                             followed.insert(row);
                             sink().poll();
                           });
  }

  void end_snapshot() override { queries_->query("COMMIT"); }

  Backlog backlog(int64_t position) override {
    if (position == 0) return {};
    int64_t bytes = 0;
    for (const LogFile& file : log_files(*queries_)) {
      bytes += std::max<int64_t>(file.end - std::max(file.start, position), 0);
    }
    return {.bytes = bytes};
  }

  std::unique_ptr<Connection> open_log(int64_t start) {
    const std::vector<LogFile> files = log_files(*queries_);
    const auto file =
        std::ranges::find_if(files, [&](const LogFile& one) { return one.start <= start && start <= one.end; });
    if (file == files.end()) {
      fail(ErrorKind::kNotFound,
           "{} has purged or reset its binary log at file {}, offset {}, so changes are lost. Copy the tables again "
           "with "
           "--resnapshot, and raise binlog_expire_logs_seconds",
           options().address.shown, file_of(start), offset_of(start));
    }
    std::unique_ptr<Connection> log = open();
    // Naming any checksum says that the reader knows of them. The heartbeats, every 50 ms, keep a read from blocking.
    log->query(
        "SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', "
        "@master_heartbeat_period = 50000000, @source_heartbeat_period = 50000000");
    // The request has 32 bits for the offset. The server ends an older reader of the same id.
    const bool fits = offset_of(start) <= std::numeric_limits<uint32_t>::max();
    log->start_log(file->name, fits ? offset_of(start) : kFirstOffset, log->id() | 0x4C000000U);
    return log;
  }

  bool follow(int64_t start) override {
    if (end_ == 0) end_ = end_of_log(*queries_);
    const std::unique_ptr<Connection> log = open_log(start);
    pass(start);
    has_checksums_ = false;
    end_transaction();
    while (transaction_ != Transaction::kNone || !must_pause()) {
      if (transaction_ == Transaction::kNone && options().once && passed() >= end_) return true;
      const Event event = parse_event(log->next_event(), has_checksums_);
      sink().poll();
      if (event.type == EventType::kHeartbeat || event.type == EventType::kHeartbeatV2) continue;
      advance(event);
      handle(event);
      // The statement stays ahead of the stored position until its copy is committed.
      if (needs_copy_) return needs_copy_ = false;
      if (transaction_ == Transaction::kNone) pass(position_);
    }
    return false;
  }

  void advance(const Event& event) {
    if (event.type == EventType::kRotate) {
      const Rotation rotation = parse_rotation(event);
      position_ = position_of(rotation.file, rotation.offset);
      // A crash may have cut the last file short within a transaction.
      if (transaction_ != Transaction::kNone && !changed_.empty())
        refuse(**changed_.begin(), "a transaction has no end");
      end_transaction();
      if (file_of(position_) > file_of(passed())) {
        // Or an idle table would keep a position in a file that is about to be purged.
        pass(position_);
        sink().store_positions();
      }
    } else if (event.end != 0) {
      // Offsets wrap at 32 bits.
      position_ += static_cast<uint32_t>(event.end - static_cast<uint32_t>(position_));
    }
  }

  void handle(const Event& event) {
    if (holds_rows(event.type)) return apply(parse_rows(event));
    switch (event.type) {
      case EventType::kFormatDescription:
        has_checksums_ = announces_checksums(event);
        return;
      case EventType::kGtid:
      case EventType::kAnonymousGtid:
      case EventType::kTaggedGtid:
        transaction_ = Transaction::kOneStatement;
        return sink().set_time(commit_micros(event));
      case EventType::kQuery:
      case EventType::kExecuteLoadQuery: {
        const Query query = parse_query(event);
        Statement statement = classify(catalog_->to_utf8(query.text, query.collation), query.database);
        // CREATE TABLE IF NOT EXISTS is logged even when it does nothing.
        if (statement.kind == Statement::Kind::kCreateIfAbsent && query.has_changed_catalog) {
          statement.kind = Statement::Kind::kRedefine;
        }
        return apply(statement);
      }
      case EventType::kTableMap:
        return map_table(parse_table_map(event));
      case EventType::kXid:
      case EventType::kXaPrepare:
        return end_transaction();
      case EventType::kTransactionPayload:
        return unpack_transaction(event, [this](const Event& inner) { handle(inner); });
      case EventType::kIncident:
        for (auto& [name, table] : followed()) {
          if (lacks_event(table)) refuse(table, "the server notes that it failed to log some changes");
        }
        return end_transaction();
      default:
        return;
    }
  }

  void end_transaction() {
    transaction_ = Transaction::kNone;
    mapped_.clear();
    changed_.clear();
  }

  bool lacks_event(const FollowedTable& table) const { return position_ > table.position; }

  [[noreturn]] void refuse(const FollowedTable& table, std::string_view cause) const {
    fail(ErrorKind::kUnsupported,
         "Cannot follow {} past file {}, offset {} of the binary log: {}. Copy it again with --resnapshot",
         table.table().name.text(), file_of(position_), offset_of(position_), cause);
  }

  void map_table(const TableMap& map) {
    mapped_.erase(map.id);
    if (!selection().includes(map.name)) return;
    const auto found = followed().find(selection().lake_name(map.name));
    if (found == followed().end() || !lacks_event(found->second)) return;
    FollowedTable& table = found->second;
    std::vector<LoggedColumn> columns = parse_columns(map);
    if (!table_of(table).reads(columns)) review();
    if (!table.is_stale && !table_of(table).reads(columns))
      refuse(table, "its rows have other columns than this user can see");
    mapped_[map.id] = {.followed = &table, .columns = std::move(columns)};
  }

  void apply(const Rows& rows) {
    const auto found = mapped_.find(rows.table_id);
    if (found == mapped_.end()) return;
    FollowedTable& table = *found->second.followed;
    const std::vector<LoggedColumn>& columns = found->second.columns;
    if (table.is_stale) {
      fail(ErrorKind::kUnavailable, "{} was altered, and will be copied again", table.table().name.text());
    }
    if (rows.column_count != columns.size()) ByteReader::damaged("a row has the wrong length");
    if (!rows.is_whole)
      refuse(table, "a session with its own binlog_row_image or binlog_row_value_options wrote part of a row");
    if (transaction_ == Transaction::kOpenXa) refuse(table, "an XA transaction is logged before its outcome is known");
    changed_.insert(&table);
    for (ByteReader in(rows.images); !in.at_end();) {
      if (rows.kind != Rows::Kind::kInsert) read_image(in, columns, table_of(table).types, before_);
      if (rows.kind != Rows::Kind::kDelete) read_image(in, columns, table_of(table).types, after_);
      if (rows.kind == Rows::Kind::kInsert) table.insert(after_.cells);
      if (rows.kind == Rows::Kind::kUpdate) table.update(before_.cells, after_.cells);
      if (rows.kind == Rows::Kind::kDelete) table.remove(before_.cells);
    }
  }

  void apply(const Statement& statement) {
    using Kind = Statement::Kind;
    if (statement.kind == Kind::kBegin || statement.kind == Kind::kBeginXa) {
      transaction_ = statement.kind == Kind::kBegin ? Transaction::kOpen : Transaction::kOpenXa;
      return;
    }
    if (statement.kind == Kind::kRollback && !changed_.empty()) {
      refuse(**changed_.begin(), "a transaction that also wrote a table outside InnoDB rolled back logged rows");
    }
    for (auto& [name, table] : followed()) {
      const auto names_it = [&](const TableName& written) { return catalog_->is_named(table.table().name, written); };
      if (lacks_event(table) && std::ranges::any_of(statement.tables, names_it)) apply(statement, table);
    }
    if (statement.opens_transaction) {
      if (transaction_ != Transaction::kOpenXa) transaction_ = Transaction::kOpen;
    } else if (statement.kind == Kind::kEnd || statement.kind == Kind::kRollback ||
               transaction_ == Transaction::kOneStatement) {
      end_transaction();
    }
  }

  void apply(const Statement& statement, FollowedTable& table) {
    switch (statement.kind) {
      case Statement::Kind::kTruncate:
        return table.feed().truncate();
      case Statement::Kind::kWrite:
        refuse(table, "a session with its own binlog_format logged a statement in place of its rows");
      case Statement::Kind::kAddColumns:
        await_definition(table);
        review();
        for (const Statement::AddedColumn& added : statement.added) table.is_stale |= !starts_as(table.table(), added);
        break;
      case Statement::Kind::kRedefine:
        await_definition(table);
        table.is_stale = true;
        break;
      default:
        break;
    }
    needs_copy_ |= table.is_stale;
  }

  // A statement is sent a moment before the catalog shows what it did. It holds the table's lock until then.
  void await_definition(const FollowedTable& table) {
    try {
      queries_->query("SELECT 1 FROM " + table_of(table).sql() + " LIMIT 0");
    } catch (const Error&) {
      // The table may be gone. Any other fault shows at the next query.
    }
  }

  std::unique_ptr<Connection> queries_;
  std::optional<Catalog> catalog_;
  int64_t origin_ = 0;

  int64_t position_ = 0;  // the end of the event in hand
  int64_t end_ = 0;       // where --once stops
  bool has_checksums_ = false;
  bool needs_copy_ = false;
  Transaction transaction_ = Transaction::kNone;
  std::unordered_map<uint64_t, MappedTable> mapped_;
  std::set<FollowedTable*> changed_;
  Image before_;
  Image after_;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] void lakelet_open_source(const SourceOptions& options,
                                                                   std::unique_ptr<Source>& source) {
  source = std::make_unique<MysqlSource>(options);
}

}  // namespace lakelet::ingest::mysql
