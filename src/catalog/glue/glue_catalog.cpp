#include "catalog/glue/glue_catalog.h"

#include <algorithm>
#include <utility>

#include "catalog/glue/entries.h"
#include "catalog/glue/glue_authority.h"
#include "catalog/http/options.h"
#include "catalog/names.h"
#include "catalog/open_tables.h"
#include "catalog/records.h"
#include "catalog/table_folders.h"
#include "model/error.h"
#include "model/text.h"
#include "storage/location.h"

namespace lakelet::glue {
namespace {

using http::text_at;
using Kind = Entry::Kind;

constexpr std::string_view kScheme = "glue:";

// Glue keeps every name in lower case.
TableName folded(const TableName& name) { return {to_lower(name.space), to_lower(name.name)}; }

Json address_of(const TableName& name) { return {{"DatabaseName", name.space}, {"Name", name.name}}; }

// Empty for a view, and where Lakelet cannot reach it.
std::string folder_of(const Entry& entry) {
  try {
    if (entry.kind == Kind::kIceberg) return folder_of_metadata(entry.metadata_location);
    return normalize_location(entry.location);
  } catch (const Error&) {
    return {};
  }
}

bool owns_folder(const Entry& entry) {
  const std::string& folder = entry.managed_folder;
  return !folder.empty() && folder == folder_of(entry) &&
         is_generated_folder(std::string(parent_of(parent_of(folder))), folder);
}

class GlueCatalog final : public Catalog {
 public:
  GlueCatalog(const CatalogAddress& address, std::shared_ptr<Formats> formats)
      : warehouse_(warehouse_of(address)),
        formats_(std::move(formats)),
        authority_(std::make_shared<GlueAuthority>(address.options, formats_->services().environment)),
        client_(authority_->client()),
        tables_(formats_->services(), authority_) {}

  std::vector<std::string> namespaces() override {
    std::vector<std::string> spaces;
    for (const Json& database : client_.list("GetDatabases", Json::object(), "DatabaseList", "list namespaces")) {
      spaces.push_back(text_at(database, "Name"));
    }
    return with_default_namespace(std::move(spaces));
  }

  std::optional<std::string> find_namespace(const std::string& typed) override {
    std::string space = to_lower(typed);
    if (space == kDefaultNamespace || (is_valid_name(space) && !get_database(space).is_null())) return space;
    return std::nullopt;
  }

  bool create_namespace(const std::string& space) override {
    check_name("namespace", space);
    return !equals_ignoring_case(space, kDefaultNamespace) && add_database(to_lower(space));
  }

  // Glue itself would drop the tables with it.
  void drop_namespace(const std::string& typed) override {
    check_name("namespace", typed);
    const std::string space = to_lower(typed);
    if (space == kDefaultNamespace) fail(ErrorKind::kInvalid, "The default namespace {} cannot be dropped.", space);
    if (const std::vector<Json> held = tables_in(space); !held.empty()) {
      fail(ErrorKind::kInvalid, "The namespace {} still holds {}.{}. Drop its tables and views first.", space, space,
           text_at(held.front(), "Name"));
    }
    client_.ask("DeleteDatabase", {{"Name", space}}, "drop namespace " + space);
  }

  std::vector<Relation> relations(const std::string& typed) override {
    std::vector<Relation> found;
    if (!is_valid_name(typed)) return found;
    const std::string space = to_lower(typed);
    for (const Json& table : tables_in(space)) found.push_back(relation_of({space, text_at(table, "Name")}, table));
    std::ranges::sort(found, {}, [](const Relation& relation) -> const std::string& { return relation.name.name; });
    return found;
  }

  std::optional<Relation> find(const TableName& typed) override {
    if (!is_valid_name(typed.space) || !is_valid_name(typed.name)) return std::nullopt;
    const TableName name = folded(typed);
    const Json table = client_.get_table(name.space, name.name);
    return table.is_null() ? std::nullopt : std::optional(relation_of(name, table));
  }

  NewTable prepare_table(const TableName& typed, std::string_view format,
                         const std::optional<std::string>& location) override {
    const TableName name = folded(typed);
    const Json database = prepare_name("table", typed);
    if (const std::optional<Relation> existing = find(name)) {
      if (location || existing->is_external || !existing->log ||
          !equals_ignoring_case(existing->log->format_name(), format)) {
        fail_taken(name);
      }
      return {.log = existing->log};
    }
    if (location) check_outside_warehouse(warehouse_, name, *location);
    const std::string folder = location ? *location : new_folder(database, name);
    if (!location) authority_->claim(folder);
    if (equals_ignoring_case(format, iceberg::kFormatName)) {
      return {.log = tables_.open({name.space, name.name}, folder, std::nullopt)};
    }
    return {.log = formats_->open(folder, format), .needs_registration = true};
  }

  void check_location(const TableName& name, const std::string& location) override {
    check_name("table", name.name);
    check_name("namespace", name.space);
    if (!find_namespace(name.space)) fail_without_namespace(name.space);
    check_outside_warehouse(warehouse_, name, location);
  }

  bool register_table(const TableName& typed, TableLog& log) override {
    const TableName name = folded(typed);
    prepare_name("table", typed);
    const std::string location = log.location();
    check_outside_warehouse(warehouse_, name, location);
    if (find(name)) return false;
    if (log.format_name() == iceberg::kFormatName) refuse_second_authority(name, location);
    const SnapshotPtr latest = log.latest();
    const std::shared_ptr<const TableMetadata> table = latest ? latest->metadata() : nullptr;
    Json input = {{"Name", name.name}};
    if (const std::optional<std::string> file = iceberg::hand_over(log)) {
      describe_iceberg(input, table.get(), location, *file);
    } else {
      describe_by_location(input, table.get(), location, log.format_name());
      if (authority_->is_claimed(location)) mark_managed(input, location);
    }
    return add_table(name, input);
  }

  bool create_view(const TableName& typed, const ViewDefinition& view, bool replace) override {
    const TableName name = folded(typed);
    prepare_name("view", typed);
    Json input = {{"Name", name.name}};
    describe_view(input, view, records::encode_view(formats_->services().environment->random_uuid(), view));
    if (add_table(name, input)) return true;
    const Json current = client_.get_table(name.space, name.name);
    if (!replace || read_entry(current).kind != Kind::kView) return false;
    client_.ask("UpdateTable", authority_->update_of(name.space, current, input), "replace view " + name.to_string());
    return true;
  }

  void drop(const Relation& relation) override {
    const TableName name = folded(relation.name);
    const Entry entry = read_entry(current_table(name, "drop"));
    const bool deletes_files = !relation.is_external && owns_folder(entry);
    if (deletes_files) refuse_tenants(name, entry.managed_folder);
    remove_table(name, "drop " + name.to_string());
    if (deletes_files) delete_table_folder(*formats_, name, entry.managed_folder);
  }

  // Glue cannot rename, so this copies the entry. Emptying the old one on condition of its version keeps a commit from
  // landing there after the copy was taken.
  void rename(const Relation& relation, const TableName& typed) override {
    // Such as a Hive table, whose partitions would stay behind.
    if (relation.damage) throw Error(*relation.damage);
    const TableName from = folded(relation.name);
    const TableName to = folded(typed);
    prepare_name(relation.view ? "view" : "table", typed);
    if (to == from) return;
    const Json current = current_table(from, "rename");
    const Json fence = authority_->update_of(
        from.space, current,
        {{"Name", from.name}, {"Description", "Renamed to " + to.to_string()}, {"Parameters", Json::object()}});
    Json copy = input_of(current);
    copy["Name"] = to.name;
    if (!add_table(to, copy)) fail_taken(to);
    Answer answer = client_.attempt("UpdateTable", fence);
    if (answer.is_success()) {
      remove_table(from, format_text("drop the old name of {}, which is now {}", from.to_string(), to.to_string()));
      return;
    }
    const std::string action = format_text("rename {} to {}", from.to_string(), to.to_string());
    if (!answer.may_have_landed) {
      remove_table(to, format_text("take back the new name after failing to {}", action));
      if (answer.error == kConcurrentModification) {
        fail(ErrorKind::kConflict, "Cannot {}: another writer changed it. Nothing was changed; run it again.", action);
      }
    }
    client_.fail_with(std::move(answer), action);
  }

 private:
  Json get_database(const std::string& space) {
    const Answer answer = client_.ask("GetDatabase", {{"Name", space}}, "look up namespace " + space, {kNotFound});
    return http::member(answer.json, "Database");
  }

  bool add_database(const std::string& space) {
    const Json body = {{"DatabaseInput", {{"Name", space}}}};
    return client_.ask("CreateDatabase", body, "create namespace " + space, {kAlreadyExists}).is_success();
  }

  [[noreturn]] void fail_without_namespace(const std::string& space) const {
    fail(ErrorKind::kNotFound, "The namespace {} does not exist in {}. CREATE SCHEMA makes one.", space,
         client_.label());
  }

  // Checks that something may be created under the name, and gives its Database. The default one is created if needed.
  Json prepare_name(std::string_view what, const TableName& typed) {
    check_name(what, typed.name);
    check_name("namespace", typed.space);
    const std::string space = to_lower(typed.space);
    Json database = get_database(space);
    if (database.is_null() && space != kDefaultNamespace) fail_without_namespace(space);
    if (database.is_null()) add_database(space);
    return database;
  }

  std::string new_folder(const Json& database, const TableName& name) const {
    const std::string folder = new_table_folder(*formats_->services().environment, warehouse_, name);
    const std::string own = text_at(database, "LocationUri");
    return own.empty() ? folder : child_of(normalize_location(own), file_name_of(folder));
  }

  std::vector<Json> tables_in(const std::string& space) {
    return client_.list("GetTables", {{"DatabaseName", space}}, "TableList", "list namespace " + space);
  }

  Json current_table(const TableName& name, std::string_view verb) {
    Json table = client_.get_table(name.space, name.name);
    if (table.is_null()) fail(ErrorKind::kNotFound, "Cannot {} {}: it no longer exists.", verb, name.to_string());
    return table;
  }

  bool add_table(const TableName& name, const Json& input) {
    const Json body = {{"DatabaseName", name.space}, {"TableInput", input}};
    return client_.ask("CreateTable", body, "create " + name.to_string(), {kAlreadyExists}).is_success();
  }

  void remove_table(const TableName& name, const std::string& action) {
    client_.ask("DeleteTable", address_of(name), action);
    tables_.forget({name.space, name.name});
  }

  // These two look only in the table's own namespace, since a catalog can span an organisation.
  void refuse_second_authority(const TableName& name, const std::string& location) {
    for (const Json& other : tables_in(name.space)) {
      if (const Entry entry = read_entry(other); entry.kind != Kind::kIceberg || folder_of(entry) != location) continue;
      fail(ErrorKind::kInvalid,
           "Cannot register {}: the table at '{}' is {}.{} already. Rename that, or drop it first.", name.to_string(),
           location, name.space, text_at(other, "Name"));
    }
  }

  void refuse_tenants(const TableName& name, const std::string& folder) {
    for (const Json& other : tables_in(name.space)) {
      const std::string location = text_at(other, "Name") == name.name ? "" : folder_of(read_entry(other));
      if (location.empty() || !locate_in(folder, location)) continue;
      fail(ErrorKind::kInvalid, "Cannot drop table {}: the table {}.{} lies in its folder. Drop that one first.",
           name.to_string(), name.space, text_at(other, "Name"));
    }
  }

  Relation relation_of(const TableName& name, const Json& table) {
    const Entry entry = read_entry(table);
    const bool is_view = entry.kind == Kind::kView || entry.kind == Kind::kForeignView;
    Relation relation{.name = name, .is_external = !is_view && !owns_folder(entry)};
    try {
      open(entry, relation);
    } catch (const Error& error) {
      relation.damage =
          Error(error.kind(), format_text("Cannot use {} in {}. {}", name.to_string(), client_.label(), error.what()));
      if (is_view) {
        relation.view.emplace();
      } else {
        // It only marks the relation as a table, and is never read.
        const std::string folder = folder_of(entry);
        relation.log = formats_->open(folder.empty() ? child_of(child_of(warehouse_, name.space), name.name) : folder,
                                      Formats::default_format());
      }
    }
    return relation;
  }

  void open(const Entry& entry, Relation& relation) {
    switch (entry.kind) {
      case Kind::kIceberg: {
        if (entry.metadata_location.empty()) {
          fail(ErrorKind::kCorrupt, "It has no metadata_location. Drop it, and register its metadata file.");
        }
        const iceberg::Head head{.metadata_location = entry.metadata_location};
        const auto table =
            tables_.open({relation.name.space, relation.name.name}, folder_of_metadata(head.metadata_location), head);
        relation.log = table;
        relation.snapshot = [table, head] { return table->snapshot_of(head); };
        return;
      }
      case Kind::kByLocation:
        relation.log = formats_->open(normalize_location(entry.location), entry.format);
        return;
      case Kind::kView:
        relation.view = records::decode_view(relation.name.to_string(), entry.view_record);
        return;
      case Kind::kForeignView:
        fail(ErrorKind::kUnsupported, "It is a view in another engine's SQL. Query its tables instead.");
      case Kind::kOther:
        fail(ErrorKind::kUnsupported, "It is not an Iceberg, Delta or Hudi table. Query its files at '{}' instead.",
             entry.location);
    }
  }

  std::string warehouse_;
  std::shared_ptr<Formats> formats_;
  std::shared_ptr<GlueAuthority> authority_;
  GlueClient& client_;
  OpenTables tables_;
};

}  // namespace
}  // namespace lakelet::glue

namespace lakelet {

std::shared_ptr<Catalog> open_glue_catalog(const CatalogAddress& address, const std::shared_ptr<Formats>& formats) {
  if (!address.uri.starts_with(glue::kScheme)) return nullptr;
  if (address.uri.substr(0, address.uri.find('?')) != glue::kScheme) {
    fail(ErrorKind::kInvalid,
         "Glue's address is 'glue:' alone. Give the options glue.region, glue.id or glue.endpoint.");
  }
  CatalogAddress whole = address;
  whole.options = http::options_of(address);
  return std::make_shared<glue::GlueCatalog>(whole, formats);
}

}  // namespace lakelet
