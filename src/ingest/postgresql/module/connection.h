#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ingest/source_options.h"

struct pg_conn;    // NOLINT(readability-identifier-naming)
struct pg_result;  // NOLINT(readability-identifier-naming)

namespace lakelet::ingest::postgresql {

using Row = std::vector<std::string>;  // NULL reads as empty text

// What may pass throws kUnavailable, and what the server refuses kInvalid. Not thread-safe.
class Connection {
 public:
  enum class Purpose : uint8_t { kQueries, kReplication };

  // `settings` are libpq's. `waiting` is called every 50 ms while the server is awaited, and may throw.
  Connection(const Address& address, const std::map<std::string, std::string>& settings, Purpose purpose,
             std::function<void()> waiting);
  ~Connection();

  static bool knows_setting(const std::string& name);
  int server_version() const;

  // The rows of the last statement. Only one statement can have parameters, and none on a replication connection.
  std::vector<Row> query(const std::string& sql, const std::vector<std::string>& parameters = {});

  // Starts COPY TO STDOUT or START_REPLICATION.
  void start_copy(const std::string& sql);
  // The next message, valid until the next call. It is empty if none came for a moment, and null at the end.
  std::span<char> receive();
  void send(std::string_view message);
  // Ends replication once the server has read what was sent, or after a short wait. It does not throw.
  void finish_stream();

 private:
  void open(const std::vector<const char*>& keywords, const std::vector<const char*>& values);
  bool await(short events);
  void read_more();
  std::vector<Row> results();
  [[noreturn]] void fail_with(const pg_result* result) const;

  std::string shown_;
  std::function<void()> waiting_;
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
  std::unique_ptr<char, void (*)(void*)> message_;
};

}  // namespace lakelet::ingest::postgresql
