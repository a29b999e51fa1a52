#include "ingest/stored_position.h"

#include "model/error.h"

namespace lakelet::ingest {
namespace {

constexpr std::string_view kFamily = "lakelet.ingest.v";
constexpr std::string_view kVersion = "1";
constexpr const char* kCommits = "#commits";
constexpr const char* kPeriod = "#period";
constexpr const char* kLoad = "#load";
// A position cannot be removed, so this stands for none.
constexpr int64_t kAbsent = INT64_MAX;
// Keeps the periods before 1970 positive.
constexpr int64_t kPeriodOffset = 1'000'000'000;

std::string prefix_of(const std::string& identity) { return format_text("{}{}:{}:", kFamily, kVersion, identity); }

Position parts_of(const StoredPosition& stored) {
  Position parts = stored.source;
  parts[kCommits] = stored.commits;
  if (stored.period) parts[kPeriod] = *stored.period + kPeriodOffset;
  if (stored.unfinished_load != 0) parts[kLoad] = stored.unfinished_load;
  return parts;
}

}  // namespace

StoredPosition StoredPosition::read(const ApplicationPositions& positions, const std::string& identity) {
  const std::string prefix = prefix_of(identity);
  StoredPosition stored;
  for (const auto& [id, value] : positions) {
    if (!id.starts_with(kFamily) || value == kAbsent) continue;
    if (!id.starts_with(format_text("{}{}:", kFamily, kVersion)))
      fail(ErrorKind::kUnsupported, "a newer Lakelet has stored its position as {}. Upgrade Lakelet", id);
    if (!id.starts_with(prefix)) continue;
    const std::string part = id.substr(prefix.size());
    if (part == kCommits) {
      stored.commits = value;
    } else if (part == kPeriod) {
      stored.period = value - kPeriodOffset;
    } else if (part == kLoad) {
      stored.unfinished_load = value;
    } else {
      stored.source[part] = value;
    }
  }
  return stored;
}

std::string StoredPosition::id_of_commits(const std::string& identity) { return prefix_of(identity) + kCommits; }

ApplicationPositions StoredPosition::changes_from(const StoredPosition& before, const std::string& identity) const {
  const std::string prefix = prefix_of(identity);
  const Position old_parts = parts_of(before);
  ApplicationPositions changes;
  for (const auto& [part, value] : old_parts) changes[prefix + part] = kAbsent;
  for (const auto& [part, value] : parts_of(*this)) {
    const auto old = old_parts.find(part);
    if (old != old_parts.end() && old->second == value) {
      changes.erase(prefix + part);
    } else {
      changes[prefix + part] = value;
    }
  }
  return changes;
}

}  // namespace lakelet::ingest
