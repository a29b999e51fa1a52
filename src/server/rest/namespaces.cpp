#include <algorithm>

#include "catalog/rest/connection.h"
#include "model/format_text.h"
#include "model/text.h"
#include "server/rest/call.h"

namespace lakelet::server::rest {
namespace {

using lakelet::rest::levels_of;

bool lies_below(std::string_view space, const std::string& parent) {
  return equals_ignoring_case(space.substr(0, parent.size() + 1), parent + '.');
}

// The namespaces directly below `parent`, or at the top for an empty one. Some exist only by those below them.
std::vector<std::string> children_of(Call& call, const std::string& parent) {
  std::vector<std::string> children;
  for (const std::string& space : call.catalog.namespaces()) {
    if ((!parent.empty() && !lies_below(space, parent)) || std::ranges::count(levels_of(space), "") > 0) continue;
    if (call.access.can_see(call.principal, {space, ""}))
      children.push_back(space.substr(0, space.find('.', parent.size() + 1)));
  }
  return children;
}

// nullopt for one that exists only by those below it.
std::optional<std::string> stored_space(Call& call, const std::string& typed) {
  std::optional<std::string> stored = call.catalog.find_namespace(typed);
  if (stored && call.access.can_see(call.principal, {*stored, ""})) return stored;
  if (children_of(call, typed).empty()) fail_no_namespace(typed);
  return std::nullopt;
}

Response list(Call& call) {
  const std::string parent = call.subject = space_of_text(call.request.option("parent").value_or(""));
  if (!parent.empty()) stored_space(call, parent);
  return call.page("namespaces", children_of(call, parent), [](const std::string& space) { return levels_of(space); });
}

Response create(Call& call) {
  const Json body = object_in_body(call.request);
  const std::string space = call.subject = space_of(http::member(body, "namespace"));
  const Properties properties = properties_in(body, "properties");
  call.require(Privilege::kCreate, {});
  if (!call.catalog.create_namespace(space))
    throw HttpError(409, "Namespace already exists: " + space, "AlreadyExistsException");
  call.access.note_created(call.principal, {space, ""});
  Hosting* hosting = properties.empty() ? nullptr : Hosting::of(call.catalog);
  if (hosting != nullptr) hosting->edit_namespace_properties(space, [&](Properties& stored) { stored = properties; });
  return json_response(
      {{"namespace", levels_of(space)}, {"properties", hosting != nullptr ? properties : Properties()}});
}

Response load(Call& call) {
  const std::optional<std::string> space = stored_space(call, call.space());
  Hosting* hosting = space ? Hosting::of(call.catalog) : nullptr;
  return json_response({{"namespace", levels_of(space.value_or(call.space()))},
                        {"properties", hosting != nullptr ? hosting->namespace_properties(*space) : Properties()}});
}

Response exists(Call& call) {
  stored_space(call, call.space());
  return no_content();
}

Response drop(Call& call) {
  const std::string space = stored_space(call, call.space()).value_or(call.space());
  call.require(Privilege::kDrop, {space, ""});
  const auto is_child = [&](const std::string& other) { return lies_below(other, space); };
  if (!call.catalog.relations(space).empty() || std::ranges::any_of(call.catalog.namespaces(), is_child)) {
    throw HttpError(409,
                    format_text("Namespace {} is not empty. SHOW TABLES also lists those of other formats.", space),
                    "NamespaceNotEmptyException");
  }
  call.catalog.drop_namespace(space);
  call.access.note_dropped({space, ""});
  return no_content();
}

Response update_properties(Call& call) {
  const std::string space = call.existing_space(call.space());
  call.require(Privilege::kAlter, {space, ""});
  const Json body = object_in_body(call.request);
  const Properties updates = properties_in(body, "updates");
  std::vector<std::string> removals;
  for (const Json& key : http::array_at(body, "removals")) {
    if (!key.is_string()) throw HttpError(400, R"("removals" must be a list of strings.)");
    if (updates.contains(removals.emplace_back(key)))
      throw HttpError(422, format_text("'{}' is both set and removed.", removals.back()),
                      "UnprocessableEntityException");
  }
  Json report;
  call.hosting("Namespace properties").edit_namespace_properties(space, [&](Properties& properties) {
    report = {{"updated", Json::array()}, {"removed", Json::array()}, {"missing", Json::array()}};
    for (const std::string& key : removals) report[properties.erase(key) > 0 ? "removed" : "missing"].push_back(key);
    for (const auto& [key, value] : updates) {
      properties[key] = value;
      report["updated"].push_back(key);
    }
  });
  return json_response(report);
}

}  // namespace

std::vector<Endpoint> namespace_endpoints() {
  return {{"GET", "/namespaces", "list_namespaces", list},
          {"POST", "/namespaces", "create_namespace", create},
          {"GET", "/namespaces/{namespace}", "load_namespace", load},
          {"HEAD", "/namespaces/{namespace}", "namespace_exists", exists},
          {"DELETE", "/namespaces/{namespace}", "drop_namespace", drop},
          {"POST", "/namespaces/{namespace}/properties", "update_namespace", update_properties}};
}

}  // namespace lakelet::server::rest
