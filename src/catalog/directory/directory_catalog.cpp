#include "catalog/directory/directory_catalog.h"

#include <algorithm>
#include <utility>

#include "catalog/directory/dropped_folders.h"
#include "catalog/directory/hive_folders.h"
#include "catalog/directory/kept_folders.h"
#include "catalog/directory/names.h"
#include "catalog/directory/record_files.h"
#include "catalog/directory/table_removal.h"
#include "catalog/directory/tenants.h"
#include "catalog/hosting.h"
#include "format/faces.h"
#include "format/iceberg/authority.h"
#include "format/iceberg/catalog_ownership.h"
#include "format/tag_file.h"
#include "model/error.h"
#include "model/text.h"
#include "storage/location.h"
#include "storage/remote/overlapped.h"

namespace lakelet {
namespace {

bool is_managed_table(const Relation& relation) { return !relation.view && !relation.is_external; }

class DirectoryCatalog final : public Catalog, public Hosting {
 public:
  DirectoryCatalog(std::string lake, std::shared_ptr<Formats> formats)
      : lake_(std::move(lake)),
        formats_(std::move(formats)),
        services_(formats_->services()),
        store_(*services_.store),
        dropped_(services_, lake_, "directory"),
        dropped_folders_(services_, dropped_) {}

  std::vector<std::string> namespaces() override {
    std::vector<std::string> spaces = names_in(lake_);
    std::erase_if(spaces, [&](const std::string& space) { return space == kDefaultNamespace || !is_namespace(space); });
    for (std::string& space : spaces) space = hive_folders_.namespace_in(space);
    std::ranges::sort(spaces);
    spaces.insert(std::ranges::lower_bound(spaces, kDefaultNamespace), kDefaultNamespace);
    return spaces;
  }

  std::optional<std::string> find_namespace(const std::string& space) override {
    if (!is_valid_name(space)) return std::nullopt;
    if (space == kDefaultNamespace || store_.head(namespace_record(space))) return space;
    for (const std::string& spelling : spellings_in(lake_, space)) {
      if (is_namespace(spelling)) return spelling;
    }
    if (equals_ignoring_case(space, kDefaultNamespace)) return kDefaultNamespace;
    for (const std::string& folder : spellings_in(lake_, space + std::string(HiveFolders::kSuffix))) {
      std::string spelling = hive_folders_.namespace_in(folder);
      if (spelling != folder && is_namespace(spelling)) return spelling;
    }
    return std::nullopt;
  }

  bool create_namespace(const std::string& space) override {
    check_name("namespace", space);
    if (find_namespace(space)) return false;
    refuse_if_table(lake_);
    refuse_if_table(folder_of(space));
    return records::create(store_, namespace_record(space), records::encode_marker(fresh_id()));
  }

  void drop_namespace(const std::string& typed) override {
    const std::string space = existing_namespace(typed);
    if (space == kDefaultNamespace) fail(ErrorKind::kInvalid, "The default namespace {} cannot be dropped.", space);
    if (const std::vector<Relation> held = relations(space); !held.empty()) {
      fail(ErrorKind::kInvalid, "The namespace {} still holds {}. Drop its tables and views first.", space,
           held.front().name.to_string());
    }
    const std::string folder = folder_of(space);
    sweep_dropped_folders(services_, folder);
    for (const std::string& name : names_in(folder)) {
      finish_removal(services_, child_of(folder, name));
      for (const TableName& tenant : tenants_of(services_, lake_, child_of(folder, name))) {
        fail(ErrorKind::kInvalid, "The namespace {} still holds the files of table {}. Drop that first.", space,
             tenant.to_string());
      }
    }
    for (const std::string& name : names_in(folder)) {
      if (const auto hidden = dropped_folders_.hidden_in(child_of(folder, name))) dropped_folders_.move_away(*hidden);
    }
    store_.remove(bookkeeping_of(space));
    store_.remove_empty_folders(folder);
    hive_folders_.forget(space);
  }

  std::vector<Relation> relations(const std::string& typed) override {
    std::vector<Relation> found;
    if (const std::optional<std::string> space = find_namespace(typed)) {
      for (const std::string& name : names_in(folder_of(*space))) {
        if (std::optional<Relation> relation = load({*space, name})) found.push_back(std::move(*relation));
      }
    }
    return found;
  }

  std::optional<Relation> find(const TableName& name) override {
    if (!is_valid_name(name.space) || !is_valid_name(name.name)) return std::nullopt;
    const std::string tried = folder_of(name.space);
    if (std::optional<Relation> relation = load(name)) return relation;
    const std::optional<std::string> space = find_namespace(name.space);
    if (!space) return std::nullopt;
    return find_any_spelling({*space, name.name},
                             folder_of(*space) == tried ? std::vector{name} : std::vector<TableName>());
  }

  NewTable prepare_table(const TableName& typed, std::string_view format,
                         const std::optional<std::string>& location) override {
    if (location) return {.log = formats_->open(*location, format), .needs_registration = true};
    const TableName name = prepare_name("table", typed);
    std::optional<Relation> existing = find(name);
    if (!existing && owner_of(services_, folder_of(name))) {
      return {.log = formats_->open(keep_new_folder(name), format), .needs_registration = true};
    }
    if (!existing) {
      const std::string folder = folder_for_new_table(name);
      const std::optional<std::string> foreign = first_foreign_file(folder);
      if (!foreign) return {.log = formats_->open(folder, format)};
      // They may be the files of a CREATE that has just won.
      existing = find(name);
      if (!existing) fail_foreign_file(name, *foreign);
    }
    if (!is_managed_table(*existing) || !equals_ignoring_case(existing->log->format_name(), format)) {
      fail_taken(existing->name);
    }
    return {.log = existing->log};
  }

  void check_location(const TableName& name, const std::string& location) override {
    check_name("table", name.name);
    const std::string space = existing_namespace(name.space);
    const auto refuse = [&](std::string_view reason) {
      fail(ErrorKind::kInvalid, "Table {} cannot have the LOCATION '{}': {}.", name.to_string(), location, reason);
    };
    if (locate_in(location, lake_)) refuse("the lake lies in that folder. Use a folder of the table's own");
    const std::optional<std::string> in_space = locate_in(folder_of(space), location);
    if (in_space && equals_ignoring_case(*in_space, name.name)) {
      refuse("that is where the lake keeps the table of this name, whose files DROP deletes. Leave LOCATION out");
    }
    const std::optional<std::string> in_lake = locate_in(lake_, location);
    if (in_lake && is_valid_name(*in_lake) && is_used_namespace(*in_lake)) {
      refuse("that is a namespace's folder. Use a folder of the table's own");
    }
  }

  bool register_table(const TableName& typed, TableLog& log) override {
    check_location(typed, log.location());
    const TableName name = prepare_name("table", typed);
    return !find(name) && write_link(name, name, log);
  }

  bool create_view(const TableName& typed, const ViewDefinition& view, bool replace) override {
    const TableName name = prepare_name("view", typed);
    std::optional<Relation> existing = find(name);
    if (!existing) {
      if (write_view(name, name, records::encode_view(fresh_id(), view))) return true;
      existing = find(name);
    }
    if (!replace || !existing || !existing->view) return false;
    store_.put(child_of(folder_of(existing->name), records::kView), records::encode_view(fresh_id(), view));
    return true;
  }

  void drop(const Relation& relation) override {
    check_name("namespace", relation.name.space);
    check_name("table", relation.name.name);
    if (!is_managed_table(relation)) {
      remove_record(relation.name, relation.view ? records::kView : records::kLink);
      return;
    }
    if (is_in_kept_folder(relation)) {
      drop_from_kept_folder(relation);
      return;
    }
    const std::string folder = folder_to_vacate(relation, "drop");
    remove_table(services_, folder);
    formats_->forget(folder);
  }

  void set_aside(const Relation& relation) override {
    if (relation.view || relation.damage) return drop(relation);
    DroppedTables::Table table = dropped_.describe(relation);
    const bool is_linked = relation.is_external || is_in_kept_folder(relation);
    if (is_linked) {
      const std::string path = child_of(folder_of(relation.name), records::kLink);
      const std::optional<std::string> bytes = store_.get(path);
      if (!bytes) fail_vanished(relation, "drop");
      const records::Link link = records::decode_link(path, *bytes);
      table.entry = {{"location", link.location}, {"format", link.format}};
    }
    if (relation.is_external) {
      dropped_.add(table);
    } else {
      table.folder = folder_to_vacate(relation, "drop");
      if (!dropped_folders_.set_aside(table, is_linked ? std::optional(relation.name) : std::nullopt))
        fail_vanished(relation, "drop");
      formats_->forget(table.folder);
    }
    if (is_linked) remove_record(relation.name, records::kLink);
  }

  bool undrop(const TableName& typed) override {
    std::optional<DroppedTables::Table> table = dropped_.latest(typed);
    if (!table) return false;
    const TableName name = table->name = prepare_name("table", table->name, table->id);
    if (find(name)) fail_taken(name);
    if (!table->entry.contains("location")) {
      table->folder = folder_of(name);
      formats_->forget(table->folder);
      return dropped_folders_.bring_back(*table, std::nullopt);
    }
    const records::Link link{table->entry["location"], table->entry["format"]};
    if (!write_link(name, name, link, link.location)) fail_taken(name);
    bool is_back = table->folder.empty();
    try {
      is_back = is_back || dropped_folders_.bring_back(*table, name);
    } catch (const Error&) {
      remove_record(name, records::kLink);
      throw;
    }
    is_back ? dropped_.remove(*table) : remove_record(name, records::kLink);
    return is_back;
  }

  std::vector<TableName> purge_dropped(bool dry_run) override {
    return dropped_.purge(dry_run, [&](DroppedTables::Table table) {
      if (!table.folder.empty() && !tenants_of(services_, lake_, table.folder).empty()) table.folder.clear();
      dropped_folders_.delete_files(table);
    });
  }

  void rename(const Relation& relation, const TableName& typed) override {
    if (relation.damage) throw Error(*relation.damage);
    const TableName to = prepare_name(relation.view ? "view" : "table", typed);
    if (to == relation.name) return;
    if (const std::optional<Relation> taken = find_any_spelling(to, {relation.name})) fail_taken(taken->name);
    if (is_managed_table(relation)) {
      const bool can_move =
          relation.log->survives_move() && !is_in_kept_folder(relation) && !is_known_by_location(*relation.log);
      if (can_move && !owner_of(services_, folder_of(to))) {
        move_table(relation, to);
      } else {
        rename_in_place(relation, to);
      }
      return;
    }
    if (relation.is_external) check_location(to, relation.log->location());
    const std::optional<std::string> view = relation.view ? view_record(relation.name) : std::nullopt;
    if (relation.view && !view) fail_vanished(relation, "rename");
    const bool is_written = view ? write_view(to, relation.name, *view) : write_link(to, relation.name, *relation.log);
    if (!is_written) fail_taken(to);
    drop(relation);
  }

  Properties namespace_properties(const std::string& space) override {
    const std::optional<std::string> bytes = store_.get(namespace_record(space));
    return bytes ? records::decode_namespace(namespace_record(space), *bytes) : Properties();
  }

  void edit_namespace_properties(const std::string& space, const std::function<void(Properties&)>& edit) override {
    const std::string path = namespace_record(existing_namespace(space));
    records::edit(store_, path, [&](const std::optional<std::string>& bytes) {
      Properties properties = bytes ? records::decode_namespace(path, *bytes) : Properties();
      edit(properties);
      return records::encode_namespace(fresh_id(), properties);
    });
  }

  std::string stage_table(const TableName& name) override {
    std::string folder = prepare_table(name, iceberg::kFormatName, std::nullopt).log->location();
    records::create(store_, child_of(folder, records::kStaged), records::encode_marker(fresh_id()));
    return folder;
  }

  std::optional<NewTable> staged_table(const TableName& name, const std::string& folder) override {
    if (parent_of(folder) != folder_of(name.space) || formats_->detect(folder)) return std::nullopt;
    if (const std::optional<TableName> owner = owner_of(services_, folder)) {
      if (owner != name) return std::nullopt;
      return NewTable{.log = formats_->open(folder, iceberg::kFormatName), .needs_registration = true};
    }
    if (!equals_ignoring_case(file_name_of(folder), name.name)) return std::nullopt;
    return prepare_table(name, iceberg::kFormatName, std::nullopt);
  }

  std::optional<std::string> view_record(const TableName& name) override {
    return store_.get(child_of(folder_of(name), records::kView));
  }

  bool swap_view_record(const TableName& name, const std::optional<std::string>& expected,
                        const std::string& next) override {
    if (!expected) return !find(prepare_name("view", name)) && write_view(name, name, next);
    return records::edit(store_, child_of(folder_of(name), records::kView),
                         [&](const auto& stored) { return stored == expected ? std::optional(next) : std::nullopt; });
  }

  std::optional<std::string> own_folder(const TableName& name) const {
    return is_valid_name(name.space) && is_valid_name(name.name) ? std::optional(folder_of(name)) : std::nullopt;
  }

  bool has_left_own_folder(const TableName& name) {
    return std::ranges::any_of(
        store_.list(child_of(folder_of(name), records::kFolder), {}), [](const ObjectInfo& record) {
          return record.path.ends_with(records::kTombstone) || record.path.ends_with(records::kOwner);
        });
  }

 private:
  std::string folder_of(const std::string& space) const { return child_of(lake_, hive_folders_.folder_name(space)); }
  std::string folder_of(const TableName& name) const { return child_of(folder_of(name.space), name.name); }
  std::string namespace_record(const std::string& space) const {
    return child_of(folder_of(space), records::kNamespace);
  }
  TableName as_folders(const TableName& name) const { return {hive_folders_.folder_name(name.space), name.name}; }
  std::string fresh_id() const { return services_.environment->random_uuid(); }

  // To the readers of its faces, or to its shallow clones.
  bool is_known_by_location(const TableLog& log) const {
    return !faces_of(services_, log.location(), log.format_name()).empty() ||
           std::ranges::any_of(read_tags(store_, log.location()).tags,
                               [](const Tag& tag) { return tag.name.starts_with(kCloneTagPrefix); });
  }

  std::vector<std::string> names_in(const std::string& folder) {
    std::vector<std::string> names;
    for (const ObjectInfo& entry : store_.list(folder, {})) {
      const std::string_view name = file_name_of(entry.path);
      if (entry.is_folder && is_valid_name(name)) names.emplace_back(name);
    }
    return names;
  }

  // The folders that match in any case, an exact match first.
  std::vector<std::string> spellings_in(const std::string& folder, const std::string& name) {
    std::vector<std::string> names = names_in(folder);
    std::erase_if(names, [&](const std::string& other) { return !equals_ignoring_case(other, name); });
    std::ranges::stable_partition(names, [&](const std::string& other) { return other == name; });
    return names;
  }

  // Of a folder that exists. Other engines make namespaces without a record.
  bool is_namespace(const std::string& space) {
    return store_.head(namespace_record(space)) || (!space.starts_with('.') && !formats_->detect(folder_of(space)));
  }

  bool is_used_namespace(const std::string& space) {
    return space == kDefaultNamespace || store_.head(namespace_record(space)) || !relations(space).empty();
  }

  std::string existing_namespace(const std::string& typed) {
    check_name("namespace", typed);
    if (std::optional<std::string> space = find_namespace(typed)) return std::move(*space);
    fail(ErrorKind::kNotFound, "The namespace {} does not exist in '{}'. CREATE SCHEMA makes one.", typed, lake_);
  }

  // A VACUUM of that table would delete the tables below it.
  void refuse_if_table(const std::string& folder) {
    if (!formats_->detect(folder)) return;
    fail(ErrorKind::kInvalid,
         "'{}' is a table's folder, so it cannot hold other tables. Use another lake or namespace.", folder);
  }

  // The files that remain in a namespace with no relations. Refuses any that is not Lakelet's to delete.
  std::vector<std::string> bookkeeping_of(const std::string& space) {
    std::vector<std::string> paths;
    for (ObjectInfo& file : store_.list(folder_of(space), {.recursive = true})) {
      if (file.path != namespace_record(space) && !parent_of(file.path).ends_with(records::kTenants) &&
          !file.path.ends_with(records::kOwner) && !file.path.ends_with(records::kStaged)) {
        fail(ErrorKind::kInvalid, "The namespace {} still holds the file '{}'. Move or delete it first.", space,
             file.path);
      }
      paths.push_back(std::move(file.path));
    }
    return paths;
  }

  // By its exact spelling. A table comes first, because that is the common case and the one that holds rows.
  std::optional<Relation> load(const TableName& name) {
    auto has_left = overlapped(lake_, [&] { return has_left_own_folder(name); });
    if (std::shared_ptr<TableLog> log = formats_->detect(folder_of(name)); log && !has_left.get())
      return Relation{.name = name, .log = std::move(log)};
    if (std::optional<Relation> link = load_link(name)) return link;
    return load_view(name);
  }

  std::shared_ptr<TableLog> table_in_own_folder(const TableName& name) {
    std::shared_ptr<TableLog> log = formats_->detect(folder_of(name));
    return log && !has_left_own_folder(name) ? log : nullptr;
  }

  // Of a managed table.
  bool is_in_kept_folder(const Relation& relation) const {
    return relation.log->location() != folder_of(relation.name);
  }

  std::optional<Relation> load_link(const TableName& name) {
    const std::string path = child_of(folder_of(name), records::kLink);
    const std::optional<std::string> bytes = store_.get(path);
    if (!bytes) return std::nullopt;
    Relation relation{.name = name, .is_external = true};
    try {
      const records::Link link = records::decode_link(path, *bytes);
      relation.log = formats_->open(link.location, link.format);
      const bool may_be_kept = parent_of(parent_of(link.location)) == lake_;
      relation.is_external = !may_be_kept || owner_of(services_, link.location) != name;
    } catch (const Error& error) {
      relation.log = formats_->open(folder_of(name), Formats::default_format());
      relation.damage = error;
    }
    return relation;
  }

  std::optional<Relation> load_view(const TableName& name) {
    const std::string path = child_of(folder_of(name), records::kView);
    const std::optional<std::string> bytes = store_.get(path);
    if (!bytes) return std::nullopt;
    try {
      return Relation{.name = name, .view = records::decode_view(path, *bytes)};
    } catch (const Error& error) {
      return Relation{.name = name, .view = ViewDefinition{}, .damage = error};
    }
  }

  // `name.space` is spelled as it is stored.
  std::optional<Relation> find_any_spelling(const TableName& name, const std::vector<TableName>& except) {
    for (const std::string& spelling : spellings_in(folder_of(name.space), name.name)) {
      const TableName candidate{name.space, spelling};
      if (std::ranges::count(except, candidate) > 0) continue;
      if (std::optional<Relation> relation = load(candidate)) return relation;
    }
    return std::nullopt;
  }

  // Checks that something may be created under the name, and gives it with its namespace's stored spelling.
  TableName prepare_name(std::string_view what, const TableName& typed, std::string_view spared_id = {}) {
    check_name(what, typed.name);
    TableName name{existing_namespace(typed.space), typed.name};
    const std::string record = namespace_record(name.space);
    if (const std::optional<std::string> bytes = store_.get(record)) records::decode_marker(record, *bytes);
    refuse_if_table(lake_);
    refuse_if_table(folder_of(name.space));
    finish_removal(services_, folder_of(name));
    const std::optional<DroppedTables::Table> hidden = dropped_folders_.hidden_in(folder_of(name));
    if (hidden && hidden->name == name && hidden->id != spared_id) dropped_folders_.move_away(*hidden);
    return name;
  }

  // Joins a CREATE that is under way in another spelling, so that only one of the two can commit.
  std::string folder_for_new_table(const TableName& name) {
    for (const std::string& spelling : spellings_in(folder_of(name.space), name.name)) {
      std::string folder = folder_of({name.space, spelling});
      if (is_dropped(services_, folder) || owner_of(services_, folder)) continue;
      if (store_.list(folder, {.recursive = true}).empty()) continue;
      if (!first_foreign_file(folder)) return folder;
    }
    return folder_of(name);
  }

  // For a name whose own folder a renamed table has kept.
  std::string keep_new_folder(const TableName& name) {
    std::string folder =
        child_of(folder_of(name.space), file_name_of(new_table_folder(*services_.environment, lake_, name)));
    if (!change_owner(services_, folder, std::nullopt, name))
      fail(ErrorKind::kInternal, "'{}' already exists.", folder);
    return folder;
  }

  std::optional<std::string> first_foreign_file(const std::string& folder) {
    for (const ObjectInfo& file : store_.list(folder, {.recursive = true})) {
      if (is_uncommitted_file(std::string_view(file.path).substr(folder.size() + 1))) continue;
      // Other engines name their files as they like.
      const bool is_staged = store_.head(child_of(folder, records::kStaged)) && !formats_->detect(folder);
      return is_staged ? std::nullopt : std::optional(file.path);
    }
    return std::nullopt;
  }

  [[noreturn]] static void fail_foreign_file(const TableName& name, const std::string& path) {
    fail(ErrorKind::kInvalid,
         "The folder of table {} already holds '{}', which DROP or VACUUM would delete. Move the folder's files, or "
         "choose another name.",
         name.to_string(), path);
  }

  bool write_view(const TableName& name, const TableName& former, const std::string& record) {
    return write_record(name, former, records::kView, records::kLink, record);
  }

  bool write_link(const TableName& name, const TableName& former, const TableLog& log) {
    const records::Link link{iceberg::pinned_file(store_, log).value_or(log.location()),
                             std::string(log.format_name())};
    return write_link(name, former, link, log.location());
  }

  bool write_link(const TableName& name, const TableName& former, const records::Link& link,
                  const std::string& location) {
    record_tenant(services_, lake_, as_folders(name), location);
    return write_record(name, former, records::kLink, records::kView, records::encode_link(fresh_id(), link));
  }

  // No single put excludes the other kinds of relation, so it looks for one afterwards and gives way. `former` is
  // the name that a rename is leaving, which may differ in case only.
  bool write_record(const TableName& name, const TableName& former, std::string_view record, std::string_view rival,
                    const std::string& bytes) {
    const std::string folder = folder_of(name);
    if (!records::create(store_, child_of(folder, record), bytes)) return false;
    if (!store_.head(child_of(folder, rival)) && !table_in_own_folder(name) &&
        !find_any_spelling(name, {name, former})) {
      return true;
    }
    remove_record(name, record);
    return false;
  }

  void remove_record(const TableName& name, std::string_view record) {
    const std::string folder = folder_of(name);
    const std::string path = child_of(folder, record);
    store_.remove({&path, 1});
    store_.remove_empty_folders(child_of(folder, records::kFolder));
    if (store_.list(folder, {}).empty()) store_.remove_empty_folders(folder);
  }

  [[noreturn]] static void fail_vanished(const Relation& relation, std::string_view verb) {
    fail(ErrorKind::kNotFound, "Cannot {} table {}: it no longer exists.", verb, relation.name.to_string());
  }

  // The folder of a managed table that is about to be deleted or moved.
  std::string folder_to_vacate(const Relation& relation, std::string_view verb) {
    const std::string name = relation.name.to_string();
    std::string folder = relation.log->location();
    if (!is_in_kept_folder(relation) && !table_in_own_folder(relation.name)) fail_vanished(relation, verb);
    for (const TableName& tenant : tenants_of(services_, lake_, folder)) {
      if (tenant == as_folders(relation.name)) continue;
      fail(ErrorKind::kInvalid, "Cannot {} table {}: the external table {} lies in its folder. Drop that one first.",
           verb, name, tenant.to_string());
    }
    if (iceberg::belongs_to_catalog(store_, folder)) {
      fail(ErrorKind::kInvalid,
           "Cannot {} table {}: it belongs to a catalog, which needs its files. Drop it there, and then delete '{}'.",
           verb, name, folder);
    }
    return folder;
  }

  void drop_from_kept_folder(const Relation& relation) {
    const std::string folder = folder_to_vacate(relation, "drop");
    if (!change_owner(services_, folder, relation.name, {})) fail_vanished(relation, "drop");
    remove_record(relation.name, records::kLink);
    formats_->forget(folder);
    delete_remains(folder, [&] { empty_kept_folder(services_, folder); });
  }

  // The change of owner decides between renames and drops that race. Before it the new name is an external table, and
  // after it the old one is.
  void rename_in_place(const Relation& relation, const TableName& to) {
    const std::string folder = relation.log->location();
    const bool was_kept = is_in_kept_folder(relation);
    const bool returns_home = folder == folder_of(to);
    if (!was_kept && !table_in_own_folder(relation.name)) fail_vanished(relation, "rename");
    if (!returns_home && !write_link(to, relation.name, *relation.log)) fail_taken(to);
    if (!change_owner(services_, folder, was_kept ? std::optional(relation.name) : std::nullopt, to)) {
      if (!returns_home) remove_record(to, records::kLink);
      fail_vanished(relation, "rename");
    }
    if (returns_home) release_folder(services_, folder);
    if (was_kept) remove_record(relation.name, records::kLink);
  }

  void move_table(const Relation& relation, const TableName& to) {
    if (is_remote(lake_)) {
      fail(ErrorKind::kUnsupported,
           "Cannot rename table {}: an object store cannot move a folder atomically. Copy it with CREATE TABLE ... AS.",
           relation.name.to_string());
    }
    const std::string source = folder_to_vacate(relation, "rename");
    const std::string target = folder_of(to);
    store_.remove_empty_folders(target);
    if (!store_.rename_folder(source, target)) {
      fail(ErrorKind::kInvalid, "Cannot rename table {}: '{}' exists. Move it, or choose another name.",
           relation.name.to_string(), target);
    }
    formats_->forget(source);
    formats_->forget(target);
  }

  std::string lake_;
  std::shared_ptr<Formats> formats_;
  const Services& services_;
  ObjectStore& store_;
  HiveFolders hive_folders_{store_, lake_};
  DroppedTables dropped_;
  DroppedFolders dropped_folders_;
};

}  // namespace

std::shared_ptr<Catalog> open_directory_catalog(std::string lake, std::shared_ptr<Formats> formats) {
  return std::make_shared<DirectoryCatalog>(std::move(lake), std::move(formats));
}

bool is_directory_catalog(const Catalog& catalog) { return dynamic_cast<const DirectoryCatalog*>(&catalog) != nullptr; }

std::optional<std::string> own_folder_of(Catalog& catalog, const TableName& name) {
  return dynamic_cast<DirectoryCatalog&>(catalog).own_folder(name);
}

bool has_left_own_folder(Catalog& catalog, const TableName& name) {
  return dynamic_cast<DirectoryCatalog&>(catalog).has_left_own_folder(name);
}

}  // namespace lakelet
