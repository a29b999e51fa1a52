#include "engine/database.h"

#include <duckdb/main/database_manager.hpp>
#include <duckdb/parser/parsed_data/attach_info.hpp>
#include <duckdb/storage/storage_extension.hpp>
#include <filesystem>

#include "catalog/sql/address.h"
#include "engine/access/functions.h"
#include "engine/access/governed.h"
#include "engine/allocator.h"
#include "engine/arrow/inputs.h"
#include "engine/catalog/lake_catalog.h"
#include "engine/catalog/suffixed_names.h"
#include "engine/changes/table_changes.h"
#include "engine/commands/listings.h"
#include "engine/connection.h"
#include "engine/errors.h"
#include "engine/index/planning.h"
#include "engine/io/store_file_system.h"
#include "engine/layout/computed_column.h"
#include "engine/load/load.h"
#include "engine/locale_data.h"
#include "engine/parameter_types.h"
#include "engine/scan/metadata_reader.h"
#include "engine/scan/scan_function.h"
#include "engine/settings.h"
#include "engine/spark/plain_files.h"
#include "engine/staging.h"
#include "engine/upkeep/after_commit.h"
#include "engine/upkeep/health.h"
#include "engine/variant/casts.h"
#include "engine/views/group_state.h"
#include "engine/write/application.h"
#include "engine/write/row_functions.h"
#include "engine/write/sink_operator.h"
#include "model/text.h"
#include "storage/confined_store.h"
#include "storage/location.h"
#include "storage/preloading.h"
#include "storage/read_only_store.h"

namespace lakelet::engine {
namespace {

using duckdb::Value;

constexpr const char* kStorageExtension = "lakelet";
// The engine reaches into DuckDB's classes, whose layout holds for one version only.
constexpr std::string_view kDuckDbVersion = "v1.5.1";

void configure(duckdb::DBConfig& config, const Options& options, const Services& services) {
  config.allocator = make_allocator();
  config.file_system = make_file_system(services.store);
  config.SetOptionByName("autoinstall_known_extensions", Value::BOOLEAN(false));
  config.SetOptionByName("autoload_known_extensions", Value::BOOLEAN(false));
  // DuckDB makes the folder when it first spills, and removes it at the end.
  std::error_code ignored;
  const auto spill_folder =
      std::filesystem::temp_directory_path(ignored) / ("lakelet-" + services.environment->random_uuid());
  config.SetOptionByName("temp_directory", Value(spill_folder.string()));
  if (options.memory_limit) config.SetOptionByName("memory_limit", Value(*options.memory_limit));
  if (options.threads) config.SetOptionByName("threads", Value::BIGINT(*options.threads));
  config.AddExtensionOption(kDefaultFormatSetting,
                            "The format of a table that is created without USING; if empty, its catalog decides",
                            duckdb::LogicalType::VARCHAR, Value(""));
  config.AddExtensionOption(kDefaultWriteModeSetting, "The write_mode of a new table; if empty, its key decides",
                            duckdb::LogicalType::VARCHAR, Value(""));
  config.AddExtensionOption(kDefaultPropertiesSetting, "Properties of every new table, as 'key=value,key=value'",
                            duckdb::LogicalType::VARCHAR, Value(""));
  register_index_planning(config);
  register_application_settings(config);
  register_parameter_probe(config);
  config.AddExtensionOption(
      kOverwriteModeSetting,
      "What INSERT OVERWRITE replaces: all rows (static), or the partitions that it writes (dynamic)",
      duckdb::LogicalType::VARCHAR, Value("static"));
  config.AddExtensionOption(kMergeSchemaSetting,
                            "Runs MERGE, and an INSERT that names its columns, as if WITH SCHEMA EVOLUTION",
                            duckdb::LogicalType::BOOLEAN, Value::BOOLEAN(false));
  config.AddExtensionOption(kAutoCompactSetting,
                            "Whether commits are followed by compaction, in tables that ask for it",
                            duckdb::LogicalType::BOOLEAN, Value::BOOLEAN(true));
  duckdb::StorageExtension::Register(config, kStorageExtension, make_storage_extension());
}

// Only a SQL catalog writes when it is opened.
CatalogAddress for_reading(CatalogAddress address) {
  if (!sql::driver_of(address.uri).empty()) address.options[sql::kReadOnlyOption] = "true";
  return address;
}

void attach_lake(duckdb::DuckDB& database, const std::string& name, const std::string& location) {
  duckdb::Connection connection(database);
  auto attach = duckdb::make_uniq<duckdb::AttachStatement>();
  attach->info = duckdb::make_uniq<duckdb::AttachInfo>();
  attach->info->name = name;
  attach->info->path = ":memory:";  // DuckDB would take a remote path as a reason to load extensions.
  attach->info->options = {{"type", Value(kStorageExtension)}, {kLocationOption, Value(location)}};
  const auto result = connection.Query(std::move(attach));
  if (result->HasError()) rethrow(result->GetErrorObject());
}

}  // namespace

Database::Database(const Options& options)
    : lake_(normalize_location(options.lake)),
      own_name_(options.catalog_name),
      dialect_(options.dialect),
      is_read_only_(options.read_only) {
  if (duckdb::DuckDB::LibraryVersion() != kDuckDbVersion) {
    fail(ErrorKind::kUnsupported, "Lakelet was built for DuckDB {}, but found {}; build it again", kDuckDbVersion,
         duckdb::DuckDB::LibraryVersion());
  }
  const std::jthread preloading = preload_locale_data();
  const auto environment = system_environment();
  const auto reader = std::make_shared<MetadataReader>();
  std::map<std::string, std::string> storage_options = options.storage_options;
  const bool is_for_server = storage_options.erase(access::kConfinedOption) > 0;
  const std::shared_ptr<ObjectStore> store = open_storage(environment, storage_options);
  const std::jthread connecting = preload_client(*store, lake_);
  const std::shared_ptr<ObjectStore> usable = is_read_only_ ? read_only(store) : store;
  formats_ = std::make_shared<Formats>(Services{
      .store = is_for_server ? as_confined(usable) : usable, .environment = environment, .parquet_reader = reader});
  const CatalogAddress address{
      .uri = options.catalog, .lake = lake_, .name = own_name_, .options = options.catalog_options};
  catalogs_[""] = open_catalog(is_read_only_ ? for_reading(address) : address, formats_);

  calling_duckdb([&] {
    duckdb::DBConfig config;
    configure(config, options, {.store = store, .environment = environment});
    duckdb_ = std::make_unique<duckdb::DuckDB>(nullptr, &config);
    watch_memory_limit(*duckdb_->instance);
    reader->use(*duckdb_->instance);
    duckdb::DBConfig::GetConfig(*duckdb_->instance).SetOption("TimeZone", Value("UTC"));
    duckdb::DBConfig::GetConfig(*duckdb_->instance).SetOption("Calendar", Value("gregorian"));
    duckdb::DBConfig::GetConfig(*duckdb_->instance).SetOption("parquet_metadata_cache", Value::BOOLEAN(true));
    duckdb::ExtensionLoader loader(*duckdb_->instance, kStorageExtension);
    const auto pure = is_for_server ? access::pure_functions(*duckdb_->instance) : std::set<std::string>();
    register_scan_functions(loader);
    register_sink_function(loader);
    register_row_functions(loader);
    load::register_load_function(loader);
    register_arrow_function(loader);
    register_position_functions(loader);
    views::register_average_function(loader);
    register_computed_columns(loader);
    register_variant_casts(*duckdb_->instance);
    register_listing_functions(loader);
    register_table_changes(loader);
    spark::register_plain_files(loader);
    register_upkeep_functions(loader);
    register_staged_rows(loader);
    register_suffixed_names(*duckdb_->instance);
    if (is_for_server) access::confine_functions(loader, pure);
    attach_lake(*duckdb_, own_name_, lake_);
  });
}

std::shared_ptr<Catalog> Database::catalog(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  const auto found = catalogs_.find(to_lower(name));
  if (found == catalogs_.end()) fail(ErrorKind::kNotFound, "Catalog {} is not attached. Add it with ATTACH", name);
  return found->second;
}

std::optional<std::string> Database::find_catalog(const std::string& duckdb_name) {
  if (equals_ignoring_case(duckdb_name, own_name_)) return "";
  const std::scoped_lock lock(mutex_);
  return catalogs_.contains(to_lower(duckdb_name)) ? std::optional(to_lower(duckdb_name)) : std::nullopt;
}

void Database::attach(const CatalogAddress& address) {
  std::shared_ptr<Catalog> added = open_catalog(is_read_only_ ? for_reading(address) : address, formats_);
  added->namespaces();  // A wrong address fails now, and not in some later query.
  calling_duckdb([&] { attach_lake(*duckdb_, address.name, address.lake); });
  const std::scoped_lock lock(mutex_);
  catalogs_[to_lower(address.name)] = std::move(added);
}

void Database::forget_catalog(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  catalogs_.erase(to_lower(name));
}

std::shared_ptr<Database> open_database(const Options& options) { return std::make_shared<Database>(options); }

}  // namespace lakelet::engine
