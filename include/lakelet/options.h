#pragma once

#include <map>
#include <optional>
#include <string>

#include "lakelet/sql_dialect.h"

namespace lakelet {

struct Options {
  std::string lake = "./lake";                // a folder or a bucket prefix
  std::string catalog{};                      // empty for the lake's own directory
  std::optional<std::string> memory_limit{};  // such as "2GB"
  std::optional<int> threads{};
  std::map<std::string, std::string> storage_options{};
  std::string catalog_name = "lake";  // the first of a name's three parts
  std::map<std::string, std::string> catalog_options{};
  SqlDialect dialect = SqlDialect::kDuckDb;
  bool read_only = false;  // refuses every statement that would change a table, a catalog or a file
};

}  // namespace lakelet
