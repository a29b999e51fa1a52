#include "storage/remote/bucket_store.h"

#include <algorithm>

#include "model/error.h"

namespace lakelet::remote {

std::unique_ptr<ObjectReader> BucketStore::open(const std::string& path, std::optional<int64_t> size_bytes) {
  if (size_bytes) return reader_of(path, *size_bytes);
  const std::optional<ObjectInfo> info = head(path);
  if (!info) fail(ErrorKind::kNotFound, "Cannot read '{}': it does not exist. Check the path.", path);
  return reader_of(path, info->size_bytes);
}

std::vector<ObjectInfo> BucketStore::list(const std::string& folder, const ListOptions& options) {
  std::vector<ObjectInfo> found = entries_of(folder, options);
  const std::string lower_bound = folder + "/" + options.start_after;
  std::erase_if(found, [&](const ObjectInfo& entry) { return is_probe(entry.path) || entry.path <= lower_bound; });
  std::ranges::stable_sort(found, {}, &ObjectInfo::path);
  return found;
}

void BucketStore::put(const std::string& path, std::string_view bytes) {
  const PutReply reply = send(path, bytes, {});
  try {
    reply.check();
  } catch (const Error& error) {
    if (!reply.may_have_landed) throw;
    fail(ErrorKind::kOutcomeUnknown, "{} It may have been written.", error.what());
  }
}

PutOutcome BucketStore::put_if_absent(const std::string& path, std::string_view bytes) {
  if (conditions_) conditions_->require(path, Condition::absent());
  return put_if(path, bytes, Condition::absent());
}

PutOutcome BucketStore::put_if_match(const std::string& path, std::string_view bytes, const std::string& etag) {
  if (conditions_) conditions_->require(path, Condition::matching(etag));
  return may_match(path, etag) ? put_if(path, bytes, Condition::matching(etag)) : PutOutcome::kRejected;
}

// No commit rests on its condition, so it needs no check.
PutOutcome BucketStore::put_unsynced(const std::string& path, std::string_view bytes) {
  return put_if(path, bytes, Condition::absent());
}

void BucketStore::distrust_conditions(std::shared_ptr<Environment> environment, std::string server) {
  conditions_.emplace(*this, std::move(environment), std::move(server), std::bind_front(&BucketStore::put_probe, this));
}

PutOutcome BucketStore::put_if(const std::string& path, std::string_view bytes, const Condition& condition) {
  const PutReply reply = send(path, bytes, condition);
  if (reply.is_written) return PutOutcome::kWritten;
  // A refusal that follows a request with no clear answer may be a refusal of that very request's object.
  if (reply.may_have_landed) return PutOutcome::kUnknown;
  if (!reply.is_rejected) reply.check();
  return PutOutcome::kRejected;
}

bool BucketStore::put_probe(const std::string& path, const Condition& condition) {
  const PutReply reply = send(path, "", condition);
  if (!reply.is_rejected) reply.check();
  return !reply.is_rejected;
}

}  // namespace lakelet::remote
