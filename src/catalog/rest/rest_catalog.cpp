#include "catalog/rest/rest_catalog.h"

#include <algorithm>
#include <utility>

#include "catalog/http/options.h"
#include "catalog/names.h"
#include "catalog/open_tables.h"
#include "catalog/rest/rest_authority.h"
#include "catalog/rest/views.h"
#include "catalog/table_folders.h"
#include "format/faces.h"
#include "model/error.h"
#include "model/text.h"
#include "storage/location.h"

namespace lakelet::rest {
namespace {

constexpr size_t kMostLevels = 32;

TableId id_of(const TableName& name) { return {name.space, name.name}; }

bool is_valid_namespace(const std::string& space) {
  return is_valid_name(space) && std::ranges::count(levels_of(space), "") == 0;
}

void check_namespace(const std::string& space) {
  check_name("namespace", space);
  if (is_valid_namespace(space)) return;
  fail(ErrorKind::kInvalid, "'{}' cannot name a namespace: dots part its levels, and one of them is empty.", space);
}

class RestCatalog final : public Catalog {
 public:
  RestCatalog(const CatalogAddress& address, std::shared_ptr<Formats> formats)
      : lake_(address.lake),
        formats_(std::move(formats)),
        authority_(std::make_shared<RestAuthority>(address, formats_->services())),
        connection_(authority_->connection()),
        tables_(formats_->services(), authority_) {}

  std::vector<std::string> namespaces() override {
    std::vector<std::string> spaces = children_of({});
    for (size_t i = 0; i < spaces.size(); ++i) {
      for (std::string& child : children_of(std::string(spaces[i]))) spaces.push_back(std::move(child));
    }
    return with_default_namespace(std::move(spaces));
  }

  std::optional<std::string> find_namespace(const std::string& space) override {
    std::optional<std::string> stored = stored_namespace(space);
    return !stored && equals_ignoring_case(space, kDefaultNamespace) ? kDefaultNamespace : stored;
  }

  bool create_namespace(const std::string& space) override {
    check_namespace(space);
    if (find_namespace(space)) return false;
    const size_t dot = space.rfind('.');
    const auto parent = dot == std::string::npos ? std::nullopt : stored_namespace(space.substr(0, dot));
    return add_namespace(parent ? *parent + space.substr(dot) : space);
  }

  void drop_namespace(const std::string& typed) override {
    const std::string space = existing_namespace(typed);
    if (equals_ignoring_case(space, kDefaultNamespace)) {
      fail(ErrorKind::kInvalid, "The default namespace {} cannot be dropped.", space);
    }
    if (const std::vector<std::string> held = names_in(space); !held.empty()) {
      fail(ErrorKind::kInvalid, "The namespace {} still holds {}.{}. Drop its tables and views first.", space, space,
           held.front());
    }
    if (const std::vector<std::string> held = children_of(space); !held.empty()) {
      fail(ErrorKind::kInvalid, "The namespace {} still holds the namespace {}. Drop that first.", space, held.front());
    }
    connection_.ask({.route = kDropNamespace, .subject = {space}, .action = "drop namespace " + space});
  }

  // It loads no table, which would cost a request for each.
  std::vector<Relation> relations(const std::string& typed) override {
    std::vector<Relation> found;
    const std::optional<std::string> space = stored_namespace(typed);
    if (!space) return found;
    for (const std::string& name : list(kListTables, *space)) {
      found.push_back({.name = {*space, name}, .log = unread_table({*space, name})});
    }
    for (const std::string& name : list(kListViews, *space)) {
      if (std::optional<Relation> view = load_view({*space, name})) found.push_back(std::move(*view));
    }
    std::ranges::sort(found, {}, [](const Relation& relation) -> const std::string& { return relation.name.name; });
    return found;
  }

  std::optional<Relation> find(const TableName& typed) override {
    if (!is_valid_namespace(typed.space) || !is_valid_name(typed.name)) return std::nullopt;
    if (std::optional<Relation> table = load_table(id_of(typed))) return table;
    if (std::optional<Relation> view = load_view(id_of(typed))) return view;
    const std::optional<std::string> space = stored_namespace(typed.space);
    const std::optional<std::string> name = space ? match_name(names_in(*space), typed.name) : std::nullopt;
    if (!name) return std::nullopt;
    if (std::optional<Relation> table = load_table({*space, *name})) return table;
    return load_view({*space, *name});
  }

  std::string_view default_format() const override { return iceberg::kFormatName; }

  NewTable prepare_table(const TableName& typed, std::string_view format,
                         const std::optional<std::string>& location) override {
    check_name("table", typed.name);
    require_iceberg(typed, format);
    if (location) check_location(typed, *location);
    const TableName name = prepare_name("table", typed);
    std::optional<Relation> existing = find(name);
    if (!existing) {
      if (const std::optional<std::string> folder = authority_->stage(id_of(name), location)) {
        tables_.forget(id_of(name));
        return {.log = tables_.open(id_of(name), *folder, std::nullopt)};
      }
      existing = find(name);
    }
    if (!existing || location || existing->view || existing->is_external) fail_taken(existing ? existing->name : name);
    return {.log = existing->log};
  }

  void check_location(const TableName& name, const std::string& location) override {
    check_name("table", name.name);
    existing_namespace(name.space);
    check_outside_warehouse(lake_, name, location);
  }

  bool register_table(const TableName& typed, TableLog& log) override {
    require_iceberg(typed, log.format_name());
    check_location(typed, log.location());
    connection_.require(kRegisterTable, "register table " + typed.to_string());
    const TableName name = prepare_name("table", typed);
    // Only now, so that a table's own history is not closed for a name that is taken.
    return !find(name) && authority_->register_table(id_of(name), iceberg::hand_over(log).value());
  }

  bool create_view(const TableName& typed, const ViewDefinition& view, bool replace) override {
    const std::string action = "create view " + typed.to_string();
    connection_.require(kCreateView, action);
    const TableName name = prepare_name("view", typed);
    Environment& environment = *formats_->services().environment;
    std::optional<Relation> existing = find(name);
    if (!existing) {
      const Json body = view_creation(environment, id_of(name), view);
      const Query query{.route = kCreateView, .subject = id_of(name), .action = action, .body = body};
      if (connection_.ask(query, {409}).is_success()) return true;
      existing = find(name);
    }
    if (!replace || !existing || !existing->view) return false;
    const TableId id = id_of(existing->name);
    const Json current = connection_.ask({.route = kLoadView, .subject = id, .action = action}).json;
    const Json body = view_replacement(environment, id, view, http::member(current, "metadata"));
    connection_.ask({.route = kReplaceView, .subject = id, .action = action, .body = body});
    return true;
  }

  void drop(const Relation& relation) override {
    const TableId id = id_of(relation.name);
    Query query{.route = relation.view ? kDropView : kDropTable, .subject = id, .action = "drop " + to_string(id)};
    std::vector<Face> faces;  // the server's purge knows nothing of them
    if (!relation.view) {
      const std::optional<Relation> current = relation.is_external ? relation : load_table(id);
      const bool purges = current && !current->is_external;
      query.parameters["purgeRequested"] = purges ? "true" : "false";
      if (purges) faces = faces_of(formats_->services(), current->log->location(), iceberg::kFormatName);
    }
    connection_.ask(query);
    tables_.forget(id);
    for (const Face& face : faces) face.withdraw();
  }

  void rename(const Relation& relation, const TableName& typed) override {
    const TableName to = prepare_name(relation.view ? "view" : "table", typed);
    const TableId from = id_of(relation.name);
    if (to.space == from.space && to.name == from.name) return;
    std::vector<std::string> others = names_in(to.space);
    if (to.space == from.space) std::erase(others, from.name);
    if (const std::optional<std::string> taken = match_name(others, to.name)) fail_taken({to.space, *taken});
    const Query query{.route = relation.view ? kRenameView : kRenameTable,
                      .action = "rename " + to_string(from),
                      .body = {{"source", identifier_of(from)}, {"destination", identifier_of(id_of(to))}}};
    if (!connection_.ask(query, {409}).is_success()) fail_taken(to);
    tables_.forget(from);
  }

 private:
  void require_iceberg(const TableName& name, std::string_view format) const {
    if (equals_ignoring_case(format, iceberg::kFormatName)) return;
    fail(ErrorKind::kUnsupported, "{} cannot be a {} table: {} holds only Iceberg tables. Create it USING iceberg.",
         name.to_string(), format, connection_.label());
  }

  // Of the top level for an empty `parent`. A server without nested namespaces may refuse or ignore a parent.
  std::vector<std::string> children_of(const std::string& parent) {
    Query query{.route = kListNamespaces, .action = "list namespaces"};
    std::vector<std::string> spaces;
    if (levels_of(parent).size() >= kMostLevels) return spaces;
    if (!parent.empty()) query.parameters["parent"] = connection_.as_parameter(parent);
    for (const Json& levels : parent.empty() ? connection_.list(query, "namespaces", {})
                                             : connection_.list(query, "namespaces", {400, 403, 404})) {
      std::vector<std::string> names;
      for (const Json& level : levels) names.push_back(level.is_string() ? level.get<std::string>() : "");
      if (names.empty() || !is_valid_namespace(join(names, "."))) continue;
      const std::string last = std::move(names.back());
      names.pop_back();
      if (join(names, ".") == parent) spaces.push_back(parent.empty() ? last : parent + "." + last);
    }
    return spaces;
  }

  // Unlike find_namespace(), it does not pretend that the default one exists.
  std::optional<std::string> stored_namespace(const std::string& typed) {
    if (!is_valid_namespace(typed)) return std::nullopt;
    const Query query{.route = kLoadNamespace, .subject = {typed}, .action = "look up namespace " + typed};
    if (connection_.supports(kLoadNamespace) && connection_.ask(query, {404}).is_success()) return typed;
    std::optional<std::string> space = "";
    for (const std::string& level : levels_of(typed)) {
      space = match_name(children_of(*space), space->empty() ? level : *space + "." + level);
      if (!space) break;
    }
    return space;
  }

  std::string existing_namespace(const std::string& typed) {
    check_namespace(typed);
    if (std::optional<std::string> space = find_namespace(typed)) return std::move(*space);
    fail(ErrorKind::kNotFound, "The namespace {} does not exist in {}. CREATE SCHEMA makes one.", typed,
         connection_.label());
  }

  bool add_namespace(const std::string& space) {
    const Query query{.route = kCreateNamespace,
                      .action = "create namespace " + space,
                      .body = {{"namespace", levels_of(space)}, {"properties", Json::object()}}};
    return connection_.ask(query, {409}).is_success();
  }

  // Gives the name with its namespace's stored spelling, and creates the default namespace if it needs to.
  TableName prepare_name(std::string_view what, const TableName& typed) {
    check_name(what, typed.name);
    if (!equals_ignoring_case(typed.space, kDefaultNamespace)) return {existing_namespace(typed.space), typed.name};
    const std::optional<std::string> space = stored_namespace(typed.space);
    if (!space) add_namespace(kDefaultNamespace);
    return {space.value_or(kDefaultNamespace), typed.name};
  }

  std::vector<std::string> list(Route route, const std::string& space) {
    std::vector<std::string> names;
    if (route == kListViews && !connection_.supports(route)) return names;
    const Query query{.route = route, .subject = {space}, .action = "list namespace " + space};
    for (const Json& identifier : route == kListViews ? connection_.list(query, "identifiers", {403, 404, 406, 501})
                                                      : connection_.list(query, "identifiers", {404})) {
      names.push_back(http::text_at(identifier, "name"));
    }
    return names;
  }

  std::vector<std::string> names_in(const std::string& space) {
    std::vector<std::string> names = list(kListTables, space);
    for (std::string& name : list(kListViews, space)) names.push_back(std::move(name));
    return names;
  }

  // Its location is right only once it has been read.
  std::shared_ptr<TableLog> unread_table(const TableId& id) const {
    return iceberg::open_in_catalog(formats_->services(), authority_, id, child_of(child_of(lake_, id.space), id.name),
                                    std::nullopt);
  }

  std::optional<Relation> load_table(const TableId& id) {
    Relation relation{.name = {id.space, id.name}, .is_external = true};
    try {
      const std::optional<LoadedTable> loaded = authority_->load_table(id);
      if (!loaded) return std::nullopt;
      const auto table = tables_.open(id, normalize_location(loaded->location), loaded->head);
      const std::string purge = to_lower(http::option(connection_.options(), {"purge-on-drop"}));
      relation.log = table;
      relation.is_external = purge.empty() ? !loaded->is_managed : purge != "true";
      relation.snapshot = [table, head = loaded->head] { return table->snapshot_of(head); };
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kCorrupt && error.kind() != ErrorKind::kUnsupported) throw;
      relation.log = unread_table(id);
      relation.damage = error;
    }
    return relation;
  }

  std::optional<Relation> load_view(const TableId& id) {
    if (!connection_.supports(kLoadView)) return std::nullopt;
    const Query query{.route = kLoadView, .subject = id, .action = "load view " + to_string(id)};
    const Answer answer = connection_.ask(query, {404, 406, 501});
    if (!answer.is_success()) return std::nullopt;
    Relation relation{.name = {id.space, id.name}, .view = ViewDefinition{}};
    try {
      relation.view = read_view(id, http::member(answer.json, "metadata"));
    } catch (const Error& error) {
      relation.damage = error;
    }
    return relation;
  }

  std::string lake_;
  std::shared_ptr<Formats> formats_;
  std::shared_ptr<RestAuthority> authority_;
  Connection& connection_;
  OpenTables tables_;
};

}  // namespace
}  // namespace lakelet::rest

namespace lakelet {

std::shared_ptr<Catalog> open_rest_catalog(const CatalogAddress& address, const std::shared_ptr<Formats>& formats) {
  if (!address.uri.starts_with("http://") && !address.uri.starts_with("https://")) return nullptr;
  return std::make_shared<rest::RestCatalog>(address, formats);
}

}  // namespace lakelet
