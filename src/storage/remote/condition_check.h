#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "storage/object_store.h"

namespace lakelet::remote {

// What a put requires of the object that it would replace. Empty for a plain put.
struct Condition {
  static Condition absent() { return {"If-None-Match", "*"}; }
  static Condition matching(std::string etag) { return {"If-Match", std::move(etag)}; }

  std::string header;
  std::string value;
};

// A server that does not know a condition's header may ignore it, and one commit would then overwrite another. So each
// condition is tried on an object of its own, once for each bucket. Thread-safe.
class ConditionCheck {
 public:
  // Writes an empty object. False if the condition failed; any other failure throws, but never kOutcomeUnknown.
  using Put = std::function<bool(const std::string& path, const Condition& condition)>;

  // `server` names it in the error.
  ConditionCheck(ObjectStore& store, std::shared_ptr<Environment> environment, std::string server, Put put);

  // Throws kUnsupported if a put of `path` would ignore this kind of condition.
  void require(const std::string& path, const Condition& condition);

 private:
  bool is_honoured(const std::string& probe, const Condition& failing) const;

  ObjectStore& store_;
  std::shared_ptr<Environment> environment_;
  std::string server_;
  Put put_;
  std::mutex mutex_;
  std::set<std::pair<std::string, std::string>> honoured_;  // buckets and headers
};

// Whether it is the object of a check, which no listing shows.
bool is_probe(std::string_view path);

}  // namespace lakelet::remote
