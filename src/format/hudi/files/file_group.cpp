#include "format/hudi/files/file_group.h"

#include <algorithm>
#include <tuple>

#include "format/hudi/text_parts.h"

namespace lakelet::hudi {
namespace {

constexpr std::string_view kLogMark = ".log.";
constexpr size_t kDateDigits = 8;
constexpr size_t kTimeOfDayDigits = 9;

std::optional<GroupFile> parse_log_name(std::string_view name) {
  const size_t mark = name.rfind(kLogMark);
  if (mark == std::string_view::npos) return std::nullopt;
  const size_t group_end = name.rfind('_', mark);
  const std::vector<std::string_view> tail = parts_of(name.substr(mark + kLogMark.size()), '_');
  if (group_end == std::string_view::npos || tail.empty() || tail.size() > 2) return std::nullopt;
  GroupFile file{.name = std::string(name),
                 .group = std::string(name.substr(1, group_end - 1)),
                 .instant = std::string(name.substr(group_end + 1, mark - group_end - 1)),
                 .log_version = parse_integer(tail[0]),
                 .write_token = std::string(tail.size() == 2 ? tail[1] : "")};
  if (!file.log_version || file.write_token.find_first_not_of("0123456789-") != std::string::npos) return std::nullopt;
  return file;
}

std::optional<GroupFile> parse_base_name(std::string_view name) {
  const size_t dot = name.rfind('.');
  if (dot == std::string_view::npos) return std::nullopt;
  const std::string_view extension = name.substr(dot + 1);
  if (extension != "parquet" && extension != "orc" && extension != "hfile" && extension != "lance") return std::nullopt;
  const std::vector<std::string_view> parts = parts_of(name.substr(0, dot), '_');
  if (parts.size() != 3) return std::nullopt;
  return GroupFile{.name = std::string(name),
                   .group = std::string(parts[0]),
                   .instant = std::string(parts[2]),
                   .write_token = std::string(parts[1])};
}

// A task that ran twice may leave two files of one instant. The commit names the one that counts.
bool supersedes(const GroupFile& file, const GroupFile& other) {
  if (file.instant != other.instant) return file.instant > other.instant;
  if (file.recorded_bytes.has_value() != other.recorded_bytes.has_value()) return file.recorded_bytes.has_value();
  return file.size_bytes > other.size_bytes;
}

}  // namespace

std::string make_write_token(int64_t file_number, const std::string& instant) {
  return format_text("{}-{}-{}", file_number, instant.substr(0, kDateDigits), instant.substr(kDateDigits));
}

bool GroupFile::names_writer_in_token() const {
  const std::vector<std::string_view> parts = parts_of(write_token, '-');
  return log_version && parts.size() == 3 && parts[1].size() == kDateDigits && parts[2].size() == kTimeOfDayDigits;
}

std::string GroupFile::writer() const {
  if (!names_writer_in_token()) return instant;
  std::string time = write_token.substr(write_token.find('-') + 1);
  return time.erase(kDateDigits, 1);
}

std::optional<GroupFile> parse_file_name(std::string_view name) {
  std::optional<GroupFile> file = name.starts_with('.') ? parse_log_name(name) : parse_base_name(name);
  return file && is_instant_time(file->instant) ? file : std::nullopt;
}

std::optional<GroupFile> parse_change_log_name(std::string_view name) {
  if (!name.starts_with('.') || !name.ends_with(kChangeLogSuffix)) return std::nullopt;
  std::optional<GroupFile> file = parse_file_name(name.substr(0, name.size() - kChangeLogSuffix.size()));
  if (file) file->name = name;
  return file;
}

GroupSlice current_slice(const std::vector<GroupFile>& files, const TableConfig& config, const VisibleInstants& visible,
                         const std::function<std::string(const std::string&)>& completion_time) {
  GroupSlice slice;
  for (const GroupFile& file : files) {
    if (!file.log_version && visible.contains(file.instant) && (!slice.base || supersedes(file, *slice.base)))
      slice.base = &file;
  }
  // A pending compaction has no base file that counts, so the logs on both sides of it follow the one before.
  const auto follows_base = [&](const GroupFile& log) {
    const bool starts_after = !slice.base || log.instant >= slice.base->instant;
    if (config.has_completion_times())
      return visible.contains(log.instant) && (starts_after || completion_time(log.instant) >= slice.base->instant);
    if (log.names_writer_in_token() && !visible.contains(log.writer())) return false;
    const Instant* named = visible.timeline.find_write(log.instant);
    const bool awaits_compaction = named && named->action == Action::kCompaction && log.instant <= visible.newest;
    return starts_after && (awaits_compaction || visible.contains(log.instant));
  };
  for (const GroupFile& file : files) {
    if (file.log_version && follows_base(file)) slice.logs.push_back(&file);
  }
  std::ranges::sort(slice.logs, {},
                    [](const GroupFile* log) { return std::tie(log->instant, log->log_version, log->write_token); });
  return slice;
}

}  // namespace lakelet::hudi
