#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "server/http/message.h"

namespace lakelet::server {

using Handler = std::function<Response(Request&)>;

class Router {
 public:
  // In a pattern, "{name}" matches one segment of the path, and a last "*" all that remain. The first route that
  // matches wins. A route for GET also answers HEAD, unless that has its own.
  void add(std::string_view method, std::string_view pattern, Handler handler);

  // Throws HttpError if there is no such route.
  Response dispatch(Request& request) const;

 private:
  struct Route {
    std::string method;
    std::string pattern;
    Handler handler;
  };

  std::vector<Route> routes_;
};

}  // namespace lakelet::server
