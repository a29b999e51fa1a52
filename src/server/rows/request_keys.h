#pragma once

#include <compare>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "table/transaction.h"

namespace lakelet::server {

// A request that had an Idempotency-Key.
struct KeyedRequest {
  struct Key {
    uint64_t high = 0;
    uint64_t low = 0;
    auto operator<=>(const Key&) const = default;
  };

  // Each user has keys of their own.
  static KeyedRequest of(std::string_view user, std::string_view key, std::string_view body);

  Key key{};
  uint32_t body_hash = 0;
  uint32_t rows = 0;
};

// The keys of the newest requests that one table has committed.
//
// A commit's keys go into a file in `_lakelet/requests/` first, and the commit sets an application position to that
// file's number. Each file names the one before it. So a key counts exactly if its rows were committed, whenever the
// server dies, and two servers cannot both commit one key, since commits that set one position conflict.
//
// Not thread-safe.
class RequestKeys {
 public:
  explicit RequestKeys(size_t kept = 1'000'000) : kept_(kept) {}

  // Makes find() speak for the transaction's snapshot. False if files are lost, and their keys with them.
  bool catch_up(const Services& services, Transaction& table);
  const KeyedRequest* find(KeyedRequest::Key key) const;

  // After catch_up(): makes the keys part of the transaction.
  void add(const Services& services, Transaction& table, std::vector<KeyedRequest> requests);
  // After that has committed. Throws nothing.
  void settle(const Services& services);

 private:
  struct File {
    int64_t number = 0;
    int64_t previous = 0;                  // 0 for none
    int64_t oldest = 0;                    // where the chain ends, as seen from this file
    std::vector<KeyedRequest> requests{};  // by key
  };
  using Chain = std::deque<std::shared_ptr<const File>>;  // oldest first

  std::string path_of(int64_t number) const;
  File parse(int64_t number, std::string_view bytes) const;
  void remove_unchained_files(ObjectStore& store) const;

  size_t kept_;
  std::string folder_;
  int64_t position_ = 0;
  Chain chain_;
  std::optional<Chain> proposed_;
};

}  // namespace lakelet::server
