#include "catalog/sql/sql_catalog.h"

#include <atomic>
#include <mutex>
#include <set>
#include <utility>

#include "catalog/dropped_tables.h"
#include "catalog/hosting.h"
#include "catalog/names.h"
#include "catalog/open_tables.h"
#include "catalog/records.h"
#include "catalog/sql/sql_authority.h"
#include "catalog/table_folders.h"
#include "model/error.h"
#include "model/text.h"
#include "storage/location.h"

namespace lakelet::sql {
namespace {

using Kind = Entry::Kind;

// Up to this size, reading a whole catalog costs about as much as keeping a transaction open on it.
constexpr size_t kMostRowsReadAtOnce = 1000;

bool is_view(const Entry& entry) { return entry.kind == Kind::kView || entry.kind == Kind::kIcebergView; }

// Empty for a view, and where the entry cannot be read.
std::string location_of(const Entry& entry) {
  try {
    if (entry.kind == Kind::kIcebergTable) return folder_of_metadata(entry.metadata_location);
    if (entry.kind == Kind::kLink) return records::decode_link({}, entry.record).location;
  } catch (const Error&) {  // whoever uses the table is told
  }
  return {};
}

// Whether DROP deletes its folder. Another client may have given the name to another table since Lakelet noted that.
bool owns_folder(const Entry& entry) {
  const std::string folder = entry.is_managed ? location_of(entry) : "";
  return !folder.empty() && folder == location_of({.kind = Kind::kLink, .record = entry.record}) &&
         is_generated_folder(std::string(parent_of(parent_of(folder))), folder);
}

class SqlCatalog final : public Catalog, public Hosting {
 public:
  SqlCatalog(const Address& address, const std::string& session_name, std::shared_ptr<Formats> formats)
      : formats_(std::move(formats)),
        warehouse_(address.warehouse),
        authority_(std::make_shared<SqlAuthority>(address, Database::connector_for(address), session_name,
                                                  formats_->services().environment)),
        database_(authority_->database()),
        rows_(authority_->rows()),
        tables_(formats_->services(), authority_),
        dropped_(formats_->services(), warehouse_, authority_->identity()) {}

  std::vector<std::string> namespaces() override {
    std::vector<std::string> spaces;
    database_.read([&](Connection& connection) { spaces = rows_.namespaces(connection); });
    return spaces;
  }

  std::optional<std::string> find_namespace(const std::string& space) override {
    return match_name(namespaces(), space);
  }

  bool create_namespace(const std::string& space) override {
    check_name("namespace", space);
    return database_.write(Access::kNames, [&](Connection& connection) {
      if (match_name(rows_.namespaces(connection), space)) return false;
      rows_.add_namespace(connection, space);
      return true;
    });
  }

  void drop_namespace(const std::string& typed) override {
    database_.write(Access::kNames, [&](Connection& connection) {
      const std::string space = rows_.existing_namespace(connection, typed);
      if (equals_ignoring_case(space, kDefaultNamespace)) {
        fail(ErrorKind::kInvalid, "The default namespace {} cannot be dropped.", space);
      }
      if (const std::vector<Entry> held = rows_.list(connection, space).entries; !held.empty()) {
        fail(ErrorKind::kInvalid, "The namespace {} still holds {}. Drop its tables and views first.", space,
             held.front().name.to_string());
      }
      for (const std::string& other : rows_.namespaces(connection)) {
        if (!other.starts_with(space + ".")) continue;
        fail(ErrorKind::kInvalid, "The namespace {} still holds the namespace {}. Drop that first.", space, other);
      }
      rows_.remove_namespace(connection, space);
      return true;
    });
  }

  std::vector<Relation> relations(const std::string& typed) override {
    Listing listing;
    if (const std::optional<std::string> space = find_namespace(typed)) {
      database_.read([&](Connection& connection) { listing = rows_.list(connection, *space); });
    }
    std::vector<Relation> found;
    for (const Entry& entry : listing.entries) found.push_back(relation_of(entry, false));
    return found;
  }

  std::optional<Relation> find(const TableName& name) override {
    std::optional<Entry> entry;
    database_.read([&](Connection& connection) { entry = rows_.find(connection, name); });
    return entry ? std::optional(relation_of(*entry, false)) : std::nullopt;
  }

  NameLookup begin_lookup() override {
    return [this, instant = std::make_shared<Instant>(authority_)](const TableName& name) {
      const std::optional<Entry> entry = find_at(*instant, name);
      return entry ? std::optional(relation_of(*entry, true)) : std::nullopt;
    };
  }

  NewTable prepare_table(const TableName& typed, std::string_view format,
                         const std::optional<std::string>& location) override {
    const TableName name = prepare_name(typed);
    if (const std::optional<Relation> existing = find(name)) {
      if (location || existing->is_external || !existing->log ||
          !equals_ignoring_case(existing->log->format_name(), format)) {
        fail_taken(existing->name);
      }
      return {.log = existing->log};
    }
    if (location) check_location(name, *location);
    if (location && is_generated_folder(warehouse_, *location)) {
      fail(ErrorKind::kInvalid,
           "Table {} cannot have the LOCATION '{}': that is named like the folders that DROP deletes. Leave it out.",
           name.to_string(), *location);
    }
    const std::string folder = location ? *location : new_table_folder(environment(), warehouse_, name);
    if (equals_ignoring_case(format, iceberg::kFormatName)) {
      return {.log = tables_.open({name.space, name.name}, folder, std::nullopt)};
    }
    NewTable table{.log = formats_->open(folder, format), .needs_registration = true};
    if (const std::scoped_lock lock(mutex_); !location) unregistered_folders_.insert(folder);
    return table;
  }

  void check_location(const TableName& name, const std::string& location) override {
    prepare_name(name);
    check_outside_warehouse(warehouse_, name, location);
    const std::optional<std::string> in_warehouse = locate_in(warehouse_, location);
    if (!in_warehouse || !find_namespace(*in_warehouse)) return;
    fail(ErrorKind::kInvalid,
         "Table {} cannot have the LOCATION '{}': that is a namespace's folder. Use a folder of the table's own.",
         name.to_string(), location);
  }

  bool register_table(const TableName& typed, TableLog& log) override {
    const std::string location = log.location();
    check_location(typed, location);
    const bool is_managed = take_unregistered(location);
    const bool is_registered = database_.write(Access::kNames, [&](Connection& connection) {
      const TableName name{rows_.existing_namespace(connection, typed.space), typed.name};
      if (rows_.find(connection, name)) return false;
      if (!is_managed) refuse_second_authority(connection, name, location);
      // Only now, so that a table's own history is not closed for a name that turns out to be taken.
      if (std::optional<std::string> file = iceberg::hand_over(log)) {
        rows_.add(connection, {.name = name, .kind = Kind::kIcebergTable, .metadata_location = std::move(*file)});
      } else {
        const std::string record = records::encode_link(fresh_id(), {location, std::string(log.format_name())});
        rows_.add(connection, {.name = name, .kind = Kind::kLink, .record = record, .is_managed = is_managed});
      }
      return true;
    });
    if (is_registered || !is_managed) return is_registered;
    // Nobody has seen the table, so the statement can run again as if it had lost its commit.
    delete_table_folder(*formats_, typed, location);
    fail(ErrorKind::kConflict, "Another writer created {} first. Nothing was changed.", typed.to_string());
  }

  bool create_view(const TableName& typed, const ViewDefinition& view, bool replace) override {
    check_name("view", typed.name);
    const std::string record = records::encode_view(fresh_id(), view);
    return database_.write(Access::kNames, [&](Connection& connection) {
      const TableName name{rows_.existing_namespace(connection, typed.space), typed.name};
      const std::optional<Entry> existing = rows_.find(connection, name);
      if (existing && (!replace || !is_view(*existing))) return false;
      if (existing) rows_.remove(connection, *existing);
      rows_.add(connection, {.name = existing ? existing->name : name, .kind = Kind::kView, .record = record});
      return true;
    });
  }

  void drop(const Relation& relation) override {
    std::string doomed_folder;
    database_.write(Access::kNames, [&](Connection& connection) {
      const Entry entry = current_entry(connection, relation, "drop");
      doomed_folder = !relation.is_external && owns_folder(entry) ? location_of(entry) : "";
      if (!doomed_folder.empty()) refuse_tenants(connection, entry.name, doomed_folder);
      rows_.remove(connection, entry);
      return true;
    });
    tables_.forget({relation.name.space, relation.name.name});
    if (!doomed_folder.empty()) delete_table_folder(*formats_, relation.name, doomed_folder);
  }

  void set_aside(const Relation& relation) override {
    if (relation.view || relation.damage) return drop(relation);
    DroppedTables::Table table = dropped_.describe(relation);
    database_.write(Access::kNames, [&](Connection& connection) {
      const Entry entry = current_entry(connection, relation, "drop");
      table.folder = !relation.is_external && owns_folder(entry) ? location_of(entry) : "";
      if (!table.folder.empty()) refuse_tenants(connection, entry.name, table.folder);
      // This locks the row, so that no commit comes after the one in the record.
      const std::string& head = entry.metadata_location;
      if (!head.empty() && !rows_.swap_metadata(connection, entry.name, head, head))
        fail(ErrorKind::kConflict, "Table {} was written meanwhile. Nothing was changed.", entry.name.to_string());
      table.entry = {{"metadata_location", head}, {"record", entry.record}};
      dropped_.add(table);
      rows_.remove(connection, entry);
      return true;
    });
    tables_.forget({relation.name.space, relation.name.name});
  }

  bool undrop(const TableName& typed) override {
    std::optional<DroppedTables::Table> table = dropped_.latest(typed);
    if (!table) return false;
    Entry entry{.metadata_location = table->entry["metadata_location"],
                .record = table->entry["record"],
                .is_managed = !table->folder.empty()};
    entry.kind = entry.metadata_location.empty() ? Kind::kLink : Kind::kIcebergTable;
    database_.write(Access::kNames, [&](Connection& connection) {
      entry.name = {rows_.existing_namespace(connection, table->name.space), table->name.name};
      if (const std::optional<Entry> taken = rows_.find(connection, entry.name)) fail_taken(taken->name);
      refuse_second_authority(connection, entry.name, location_of(entry));
      rows_.add(connection, entry);
      return true;
    });
    dropped_.remove(*table);
    return true;
  }

  std::vector<TableName> purge_dropped(bool dry_run) override {
    return dropped_.purge(dry_run, [&](const DroppedTables::Table& table) {
      if (table.folder.empty() || !is_generated_folder(warehouse_, table.folder)) return;
      bool is_used = false;
      database_.read([&](Connection& connection) { is_used = tenant_of(connection, {}, table.folder).has_value(); });
      if (!is_used) delete_table_folder(*formats_, table.name, table.folder);
    });
  }

  void rename(const Relation& relation, const TableName& typed) override {
    if (relation.damage) throw Error(*relation.damage);
    check_name(relation.view ? "view" : "table", typed.name);
    database_.write(Access::kNames, [&](Connection& connection) {
      const Entry entry = current_entry(connection, relation, "rename");
      const TableName to{rows_.existing_namespace(connection, typed.space), typed.name};
      if (to == entry.name) return false;
      const std::optional<Entry> taken = rows_.find(connection, to);
      if (taken && taken->name != entry.name) fail_taken(taken->name);
      rows_.rename(connection, entry, to);
      return true;
    });
    tables_.forget({relation.name.space, relation.name.name});
  }

  Properties namespace_properties(const std::string& space) override {
    Properties properties;
    database_.read([&](Connection& connection) { properties = rows_.namespace_properties(connection, space); });
    return properties;
  }

  void edit_namespace_properties(const std::string& space, const std::function<void(Properties&)>& edit) override {
    database_.write(Access::kNames, [&](Connection& connection) {
      Properties properties = rows_.namespace_properties(connection, rows_.existing_namespace(connection, space));
      edit(properties);
      rows_.set_namespace_properties(connection, space, properties);
      return true;
    });
  }

  std::string stage_table(const TableName& name) override {
    return new_table_folder(environment(), warehouse_, prepare_name(name));
  }

  std::optional<NewTable> staged_table(const TableName& name, const std::string& folder) override {
    const std::string other = stage_table(name);
    const bool is_alike = folder.size() == other.size() && folder.starts_with(other.substr(0, other.rfind('-') + 1));
    if (!is_alike || !is_generated_folder(warehouse_, folder) || formats_->detect(folder)) return std::nullopt;
    return NewTable{.log = tables_.open({name.space, name.name}, folder, std::nullopt)};
  }

  std::optional<std::string> view_record(const TableName& name) override {
    std::optional<Entry> entry;
    database_.read([&](Connection& connection) { entry = rows_.get(connection, name); });
    return entry && entry->kind == Kind::kView ? std::optional(entry->record) : std::nullopt;
  }

  bool swap_view_record(const TableName& name, const std::optional<std::string>& expected,
                        const std::string& next) override {
    return database_.write(Access::kNames, [&](Connection& connection) {
      rows_.existing_namespace(connection, name.space);
      const std::optional<Entry> existing = rows_.find(connection, name);
      if (expected != (existing ? std::optional(existing->record) : std::nullopt)) return false;
      rows_.add(connection, {.name = name, .kind = Kind::kView, .record = next});
      return true;
    });
  }

 private:
  // The catalog as one lookup sees it. It is read at the first name.
  struct Instant {
    std::shared_ptr<SqlAuthority> authority;  // the transaction ends in its database
    std::optional<Listing> listing{};
    std::shared_ptr<Connection> transaction{};
  };

  Environment& environment() const { return *formats_->services().environment; }
  std::string fresh_id() const { return environment().random_uuid(); }

  std::optional<Entry> find_at(Instant& instant, const TableName& name) {
    if (!instant.listing && !instant.transaction) {
      database_.read([&](Connection& connection) {
        if (!is_large_) instant.listing = rows_.list_all(connection, kMostRowsReadAtOnce);
        if (instant.listing) return;
        is_large_ = true;
        if (connection.snapshot_blocks_writers()) instant.listing = rows_.list_all(connection, std::nullopt);
      });
      if (!instant.listing) instant.transaction = database_.hold_snapshot();
    }
    if (instant.listing) return instant.listing->find(name);
    try {
      return rows_.find(*instant.transaction, name);
    } catch (const Failure& failure) {
      fail(ErrorKind::kUnavailable, "The catalog {} can no longer show {} as it was when the transaction began: {}.",
           database_.label(), name.to_string(), failure.what());
    }
  }

  Relation relation_of(const Entry& entry, bool is_pinned) {
    Relation relation{.name = entry.name, .is_external = !is_view(entry) && !owns_folder(entry)};
    try {
      open(entry, is_pinned, relation);
    } catch (const Error& error) {
      relation.damage = error;
      if (is_view(entry)) {
        relation.view.emplace();
      } else {
        // It only marks the relation as a table, and is never read.
        const std::string nowhere = child_of(child_of(warehouse_, entry.name.space), entry.name.name);
        const bool is_iceberg = entry.kind == Kind::kIcebergTable;
        relation.log = formats_->open(nowhere, is_iceberg ? iceberg::kFormatName : Formats::default_format());
      }
    }
    return relation;
  }

  void open(const Entry& entry, bool is_pinned, Relation& relation) {
    const std::string where = entry.name.to_string() + " in " + database_.label();
    switch (entry.kind) {
      case Kind::kIcebergTable: {
        if (entry.metadata_location.empty()) {
          fail(ErrorKind::kCorrupt, "{} has no metadata location. Drop it, and register its metadata file.", where);
        }
        const iceberg::Head head{.metadata_location = entry.metadata_location};
        const auto table =
            tables_.open({entry.name.space, entry.name.name}, folder_of_metadata(head.metadata_location), head);
        relation.log = table;
        if (is_pinned) relation.snapshot = [table, head] { return table->snapshot_of(head); };
        return;
      }
      case Kind::kLink: {
        const records::Link link = records::decode_link(where, entry.record);
        relation.log = formats_->open(link.location, link.format);
        return;
      }
      case Kind::kView:
        relation.view = records::decode_view(where, entry.record);
        return;
      case Kind::kIcebergView:
        fail(ErrorKind::kUnsupported, "{} is an Iceberg view, in another engine's SQL. Query its tables instead.",
             where);
      case Kind::kUnknown:
        fail(ErrorKind::kUnsupported, "{} is of a kind that this Lakelet does not know. Upgrade Lakelet.", where);
    }
  }

  // Gives the name with its namespace's stored spelling.
  TableName prepare_name(const TableName& typed) {
    check_name("table", typed.name);
    TableName name{.name = typed.name};
    database_.read([&](Connection& connection) { name.space = rows_.existing_namespace(connection, typed.space); });
    return name;
  }

  bool take_unregistered(const std::string& folder) {
    const std::scoped_lock lock(mutex_);
    return unregistered_folders_.erase(folder) > 0;
  }

  Entry current_entry(Connection& connection, const Relation& relation, std::string_view verb) const {
    std::optional<Entry> entry = rows_.get(connection, relation.name);
    if (entry && is_view(*entry) == relation.view.has_value()) return std::move(*entry);
    fail(ErrorKind::kNotFound, "Cannot {} {}: it no longer exists.", verb, relation.name.to_string());
  }

  // Each name would commit on its own, and the VACUUM of one would delete the other's files.
  void refuse_second_authority(Connection& connection, const TableName& name, const std::string& location) const {
    const std::optional<Listing> listing = rows_.list_all(connection, std::nullopt);
    for (const Entry& other : listing->entries) {
      const std::string folder = other.kind == Kind::kIcebergTable ? location_of(other) : "";
      if (folder.empty() || locate_in(folder, location) != "") continue;
      fail(ErrorKind::kInvalid, "Cannot register {}: the table at '{}' is {} already. Rename that, or drop it first.",
           name.to_string(), location, other.name.to_string());
    }
  }

  // A table other than `name` that lies in the folder.
  std::optional<TableName> tenant_of(Connection& connection, const TableName& name, const std::string& folder) const {
    const std::optional<Listing> listing = rows_.list_all(connection, std::nullopt);
    for (const Entry& other : listing->entries) {
      const std::string location = other.name == name ? "" : location_of(other);
      if (!location.empty() && locate_in(folder, location)) return other.name;
    }
    return std::nullopt;
  }

  void refuse_tenants(Connection& connection, const TableName& name, const std::string& folder) const {
    if (const std::optional<TableName> tenant = tenant_of(connection, name, folder)) {
      fail(ErrorKind::kInvalid, "Cannot drop table {}: the external table {} lies in its folder. Drop that one first.",
           name.to_string(), tenant->to_string());
    }
  }

  std::shared_ptr<Formats> formats_;
  std::string warehouse_;
  std::shared_ptr<SqlAuthority> authority_;
  Database& database_;
  const CatalogRows& rows_;
  OpenTables tables_;
  DroppedTables dropped_;
  std::atomic<bool> is_large_ = false;
  std::mutex mutex_;
  std::set<std::string> unregistered_folders_;  // made by prepare_table(), and so the catalog's own
};

}  // namespace
}  // namespace lakelet::sql

namespace lakelet {

std::shared_ptr<Catalog> open_sql_catalog(const CatalogAddress& address, const std::shared_ptr<Formats>& formats) {
  if (sql::driver_of(address.uri).empty()) return nullptr;
  return std::make_shared<sql::SqlCatalog>(sql::parse_address(address), address.name, formats);
}

}  // namespace lakelet
