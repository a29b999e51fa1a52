#include "ingest/postgresql/module/subscription.h"

#include <map>
#include <random>

#include "model/error.h"
#include "model/text.h"

namespace lakelet::ingest::postgresql {
namespace {

constexpr int kOldestVersion = 130000;

constexpr const char* kSlots = R"(
SELECT slot_name, coalesce(confirmed_flush_lsn, '0/0'), coalesce(pg_current_wal_lsn() - confirmed_flush_lsn, 0),
       coalesce(pg_current_wal_lsn() - restart_lsn, 0), active,
       wal_status = 'lost' OR to_jsonb(s)->>'invalidation_reason' IS NOT NULL
FROM pg_replication_slots s
WHERE database = current_database() AND NOT temporary AND starts_with(slot_name, $1))";

constexpr const char* kSettings = R"(
SELECT current_setting('wal_level'), current_setting('max_wal_senders'), pg_is_in_recovery(), quote_ident(rolname),
       rolsuper OR rolreplication OR EXISTS (
         SELECT FROM pg_roles r WHERE r.rolname = 'rds_replication' AND pg_has_role(r.oid, 'USAGE'))
FROM pg_roles WHERE rolname = session_user)";

constexpr const char* kMembers = R"(
SELECT prrelid, prrelid::regclass FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE pubname = $1)";

}  // namespace

Subscription::Subscription(Connection& connection, const SourceOptions& options, const Selection& selection,
                           std::optional<std::string> publication)
    : connection_(connection),
      shown_(options.address.shown),
      name_("lakelet_" + options.destination_id),
      slot_prefix_(name_ + "_"),
      owns_publication_(!publication) {
  publication_ = std::move(publication).value_or(name_);
  // In another's publication nothing shows that a table was left out for a time, so each choice has its own slot.
  const int64_t choice = fingerprint(publication_ + " " + selection.tables_text());
  slot_prefix_ += owns_publication_ ? "s" : format_text("p{:08x}_", static_cast<uint32_t>(choice));
}

int64_t Subscription::publication_oid() {
  const std::vector<Row> rows = connection_.query(
      "SELECT oid, pubinsert AND pubupdate AND pubdelete AND pubtruncate FROM pg_publication WHERE pubname = $1",
      {publication_});
  if (rows.empty() && owns_publication_) return 0;
  if (rows.empty()) fail(ErrorKind::kNotFound, "{} has no publication {}", shown_, publication_);
  if (rows[0][1] != "t") {
    fail(ErrorKind::kInvalid, "The publication {} of {} must publish 'insert, update, delete, truncate'", publication_,
         shown_);
  }
  return std::stoll(rows[0][0]);
}

std::optional<Slot> Subscription::find_slot() {
  const std::vector<Row> rows = connection_.query(kSlots, {slot_prefix_});
  if (rows.empty()) return std::nullopt;
  const Row& row = rows.front();
  return Slot{.name = row[0],
              .confirmed = parse_lsn(row[1]),
              .unread_bytes = std::stoll(row[2]),
              .retained_bytes = std::stoll(row[3]),
              .is_active = row[4] == "t",
              .is_lost = row[5] == "t"};
}

std::string Subscription::new_slot_name() const {
  return format_text("{}{:08x}", slot_prefix_, std::random_device()());
}

void Subscription::check_settings() {
  if (connection_.server_version() < kOldestVersion) {
    fail(ErrorKind::kUnsupported, "{} is older than PostgreSQL 13. Upgrade it", shown_);
  }
  const Row row = connection_.query(kSettings).at(0);
  std::vector<std::string> changes;
  if (row[0] != "logical") {
    changes.push_back(format_text("wal_level is {}: run ALTER SYSTEM SET wal_level = logical, and restart it", row[0]));
  }
  if (row[1] == "0") changes.emplace_back("max_wal_senders is 0: raise it, and restart it");
  if (row[2] == "t") changes.emplace_back("it is a standby: connect to the primary");
  if (row[4] != "t") changes.push_back(format_text("the user cannot replicate: run ALTER ROLE {} REPLICATION", row[3]));
  if (!changes.empty()) {
    fail(ErrorKind::kInvalid, "Cannot follow {}, because {}. --snapshot-only copies the tables without that", shown_,
         join(changes, "; and "));
  }
}

void Subscription::check_free_slot() {
  const Row row = connection_
                      .query(
                          "SELECT count(*) < current_setting('max_replication_slots')::int, count(*), "
                          "bool_or(temporary) FROM pg_replication_slots")
                      .at(0);
  if (row[0] == "t") return;
  fail(row[2] == "t" ? ErrorKind::kUnavailable : ErrorKind::kInvalid,
       "All {} replication slots of {} are taken. Drop one, or raise max_replication_slots and restart it", row[1],
       shown_);
}

void Subscription::lock() {
  // The server may need a moment to notice that the last process has died.
  constexpr int kTries = 30;
  for (int tried = 0; tried < kTries; ++tried) {
    if (connection_.query("SELECT pg_try_advisory_lock($1)", {std::to_string(fingerprint(name_))}).at(0)[0] == "t") {
      const std::optional<Slot> slot = find_slot();
      if (!slot || !slot->is_active) return;
    }
    connection_.query("SELECT pg_sleep(0.1)");
  }
  fail(ErrorKind::kUnavailable, "Another process is running this pipeline, and holds its replication slot in {}",
       shown_);
}

void Subscription::alter(const std::string& statement) {
  try {
    connection_.query(statement);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
    fail(ErrorKind::kInvalid,
         "Cannot publish the tables of {}. The user must own them and have CREATE on the database. Or have their owner "
         "run CREATE PUBLICATION name FOR TABLE ..., and add publication=name to the address",
         error.what());
  }
}

// It names each table, since FOR ALL TABLES would stop the updates of any that is later made without a key.
bool Subscription::publish(const SourceTables& tables) {
  if (!owns_publication_) return false;
  const std::string publication = in_quotes(publication_, '"');
  std::string script;
  if (publication_oid() == 0) {
    script = format_text("CREATE PUBLICATION {} WITH (publish_via_partition_root = true{});", publication,
                         connection_.server_version() >= 180000 ? ", publish_generated_columns = stored" : "");
  }
  std::map<uint32_t, std::string> unwanted;
  for (const Row& row : connection_.query(kMembers, {publication_})) unwanted[std::stoul(row[0])] = row[1];
  for (const auto& described : tables) {
    const auto& table = static_cast<const Table&>(*described);
    if (unwanted.erase(table.oid) == 0) {
      script += format_text("ALTER PUBLICATION {} ADD TABLE {};", publication, table.sql());
    }
  }
  for (const auto& [oid, name] : unwanted) {
    script += format_text("ALTER PUBLICATION {} DROP TABLE ONLY {};", publication, name);
  }
  if (!script.empty()) alter(script);
  return !script.empty();
}

void Subscription::withdraw(const Table& table) {
  if (owns_publication_ && table.is_published) {
    alter(format_text("ALTER PUBLICATION {} DROP TABLE {}", in_quotes(publication_, '"'), table.sql()));
  }
}

void Subscription::drop_slot(const Slot& slot) {
  connection_.query("SELECT pg_drop_replication_slot($1)", {slot.name});
}

std::string Subscription::drop() {
  lock();
  std::vector<std::string> dropped;
  for (const Row& row : connection_.query(kSlots, {name_ + "_"})) {
    drop_slot({.name = row[0]});
    dropped.push_back("the replication slot " + row[0]);
  }
  if (!connection_.query("SELECT FROM pg_publication WHERE pubname = $1", {name_}).empty()) {
    connection_.query("DROP PUBLICATION " + in_quotes(name_, '"'));
    dropped.push_back("the publication " + name_);
  }
  if (dropped.empty()) return format_text("{} keeps nothing for this pipeline", shown_);
  return format_text("Dropped {} from {}", join(dropped, " and "), shown_);
}

}  // namespace lakelet::ingest::postgresql
