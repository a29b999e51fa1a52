#include "format/delta/log/listing.h"

#include <algorithm>
#include <ranges>

#include "format/delta/log/action_parser.h"
#include "format/delta/metadata/properties.h"
#include "format/json_reader.h"
#include "model/format_text.h"
#include "model/parallel.h"
#include "storage/location.h"

namespace lakelet::delta {
namespace {

constexpr size_t kVersionDigits = 20;
constexpr size_t kFetchBatch = 128;
constexpr size_t kFetchThreads = 16;

std::vector<std::string_view> split_at_dots(std::string_view name) {
  std::vector<std::string_view> words;
  for (const auto word : std::views::split(name, '.')) words.emplace_back(word.begin(), word.end());
  return words;
}

std::optional<int64_t> parse_version(std::string_view word) {
  // Without its first two digits, a version has room for those that follow it.
  return word.size() == kVersionDigits && word.starts_with("00") ? parse_integer(word) : std::nullopt;
}

class ListingBuilder {
 public:
  void add(ObjectInfo file) {
    const std::string name(file_name_of(file.path));
    const std::vector<std::string_view> words = split_at_dots(name);
    const auto version = words.size() < 2 || file.is_folder ? std::nullopt : parse_version(words[0]);
    if (!version) return;
    if (words.size() == 2 && words[1] == "json") {
      listing_.commits.emplace(*version, std::move(file));
    } else if (words[1] == "checkpoint" && (words.back() == "parquet" || words.back() == "json")) {
      add_checkpoint_file(*version, words, std::move(file));
    } else if (const auto last = parse_version(words[1]); last >= version && name.ends_with(".compacted.json")) {
      listing_.compactions.emplace(*version, Compaction{*last, std::move(file)});
    } else if (words.back() == "crc") {
      listing_.others.emplace(*version, std::move(file));
    }
  }

  LogListing finish() {
    for (auto& [name, parts] : multi_part_) {
      const auto [version, count] = name;
      if (std::ssize(parts) == count) {
        listing_.checkpoints.push_back({version, std::move(parts)});
      } else {
        for (ObjectInfo& part : parts) listing_.others.emplace(version, std::move(part));
      }
    }
    std::ranges::stable_sort(listing_.checkpoints, {}, &Checkpoint::version);
    return std::move(listing_);
  }

 private:
  void add_checkpoint_file(int64_t version, const std::vector<std::string_view>& words, ObjectInfo file) {
    // A writer that crashed may leave an empty file.
    if (file.size_bytes == 0) {
      listing_.others.emplace(version, std::move(file));
    } else if (words.size() <= 4) {
      listing_.checkpoints.push_back({version, {std::move(file)}});
    } else if (const auto count = parse_integer(words[3]); count && words.size() == 5) {
      multi_part_[{version, *count}].push_back(std::move(file));
    }
  }

  LogListing listing_;
  std::map<std::pair<int64_t, int64_t>, std::vector<ObjectInfo>> multi_part_;  // by version and number of parts
};

std::optional<std::vector<std::string>> tail_of(const LogListing& listing, int64_t first, int64_t last) {
  std::vector<std::string> tail;
  for (int64_t next = first; next <= last;) {
    const auto commit = listing.commits.find(next);
    const ObjectInfo* file = commit != listing.commits.end() ? &commit->second : nullptr;
    int64_t covered = next;
    for (auto [at, end] = listing.compactions.equal_range(next); at != end; ++at) {
      const Compaction& compaction = at->second;
      if (compaction.last_version <= covered || compaction.last_version > last) continue;
      file = &compaction.file;
      covered = compaction.last_version;
    }
    if (file == nullptr) return std::nullopt;
    tail.push_back(file->path);
    next = covered + 1;
  }
  return tail;
}

std::optional<int64_t> read_checkpoint_hint(const TableFolder& folder) {
  const std::optional<std::string> text = folder.store().get(folder.log_path(kLastCheckpointName));
  simdjson::dom::parser parser;
  int64_t version = 0;
  if (!text || parser.parse(*text)["version"].get(version) != simdjson::SUCCESS) return std::nullopt;
  return version;
}

std::vector<std::optional<std::string>> fetch_in_parallel(ObjectStore& store, std::span<const std::string> paths) {
  std::vector<std::optional<std::string>> texts(paths.size());
  for_each_in_parallel(paths.size(), kFetchThreads, [&](size_t index) { texts[index] = store.get(paths[index]); });
  return texts;
}

}  // namespace

std::optional<int64_t> LogListing::newest_version() const {
  std::optional<int64_t> newest;
  if (!commits.empty()) newest = commits.rbegin()->first;
  if (!checkpoints.empty()) newest = std::max(newest.value_or(0), checkpoints.back().version);
  for (const auto& [first, compaction] : compactions) newest = std::max(newest.value_or(0), compaction.last_version);
  return newest;
}

std::optional<int64_t> LogListing::oldest_version() const {
  if (commits.contains(0)) return 0;
  return checkpoints.empty() ? std::nullopt : std::optional(checkpoints.front().version);
}

std::vector<LogSegment> LogListing::segments_of(int64_t version) const {
  // The spares stand in for a checkpoint that turns out to be damaged.
  constexpr size_t kMostCheckpoints = 3;
  std::vector<LogSegment> segments;
  for (auto checkpoint = checkpoints.rbegin(); checkpoint != checkpoints.rend(); ++checkpoint) {
    if (checkpoint->version > version) continue;
    if (auto tail = tail_of(*this, checkpoint->version + 1, version))
      segments.push_back({*checkpoint, std::move(*tail)});
    if (segments.size() == kMostCheckpoints) return segments;
  }
  if (auto tail = tail_of(*this, 0, version)) segments.push_back({std::nullopt, std::move(*tail)});
  return segments;
}

int64_t LogListing::missing_commit(int64_t version) const {
  while (commits.contains(version)) --version;
  return version;
}

LogListing list_log(const TableFolder& folder, int64_t from_version) {
  ListingBuilder builder;
  const ListOptions options{.start_after = from_version > 0 ? format_text("{:020}", from_version) : ""};
  for (ObjectInfo& file : folder.store().list(folder.log_folder(), options)) builder.add(std::move(file));
  return builder.finish();
}

LogListing list_recent_log(const TableFolder& folder, std::optional<int64_t> version) {
  if (const auto hint = read_checkpoint_hint(folder); hint && *hint <= version.value_or(*hint)) {
    LogListing listing = list_log(folder, *hint);
    if (!listing.checkpoints.empty() && listing.checkpoints.front().version == *hint) return listing;
  }
  return list_log(folder);
}

void fetch_each(const TableFolder& folder, std::span<const std::string> paths,
                const std::function<void(size_t, std::optional<std::string>)>& consume) {
  const size_t batch = is_remote(folder.location) ? kFetchBatch : 1;
  for (size_t index = 0; index < paths.size();) {
    for (auto& text : fetch_in_parallel(folder.store(), paths.subspan(index, std::min(batch, paths.size() - index)))) {
      consume(index++, std::move(text));
    }
  }
}

void read_commits(const TableFolder& folder, std::span<const int64_t> versions,
                  const std::function<void(int64_t, Actions)>& consume) {
  std::vector<std::string> paths;
  for (const int64_t version : versions) paths.push_back(folder.commit_path(version));
  fetch_each(folder, paths, [&](size_t index, std::optional<std::string> text) {
    if (!text) return;
    Actions actions;
    parse_actions(folder, paths[index], std::move(*text), actions);
    consume(versions[index], std::move(actions));
  });
}

void read_actions(const TableFolder& folder, std::span<const std::string> paths, Actions& actions) {
  fetch_each(folder, paths, [&](size_t index, std::optional<std::string> text) {
    if (!text) {
      folder.refuse(ErrorKind::kCorrupt,
                    "the log file {} is missing. Restore it from a copy, or try again if it just expired.",
                    file_name_of(paths[index]));
    }
    parse_actions(folder, paths[index], std::move(*text), actions);
  });
}

}  // namespace lakelet::delta
