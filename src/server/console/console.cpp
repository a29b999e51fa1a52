#include "server/console/console.h"

#include <span>

#include "model/format_text.h"

namespace lakelet::server {
namespace {

#pragma clang diagnostic ignored "-Wc23-extensions"
constexpr unsigned char kIndexHtml[] = {
#embed "web/index.html"
};
constexpr unsigned char kConsoleCss[] = {
#embed "web/console.css"
};
constexpr unsigned char kIconSvg[] = {
#embed "web/icon.svg"
};
constexpr unsigned char kMainJs[] = {
#embed "web/main.js"
};
constexpr unsigned char kApiJs[] = {
#embed "web/api.js"
};
constexpr unsigned char kDomJs[] = {
#embed "web/dom.js"
};
constexpr unsigned char kFormatJs[] = {
#embed "web/format.js"
};
constexpr unsigned char kGridJs[] = {
#embed "web/grid.js"
};
constexpr unsigned char kChartsJs[] = {
#embed "web/charts.js"
};
constexpr unsigned char kTreeJs[] = {
#embed "web/tree.js"
};
constexpr unsigned char kTableJs[] = {
#embed "web/table.js"
};
constexpr unsigned char kEditorJs[] = {
#embed "web/editor.js"
};
constexpr unsigned char kAccessJs[] = {
#embed "web/access.js"
};
constexpr unsigned char kAuditJs[] = {
#embed "web/audit.js"
};

struct Asset {
  std::string_view name;
  std::span<const unsigned char> content;
};

constexpr Asset kAssets[] = {{"index.html", kIndexHtml}, {"console.css", kConsoleCss}, {"icon.svg", kIconSvg},
                             {"main.js", kMainJs},       {"api.js", kApiJs},           {"dom.js", kDomJs},
                             {"format.js", kFormatJs},   {"grid.js", kGridJs},         {"charts.js", kChartsJs},
                             {"tree.js", kTreeJs},       {"table.js", kTableJs},       {"editor.js", kEditorJs},
                             {"access.js", kAccessJs},   {"audit.js", kAuditJs}};

// Even if a table's text came to be taken for markup, it could run nothing and reach nowhere.
constexpr const char* kPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

const char* type_of(std::string_view name) {
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  return name.ends_with(".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
}

}  // namespace

void add_console_routes(Router& router) {
  for (const Asset& asset : kAssets) {
    router.add("GET", asset.name == "index.html" ? "/" : format_text("/console/{}", asset.name), [&asset](Request&) {
      return Response{.content_type = type_of(asset.name),
                      .body = {asset.content.begin(), asset.content.end()},
                      .headers = {{"Content-Security-Policy", kPolicy}, {"Referrer-Policy", "no-referrer"}},
                      .is_routine = true};
    });
  }
}

}  // namespace lakelet::server
