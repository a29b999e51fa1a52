#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "storage/object_store.h"

namespace lakelet::remote {

// A store that either notes the answers to head(), get() and list(), or gives those that were noted without asking.
// After stop() it only passes calls on.
class RecordingStore final : public ObjectStore {
 public:
  explicit RecordingStore(std::shared_ptr<ObjectStore> store) : store_(std::move(store)) {}
  // Replays what stop() gave. Any other question throws kUnavailable, and bytes that are no recording kCorrupt.
  RecordingStore(std::shared_ptr<ObjectStore> store, std::string_view recording);

  // Whether the recording is whole: every question had one answer, and they are not too large to keep.
  bool is_whole() const;
  std::string stop();

  std::optional<ObjectInfo> head(const std::string& path) override;
  std::optional<std::string> get(const std::string& path) override;
  std::vector<ObjectInfo> list(const std::string& folder, const ListOptions& options) override;

  std::unique_ptr<ObjectReader> open(const std::string& path, std::optional<int64_t> size_bytes) override {
    return store_->open(path, size_bytes);
  }
  std::unique_ptr<ObjectWriter> create(const std::string& path) override { return store_->create(path); }
  void put(const std::string& path, std::string_view bytes) override { store_->put(path, bytes); }
  PutOutcome put_if_absent(const std::string& path, std::string_view bytes) override {
    return store_->put_if_absent(path, bytes);
  }
  PutOutcome put_if_match(const std::string& path, std::string_view bytes, const std::string& etag) override {
    return store_->put_if_match(path, bytes, etag);
  }
  void remove(std::span<const std::string> paths) override { store_->remove(paths); }
  void remove_folder(const std::string& folder) override { store_->remove_folder(folder); }

 private:
  enum class Mode : uint8_t { kRecording, kReplaying, kStopped };

  template <typename Ask>
  auto answer(const std::string& question, const Ask& ask);

  std::shared_ptr<ObjectStore> store_;
  mutable std::mutex mutex_;
  Mode mode_ = Mode::kRecording;
  std::map<std::string, std::string> answers_;
  size_t bytes_ = 0;
  bool is_whole_ = true;
};

}  // namespace lakelet::remote
