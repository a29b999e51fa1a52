#include "engine/commands/table_copies.h"

#include "engine/access/guard.h"
#include "engine/names.h"
#include "engine/time_travel.h"
#include "format/publishing.h"
#include "format/table_details.h"
#include "format/tag_file.h"
#include "model/error.h"
#include "model/format_text.h"
#include "model/text.h"
#include "table/alter.h"
#include "table/upkeep_policy.h"
#include "table/vacuum.h"

namespace lakelet::engine {
namespace {

void forget_storage(Field& field) {
  field.mapped_names.clear();
  field.initial_default = {};
  field.native.clear();
  for (Field& child : field.type.children) forget_storage(child);
}

void add_primitives(const std::vector<Field>& fields, std::vector<FieldId>& ids) {
  for (const Field& field : fields) {
    if (field.type.kind == TypeKind::kStruct) add_primitives(field.type.children, ids);
    if (!field.type.is_nested()) ids.push_back(field.id);
  }
}

// A maintained table is compacted and vacuumed unasked, which would take the clone's files.
void tag_cloned_version(QueryRunner& runner, const TableSource& source, Effect& effect) {
  const SnapshotPtr newest = source.log->latest();
  if (!newest || !policy_of(*newest->metadata()).is_maintained) return;
  const Version version = source.snapshot->version();
  const std::string name = format_text("{}{}:{}", kCloneTagPrefix, effect.table, static_cast<int64_t>(version));
  Workspace& workspace = runner.workspace();
  try {
    edit_history(workspace.database().services(), source.log, source.label, workspace.user(),
                 history::SetReference{
                     .name = name, .kind = history::ReferenceKind::kTag, .version = version, .if_not_exists = true},
                 [&] { runner.check_cancelled(); });
    effect.detail += format_text(", and kept by its tag '{}'", name);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled) throw;
    effect.warnings.push_back(format_text("Table {} could not be tagged, so its maintenance can break the clone: {}",
                                          source.label, error.what()));
  }
}

}  // namespace

TableSource source_of_template(QueryRunner& runner, const dialect::Template& like) {
  const duckdb::Value when =
      like.as_of ? runner.first_row(runner.parse_as_column(like.as_of->value)).value().at(0) : duckdb::Value();
  TableSource source;
  runner.with_binder([&](duckdb::Binder&) {
    const std::optional<TableName> name = resolve_name(runner.context(), like.table);
    if (!name) fail(ErrorKind::kInvalid, "{} is not a table of the lake. Use CREATE TABLE ... AS", like.table.name);
    const std::shared_ptr<Transaction> table = runner.workspace().open(*name);
    if (access::Guard* guard = access::Guard::of(runner.workspace()))
      guard->require_whole(Privilege::kSelect, guard->identity_of(*table->log()));
    source = like.as_of ? source_as_of(runner.context(), *table, like.as_of->is_time, when)
                        : runner.workspace().source_of(table);
  });
  return source;
}

TableMetadata definition_like(const TableSource& source, std::string_view format, bool takes_rows) {
  const TableMetadata& from = *source.snapshot->metadata();
  TableMetadata table{.write_mode = from.write_mode, .checks = from.checks, .comment = from.comment};
  table.properties = format == source.log->format_name() ? declared_properties(from) : portable_properties(from);
  for (Field field : from.schema.fields) {
    forget_storage(field);
    if (field.identity && !takes_rows) field.identity->high_water_mark.reset();
    alter::add_field(table, {}, std::move(field));
  }
  const auto same = [&](FieldId id) { return table.schema.find(from.schema.path_of(id))->id; };
  for (const FieldId id : from.primary_key) table.primary_key.push_back(same(id));
  for (const FieldId id : from.clustering) table.clustering.push_back(same(id));
  if (from.ordering_field) table.ordering_field = same(*from.ordering_field);
  for (SortField key : from.sort_order) {
    key.source = same(key.source);
    table.sort_order.push_back(key);
  }
  std::vector<alter::Term> terms;
  for (const PartitionField& field : from.current_spec().fields) {
    if (field.transform.kind != TransformKind::kVoid)
      terms.emplace_back(join(from.schema.path_of(field.source), "."), field.transform);
  }
  if (!terms.empty()) alter::set_partitioning(table, terms);
  return table;
}

Outcome clone_shallow(QueryRunner& runner, const std::shared_ptr<Transaction>& clone, const TableSource& source,
                      const dialect::CreateTable& create) {
  const auto refuse = [&](std::string_view reason) {
    fail(ErrorKind::kUnsupported, "SHALLOW CLONE of {} is not supported: {}. Use DEEP CLONE", source.label, reason);
  };
  if (clone->view()) refuse("it cannot replace a table, so DROP that first");
  if (clone->log()->format_name() != source.log->format_name()) refuse("the clone would have another format");
  if (const Publishing* format = source.log->publishing(); format && format->is_face(*source.snapshot->metadata()))
    refuse("it is a published face, whose files are another table's");
  const std::optional<TableMetadata> same = shallow_clone_of(*source.snapshot->metadata(), clone->log()->location(),
                                                             *runner.workspace().database().services().environment);
  if (!same) refuse("only Delta tables, and Iceberg tables before version 3, can share their files");

  FileQuery query;
  add_primitives(same->schema.fields, query.statistics);
  Edit edit{.operation = Operation::kClone,
            .parameters = {{"source", source.log->location()},
                           {"sourceVersion", std::to_string(static_cast<int64_t>(source.snapshot->version()))}}};
  bool has_deletes = false;
  for (const FileSlice& file : source.snapshot->files(query).files) {
    if (!file.equality_deletes.empty()) refuse("it has equality deletes, which OPTIMIZE removes");
    if (file.pending_deletes || !file.native) refuse("this transaction has changed it");
    FileSlice& shared = edit.added.emplace_back(FileSlice{.base = file.base, .partition = file.partition});
    if (file.has_deletes()) shared.pending_deletes = std::make_shared<PositionSet>(source.log->read_deletes(file));
    has_deletes = has_deletes || file.has_deletes();
  }
  TableMetadata wanted = *same;
  if (has_deletes) wanted.write_mode = WriteMode::kMergeOnRead;
  if (!create.comment.empty()) wanted.comment = create.comment;
  mark_as_own(wanted, nullptr);
  alter::set_properties(wanted, create.properties);

  const size_t files = edit.added.size();
  runner.workspace().begin_writing(clone);
  clone->set_metadata(clone->log()->adapt(&*same, std::move(wanted), false), Operation::kClone, edit.parameters);
  clone->apply(std::move(edit));
  Outcome outcome =
      done("CREATE TABLE", clone->label(), format_text("{} of the files of {} shared", files, source.label));
  if (files > 0) tag_cloned_version(runner, source, outcome.effect.value());
  return outcome;
}

}  // namespace lakelet::engine
