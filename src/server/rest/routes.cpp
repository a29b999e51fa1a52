#include "server/rest/routes.h"

#include "catalog/directory/directory_catalog.h"
#include "engine/database_parts.h"
#include "model/format_text.h"
#include "server/rest/call.h"

namespace lakelet::server::rest {
namespace {

// As the specification spells it.
std::string spelling_of(const Endpoint& endpoint) {
  constexpr std::string_view kName = "{name}";
  std::string path(endpoint.path);
  if (const size_t at = path.find(kName); at != std::string::npos)
    path.replace(at, kName.size(), path.find("/views/") != std::string::npos ? "{view}" : "{table}");
  return format_text("{} /v1/{{prefix}}{}", endpoint.method, path);
}

Response answer(Service& service, const Endpoint& endpoint, Request& request, const Principal& principal) {
  Call call(service, request, principal);
  Response response;
  service.audited(principal, "rest." + std::string(endpoint.action), call.subject, [&] {
    const bool only_reads =
        endpoint.method == "GET" || endpoint.method == "HEAD" || endpoint.path.ends_with("/metrics");
    if (!only_reads && service.settings().lake.read_only) throw HttpError(403, "The server is read-only.");
    response = endpoint.answer(call);
  });
  return response;
}

}  // namespace

void add_catalog_routes(Service& service) {
  const Lake lake = service.lake();
  Catalog& catalog = engine::catalog_of(lake);
  Json offered = Json::array();
  for (const auto& endpoints : {namespace_endpoints(), table_endpoints(), commit_endpoints(), view_endpoints()}) {
    for (const Endpoint& endpoint : endpoints) {
      service.route(endpoint.method, "/v1" + std::string(endpoint.path),
                    [&service, endpoint](Request& request, const Principal& principal) {
                      return answer(service, endpoint, request, principal);
                    });
      const bool is_lacking = endpoint.path == "/transactions/commit"
                                  ? is_directory_catalog(catalog)
                                  : endpoint.path.find("view") != std::string::npos && Hosting::of(catalog) == nullptr;
      if (!is_lacking) offered.push_back(spelling_of(endpoint));
    }
  }
  service.route("GET", "/v1/config", [&service, offered](Request&, const Principal& principal) {
    service.access().record(principal, {.action = "rest.config"});
    return json_response({{"defaults", Json::object()}, {"overrides", Json::object()}, {"endpoints", offered}});
  });
}

}  // namespace lakelet::server::rest
