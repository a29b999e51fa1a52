#include "engine/commands/attach.h"

#include <filesystem>

#include "engine/commands/commands.h"
#include "model/error.h"
#include "model/text.h"
#include "storage/location.h"
#include "storage/schemes.h"

namespace lakelet::engine {
namespace {

Properties options_of(QueryRunner& runner, const duckdb::AttachInfo& info) {
  Properties options;
  for (const auto& [key, value] : info.options) options[to_lower(key)] = value.ToString();
  for (const auto& [key, expression] : info.parsed_options) {
    // A bare word, as in TYPE iceberg, stands for itself.
    const bool is_word = expression->GetExpressionClass() == duckdb::ExpressionClass::COLUMN_REF;
    options[to_lower(key)] =
        is_word ? expression->GetName()
                : runner.first_row(ast::select(ast::list(expression->Copy()), nullptr)).value().at(0).ToString();
  }
  return options;
}

std::string take(Properties& options, const std::string& key) {
  auto entry = options.extract(key);
  return entry ? std::move(entry.mapped()) : "";
}

// Any scheme but a store's.
bool names_catalog(std::string_view path) {
  const std::string_view scheme = path.substr(0, path.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+"));
  return !scheme.empty() && path.substr(scheme.size()).starts_with(':') && !names_files(scheme);
}

bool is_duckdb_database(const std::string& path) {
  std::error_code ignored;
  return path.empty() || path.starts_with(":memory:") || path.ends_with(".duckdb") || path.ends_with(".db") ||
         std::filesystem::is_regular_file(path, ignored);
}

}  // namespace

std::optional<Outcome> attach(QueryRunner& runner, const duckdb::AttachInfo& info) {
  Properties options = options_of(runner, info);
  const std::string type = to_lower(take(options, "type"));
  const bool is_catalog = names_catalog(to_lower(info.path));
  if (!is_catalog && info.path.find('=') < info.path.find('/'))
    fail(ErrorKind::kInvalid, "ATTACH takes no connection string. Give a URI, such as postgresql://host/database");
  if (!is_catalog && (type.empty() ? is_duckdb_database(info.path) : type != "lakelet" && type != "iceberg"))
    return std::nullopt;

  refuse_inside_transaction(runner, "ATTACH");
  if (info.name.empty()) fail(ErrorKind::kInvalid, "ATTACH needs a name for the lake or catalog. Add AS name");
  if (options.contains("read_only") || options.contains("readonly"))
    fail(ErrorKind::kUnsupported, "{} cannot be attached READ_ONLY. Use BEGIN READ ONLY", info.name);
  Database& database = runner.workspace().database();
  if (database.find_catalog(info.name)) {
    if (info.on_conflict == duckdb::OnCreateConflict::IGNORE_ON_CONFLICT)
      return done("ATTACH", info.name, "it is attached already");
    fail(ErrorKind::kInvalid, "A catalog named {} is attached already. DETACH it, or choose another name", info.name);
  }
  const std::string lake = is_catalog ? take(options, "lake") : info.path;
  const std::string uri = is_catalog ? info.path : take(options, "catalog");
  if (uri.empty() && !options.empty()) {
    fail(ErrorKind::kInvalid, "{} is a lake with no catalog, so it takes no option {}", info.name,
         options.begin()->first);
  }
  database.attach({.uri = uri,
                   .lake = lake.empty() ? database.lake() : normalize_location(lake),
                   .name = info.name,
                   .options = options,
                   .is_attached = true});
  return done("ATTACH", info.name);
}

std::optional<Outcome> detach(QueryRunner& runner, const duckdb::DetachStatement& statement) {
  Database& database = runner.workspace().database();
  const std::string& name = statement.info->name;
  const std::optional<std::string> catalog = database.find_catalog(name);
  if (!catalog) return std::nullopt;
  refuse_inside_transaction(runner, "DETACH");
  if (catalog->empty()) fail(ErrorKind::kInvalid, "{} is the session's own catalog, and cannot be detached", name);
  runner.run(statement.Copy());
  database.forget_catalog(name);
  return done("DETACH", name);
}

}  // namespace lakelet::engine
