#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "catalog/sql/database.h"
#include "engine/access/governed.h"
#include "server/access/access_control.h"

namespace lakelet::server {

// Gathers events in memory, and stores them in batches. Thread-safe.
class AuditTrail {
 public:
  // `admin_token` is kept out of the trail, like the tokens that the server made.
  AuditTrail(std::shared_ptr<sql::Database> database, std::string admin_token)
      : database_(std::move(database)), admin_token_(std::move(admin_token)) {}

  void record(const Principal& principal, AuditEvent event, std::string_view statement = {});
  // If it throws, the events wait for the next call.
  void flush();
  // Newest first, with all that this replica has recorded so far.
  engine::access::Report report();

 private:
  std::string storable(std::string_view text) const;

  std::shared_ptr<sql::Database> database_;
  std::string admin_token_;
  std::mutex flushing_;
  std::mutex mutex_;
  std::vector<sql::Row> waiting_;
  size_t waiting_bytes_ = 0;
  int64_t lost_ = 0;
};

}  // namespace lakelet::server
