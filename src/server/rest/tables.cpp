#include "server/rest/tables.h"

#include <xxhash.h>

#include "catalog/table_folders.h"
#include "format/faces.h"
#include "format/iceberg/authority.h"
#include "model/error.h"
#include "model/text.h"
#include "model/wording.h"
#include "storage/location.h"

namespace lakelet::server::rest {
namespace {

bool flag_in(const Json& body, const std::string& key) {
  const Json& flag = http::member(body, key);
  if (!flag.is_null() && !flag.is_boolean()) throw HttpError(400, format_text(R"("{}" must be true or false.)", key));
  return flag == true;
}

bool is_iceberg(const Relation& relation) {
  return relation.log && relation.log->format_name() == iceberg::kFormatName;
}

// The table itself, or else its Iceberg face. nullptr if it is neither.
std::shared_ptr<TableLog> served_log(Call& call, const Relation& relation) {
  if (is_iceberg(relation)) return relation.log;
  if (!relation.log || relation.damage) return nullptr;
  const std::string face = face_location(relation.log->location(), iceberg::kFormatName).value();
  return call.services().store->list(face, {}).empty() ? nullptr : call.formats.open(face, iceberg::kFormatName);
}

struct ServedTable {
  Relation relation;
  std::shared_ptr<TableLog> log;
};

ServedTable served_table(Call& call, const TableName& name) {
  Relation relation = call.existing(Kind::kTable, name);
  if (std::shared_ptr<TableLog> log = served_log(call, relation)) return {std::move(relation), std::move(log)};
  throw HttpError(
      404,
      format_text("Table does not exist: {} is {} table. CALL publish('{}', 'iceberg') lets clients read it.",
                  name.to_string(), with_article(relation.log->format_name()), name.to_string()),
      "NoSuchTableException");
}

// The client reads the files itself, and metadata holds values too.
void require_whole_table(Call& call, const Relation& relation) {
  if (call.access.is_restricted(call.principal, relation.name)) {
    throw HttpError(403, format_text("A policy, mask or column grant applies to table {}, and a REST client would not "
                                     "obey it. Query it with the server's SQL instead.",
                                     relation.name.to_string()));
  }
}

Response list(Call& call) {
  return list_relations(call, [&](const Relation& relation) { return served_log(call, relation) != nullptr; });
}

Response exists(Call& call) {
  served_table(call, call.name());
  return no_content();
}

Response load(Call& call) {
  const std::string snapshots = to_lower(call.request.option("snapshots").value_or("all"));
  if (snapshots != "all" && snapshots != "refs") throw HttpError(400, "snapshots must be all or refs.");
  const auto [relation, log] = served_table(call, call.name());
  require_whole_table(call, relation);
  call.require(Privilege::kSelect, relation.name);
  if (relation.damage) throw Error(*relation.damage);
  const std::optional<iceberg::ServedMetadata> table = iceberg::load_metadata(*log, snapshots == "refs");
  if (!table) fail_missing(Kind::kTable, relation.name);
  Response response = table_response(*table);
  if (call.request.header("If-None-Match") != response.headers.front().second) return response;
  return {.status = 304, .headers = std::move(response.headers)};
}

Response create(Call& call) {
  const Json body = object_in_body(call.request);
  const TableName name = call.free_name({call.space(), required_text(body, "name")});
  for (const auto& [key, value] : properties_in(body, "properties")) check_property(call, key);
  const std::string chosen = http::text_at(body, "location");
  const std::optional<std::string> location = chosen.empty() ? std::nullopt : std::optional(chosen);
  const auto stage = [&](const std::string& folder) {
    return iceberg::stage_creation(*call.services().environment, call.request.body(), location.value_or(folder));
  };
  stage("");  // A malformed request leaves nothing behind.
  iceberg::ServedMetadata table;
  if (flag_in(body, "stage-create")) {
    Hosting& hosting = call.hosting("Staged tables");
    const NewTable placed = location ? place_table(call, name, location) : NewTable();
    // A location of the client's may be the very folder that the catalog would choose.
    return table_response(stage(placed.needs_registration ? *location : hosting.stage_table(name)));
  }
  const NewTable created = place_table(call, name, location);
  const iceberg::RequestedCommit commit{*created.log, iceberg::creation_of(stage(created.log->location()))};
  call.taking(name, [&] {
    table = iceberg::commit_requests(call.services(), {&commit, 1}).front();
    return true;
  });
  adopt_table(call, name, created);
  return table_response(table);
}

// A drop moves a folder of the lake aside, where other catalogs leave the files to be registered again.
bool register_dropped(Call& call, const TableName& name, const std::string& file) {
  const std::string folder = folder_of_metadata(file);
  const TableName former{std::string(file_name_of(parent_of(folder))), std::string(file_name_of(folder))};
  if (parent_of(parent_of(folder)) != call.lake_folder || !call.access.is_admin(call.principal) ||
      call.services().store->head(file) || call.catalog.find(former) || !call.catalog.undrop(former))
    return false;
  const Relation relation = call.catalog.find(former).value();
  const std::optional<iceberg::ServedMetadata> table = iceberg::load_metadata(*relation.log);
  if (!table || table->file != file) {
    call.catalog.set_aside(relation);
    return false;
  }
  call.catalog.rename(relation, name);
  return true;
}

void register_file(Call& call, const TableName& name, const std::string& file) {
  const std::string folder = call.claim_location(name, folder_of_metadata(file));
  const std::shared_ptr<TableLog> log = call.formats.open(file, iceberg::kFormatName);
  const std::optional<iceberg::ServedMetadata> table = iceberg::load_metadata(*log);
  if (!table) fail(ErrorKind::kInvalid, "There is no Iceberg metadata file at {}.", file);
  const Json metadata = http::parse_object(table->json);
  if (resolve_links(normalize_location(http::text_at(metadata, "location"))) != resolve_links(folder))
    fail(ErrorKind::kInvalid, "The metadata at {} is of a table that lies elsewhere.", file);
  for (const auto& [key, value] : http::object_at(metadata, "properties")) check_property(call, key);
  call.taking(name, [&] { return call.catalog.register_table(name, *log); });
}

Response register_table(Call& call) {
  const Json body = object_in_body(call.request);
  const TableName typed{call.space(), required_text(body, "name")};
  const std::string file = required_text(body, "metadata-location");
  call.require(Privilege::kCreate, {typed.space, ""});
  if (flag_in(body, "overwrite") && call.catalog.find(typed))
    throw HttpError(406, "A table cannot be registered over another. Drop that one first.");
  const TableName name = call.free_name(typed);
  if (!is_absolute(file)) throw HttpError(400, "The metadata's location must be absolute.");
  if (!register_dropped(call, name, normalize_location(file))) register_file(call, name, normalize_location(file));
  call.access.note_created(call.principal, name);
  return table_response(iceberg::load_metadata(*call.existing(Kind::kTable, name).log).value());
}

Relation iceberg_table(Call& call, const TableName& name) {
  Relation relation = served_table(call, name).relation;
  if (is_iceberg(relation)) return relation;
  throw HttpError(403, format_text("Table {} is a {} table that is published as Iceberg, and so is read-only here. "
                                   "Change it with SQL.",
                                   name.to_string(), relation.log->format_name()));
}

Response drop(Call& call) {
  const Relation relation = iceberg_table(call, call.name());
  require_whole_table(call, relation);
  call.require(Privilege::kDrop, relation.name);
  const bool purges = equals_ignoring_case(call.request.option("purgeRequested").value_or(""), "true");
  purges ? call.catalog.drop(relation) : call.catalog.set_aside(relation);
  call.access.note_dropped(relation.name);
  return no_content();
}

Response rename(Call& call) {
  return rename_relation(call, [&](const TableName& name) {
    Relation relation = iceberg_table(call, name);
    require_whole_table(call, relation);
    return relation;
  });
}

Response take_report(Call& call) {
  served_table(call, call.name());
  object_in_body(call.request);
  return {.status = 204, .is_routine = true};
}

}  // namespace

Relation writable_table(Call& call, const TableName& name) {
  Relation relation = iceberg_table(call, name);
  require_whole_table(call, relation);
  call.require(Privilege::kSelect, relation.name);
  if (relation.damage) throw Error(*relation.damage);
  return relation;
}

NewTable place_table(Call& call, const TableName& name, const std::optional<std::string>& location) {
  if (location && !is_absolute(*location)) throw HttpError(400, "A table's location must be absolute.");
  std::optional<std::string> folder = location ? std::optional(normalize_location(*location)) : std::nullopt;
  Hosting* hosting = folder ? Hosting::of(call.catalog) : nullptr;
  if (std::optional<NewTable> staged = hosting != nullptr ? hosting->staged_table(name, *folder) : std::nullopt)
    return std::move(*staged);
  if (folder) folder = call.claim_location(name, *folder);
  if (folder && call.formats.detect(*folder))
    fail(ErrorKind::kInvalid, "There is a table at {} already. Register it, or choose another location.", *folder);
  if (folder) call.catalog.check_location(name, *folder);
  NewTable table;
  call.taking(name, [&] {
    table = call.catalog.prepare_table(name, iceberg::kFormatName, folder);
    return true;
  });
  return table;
}

void adopt_table(Call& call, const TableName& name, const NewTable& table) {
  if (table.needs_registration) call.taking(name, [&] { return call.catalog.register_table(name, *table.log); });
  call.access.note_created(call.principal, name);
}

void check_property(Call& call, std::string_view key) {
  if ((key.starts_with("lakelet.view") || key.starts_with("lakelet.face.")) && !call.access.is_admin(call.principal))
    throw HttpError(403, format_text("Permission denied: only an admin can set or remove the property {}.", key));
}

Response table_response(const iceberg::ServedMetadata& table) {
  Response response = metadata_response(table.file, table.json);
  const uint64_t hash = XXH3_64bits(response.body.data(), response.body.size());
  response.headers.emplace_back("ETag", format_text("\"{:016x}\"", hash));
  return response;
}

std::vector<Endpoint> table_endpoints() {
  return {{"GET", "/namespaces/{namespace}/tables", "list_tables", list},
          {"POST", "/namespaces/{namespace}/tables", "create_table", create},
          {"POST", "/namespaces/{namespace}/register", "register_table", register_table},
          {"GET", "/namespaces/{namespace}/tables/{name}", "load_table", load},
          {"HEAD", "/namespaces/{namespace}/tables/{name}", "table_exists", exists},
          {"DELETE", "/namespaces/{namespace}/tables/{name}", "drop_table", drop},
          {"POST", "/namespaces/{namespace}/tables/{name}/metrics", "report_metrics", take_report},
          {"POST", "/tables/rename", "rename_table", rename}};
}

}  // namespace lakelet::server::rest
