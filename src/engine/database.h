#pragma once

#include <duckdb/main/database.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "catalog/catalog.h"
#include "format/formats.h"
#include "lakelet/options.h"

namespace lakelet::engine {

inline constexpr const char* kDefaultFormatSetting = "default_table_format";
inline constexpr const char* kDefaultWriteModeSetting = "default_write_mode";

// An open lake, and the DuckDB instance that serves it. Thread-safe.
class Database {
 public:
  explicit Database(const Options& options);

  duckdb::DuckDB& duckdb() { return *duckdb_; }
  // In these, a catalog goes by TableName::catalog, which is empty for the lake's own.
  std::shared_ptr<Catalog> catalog(const std::string& name);
  std::string duckdb_name(const std::string& name) const { return name.empty() ? own_name_ : name; }
  // nullopt if the catalog that DuckDB knows under this name is not a lake's.
  std::optional<std::string> find_catalog(const std::string& duckdb_name);
  const std::string& lake() const { return lake_; }
  SqlDialect dialect() const { return dialect_; }
  bool is_read_only() const { return is_read_only_; }
  void attach(const CatalogAddress& address);
  // After DuckDB has detached it.
  void forget_catalog(const std::string& name);
  Formats& formats() { return *formats_; }
  const Services& services() const { return formats_->services(); }

 private:
  std::shared_ptr<Formats> formats_;
  std::string lake_;
  std::string own_name_;
  SqlDialect dialect_;
  bool is_read_only_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Catalog>> catalogs_;  // by lower-case name
  std::unique_ptr<duckdb::DuckDB> duckdb_;
};

}  // namespace lakelet::engine
