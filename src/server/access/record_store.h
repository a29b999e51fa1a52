#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "catalog/sql/database.h"
#include "lakelet/options.h"
#include "server/access/records.h"

namespace lakelet::server {

// The database that `store` names, or the default one for the lake, with its tables made.
std::shared_ptr<sql::Database> open_access_database(const std::string& store, const Options& options);

// One generation of the records, with what is derived from them. Thread-safe.
class RecordsView {
 public:
  RecordsView(Records records, int64_t generation);

  const Records& records() const { return records_; }
  int64_t generation() const { return generation_; }
  // nullptr if no token has this hash.
  const std::string* token_id(const std::string& hash) const;
  std::shared_ptr<const Rights> rights_of(const std::string& user, const std::vector<std::string>& claimed_roles) const;

 private:
  Records records_;
  int64_t generation_;
  std::unordered_map<std::string, std::string> token_ids_;
  mutable std::mutex mutex_;
  mutable std::unordered_map<std::string, std::shared_ptr<const Rights>> rights_;
};

// The records are one document in one row, so a change is atomic, and a replica needs only a number to know that it is
// up to date. Thread-safe.
class RecordStore {
 public:
  using View = std::shared_ptr<const RecordsView>;

  explicit RecordStore(std::shared_ptr<sql::Database> database) : database_(std::move(database)) {}

  // As they were at most `age` ago. If the database cannot confirm that, it throws, so that nobody keeps a lost right.
  View current(std::chrono::milliseconds age);
  // `edit` may be called again.
  void change(const std::function<void(Records&)>& edit);

 private:
  using Clock = std::chrono::steady_clock;

  View confirmed_since(Clock::time_point time);
  View read(sql::Connection& connection);
  void remember(View view, Clock::time_point time);

  std::shared_ptr<sql::Database> database_;
  std::mutex reading_;
  std::mutex changing_;
  std::mutex mutex_;
  View view_;
  Clock::time_point confirmed_;
};

}  // namespace lakelet::server
