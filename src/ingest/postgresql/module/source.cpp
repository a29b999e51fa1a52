#include <algorithm>
#include <unordered_map>
#include <utility>

#include "ingest/postgresql/messages.h"
#include "ingest/postgresql/module/subscription.h"
#include "ingest/replication/byte_reader.h"
#include "ingest/replication/database_source.h"
#include "model/error.h"
#include "model/text.h"

namespace lakelet::ingest::postgresql {
namespace {

using Kind = Message::Kind;

constexpr std::chrono::milliseconds kStatusPeriod{500};

// A commit that has not been flushed yet would never be sent. One more commit makes the server flush them all.
constexpr const char* kEndOfLog = R"(
SELECT lsn, CASE WHEN lsn > pg_current_wal_flush_lsn() THEN txid_current() END FROM pg_current_wal_insert_lsn() lsn)";

// A transaction is sent a moment before the catalog shows what it did. This gives a row until then.
constexpr const char* kAwaitTransaction = R"(
SELECT pg_sleep(0.01) FROM pg_locks WHERE transactionid = $1::xid AND mode = 'ExclusiveLock' AND granted)";

const Table& table_of(const FollowedTable& followed) { return static_cast<const Table&>(followed.table()); }

class PostgresqlSource final : public DatabaseSource {
 public:
  explicit PostgresqlSource(const SourceOptions& options)
      : DatabaseSource("postgresql", options, Selection(options.address, "public", true)),
        settings_(selection().other_settings()) {
    if (auto setting = settings_.extract("publication")) publication_ = std::move(setting.mapped());
    for (const auto& [name, value] : settings_) {
      if (Connection::knows_setting(name)) continue;
      fail(ErrorKind::kInvalid,
           "{} has the unknown setting {}. It takes table, schema, skip, as_text, publication and those of libpq",
           options.address.shown, name);
    }
  }

  ~PostgresqlSource() override { close_stream(); }

  void acknowledge(const Position& position) override {
    const auto found = position.find(kLog);
    if (found == position.end() || found->second <= flushed_) return;
    flushed_ = found->second;
    send_status();
  }

  void keep_alive() override {
    if (Clock::now() >= next_status_) send_status();
  }

  std::string drop() override {
    connect();
    return subscription_->drop();
  }

 private:
  // A table as the stream knows it.
  struct Relation {
    FollowedTable* followed = nullptr;
    std::vector<RelationColumn> columns{};
    bool is_checked = false;
  };

  std::unique_ptr<Connection> open(Connection::Purpose purpose) {
    return std::make_unique<Connection>(options().address, settings_, purpose, while_waiting());
  }

  void connect() override {
    queries_ = open(Connection::Purpose::kQueries);
    subscription_.emplace(*queries_, options(), selection(), publication_);
  }

  void check_log() override {
    subscription_->check_settings();
    subscription_->lock();
    idle_sender_ = open(Connection::Purpose::kReplication);
    system_ = idle_sender_->query("IDENTIFY_SYSTEM").at(0).at(0);
    publication_oid_ = subscription_->publication_oid();
    slot_ = subscription_->find_slot();
    if (slot_) flushed_ = slot_->confirmed;
  }

  bool has_usable_slot() const { return slot_ && !slot_->is_lost && publication_oid_ != 0; }

  int64_t origin() const override {
    return has_usable_slot() ? fingerprint(system_ + " " + slot_->name, publication_oid_) : 0;
  }

  [[noreturn]] void fail_as_lost(const FollowedTable& followed) override {
    std::string cause = "its replication slot was dropped, or this is another server";
    if (slot_ && slot_->is_lost) {
      cause = format_text("the server has purged the log of the replication slot {} (see max_slot_wal_keep_size)",
                          slot_->name);
    } else if (slot_ && publication_oid_ == 0) {
      cause = format_text("the publication {} was dropped", subscription_->publication());
    }
    fail(ErrorKind::kNotFound, "{} no longer has the changes to {} after {}: {}. Copy it again with --resnapshot",
         options().address.shown, followed.table().name.text(), format_lsn(followed.position), cause);
  }

  SourceTables describe() override {
    return describe_tables(*queries_, {.selection = selection(),
                                       .options = options(),
                                       .publication = subscription_->publication(),
                                       .owns_publication = subscription_->owns_publication()});
  }

  // A slot must be younger than its publication. One in which no table has a position may be that of another lake at
  // the same path, which must find it gone and not merely advanced.
  bool subscribe(const SourceTables& tables) override {
    const auto is_uncopied = [](const auto& entry) { return entry.second.position == 0; };
    const bool starts_over =
        !std::exchange(has_subscribed_, true) && !followed().empty() && std::ranges::all_of(followed(), is_uncopied);
    if (slot_ && (starts_over || !has_usable_slot())) {
      subscription_->drop_slot(*slot_);
      slot_.reset();
    }
    if (!slot_) subscription_->check_free_slot();
    const bool has_changed = subscription_->publish(tables);
    publication_oid_ = subscription_->publication_oid();
    return has_changed;
  }

  void abandon(const SourceTable& described) override {
    const auto& table = static_cast<const Table&>(described);
    if (table.blocks_updates && !is_in_snapshot_) subscription_->withdraw(table);
  }

  std::unique_ptr<Connection> take_sender() {
    return idle_sender_ ? std::move(idle_sender_) : open(Connection::Purpose::kReplication);
  }

  // A new slot exports the snapshot that its log starts from. If the pipeline has its slot, a temporary one does that.
  int64_t begin_snapshot(std::vector<FollowedTable*>& tables) override {
    std::string script = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;";
    std::unique_ptr<Connection> sender;
    int64_t position = 0;
    if (!options().snapshot_only) {
      subscription_->check_free_slot();
      sender = take_sender();
      const std::string name = subscription_->new_slot_name();
      const Row made = sender
                           ->query(format_text("CREATE_REPLICATION_SLOT {} {}LOGICAL pgoutput EXPORT_SNAPSHOT", name,
                                               slot_ ? "TEMPORARY " : ""))
                           .at(0);
      position = parse_lsn(made.at(1));
      script += format_text("SET TRANSACTION SNAPSHOT {};", in_quotes(made.at(2), '\''));
      if (!slot_) {
        slot_ = Slot{.name = name, .confirmed = position};
        flushed_ = position;
      }
    }
    for (const FollowedTable* table : tables) script += format_text("SELECT FROM {} LIMIT 0;", table_of(*table).sql());
    queries_->query(script);
    is_in_snapshot_ = true;
    return position;
  }

  void copy_rows(FollowedTable& followed) override {
    const Table& table = table_of(followed);
    std::vector<std::string> columns;
    for (const SourceColumn& column : table.columns) {
      columns.push_back(column.is_excluded ? "NULL" : in_quotes(column.name, '"'));
    }
    queries_->start_copy(format_text("COPY (SELECT {} FROM {}) TO STDOUT", join(columns, ", "), table.sql()));
    std::vector<Cell> cells;
    for (std::span<char> line; (line = queries_->receive()).data() != nullptr;) {
      if (line.empty()) continue;
      parse_copy_line(line.data(), line.size(), cells);
      if (cells.size() != columns.size()) ByteReader::damaged("a copied row has the wrong length");
      followed.insert(cells);
      sink().poll();
    }
  }

  void end_snapshot() override {
    queries_->query("COMMIT");
    is_in_snapshot_ = false;
  }

  Backlog backlog(int64_t position) override {
    const std::optional<Slot> slot = subscription_->find_slot();
    if (!slot) return {};
    const int64_t read_ahead = std::max<int64_t>(position - slot->confirmed, 0);
    return {.bytes = std::max<int64_t>(slot->unread_bytes - read_ahead, 0), .retained_bytes = slot->retained_bytes};
  }

  void open_stream(int64_t start) {
    const int64_t end = parse_lsn(queries_->query(kEndOfLog).at(0)[0]);
    if (end_ == 0) end_ = end;
    relations_.clear();
    for (auto& [name, table] : followed()) {
      if (table.position > end) fail_as_lost(table);
      relations_[table_of(table).oid].followed = &table;
    }
    std::unique_ptr<Connection> sender = take_sender();
    sender->start_copy(format_text("START_REPLICATION SLOT {} LOGICAL {} (proto_version '1', publication_names {})",
                                   slot_->name, format_lsn(start),
                                   in_quotes(in_quotes(subscription_->publication(), '"'), '\'')));
    stream_ = std::move(sender);
  }

  void close_stream() {
    if (stream_) stream_->finish_stream();
    stream_.reset();
  }

  void send_status() {
    next_status_ = Clock::now() + kStatusPeriod;
    if (!stream_) return;
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    stream_->send(status_update(std::max(passed(), flushed_), flushed_,
                                std::chrono::duration_cast<std::chrono::microseconds>(now).count()));
  }

  bool follow(int64_t start) override {
    start = std::max(start, slot_->confirmed);
    open_stream(start);
    pass(start);
    commit_ = 0;
    has_stale_table_ = false;
    while (!has_stale_table_ && (commit_ != 0 || !must_pause())) {
      if (commit_ == 0 && options().once && passed() >= end_) return true;
      const std::span<char> bytes = stream_->receive();
      if (bytes.data() == nullptr) fail(ErrorKind::kUnavailable, "{} has ended the stream", options().address.shown);
      keep_alive();
      sink().poll();
      if (bytes.empty()) continue;
      parse_message({bytes.data(), bytes.size()}, message_);
      handle_message();
    }
    sink().flush();
    close_stream();
    return false;
  }

  void handle_message() {
    switch (message_.kind) {
      case Kind::kKeepalive:
        if (commit_ == 0) pass(message_.lsn);
        if (message_.wants_reply) send_status();
        return;
      case Kind::kBegin:
        commit_ = message_.lsn;
        transaction_ = message_.transaction;
        has_given_rows_ = false;
        sink().set_time(message_.commit_micros);
        return;
      case Kind::kCommit:
        commit_ = 0;
        return pass(message_.lsn);
      case Kind::kRelation:
        if (const auto found = relations_.find(message_.relation); found != relations_.end()) {
          found->second.columns = message_.columns;
          found->second.is_checked = false;
        }
        return;
      case Kind::kTruncate:
        for (const uint32_t oid : message_.truncated) {
          if (FollowedTable* table = recipient(oid)) table->feed().truncate();
        }
        return;
      case Kind::kInsert:
        if (FollowedTable* table = recipient(message_.relation)) table->insert(whole(message_.after));
        return;
      case Kind::kUpdate:
        if (FollowedTable* table = recipient(message_.relation)) table->update(message_.before, whole(message_.after));
        return;
      case Kind::kDelete:
        if (FollowedTable* table = recipient(message_.relation)) table->remove(whole(message_.before));
        return;
      case Kind::kOther:
        return;
    }
  }

  FollowedTable::Row whole(const std::vector<Cell>& row) const {
    if (row.size() != relations_.at(message_.relation).columns.size())
      ByteReader::damaged("a row has the wrong length");
    return row;
  }

  // The table, if this transaction is to change it.
  FollowedTable* recipient(uint32_t oid) {
    const auto found = relations_.find(oid);
    if (found == relations_.end()) return nullptr;
    Relation& relation = found->second;
    FollowedTable& table = *relation.followed;
    if (commit_ == 0) ByteReader::damaged("a change lies outside any transaction");
    if (commit_ < table.position || has_stale_table_) return nullptr;
    if (!relation.is_checked && !table.is_stale) check(relation);
    if (!table.is_stale) {
      has_given_rows_ = true;
      return &table;
    }
    // The transaction is read again after the copy, and no part of it may be committed before.
    if (has_given_rows_) {
      fail(ErrorKind::kUnavailable, "{} was altered, and will be copied again", table.table().name.text());
    }
    has_stale_table_ = true;
    return nullptr;
  }

  void check(Relation& relation) {
    FollowedTable& table = *relation.followed;
    const auto is_readable = [&] { return table_of(table).reads(relation.columns, table.key_columns()); };
    relation.is_checked = true;
    const auto has_name = [](const RelationColumn& then, const RelationColumn& now) { return then.name == now.name; };
    if (is_readable() &&
        std::equal(relation.columns.begin(), relation.columns.end(), table_of(table).relation.begin(), has_name)) {
      return;
    }
    while (!queries_->query(kAwaitTransaction, {std::to_string(transaction_)}).empty()) sink().poll();
    review();
    if (table.is_stale || is_readable()) return;
    // The catalog shows nothing of it, so a later run would not know that the table had missed these rows.
    fail(ErrorKind::kUnsupported,
         "At {}, {} had other columns or another replica identity than it has now. Copy it again with --resnapshot",
         format_lsn(commit_), table.table().name.text());
  }

  std::map<std::string, std::string> settings_;
  std::optional<std::string> publication_;
  std::unique_ptr<Connection> queries_;
  std::unique_ptr<Connection> idle_sender_;
  std::unique_ptr<Connection> stream_;
  std::optional<Subscription> subscription_;
  std::string system_;
  int64_t publication_oid_ = 0;
  std::optional<Slot> slot_;
  bool has_subscribed_ = false;
  bool is_in_snapshot_ = false;

  std::unordered_map<uint32_t, Relation> relations_;
  Message message_;
  int64_t commit_ = 0;  // of the open transaction
  int64_t end_ = 0;     // where --once stops
  int64_t flushed_ = 0;
  uint32_t transaction_ = 0;
  bool has_given_rows_ = false;
  bool has_stale_table_ = false;
  Clock::time_point next_status_{};
};

}  // namespace

extern "C" [[gnu::visibility("default")]] void lakelet_open_source(const SourceOptions& options,
                                                                   std::unique_ptr<Source>& source) {
  source = std::make_unique<PostgresqlSource>(options);
}

}  // namespace lakelet::ingest::postgresql
