#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <list>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "engine/json_lines/writing.h"
#include "server/rows/request_keys.h"
#include "server/service.h"

namespace lakelet::server {

enum class RowsMode : uint8_t { kAppend, kUpsert, kUpsertIfKeyed };

// The principal's privileges have been checked.
struct RowsRequest {
  const Principal& principal;
  bool is_restricted = false;  // then the rows go through the principal's own session
  RowsMode mode = RowsMode::kAppend;
  std::string_view lines{};
  std::optional<KeyedRequest> keyed{};
};

struct RowsReceipt {
  int64_t rows = 0;
  std::optional<int64_t> version{};  // absent if this request wrote nothing
  bool is_repeat = false;
};

// Writes to one table. The requests that come during one commit share the next, which the first of them carries out.
// Thread-safe.
class GroupedWriter {
 public:
  GroupedWriter(Service& service, TableName table) : service_(service), table_(std::move(table)) {}

  // Returns once the rows are durable. No other request's fault makes it throw.
  RowsReceipt write(const RowsRequest& request);
  // How many requests wait for a commit to begin.
  size_t waiting();

 private:
  struct Waiter {
    const RowsRequest& request;
    engine::JsonLines lines;
    RowsReceipt receipt{};
    std::exception_ptr failure{};
    enum class State : uint8_t { kWaiting, kLeading, kDone } state = State::kWaiting;
    std::condition_variable woken{};
  };
  using Group = std::span<Waiter* const>;

  void lead(std::unique_lock<std::mutex>& lock);
  std::vector<Waiter*> take_group();
  void commit_or_split(Group group);
  void commit(Group group);
  std::vector<Waiter*> without_repeats(Group group, const Services& services, Transaction& table);

  Service& service_;
  TableName table_;
  std::mutex mutex_;
  std::list<Waiter*> waiting_;
  bool has_leader_ = false;
  // These are the leader's.
  std::chrono::steady_clock::time_point next_commit_{};
  RequestKeys keys_;
};

}  // namespace lakelet::server
