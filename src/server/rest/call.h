#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/hosting.h"
#include "server/json.h"
#include "server/service.h"

namespace lakelet::server::rest {

enum class Kind : uint8_t { kTable, kView };

// One request to the catalog. Its lookups treat what the user may not see as if it did not exist.
class Call {
 public:
  Call(Service& service, Request& request, const Principal& principal);

  // From the path. The levels of a namespace are joined by dots.
  std::string space() const;
  TableName name() const { return {space(), request.parts.at("name")}; }

  // These give the stored spelling, or throw the specification's 404.
  std::string existing_space(const std::string& typed) const;
  Relation existing(Kind kind, const TableName& name);
  // Throws 404 or 409.
  TableName unused_name(const TableName& name) const;
  // Likewise, where the user may create something.
  TableName free_name(const TableName& name);
  // For a change that takes the name: a failure because another has just taken it becomes a 409.
  void taking(const TableName& name, const std::function<bool()>& change);

  void require(Privilege privilege, const TableName& name) const { access.require(principal, privilege, name); }
  // Gives it normalised. Other calls that choose a location wait for the end of this one, so that two cannot nest.
  std::string claim_location(const TableName& name, const std::string& location);
  // Throws 406 if the lake's catalog is a service itself.
  Hosting& hosting(std::string_view what) const;
  const Services& services() const { return formats.services(); }

  // The page of `names` that the request asks for, each as `describe` has it, under `key`.
  Response page(const char* key, std::vector<std::string> names,
                const std::function<Json(const std::string&)>& describe) const;

  Request& request;
  const Principal& principal;
  AccessControl& access;
  const Lake lake;
  Catalog& catalog;
  Formats& formats;
  const std::string lake_folder;
  std::string subject;  // for the audit trail

 private:
  std::unique_lock<std::mutex> choosing_;
};

struct Endpoint {
  std::string_view method;
  std::string_view path;    // below /v1, with {name} for a table or view
  std::string_view action;  // for the audit trail
  Response (*answer)(Call&);
};

std::vector<Endpoint> namespace_endpoints();
std::vector<Endpoint> table_endpoints();
std::vector<Endpoint> commit_endpoints();
std::vector<Endpoint> view_endpoints();

// These throw 400 for what is malformed.
std::string space_of(const Json& levels);
// From a path or a query, where 0x1F parts the levels.
std::string space_of_text(std::string text);
TableName name_of(const Json& identifier);
std::string required_text(const Json& object, const std::string& key);
Properties properties_in(const Json& object, const std::string& key);

[[noreturn]] void fail_missing(Kind kind, const TableName& name);
[[noreturn]] void fail_no_namespace(const std::string& space);
inline Response no_content() { return {.status = 204}; }

// What tables and views have in common.
Response list_relations(Call& call, const std::function<bool(const Relation&)>& is_listed);
Response rename_relation(Call& call, const std::function<Relation(const TableName&)>& find_source);
// A LoadTableResult or LoadViewResult.
Response metadata_response(const std::string& file, const std::string& json);

}  // namespace lakelet::server::rest
