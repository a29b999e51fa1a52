#include "storage/remote/recording.h"

#include <charconv>

#include "model/error.h"

// A recording is a sequence of fields, each "<length>:<bytes>". Questions and answers alternate, and an answer is such
// a sequence too.
namespace lakelet::remote {
namespace {

constexpr size_t kMostBytes = size_t{32} << 20;

void add_field(std::string& out, std::string_view field) { (out += std::to_string(field.size()) + ':') += field; }

int64_t number_in(std::string_view text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) fail(ErrorKind::kCorrupt, "A recording is damaged.");
  return number;
}

std::string_view take_field(std::string_view& in) {
  const size_t colon = in.find(':');
  const auto length = static_cast<size_t>(number_in(in.substr(0, colon)));
  if (colon == std::string_view::npos || length >= in.size() - colon) fail(ErrorKind::kCorrupt, "A recording is cut.");
  const std::string_view field = in.substr(colon + 1, length);
  in.remove_prefix(colon + 1 + length);
  return field;
}

void encode(std::string& out, const std::string& bytes) { add_field(out, bytes); }
void decode(std::string_view& in, std::string& bytes) { bytes = take_field(in); }

void encode(std::string& out, const ObjectInfo& object) {
  add_field(out, object.path);
  add_field(out, std::to_string(object.size_bytes));
  add_field(out, std::to_string(object.modified.time_since_epoch().count()));
  add_field(out, object.etag);
  add_field(out, object.is_folder ? "/" : "");
}

void decode(std::string_view& in, ObjectInfo& object) {
  object.path = take_field(in);
  object.size_bytes = number_in(take_field(in));
  object.modified = Timestamp(Timestamp::duration(number_in(take_field(in))));
  object.etag = take_field(in);
  object.is_folder = !take_field(in).empty();
}

template <typename Value>
void encode(std::string& out, const std::optional<Value>& value) {
  if (value) encode(out, *value);
}

template <typename Value>
void decode(std::string_view& in, std::optional<Value>& value) {
  if (!in.empty()) decode(in, value.emplace());
}

void encode(std::string& out, const std::vector<ObjectInfo>& objects) {
  for (const ObjectInfo& object : objects) encode(out, object);
}

void decode(std::string_view& in, std::vector<ObjectInfo>& objects) {
  while (!in.empty()) decode(in, objects.emplace_back());
}

}  // namespace

RecordingStore::RecordingStore(std::shared_ptr<ObjectStore> store, std::string_view recording)
    : store_(std::move(store)), mode_(Mode::kReplaying) {
  while (!recording.empty()) {
    const std::string_view question = take_field(recording);
    answers_.emplace(question, take_field(recording));
  }
}

bool RecordingStore::is_whole() const {
  const std::scoped_lock lock(mutex_);
  return is_whole_;
}

std::string RecordingStore::stop() {
  const std::scoped_lock lock(mutex_);
  std::string recording;
  for (const auto& [question, noted] : std::exchange(answers_, {})) {
    add_field(recording, question);
    add_field(recording, noted);
  }
  mode_ = Mode::kStopped;
  return recording;
}

template <typename Ask>
auto RecordingStore::answer(const std::string& question, const Ask& ask) {
  decltype(ask()) result;
  std::unique_lock lock(mutex_);
  if (mode_ == Mode::kReplaying) {
    const auto noted = answers_.find(question);
    is_whole_ = is_whole_ && noted != answers_.end();
    if (noted == answers_.end()) fail(ErrorKind::kUnavailable, "A recording lacks the answer to '{}'.", question);
    std::string_view fields = noted->second;
    decode(fields, result);
    return result;
  }
  lock.unlock();
  result = ask();
  lock.lock();
  if (mode_ == Mode::kRecording && is_whole_) {
    std::string fields;
    encode(fields, result);
    bytes_ += question.size() + fields.size();
    is_whole_ = bytes_ <= kMostBytes && answers_.try_emplace(question, fields).first->second == fields;
  }
  return result;
}

std::optional<ObjectInfo> RecordingStore::head(const std::string& path) {
  return answer("head " + path, [&] { return store_->head(path); });
}

std::optional<std::string> RecordingStore::get(const std::string& path) {
  return answer("get " + path, [&] { return store_->get(path); });
}

std::vector<ObjectInfo> RecordingStore::list(const std::string& folder, const ListOptions& options) {
  return answer((options.recursive ? "walk " : "list ") + folder + '\0' + options.start_after,
                [&] { return store_->list(folder, options); });
}

}  // namespace lakelet::remote
