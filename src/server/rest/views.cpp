#include "catalog/rest/views.h"

#include "catalog/records.h"
#include "format/iceberg/metadata_folder.h"
#include "format/iceberg/served/views.h"
#include "model/error.h"
#include "server/rest/call.h"
#include "storage/location.h"

namespace lakelet::server::rest {
namespace {

constexpr int kMostAttempts = 20;
constexpr const char* kForeignQuery =
    "SELECT error('This view is in the SQL of another engine, which Lakelet does not run. Query its tables instead.')";

// A view's metadata lies in its record in the catalog, so these locations only tell views and their versions apart.
std::string location_of(const Call& call, const TableName& name) {
  return child_of(child_of(call.lake_folder, name.space), name.name);
}

struct StoredView {
  std::string record;
  std::string id;  // differs for each version of the record
  Json metadata;
};

// What is made up for a view that SQL created must come out the same each time.
class FixedEnvironment final : public Environment {
 public:
  Timestamp now() override { return {}; }
  uint64_t random() override { return 0; }
  void sleep(std::chrono::microseconds /*duration*/) override {}
};

StoredView load_stored(Call& call, const Relation& relation) {
  if (relation.damage) throw Error(*relation.damage);
  const TableName& name = relation.name;
  std::optional<std::string> record = call.hosting("Views").view_record(name);
  if (!record) fail_missing(Kind::kView, name);
  const records::HostedView hosted = records::decode_hosted_view(name.to_string(), *record);
  if (!hosted.metadata.empty()) return {*record, hosted.id, http::parse_object(hosted.metadata)};
  FixedEnvironment fixed;
  const ViewDefinition view = records::decode_view(name.to_string(), *record);
  const Json request = lakelet::rest::view_creation(fixed, {name.space, name.name}, view);
  return {*record, hosted.id, iceberg::create_view(fixed, request, hosted.id, location_of(call, name))};
}

StoredView stored_form(Call& call, const TableName& name, Json metadata) {
  ViewDefinition view{.sql = kForeignQuery, .comment = http::text_at(http::member(metadata, "properties"), "comment")};
  try {
    view = lakelet::rest::read_view({name.space, name.name}, metadata);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnsupported) throw Error(ErrorKind::kInvalid, error.what());
  }
  const std::string id = call.services().environment->random_uuid();
  return {records::encode_hosted_view(view, {id, print(metadata)}), id, std::move(metadata)};
}

Response view_response(const StoredView& view) {
  return metadata_response(
      format_text("{}/metadata/{}.metadata.json", http::text_at(view.metadata, "location"), view.id),
      print(view.metadata));
}

Response add_view(Call& call, const TableName& name, Json metadata) {
  Hosting& hosting = call.hosting("Views");
  const StoredView view = stored_form(call, name, std::move(metadata));
  call.taking(name, [&] { return hosting.swap_view_record(name, std::nullopt, view.record); });
  call.access.note_created(call.principal, name);
  return view_response(view);
}

Response list(Call& call) {
  return list_relations(call, [](const Relation& relation) { return relation.view.has_value(); });
}

Response create(Call& call) {
  const Json body = object_in_body(call.request);
  const TableName name = call.free_name({call.space(), required_text(body, "name")});
  const std::string location = http::text_at(body, "location");
  Environment& environment = *call.services().environment;
  return add_view(call, name,
                  iceberg::create_view(environment, body, environment.random_uuid(),
                                       location.empty() ? location_of(call, name) : location));
}

Response register_view(Call& call) {
  const Json body = object_in_body(call.request);
  const TableName name = call.free_name({call.space(), required_text(body, "name")});
  const std::string file = required_text(body, "metadata-location");
  if (!is_absolute(file) || !iceberg::is_metadata_file(file))
    throw HttpError(400, "The metadata's location must be the absolute path of a metadata file.");
  call.access.require_location(call.principal, name, std::string(parent_of(normalize_location(file))));
  const std::optional<std::string> json = iceberg::read_metadata_file(*call.services().store, normalize_location(file));
  Json metadata = json ? http::parse_object(*json) : Json();
  if (metadata.is_null()) fail(ErrorKind::kInvalid, "There is no metadata of a view at {}.", file);
  iceberg::check_view(metadata);
  return add_view(call, name, std::move(metadata));
}

Response load(Call& call) {
  const Relation relation = call.existing(Kind::kView, call.name());
  call.require(Privilege::kSelect, relation.name);
  return view_response(load_stored(call, relation));
}

Response exists(Call& call) {
  call.existing(Kind::kView, call.name());
  return no_content();
}

Response replace(Call& call) {
  const Relation relation = call.existing(Kind::kView, call.name());
  call.require(Privilege::kAlter, relation.name);
  const Json body = object_in_body(call.request);
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    const StoredView before = load_stored(call, relation);
    Json metadata = iceberg::update_view(*call.services().environment, before.metadata, body);
    if (metadata == before.metadata) return view_response(before);
    const StoredView after = stored_form(call, relation.name, std::move(metadata));
    if (call.hosting("Views").swap_view_record(relation.name, before.record, after.record)) return view_response(after);
  }
  fail(ErrorKind::kConflict, "Others kept replacing view {} first. Try again.", relation.name.to_string());
}

Response drop(Call& call) {
  const Relation relation = call.existing(Kind::kView, call.name());
  call.require(Privilege::kDrop, relation.name);
  call.catalog.drop(relation);
  call.access.note_dropped(relation.name);
  return no_content();
}

Response rename(Call& call) {
  return rename_relation(call, [&](const TableName& name) { return call.existing(Kind::kView, name); });
}

}  // namespace

std::vector<Endpoint> view_endpoints() {
  return {{"GET", "/namespaces/{namespace}/views", "list_views", list},
          {"POST", "/namespaces/{namespace}/views", "create_view", create},
          {"POST", "/namespaces/{namespace}/register-view", "register_view", register_view},
          {"GET", "/namespaces/{namespace}/views/{name}", "load_view", load},
          {"HEAD", "/namespaces/{namespace}/views/{name}", "view_exists", exists},
          {"POST", "/namespaces/{namespace}/views/{name}", "replace_view", replace},
          {"DELETE", "/namespaces/{namespace}/views/{name}", "drop_view", drop},
          {"POST", "/views/rename", "rename_view", rename}};
}

}  // namespace lakelet::server::rest
