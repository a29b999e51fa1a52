#include "storage/remote/part_writer.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <future>

#include "model/error.h"

namespace lakelet::remote {
namespace {

constexpr size_t kPartBytes = size_t{8} << 20;
// S3 takes 10,000 parts, so they grow.
constexpr int kPartsPerDoubling = 1'000;
constexpr int kMostPartsInFlight = 8;

// One of the process's few places for a part on its way, which bounds memory however many files are being written.
class UploadSlot {
 public:
  UploadSlot() {
    std::unique_lock lock(mutex_);
    freed_.wait(lock, [] { return taken_ < kMostPartsInFlight; });
    ++taken_;
  }
  UploadSlot(const UploadSlot&) = delete;
  UploadSlot& operator=(const UploadSlot&) = delete;
  ~UploadSlot() {
    const std::scoped_lock lock(mutex_);
    --taken_;
    freed_.notify_one();
  }

 private:
  static inline std::mutex mutex_;
  static inline std::condition_variable freed_;
  static inline int taken_ = 0;
};

struct Part {
  UploadSlot slot;
  int number = 0;
  std::string bytes;
};

class PartWriter final : public ObjectWriter {
 public:
  PartWriter(std::string path, std::unique_ptr<Upload> upload) : path_(std::move(path)), upload_(std::move(upload)) {}

  void append(std::string_view bytes) override {
    size_ += std::ssize(bytes);
    while (!bytes.empty()) {
      const size_t part_bytes = kPartBytes << (parts_started_ / kPartsPerDoubling);
      if (parts_started_ > 0) buffer_.reserve(part_bytes);
      const size_t count = std::min(bytes.size(), part_bytes - buffer_.size());
      buffer_.append(bytes.substr(0, count));
      bytes.remove_prefix(count);
      if (buffer_.size() == part_bytes) start_part();
    }
  }

  void finish() override {
    if (parts_started_ == 0) return upload_->put_whole(buffer_);
    if (!buffer_.empty()) start_part();
    while (!in_flight_.empty()) collect_oldest();
    if (std::ssize(receipts_) != parts_started_)
      fail(ErrorKind::kUnavailable, "Cannot write '{}': one of its parts failed. Try again.", path_);
    upload_->complete(receipts_, size_);
  }

 private:
  void start_part() {
    if (parts_started_ == 0) upload_->begin();
    while (!in_flight_.empty() && in_flight_.front().wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
      collect_oldest();
    }
    auto part = std::make_unique<Part>();
    part->number = ++parts_started_;
    part->bytes.swap(buffer_);
    in_flight_.push_back(std::async(std::launch::async, &PartWriter::send, this, std::move(part)));
  }

  // Takes the part by value to free its slot at once, and not when the result is collected.
  std::string send(std::unique_ptr<Part> part) const { return upload_->put_part(part->number, part->bytes); }

  void collect_oldest() {
    std::future<std::string> oldest = std::move(in_flight_.front());
    in_flight_.pop_front();
    receipts_.push_back(oldest.get());
  }

  std::string path_;
  std::unique_ptr<Upload> upload_;
  std::string buffer_;
  int64_t size_ = 0;
  int parts_started_ = 0;
  std::vector<std::string> receipts_;
  std::deque<std::future<std::string>> in_flight_;  // last, so that they end before the upload does
};

}  // namespace

std::unique_ptr<ObjectWriter> write_in_parts(std::string path, std::unique_ptr<Upload> upload) {
  return std::make_unique<PartWriter>(std::move(path), std::move(upload));
}

}  // namespace lakelet::remote
