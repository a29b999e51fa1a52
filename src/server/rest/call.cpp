#include "server/rest/call.h"

#include <algorithm>
#include <charconv>

#include "catalog/names.h"
#include "catalog/rest/connection.h"
#include "engine/database_parts.h"
#include "model/format_text.h"
#include "model/percent_encoding.h"
#include "model/text.h"
#include "storage/location.h"

namespace lakelet::server::rest {
namespace {

constexpr char kLevelSeparator = '\x1f';

[[noreturn]] void fail_exists(const TableName& name, bool is_view) {
  throw HttpError(409, format_text("{} already exists: {}", is_view ? "View" : "Table", name.to_string()),
                  "AlreadyExistsException");
}

}  // namespace

Call::Call(Service& service, Request& given, const Principal& user)
    : request(given),
      principal(user),
      access(service.access()),
      lake(service.lake()),
      catalog(engine::catalog_of(lake)),
      formats(engine::formats_of(lake)),
      lake_folder(normalize_location(service.settings().lake.lake)) {
  if (request.parts.contains("namespace")) subject = request.parts.contains("name") ? name().to_string() : space();
}

std::string Call::space() const { return space_of_text(request.parts.at("namespace")); }

std::string Call::existing_space(const std::string& typed) const {
  const std::optional<std::string> stored = catalog.find_namespace(typed);
  if (!stored || !access.can_see(principal, {*stored, ""})) fail_no_namespace(typed);
  return *stored;
}

Relation Call::existing(Kind kind, const TableName& name) {
  std::optional<Relation> relation = catalog.find(name);
  if (!relation || relation->view.has_value() != (kind == Kind::kView)) fail_missing(kind, name);
  if (access.can_see(principal, relation->name)) return std::move(*relation);
  access.record(principal, {.action = "rest.find",
                            .object = relation->name.to_string(),
                            .outcome = AuditEvent::Outcome::kRefused,
                            .detail = "The user has no privilege on it."});
  fail_missing(kind, name);
}

TableName Call::free_name(const TableName& typed) {
  subject = typed.to_string();
  require(Privilege::kCreate, {typed.space, ""});
  return unused_name(typed);
}

TableName Call::unused_name(const TableName& typed) const {
  TableName name{existing_space(typed.space), typed.name};
  check_name("table or view", name.name);
  if (const std::optional<Relation> taken = catalog.find(name)) fail_exists(name, taken->view.has_value());
  return name;
}

void Call::taking(const TableName& name, const std::function<bool()>& change) {
  try {
    if (change()) return;
  } catch (const Error& error) {
    const bool may_be_taken = error.kind() == ErrorKind::kInvalid || error.kind() == ErrorKind::kConflict;
    if (!may_be_taken || !catalog.find(name)) throw;
  }
  const std::optional<Relation> taken = catalog.find(name);
  fail_exists(name, taken && taken->view);
}

std::string Call::claim_location(const TableName& name, const std::string& location) {
  static std::mutex mutex;
  if (!choosing_) choosing_ = std::unique_lock(mutex);
  return access.require_location(principal, name, location);
}

Hosting& Call::hosting(std::string_view what) const {
  if (Hosting* found = Hosting::of(catalog)) return *found;
  throw HttpError(406, format_text("{} need a lake whose catalog is its directory, or a SQL catalog.", what));
}

// A token is the last name of its page, so pages neither skip nor repeat a name when others come and go.
Response Call::page(const char* key, std::vector<std::string> names,
                    const std::function<Json(const std::string&)>& describe) const {
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  size_t size = names.size();
  const std::optional<std::string> token = request.option("pageToken");
  if (const std::optional<std::string> text = request.option("pageSize")) {
    const char* end = text->data() + text->size();
    size_t wanted = 0;
    if (std::from_chars(text->data(), end, wanted).ptr != end || wanted == 0)
      throw HttpError(400, "pageSize must be a positive number.");
    if (token) size = wanted;
  }
  auto next = token ? std::ranges::upper_bound(names, percent_decode(*token)) : names.begin();
  Json items = Json::array();
  for (; next != names.end() && items.size() < size; ++next) items.push_back(describe(*next));
  return json_response(
      {{key, std::move(items)}, {"next-page-token", next != names.end() ? Json(percent_encode(*(next - 1))) : Json()}});
}

std::string space_of(const Json& levels) {
  std::vector<std::string> names;
  for (const Json& level : levels.is_array() ? levels : Json::array()) {
    names.push_back(level.is_string() ? level.get<std::string>() : "");
    if (names.back().empty() || names.back().find('.') != std::string::npos)
      throw HttpError(400, "Each level of a namespace must be a name without a dot.");
  }
  if (names.empty()) throw HttpError(400, R"(A namespace is a list of its levels, such as ["sales"].)");
  return join(names, ".");
}

std::string space_of_text(std::string text) {
  std::ranges::replace(text, kLevelSeparator, '.');
  return text;
}

TableName name_of(const Json& identifier) {
  return {space_of(http::member(identifier, "namespace")), required_text(identifier, "name")};
}

std::string required_text(const Json& object, const std::string& key) {
  std::string text = http::text_at(object, key);
  if (text.empty()) throw HttpError(400, format_text(R"(The request lacks "{}", a string.)", key));
  return text;
}

Properties properties_in(const Json& object, const std::string& key) {
  const Json& given = http::member(object, key);
  if (!given.is_null() && !given.is_object()) throw HttpError(400, format_text(R"("{}" must be an object.)", key));
  return http::properties_of(given);
}

void fail_missing(Kind kind, const TableName& name) {
  const bool is_view = kind == Kind::kView;
  throw HttpError(404, format_text("{} does not exist: {}", is_view ? "View" : "Table", name.to_string()),
                  is_view ? "NoSuchViewException" : "NoSuchTableException");
}

void fail_no_namespace(const std::string& space) {
  throw HttpError(404, "Namespace does not exist: " + space, "NoSuchNamespaceException");
}

Response list_relations(Call& call, const std::function<bool(const Relation&)>& is_listed) {
  const std::string space = call.existing_space(call.space());
  std::vector<std::string> names;
  for (const Relation& relation : call.catalog.relations(space)) {
    if (call.access.can_see(call.principal, relation.name) && is_listed(relation)) names.push_back(relation.name.name);
  }
  return call.page("identifiers", std::move(names),
                   [&](const std::string& name) { return lakelet::rest::identifier_of({space, name}); });
}

Response rename_relation(Call& call, const std::function<Relation(const TableName&)>& find_source) {
  const Json body = object_in_body(call.request);
  const TableName from = name_of(http::member(body, "source"));
  TableName to = name_of(http::member(body, "destination"));
  call.subject = from.to_string();
  const Relation relation = find_source(from);
  call.require(Privilege::kAlter, relation.name);
  call.require(Privilege::kSelect, relation.name);  // It could move to where the user may read.
  const bool only_respells = equals_ignoring_case(to.to_string(), relation.name.to_string()) && to != from;
  to = only_respells                                ? TableName{relation.name.space, to.name}
       : equals_ignoring_case(to.space, from.space) ? call.unused_name(to)
                                                    : call.free_name(to);
  call.subject = format_text("{}, {}", from.to_string(), to.to_string());
  call.taking(to, [&] {
    call.catalog.rename(relation, to);
    return true;
  });
  call.access.note_renamed(relation.name, to);
  return no_content();
}

Response metadata_response(const std::string& file, const std::string& json) {
  const std::string location = file.empty() ? "" : R"("metadata-location":)" + print(file) + ',';
  return {.body = '{' + location + R"("metadata":)" + json + R"(,"config":{}})"};
}

}  // namespace lakelet::server::rest
