#pragma once

#include <string_view>

namespace lakelet {

// The one spelling of a remote store's scheme, given in lower case. Empty for any other scheme.
constexpr std::string_view store_scheme(std::string_view scheme) {
  if (scheme == "s3" || scheme == "s3a" || scheme == "s3n") return "s3";
  if (scheme == "abfss" || scheme == "abfs") return "abfss";
  return scheme == "az" ? "az" : "";
}

// Whether a URI with this scheme names files, and not a catalog, a broker or a database.
constexpr bool names_files(std::string_view scheme) { return scheme == "file" || !store_scheme(scheme).empty(); }

}  // namespace lakelet
