#include "ingest/tail/consumer_file.h"

#include <algorithm>
#include <cctype>

#include "format/json_reader.h"
#include "format/json_writer.h"
#include "model/error.h"
#include "storage/location.h"

namespace lakelet::ingest {
namespace {

constexpr int64_t kFormatVersion = 1;
constexpr size_t kLongestName = 128;

bool is_valid_name(const std::string& name) {
  const auto is_allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.'; };
  return !name.empty() && name.size() <= kLongestName && name.front() != '.' && std::ranges::all_of(name, is_allowed);
}

}  // namespace

ConsumerFile::ConsumerFile(ObjectStore& store, const std::string& location, std::string name)
    : store_(store), name_(std::move(name)) {
  if (!is_valid_name(name_)) {
    fail(ErrorKind::kInvalid,
         "A consumer cannot be called '{}'. Use up to {} letters, digits, '_', '-' and '.', and no '.' first", name_,
         +kLongestName);
  }
  path_ = child_of(location, format_text("_lakelet/consumers/{}.json", name_));
  text_ = store_.get(path_);
}

std::optional<FeedPosition> ConsumerFile::position() const {
  if (!text_) return std::nullopt;
  int64_t version = 0;
  try {
    simdjson::dom::parser parser;
    const json::Value root = parser.parse(*text_);
    version = json::require<int64_t>(root, "formatVersion");
    if (version == kFormatVersion) {
      return FeedPosition{Version{json::require<int64_t>(root, "version")},
                          std::string(json::require<std::string_view>(root, "mark"))};
    }
  } catch (const std::exception& error) {
    fail(ErrorKind::kCorrupt, "The position in {} is damaged: {}. Restore the file, or start again with --reset", path_,
         error.what());
  }
  fail(ErrorKind::kUnsupported, "The position in {} has format version {}. Use a newer Lakelet", path_, version);
}

void ConsumerFile::save(const FeedPosition& position) {
  JsonWriter json;
  json.begin_object().key("formatVersion").number(kFormatVersion);
  json.key("version").number(static_cast<int64_t>(position.version)).key("mark").string(position.mark);
  std::string text = json.end_object().take();
  PutOutcome outcome = PutOutcome::kRejected;
  if (!text_) {
    outcome = store_.put_if_absent(path_, text);
  } else if (const std::optional<ObjectInfo> file = store_.head(path_); file && store_.get(path_) == text_) {
    outcome = store_.put_if_match(path_, text, file->etag);
  }
  if (outcome == PutOutcome::kRejected) {
    fail(ErrorKind::kConflict,
         "The position of consumer {} in {} was changed or removed meanwhile. Run only one process under each name",
         name_, path_);
  }
  if (outcome == PutOutcome::kUnknown && store_.get(path_) != text)
    fail(ErrorKind::kUnavailable, "The store did not confirm the position in {}. Run it again", path_);
  text_ = std::move(text);
}

void ConsumerFile::remove() {
  if (std::exchange(text_, std::nullopt)) store_.remove({&path_, 1});
}

}  // namespace lakelet::ingest
