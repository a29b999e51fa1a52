#include "server/http/router.h"

#include <utility>

#include "model/format_text.h"
#include "model/percent_encoding.h"

namespace lakelet::server {
namespace {

// Takes a slash and what follows it, up to the next, off the front.
std::string_view take_segment(std::string_view& path) {
  const std::string_view segment = path.substr(1, path.find('/', 1) - 1);
  path.remove_prefix(segment.size() + 1);
  return segment;
}

// Segments are decoded after the split, so a name may hold an encoded slash. Iceberg's clients send a space as '+'.
std::optional<Fields> match(std::string_view pattern, std::string_view path) {
  Fields parts;
  while (!pattern.empty() && path.starts_with('/')) {
    if (pattern == "/*") {
      parts.emplace("*", percent_decode(path.substr(1)));
      return parts;
    }
    const std::string_view wanted = take_segment(pattern);
    const std::string_view given = take_segment(path);
    if (wanted.starts_with('{') && !given.empty()) {
      parts.emplace(wanted.substr(1, wanted.size() - 2), form_decode(given));
    } else if (wanted != given) {
      return std::nullopt;
    }
  }
  return pattern.empty() && (path.empty() || path == "/") ? std::optional(std::move(parts)) : std::nullopt;
}

}  // namespace

void Router::add(std::string_view method, std::string_view pattern, Handler handler) {
  routes_.push_back({std::string(method), std::string(pattern), std::move(handler)});
}

Response Router::dispatch(Request& request) const {
  const Route* chosen = nullptr;
  bool is_known_path = false;
  for (const Route& route : routes_) {
    std::optional<Fields> parts = match(route.pattern, request.path);
    if (!parts) continue;
    is_known_path = true;
    const bool stands_in = chosen == nullptr && request.method == "HEAD" && route.method == "GET";
    if (route.method != request.method && !stands_in) continue;
    chosen = &route;
    request.parts = std::move(*parts);
    if (!stands_in) break;
  }
  if (chosen == nullptr && is_known_path)
    throw HttpError(405, format_text("{} does not take {}.", request.path, request.method));
  if (chosen == nullptr) throw HttpError(404, format_text("The server has no route {}.", request.path));
  request.route = chosen->pattern;
  return chosen->handler(request);
}

}  // namespace lakelet::server
