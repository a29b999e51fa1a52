#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/replication/values.h"
#include "ingest/source_options.h"

struct st_mysql;  // NOLINT(readability-identifier-naming)

namespace lakelet::ingest::mysql {

using Row = std::vector<std::string>;  // NULL reads as empty text

// What may pass throws kUnavailable, a log that the server cannot give kNotFound, and what else it refuses kInvalid.
// Not thread-safe, and of no more use once a callback has thrown.
class Connection {
 public:
  Connection(const Address& address, const std::map<std::string, std::string>& settings);
  ~Connection();

  static void check_settings(const Address& address, const std::map<std::string, std::string>& settings);
  // As in 80404 for 8.4.4.
  uint64_t server_version() const;
  uint32_t id() const;

  std::vector<Row> query(const std::string& sql);
  // Holds one row at a time.
  void for_each_row(const std::string& sql, const std::function<void(std::span<const Cell>)>& handle);
  // False if the user lacks the right.
  bool try_to(const std::string& sql);

  void start_log(const std::string& file, uint32_t offset, uint32_t reader_id);
  // Valid until the next call.
  std::string_view next_event();

 private:
  void configure_tls(const std::map<std::string, std::string>& settings);
  [[noreturn]] void fail_with_last_error() const;

  std::string shown_;
  std::unique_ptr<st_mysql, void (*)(st_mysql*)> connection_;
};

// A literal that means the same in any SQL mode.
std::string text_literal(std::string_view bytes, std::string_view character_set = "utf8mb4");

}  // namespace lakelet::ingest::mysql
