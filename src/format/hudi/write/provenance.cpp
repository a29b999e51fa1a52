#include "format/hudi/write/provenance.h"

#include "format/hudi/text_parts.h"
#include "format/utf8.h"

namespace lakelet::hudi {
namespace {

constexpr const char* kStatement = "lakelet.statement";
constexpr const char* kUser = "lakelet.user";
constexpr const char* kApplication = "lakelet.application";
constexpr const char* kInserted = "lakelet.rows.inserted";
constexpr const char* kUpdated = "lakelet.rows.updated";
constexpr const char* kDeleted = "lakelet.rows.deleted";

}  // namespace

Properties describe_change(const Change& change, const std::string& user) {
  Properties extra = {{kEngineKey, "Lakelet/" LAKELET_VERSION},
                      {kStatement, change.operation == Operation::kAlter ? "ALTER TABLE" : statement_name(change)}};
  if (!user.empty() && is_utf8(user)) extra[kUser] = user;
  for (const auto& [id, position] : change.positions) {
    std::string& ids = extra[kApplication];
    ids += (ids.empty() ? "" : "\n") + id;
  }
  if (change.changes_rows && change.operation != Operation::kAlter) {
    extra[kInserted] = std::to_string(change.rows.inserted);
    extra[kUpdated] = std::to_string(change.rows.updated);
    extra[kDeleted] = std::to_string(change.rows.deleted);
  }
  for (const auto& [key, value] : change.parameters) extra[std::string(kParameterPrefix) + key] = value;
  return extra;
}

void add_provenance(const CommitMetadata& commit, HistoryEntry& entry) {
  if (!commit.is_lakelets()) return;
  entry.engine = commit.entry(kEngineKey);
  entry.operation = commit.entry(kStatement);
  entry.parameters["operation_type"] = commit.operation;
  if (!commit.entry(kUser).empty()) entry.user = commit.entry(kUser);
  entry.rows_inserted = parse_integer(commit.entry(kInserted));
  entry.rows_updated = parse_integer(commit.entry(kUpdated));
  entry.rows_deleted = parse_integer(commit.entry(kDeleted));
  for (const auto& [key, value] : commit.extra) {
    if (key.starts_with(kParameterPrefix)) entry.parameters[key.substr(kParameterPrefix.size())] = value;
  }
}

std::vector<std::string_view> applications_of(const CommitMetadata& commit) {
  return parts_of(commit.entry(kApplication), '\n');
}

}  // namespace lakelet::hudi
