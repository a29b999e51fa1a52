#include "server/access/record_store.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "model/error.h"
#include "model/text.h"
#include "server/access/secrets.h"
#include "storage/location.h"

namespace lakelet::server {
namespace {

constexpr size_t kMostCachedUsers = 10'000;

std::string default_file(const std::string& lake) {
  if (!is_remote(lake)) return child_of(lake, "_lakelet/access.db");
  const char* state = std::getenv("XDG_STATE_HOME");
  const char* home = std::getenv("HOME");
  if (state == nullptr && home == nullptr)
    fail(ErrorKind::kInvalid, "A lake in a bucket needs a place for its users and grants. Give --access-store");
  const std::string folder = state != nullptr ? state : child_of(home, ".local/state");
  return format_text("{}/lakelet/access-{}.db", folder, hash_of(lake).substr(0, 16));
}

// SQLite gives its journals the file's permissions.
void create_privately(const std::string& path) {
  std::error_code left_to_sqlite;
  std::filesystem::create_directories(parent_of(path), left_to_sqlite);
  if (const int file = ::open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600); file >= 0) ::close(file);
}

sql::Address address_of(const std::string& store, const Options& options) {
  const std::string lake = normalize_location(options.lake);
  if (store.empty() && sql::driver_of(options.catalog) == "postgresql")
    return sql::parse_address({.uri = options.catalog, .lake = lake, .options = options.catalog_options});
  if (!sql::driver_of(store).empty()) return sql::parse_address({.uri = store, .lake = lake});
  if (is_remote(store)) fail(ErrorKind::kInvalid, "The access store must be a local file or a postgresql:// URI");
  const std::string path = normalize_location(store.empty() ? default_file(lake) : store);
  return {.driver = "sqlite", .target = {.address = path}, .label = "sqlite:" + path};
}

}  // namespace

std::shared_ptr<sql::Database> open_access_database(const std::string& store, const Options& options) {
  const sql::Address address = address_of(store, options);
  const bool is_file = address.driver == "sqlite";
  if (is_file) create_privately(address.target.address);
  auto database = std::make_shared<sql::Database>(address.label, sql::Database::connector_for(address));
  // So that reading the audit trail keeps no writer waiting.
  if (is_file) database->read([](sql::Connection& connection) { connection.run("PRAGMA journal_mode = WAL", {}); });
  database->write(sql::Access::kNames, [&](sql::Connection& connection) {
    if (!connection.columns_of("lakelet_access").empty()) return false;
    connection.run("CREATE TABLE lakelet_access (generation BIGINT NOT NULL, records TEXT NOT NULL)", {});
    connection.run("INSERT INTO lakelet_access VALUES (0, $1)", {encode({})});
    connection.run(format_text("CREATE TABLE lakelet_audit (id {} PRIMARY KEY, time_micros BIGINT, user_name TEXT, "
                               "client TEXT, action TEXT, object TEXT, statement TEXT, outcome TEXT, detail TEXT, "
                               "duration_micros BIGINT)",
                               is_file ? "INTEGER" : "BIGSERIAL"),
                   {});
    return true;
  });
  return database;
}

RecordsView::RecordsView(Records records, int64_t generation) : records_(std::move(records)), generation_(generation) {
  for (const auto& [id, token] : records_.tokens) token_ids_[token.hash] = id;
}

const std::string* RecordsView::token_id(const std::string& hash) const {
  const auto found = token_ids_.find(hash);
  return found == token_ids_.end() ? nullptr : &found->second;
}

std::shared_ptr<const Rights> RecordsView::rights_of(const std::string& user,
                                                     const std::vector<std::string>& claimed_roles) const {
  std::string key;
  for (const std::string& role : claimed_roles) key += format_text("{}:{}", role.size(), role);
  key += "=" + user;
  const std::scoped_lock lock(mutex_);
  if (rights_.size() > kMostCachedUsers) rights_.clear();
  std::shared_ptr<const Rights>& rights = rights_[key];
  if (!rights) rights = std::make_shared<Rights>(records_.rights_of(user, claimed_roles));
  return rights;
}

RecordStore::View RecordStore::confirmed_since(Clock::time_point time) {
  const std::scoped_lock lock(mutex_);
  return confirmed_ >= time ? view_ : nullptr;
}

RecordStore::View RecordStore::current(std::chrono::milliseconds age) {
  const Clock::time_point oldest = Clock::now() - age;
  if (View view = confirmed_since(oldest)) return view;
  // Those who wait here share the next answer.
  const std::scoped_lock lock(reading_);
  if (View view = confirmed_since(oldest)) return view;
  const Clock::time_point asked = Clock::now();
  database_->read([&](sql::Connection& connection) { remember(read(connection), asked); });
  return confirmed_since(asked);
}

RecordStore::View RecordStore::read(sql::Connection& connection) {
  View known = confirmed_since(Clock::time_point::min());
  const sql::Answer answer = connection.run("SELECT generation, records FROM lakelet_access WHERE generation <> $1",
                                            {std::to_string(known ? known->generation() : -1)});
  if (answer.rows.empty() && known) return known;
  const sql::Row row = answer.rows.empty() ? sql::Row(2) : answer.rows[0];
  Records records = decode_records(row[1], database_->label());
  return std::make_shared<RecordsView>(std::move(records), std::stoll(row[0]));
}

void RecordStore::remember(View view, Clock::time_point time) {
  const std::scoped_lock lock(mutex_);
  view_ = std::move(view);
  confirmed_ = time;
}

void RecordStore::change(const std::function<void(Records&)>& edit) {
  const std::scoped_lock lock(changing_);
  View changed;
  database_->write(sql::Access::kNames, [&](sql::Connection& connection) {
    const View before = read(connection);
    Records records = before->records();
    edit(records);
    connection.run("UPDATE lakelet_access SET generation = $1, records = $2",
                   {std::to_string(before->generation() + 1), encode(records)});
    changed = std::make_shared<RecordsView>(std::move(records), before->generation() + 1);
    return true;
  });
  // A reader that began before the change must not undo it.
  const std::scoped_lock reading(reading_);
  const std::scoped_lock remembering(mutex_);
  if (!view_ || changed->generation() > view_->generation()) view_ = std::move(changed);
}

}  // namespace lakelet::server
