#include "format/hudi/timeline/archive_files.h"

#include <algorithm>
#include <map>

#include "codec/avro/container.h"
#include "format/hudi/log/log_file.h"
#include "format/hudi/text_parts.h"
#include "format/hudi/timeline/instant_metadata.h"
#include "format/json_reader.h"
#include "storage/location.h"

namespace lakelet::hudi {
namespace {

constexpr size_t kColumnsWithoutContent = 3;

std::optional<Action> action_named(std::string_view name) {
  for (int number = 0; number <= static_cast<int>(Action::kIndexing); ++number) {
    if (name_of(static_cast<Action>(number)) == name) return static_cast<Action>(number);
  }
  return std::nullopt;
}

void reading(const TableFolder& folder, const std::string& path, const std::function<void()>& read) {
  try {
    read();
  } catch (const simdjson::simdjson_error& error) {
    folder.refuse(ErrorKind::kCorrupt, "the file {} is damaged ({}). Restore it from a backup.", path, error.what());
  } catch (const Error& error) {
    folder.refuse(error.kind(), "cannot read the archived timeline in {}: {}", path, error.what());
  }
}

// Hudi deletes the file with the version before it writes it anew.
int64_t current_version(const TableFolder& folder, const std::string& home) {
  const std::string path = child_of(home, kArchiveVersionName);
  if (const std::optional<std::string> text = folder.store().get(path); text && !text->empty()) {
    const std::optional<int64_t> version = parse_integer(*text);
    if (!version || *version < 1)
      folder.refuse(ErrorKind::kCorrupt, "the file {} is damaged (it holds no number). Restore it from a backup.",
                    path);
    return *version;
  }
  int64_t newest = 0;
  for (const ObjectInfo& file : folder.store().list(home, {})) {
    const std::string_view name = file_name_of(file.path);
    if (name.starts_with(kArchiveManifestPrefix))
      newest = std::max(newest, parse_integer(name.substr(kArchiveManifestPrefix.size())).value_or(0));
  }
  return newest;
}

// Each record as JSON.
void read_log_records(const StoredBlock& block, ObjectReader& file, const std::function<void(json::Value)>& visit) {
  const avro::Schema schema(block.entry(HeaderKey::kSchema));
  FileWindow window(file);
  FieldReader in(window, block.content_offset, block.content_offset + block.content_bytes, block.content_bytes);
  in.read_int();  // the block's version
  simdjson::dom::parser parser;
  for (uint32_t left = in.read_int(); left > 0; --left)
    visit(parser.parse(to_json(schema.root(), in.read_bytes(in.read_int()))).value());
}

}  // namespace

std::optional<ArchiveManifest> read_archive_manifest(const TableFolder& folder, const TableConfig& config,
                                                     int64_t version) {
  const std::string home = folder.meta_path(config.archive_folder);
  const std::string path = child_of(home, format_text("{}{}", kArchiveManifestPrefix, version));
  const std::optional<std::string> text = folder.store().get(path);
  if (!text) return std::nullopt;
  ArchiveManifest manifest{.version = version};
  reading(folder, path, [&] {
    simdjson::dom::parser parser;
    for (const json::Value file : json::require<simdjson::dom::array>(parser.parse(*text).value(), "files")) {
      const auto name = json::require<std::string_view>(file, "fileName");
      const std::vector<std::string_view> range = parts_of(name.substr(0, name.find('.')), '_');
      if (range.size() != 3 || name.find('/') != std::string_view::npos)
        fail(ErrorKind::kCorrupt, "'{}' is no file of an archive", name);
      manifest.parts.push_back(
          {.file = {.path = child_of(home, name), .size_bytes = json::require<int64_t>(file, "fileLen")},
           .first = std::string(std::min(range[0], range[1])),
           .last = std::string(std::max(range[0], range[1])),
           .number = parse_integer(range[2]).value_or(0)});
    }
  });
  std::ranges::stable_sort(manifest.parts, {}, &ArchivePart::last);
  return manifest;
}

ArchiveManifest read_archive_manifest(const TableFolder& folder, const TableConfig& config) {
  const std::string home = folder.meta_path(config.archive_folder);
  for (int64_t missed = 0;;) {
    const int64_t version = current_version(folder, home);
    if (version == 0) return {};
    if (std::optional<ArchiveManifest> manifest = read_archive_manifest(folder, config, version)) return *manifest;
    if (std::exchange(missed, version) != version) continue;
    folder.refuse(ErrorKind::kCorrupt, "the file {}/{}{} is missing. Restore it from a backup.", home,
                  kArchiveManifestPrefix, version);
  }
}

Schema archive_part_schema() {
  Schema schema;
  const auto add = [&](const std::string& name, TypeKind kind) {
    schema.fields.push_back({.id = static_cast<FieldId>(schema.fields.size() + 1),
                             .name = name,
                             .type = {kind, 0, 0, {}},
                             .nullable = kind != TypeKind::kInt32,
                             .stored_name = name});
  };
  for (const char* name : {"instantTime", "completionTime", "action"}) add(name, TypeKind::kString);
  for (const char* name : {"metadata", "plan"}) add(name, TypeKind::kBinary);
  add("version", TypeKind::kInt32);
  return schema;
}

std::vector<ArchivedInstant> read_archive_part(const TableFolder& folder, const ArchivePart& part, bool with_content) {
  Schema wanted = archive_part_schema();
  wanted.fields.resize(with_content ? wanted.fields.size() - 1 : kColumnsWithoutContent);
  std::vector<ArchivedInstant> rows;
  reading(folder, part.file.path, [&] {
    folder.services.parquet_reader->read(part.file, wanted, [&](const RowBatch& batch) {
      for (size_t row = 0; row < batch.rows; ++row) {
        const auto text = [&](size_t column) {
          const bool has_value = column < batch.columns.size() && batch.columns[column].is_valid(row);
          return has_value ? std::string(batch.columns[column].value<StringRef>(row).view()) : std::string();
        };
        const std::optional<Action> action = action_named(text(2));
        if (!action) continue;
        rows.push_back({.instant = {.time = text(0),
                                    .action = *action,
                                    .state = State::kCompleted,
                                    .completion_time = text(1),
                                    .path = part.file.path},
                        .metadata = text(3),
                        .plan = text(4)});
      }
    });
  });
  return rows;
}

std::vector<ArchivePart> list_archive_logs(const TableFolder& folder, const TableConfig& config) {
  std::vector<ArchivePart> logs;
  for (const ObjectInfo& file : folder.store().list(folder.meta_path(config.archive_folder), {})) {
    std::string_view name = file_name_of(file.path);
    if (!name.starts_with(kArchiveLogPrefix)) continue;
    name.remove_prefix(kArchiveLogPrefix.size());
    if (const std::optional<int64_t> version = parse_integer(name.substr(0, name.find('_'))))
      logs.push_back({.file = {.path = file.path, .size_bytes = file.size_bytes}, .number = *version});
  }
  std::ranges::stable_sort(logs, {}, &ArchivePart::number);
  return logs;
}

std::string_view archive_log_field(Action action, State state) {
  const bool is_completed = state == State::kCompleted;
  switch (action) {
    case Action::kCommit:
    case Action::kDeltaCommit:
      return is_completed ? "hoodieCommitMetadata" : "";
    case Action::kReplaceCommit:
      return is_completed ? "hoodieReplaceCommitMetadata" : "hoodieRequestedReplaceMetadata";
    case Action::kCompaction:
    case Action::kLogCompaction:
      return "hoodieCompactionPlan";
    case Action::kClean:
      return is_completed ? "hoodieCleanMetadata" : "hoodieCleanerPlan";
    case Action::kRollback:
      return is_completed ? "hoodieRollbackMetadata" : "";
    default:
      return "";
  }
}

// Each state of an instant has a record of its own.
std::vector<ArchivedInstant> read_archive_log(const TableFolder& folder, const ArchivePart& log) {
  std::vector<ArchivedInstant> rows;
  std::map<std::string, std::string> plans;
  const auto take = [&](json::Value record) {
    const std::optional<Action> action = action_named(json::find_text(record, "actionType").value_or(""));
    const std::string state = json::find_text(record, "actionState").value_or("COMPLETED");
    if (!action || state == "INFLIGHT") return;
    const bool is_completed = state == "COMPLETED";
    const std::string_view field = archive_log_field(*action, is_completed ? State::kCompleted : State::kRequested);
    std::string content = json::find_text(record, field).value_or("");
    std::string time = json::find_text(record, "commitTime").value_or("");
    if (!is_completed) {
      plans[time] = std::move(content);
      return;
    }
    rows.push_back(
        {.instant = {.time = std::move(time), .action = *action, .state = State::kCompleted, .path = log.file.path},
         .metadata = std::move(content)});
  };
  reading(folder, log.file.path, [&] {
    const std::unique_ptr<ObjectReader> file = folder.store().open(log.file.path, log.file.size_bytes);
    // A torn block's instants were never deleted from the active timeline.
    for (const StoredBlock& block : find_blocks(log.file.path, *file)) {
      if (block.is_whole && block.type == BlockType::kAvro) read_log_records(block, *file, take);
    }
  });
  for (ArchivedInstant& row : rows) row.plan = plans[row.instant.time];
  return rows;
}

}  // namespace lakelet::hudi
