#include "catalog/directory/record_files.h"

#include "model/error.h"

namespace lakelet::records {
namespace {

constexpr int kPutAttempts = 3;
constexpr int kEditAttempts = 100;

template <typename Put>
bool settle(ObjectStore& store, const std::string& path, const std::string& bytes, const Put& put) {
  PutOutcome outcome = put();
  if (outcome != PutOutcome::kUnknown) return outcome == PutOutcome::kWritten;
  std::string cause = "the store did not answer";
  try {
    for (int attempt = 1;; ++attempt) {
      if (outcome == PutOutcome::kWritten || store.get(path) == bytes) return true;
      if (outcome == PutOutcome::kRejected) return false;
      if (attempt == kPutAttempts) break;
      outcome = put();
    }
  } catch (const Error& error) {
    cause = error.what();
  }
  fail(ErrorKind::kOutcomeUnknown, "'{}' may or may not have been written ({}). Look at the lake before trying again.",
       path, cause);
}

}  // namespace

bool create(ObjectStore& store, const std::string& path, const std::string& bytes) {
  return settle(store, path, bytes, [&] { return store.put_if_absent(path, bytes); });
}

bool replace(ObjectStore& store, const std::string& path, const std::string& bytes, const std::string& etag) {
  return settle(store, path, bytes, [&] { return store.put_if_match(path, bytes, etag); });
}

bool edit(ObjectStore& store, const std::string& path,
          const std::function<std::optional<std::string>(const std::optional<std::string>&)>& edit) {
  for (int attempt = 0; attempt < kEditAttempts; ++attempt) {
    // The tag first, so that it is never that of a newer record.
    const std::optional<ObjectInfo> file = store.head(path);
    const std::optional<std::string> next = edit(file ? store.get(path) : std::nullopt);
    if (!next) return false;
    if (file ? replace(store, path, *next, file->etag) : create(store, path, *next)) return true;
  }
  fail(ErrorKind::kConflict, "Others kept changing '{}' first. Nothing was changed; try again.", path);
}

}  // namespace lakelet::records
