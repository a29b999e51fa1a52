#include "engine/access/row_changes.h"

#include "engine/access/sight.h"
#include "model/file_groups.h"
#include "model/format_text.h"

namespace lakelet::engine::access {
namespace {

// Whether an upsert's own expressions can read the stored row.
bool reads_stored_row(const duckdb::SQLStatement& statement) {
  if (statement.type != duckdb::StatementType::INSERT_STATEMENT) return false;
  const auto& on_conflict = statement.Cast<duckdb::InsertStatement>().on_conflict_info;
  return on_conflict && (on_conflict->set_info || on_conflict->condition);
}

void require_columns(Guard& guard, Privilege privilege, const TableIdentity& table, const Schema& schema,
                     const ColumnValues& values) {
  if (guard.allows(privilege, table)) return;
  if (!guard.rights().allows_some_column(privilege, table)) guard.require(privilege, table);
  for (size_t i = 0; i < values.size(); ++i) {
    if (!values[i] || guard.rights().allows(privilege, table, schema.fields[i])) continue;
    guard.refuse(format_text(R"(Permission denied: user {} lacks {} on column "{}" of {}. An admin can GRANT it)",
                             guard.rights().user, name_of(privilege), schema.fields[i].name, label_of(table.name)));
  }
}

bool is_checked(const TableMetadata& table) {
  return !table.checks.empty() || !table.rules.invariants.empty() ||
         std::ranges::any_of(table.schema.fields, [](const Field& field) { return field.generated_as.has_value(); });
}

// The error of a broken constraint quotes the row, and that of a repeated key quotes the key.
bool could_show(const TableMetadata& table, const Field& hidden, bool updates) {
  return updates && (is_checked(table) || std::ranges::count(table.primary_key, hidden.id) > 0);
}

// An upsert does so in the columns that it does not name.
bool keeps_stored_values(const TableMetadata& table, const Branch& branch) {
  for (size_t i = 0; branch.action == RowAction::kUpdate && i < table.schema.fields.size(); ++i) {
    const Field& field = table.schema.fields[i];
    if (!branch.values[i] && !field.generated_as && !field.identity &&
        std::ranges::count(table.primary_key, field.id) == 0)
      return true;
  }
  return false;
}

}  // namespace

void admit_write(Guard& guard, const TableName& name, const duckdb::SQLStatement& statement,
                 const dialect::Passthrough& forms) {
  const TableIdentity& table = guard.identity_of(name);
  const bool replaces = forms.overwrite || forms.replace_where;
  if (replaces || forms.truncate) guard.require_whole(Privilege::kDelete, table);
  if (replaces || !forms.partition.empty()) guard.require(Privilege::kInsert, table);
  if (forms.merge_schema) guard.require_whole(Privilege::kAlter, table);
  if (forms.replace_where || reads_stored_row(statement)) guard.require_some_column(table);
  guard.admit_target(table);
}

void admit_change(Guard& guard, Workspace& workspace, const TableName& name, const Schema& schema,
                  ChangeQuery& change) {
  const TableIdentity table = guard.identity_of(name);
  bool updates = false;
  for (const Branch& branch : change.branches) {
    updates = updates || branch.action == RowAction::kUpdate;
    if (branch.action == RowAction::kInsert) require_columns(guard, Privilege::kInsert, table, schema, branch.values);
    if (branch.action == RowAction::kUpdate) require_columns(guard, Privilege::kUpdate, table, schema, branch.values);
    if (branch.action == RowAction::kDelete) guard.require(Privilege::kDelete, table);
  }
  if (change.target.empty()) return;
  const TableSource stored = workspace.source_of(workspace.open(name));
  const std::shared_ptr<const TableMetadata> metadata = stored.snapshot->metadata();
  const auto could_be_quoted = [&](const Branch& branch) { return keeps_stored_values(*metadata, branch); };
  if (is_checked(*metadata) && std::ranges::any_of(change.branches, could_be_quoted)) guard.require_some_column(table);
  const std::shared_ptr<const Sight> sight = sight_of(guard, stored);
  if (!sight) return;
  // A key that the user cannot see may be there already.
  change.has_unique_keys = false;
  if (metadata->layout.groups && !metadata->layout.meta_columns.empty()) {
    const Field& record_key = meta_column(*metadata, MetaColumn::kRecordKey);
    change.stored_names[record_key.id] = unmasked_name(guard.secret(), record_key);
  }
  for (size_t i = 0; i < metadata->schema.fields.size(); ++i) {
    const Field& field = metadata->schema.fields[i];
    if (sight->shows_value(i)) continue;
    const bool decides_upsert =
        change.source_row &&
        (std::ranges::count(metadata->primary_key, field.id) > 0 || metadata->ordering_field == field.id ||
         (metadata->layout.groups && std::ranges::count(metadata->layout.groups->rules().ordering, field.id) > 0));
    // Assigning one of its fields would store the mask in the others.
    const bool assigns_part = field.type.is_nested() && std::ranges::any_of(change.branches, [&](const Branch& branch) {
                                return branch.action == RowAction::kUpdate && branch.values[i];
                              });
    if (decides_upsert || assigns_part || could_show(*metadata, field, updates))
      guard.require_whole(Privilege::kUpdate, table);
    change.stored_names[field.id] = unmasked_name(guard.secret(), field);
  }
}

}  // namespace lakelet::engine::access
