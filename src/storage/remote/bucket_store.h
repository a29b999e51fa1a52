#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/object_store.h"
#include "storage/remote/condition_check.h"

namespace lakelet::remote {

// What the stores of S3 and Azure have in common, above all what the answer to a put means.
class BucketStore : public ObjectStore {
 public:
  std::unique_ptr<ObjectReader> open(const std::string& path, std::optional<int64_t> size_bytes) final;
  std::vector<ObjectInfo> list(const std::string& folder, const ListOptions& options) final;
  void put(const std::string& path, std::string_view bytes) final;
  PutOutcome put_if_absent(const std::string& path, std::string_view bytes) final;
  PutOutcome put_if_match(const std::string& path, std::string_view bytes, const std::string& etag) final;
  PutOutcome put_unsynced(const std::string& path, std::string_view bytes) final;

 protected:
  // How a put ended, after its retries.
  struct PutReply {
    bool is_written = false;
    bool is_rejected = false;  // by its condition
    bool may_have_landed = false;
    std::function<void()> check{};  // throws unless it is written
  };

  // For any server but the maker's own.
  void distrust_conditions(std::shared_ptr<Environment> environment, std::string server);

  virtual std::unique_ptr<ObjectReader> reader_of(const std::string& path, int64_t size_bytes) = 0;
  // In any order, and perhaps from before `options.start_after`.
  virtual std::vector<ObjectInfo> entries_of(const std::string& folder, const ListOptions& options) = 0;
  virtual PutReply send(const std::string& path, std::string_view bytes, const Condition& condition) = 0;
  // False rejects a put_if_match() that the server would let through.
  virtual bool may_match(const std::string& path, const std::string& etag) = 0;

 private:
  PutOutcome put_if(const std::string& path, std::string_view bytes, const Condition& condition);
  bool put_probe(const std::string& path, const Condition& condition);

  std::optional<ConditionCheck> conditions_;
};

}  // namespace lakelet::remote
