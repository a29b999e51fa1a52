#include "format/delta/log/action_parser.h"

#include "format/delta/log/action_writer.h"
#include "format/json_reader.h"
#include "model/percent_encoding.h"
#include "storage/location.h"

namespace lakelet::delta {
namespace {

using json::find;
using json::find_as;
using json::find_text;
using json::require;
using json::Value;

Properties to_properties(std::optional<Value> object) {
  Properties properties;
  if (!object || !object->is_object()) return properties;
  for (const auto [key, value] : simdjson::dom::object(*object)) {
    if (!value.is_null()) properties[std::string(key)] = json::to_text(value);
  }
  return properties;
}

std::string_view pack(std::optional<Value> object, std::string& bytes) {
  bytes.clear();
  if (!object) return bytes;
  for (const auto [key, value] : simdjson::dom::object(*object)) {
    if (value.is_null()) {
      PackedMap::pack(bytes, key, std::nullopt);
    } else {
      PackedMap::pack(bytes, key, json::to_text(value));
    }
  }
  return bytes;
}

int32_t to_int32(int64_t number) {
  if (!std::in_range<int32_t>(number)) fail(ErrorKind::kCorrupt, "the number {} is out of range", number);
  return static_cast<int32_t>(number);
}

VectorDescriptor to_vector(Value object) {
  const auto storage_type = require<std::string_view>(object, "storageType");
  const auto offset = find_as<int64_t>(object, "offset");
  return {.storage_type = storage_type.size() == 1 ? storage_type.front() : '?',
          .path_or_inline = require<std::string_view>(object, "pathOrInlineDv"),
          .offset = offset ? std::optional(to_int32(*offset)) : std::nullopt,
          .size_bytes = to_int32(require<int64_t>(object, "sizeInBytes")),
          .cardinality = require<int64_t>(object, "cardinality")};
}

Protocol to_protocol(Value object) {
  return {.reader_version = to_int32(require<int64_t>(object, "minReaderVersion")),
          .writer_version = to_int32(require<int64_t>(object, "minWriterVersion")),
          .reader_features = json::to_texts(find(object, "readerFeatures")),
          .writer_features = json::to_texts(find(object, "writerFeatures"))};
}

MetadataAction to_metadata(Value object) {
  MetadataAction metadata{.id = find_text(object, "id").value_or(""),
                          .name = find_text(object, "name"),
                          .description = find_text(object, "description"),
                          .schema_json = find_text(object, "schemaString").value_or(""),
                          .partition_columns = json::to_texts(find(object, "partitionColumns")),
                          .created_millis = find_as<int64_t>(object, "createdTime"),
                          .configuration = to_properties(find(object, "configuration"))};
  if (const auto format = find(object, "format")) {
    metadata.provider = find_text(*format, "provider").value_or("parquet");
    metadata.format_options = to_properties(find(*format, "options"));
  }
  return metadata;
}

// A commitInfo may hold any JSON, so nothing in it is an error.
CommitInfo to_commit_info(Value object) {
  if (!object.is_object()) return {};
  const auto number = [&](std::string_view key) {
    const auto member = find(object, key);
    return member && member->is_int64() ? std::optional(int64_t(*member)) : std::nullopt;
  };
  const auto engine = find_text(object, "engineInfo");
  return {.timestamp_millis = number("timestamp"),
          .in_commit_millis = number("inCommitTimestamp"),
          .user = find_text(object, "userName"),
          .operation = find_text(object, "operation").value_or(""),
          .parameters = to_properties(find(object, "operationParameters")),
          .metrics = to_properties(find(object, "operationMetrics")),
          .engine = engine ? engine : find_text(object, "clientVersion")};
}

class ActionParser {
 public:
  ActionParser(const TableFolder& folder, Actions& actions) : folder_(folder), actions_(actions) {}

  // SIMDJSON_PADDING readable bytes follow the line.
  void parse_line(std::string_view line) {
    const simdjson::dom::object object = parser_.parse(line.data(), line.size(), false);
    for (const auto [name, action] : object) {
      if (!action.is_null()) add_action(name, action);
    }
    ++lines_;
  }

  int64_t missing_lines() const { return promised_lines_ - lines_; }

 private:
  void add_action(std::string_view name, Value action) {
    if (name == "add") {
      add_file(FileActionKind::kAdd, action);
    } else if (name == "remove") {
      add_file(FileActionKind::kRemove, action);
    } else if (name == "cdc") {
      add_file(FileActionKind::kChangeData, action);
    } else if (name == "commitInfo") {
      actions_.info = to_commit_info(action);
      if (const auto lines = action[kLineCountField].get_int64(); lines.error() == simdjson::SUCCESS)
        promised_lines_ = std::max<int64_t>(lines.value_unsafe(), 0);
    } else if (name == "protocol") {
      actions_.protocol = to_protocol(action);
    } else if (name == "metaData") {
      actions_.metadata = to_metadata(action);
    } else if (name == "txn") {
      actions_.transactions.push_back({.application = std::string(require<std::string_view>(action, "appId")),
                                       .version = require<int64_t>(action, "version"),
                                       .updated_millis = find_as<int64_t>(action, "lastUpdated")});
    } else if (name == "domainMetadata") {
      actions_.domains.push_back({.domain = std::string(require<std::string_view>(action, "domain")),
                                  .configuration = find_text(action, "configuration").value_or(""),
                                  .removed = find_as<bool>(action, "removed").value_or(false)});
    } else if (name == "sidecar") {
      actions_.sidecars.push_back(
          to_sidecar(folder_, require<std::string_view>(action, "path"), require<int64_t>(action, "sizeInBytes")));
    }
  }

  void add_file(FileActionKind kind, Value object) {
    const bool is_add = kind == FileActionKind::kAdd;
    const auto vector = find(object, "deletionVector");
    actions_.files.append(
        {.kind = kind,
         .data_change = find_as<bool>(object, "dataChange").value_or(true),
         .path = require<std::string_view>(object, "path"),
         .partition_values = pack(find(object, "partitionValues"), partition_values_),
         .size_bytes = is_add ? require<int64_t>(object, "size") : find_as<int64_t>(object, "size").value_or(0),
         .time_millis = find_as<int64_t>(object, is_add ? "modificationTime" : "deletionTimestamp").value_or(0),
         .stats = is_add ? find_as<std::string_view>(object, "stats").value_or("") : "",
         .extras = {.vector = vector ? std::optional(to_vector(*vector)) : std::nullopt,
                    .base_row_id = find_as<int64_t>(object, "baseRowId"),
                    .default_row_commit_version = find_as<int64_t>(object, "defaultRowCommitVersion"),
                    .tags = pack(find(object, "tags"), tags_),
                    .clustering_provider = find_as<std::string_view>(object, "clusteringProvider").value_or("")}});
  }

  const TableFolder& folder_;
  Actions& actions_;
  simdjson::dom::parser parser_;
  std::string partition_values_;
  std::string tags_;
  int64_t lines_ = 0;
  int64_t promised_lines_ = 0;
};

constexpr std::string_view kAdvice = "Restore the file from a copy, or read a version before it.";

// Returns how many more lines the text says that its file has.
int64_t parse_lines(const TableFolder& folder, std::string_view path, std::string text, Actions& actions) {
  constexpr std::string_view kBlanks = " \t\r\n";
  if (text.find_first_not_of(kBlanks) == std::string::npos) {
    folder.refuse(ErrorKind::kCorrupt, "the log file {} is empty. {}", file_name_of(path), kAdvice);
  }
  const size_t size = text.size();
  text.append(simdjson::SIMDJSON_PADDING, ' ');
  ActionParser parser(folder, actions);
  size_t line_number = 1;
  const auto refuse = [&](std::string_view cause) {
    folder.refuse(ErrorKind::kCorrupt, "the log file {} is truncated or damaged at line {} ({}). {}",
                  file_name_of(path), line_number, cause, kAdvice);
  };
  try {
    for (std::string_view rest(text.data(), size); !rest.empty(); ++line_number) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
      if (line.find_first_not_of(kBlanks) != std::string_view::npos) parser.parse_line(line);
    }
  } catch (const simdjson::simdjson_error& error) {
    const bool is_json = error.error() == simdjson::INCORRECT_TYPE || error.error() == simdjson::NUMBER_OUT_OF_RANGE;
    refuse(is_json ? "a field has the wrong type" : "it is not valid JSON");
  } catch (const Error& error) {
    refuse(error.what());
  }
  return parser.missing_lines();
}

}  // namespace

void parse_actions(const TableFolder& folder, std::string_view path, std::string text, Actions& actions) {
  if (const int64_t missing = parse_lines(folder, path, std::move(text), actions); missing > 0) {
    folder.refuse(ErrorKind::kCorrupt, "the log file {} is truncated: it lacks {} of its lines. {}", file_name_of(path),
                  missing, kAdvice);
  }
}

std::optional<CommitInfo> parse_leading_info(const TableFolder& folder, std::string_view path, std::string_view text) {
  Actions first;
  parse_lines(folder, path, std::string(text.substr(0, text.find('\n', 1))), first);
  return std::move(first.info);
}

DataFile to_sidecar(const TableFolder& folder, std::string_view logged_path, int64_t size_bytes) {
  // Sidecars always lie in the table's own folder, so the name alone finds them in a table that was moved.
  return {.path = folder.log_path("_sidecars/" + percent_decode(file_name_of(logged_path))), .size_bytes = size_bytes};
}

}  // namespace lakelet::delta
