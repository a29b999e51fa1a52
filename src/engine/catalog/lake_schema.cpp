#include "engine/catalog/lake_schema.h"

#include <duckdb/catalog/catalog_entry/view_catalog_entry.hpp>
#include <duckdb/catalog/similar_catalog_entry.hpp>
#include <duckdb/parser/constraints/not_null_constraint.hpp>
#include <duckdb/parser/constraints/unique_constraint.hpp>
#include <duckdb/parser/parsed_data/create_schema_info.hpp>
#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/parser/parsed_data/create_view_info.hpp>
#include <duckdb/planner/tableref/bound_at_clause.hpp>
#include <duckdb/storage/table_storage_info.hpp>

#include "engine/access/restricted_scan.h"
#include "engine/access/view_sources.h"
#include "engine/commands/listings.h"
#include "engine/dialect/dialects.h"
#include "engine/dialect/statement.h"
#include "engine/dialect/suffixes.h"
#include "engine/errors.h"
#include "engine/names.h"
#include "engine/scan/scan_function.h"
#include "engine/scan/scan_plan.h"
#include "engine/spark/meaning.h"
#include "engine/stored/spark_sql.h"
#include "engine/time_travel.h"
#include "engine/types.h"
#include "engine/workspace.h"
#include "model/text.h"

namespace lakelet::engine {
namespace {

using duckdb::CatalogTransaction;
using duckdb::ClientContext;
using Entry = duckdb::optional_ptr<duckdb::CatalogEntry>;

duckdb::ColumnDefinition describe_column(const Field& field) {
  duckdb::ColumnDefinition column(field.name, to_duckdb(field.type));
  if (!field.comment.empty()) column.SetComment(duckdb::Value(field.comment));
  if (!field.write_default) return column;
  try {
    column.SetDefaultValue(from_spark_sql(*field.write_default, {}));
  } catch (const Error&) {
    // It is only shown here, and the table must stay readable. A write that needs it is refused.
    column.SetDefaultValue(
        duckdb::make_uniq<duckdb::ConstantExpression>(duckdb::Value(field.write_default->spark_sql)));
  }
  return column;
}

// `shown` has the table's columns, or some of them.
void describe_table(const TableMetadata& table, const Schema& shown, duckdb::CreateTableInfo& info) {
  if (!table.comment.empty()) info.comment = duckdb::Value(table.comment);
  for (size_t i = 0; i < shown.fields.size(); ++i) {
    info.columns.AddColumn(describe_column(shown.fields[i]));
    if (!shown.fields[i].nullable)
      info.constraints.push_back(duckdb::make_uniq<duckdb::NotNullConstraint>(duckdb::LogicalIndex(i)));
  }
  duckdb::vector<std::string> key;
  for (const FieldId id : table.primary_key) {
    if (shown.find(id) == nullptr) return;
    key.push_back(shown.path_of(id).front());
  }
  if (!key.empty()) info.constraints.push_back(duckdb::make_uniq<duckdb::UniqueConstraint>(std::move(key), true));
}

class TableEntry final : public duckdb::TableCatalogEntry {
 public:
  TableEntry(duckdb::SchemaCatalogEntry& parent, duckdb::CreateTableInfo& info, ScanPlan plan,
             std::shared_ptr<const access::Sight> sight)
      : TableCatalogEntry(parent.ParentCatalog(), parent, info), plan_(std::move(plan)), sight_(std::move(sight)) {
    plan_.entry = this;
  }

  using TableCatalogEntry::GetScanFunction;
  duckdb::TableFunction GetScanFunction(ClientContext& context,
                                        duckdb::unique_ptr<duckdb::FunctionData>& bind_data) override {
    if (access::Guard* guard = access::Guard::of(plan_.workspace()))
      return called_by_duckdb([&] { return access::bind_scan(context, *guard, plan_, sight_, bind_data); });
    bind_data = plan_.Copy();
    return scan_function();
  }
  duckdb::virtual_column_map_t GetVirtualColumns() const override {
    return sight_ ? sight_->virtual_columns : scan_virtual_columns(*plan_.table());
  }
  duckdb::vector<duckdb::column_t> GetRowIdColumns() const override { refuse_indirect_write(); }
  duckdb::unique_ptr<duckdb::BaseStatistics> GetStatistics(ClientContext&, duckdb::column_t) override {
    return nullptr;
  }
  duckdb::TableStorageInfo GetStorageInfo(ClientContext& /*context*/) override { return {}; }

 private:
  ScanPlan plan_;
  std::shared_ptr<const access::Sight> sight_;  // nullptr unless the user is restricted
};

// A view over tables that the user cannot read must not hide the columns of all others.
void bind_or_leave_empty(ClientContext& context, duckdb::CatalogEntry& entry) {
  auto& view = entry.Cast<duckdb::ViewCatalogEntry>();
  try {
    view.BindView(context);
  } catch (const std::exception&) {
    view.UpdateBinding({}, {});
  }
}

class SchemaEntry final : public duckdb::SchemaCatalogEntry {
 public:
  SchemaEntry(duckdb::Catalog& parent, duckdb::CreateSchemaInfo& info, Workspace& workspace)
      : SchemaCatalogEntry(parent, info), workspace_(workspace) {}

  Entry LookupEntry(CatalogTransaction transaction, const duckdb::EntryLookupInfo& lookup) override {
    if (!is_relation(lookup.GetCatalogType())) return nullptr;
    const auto lock = lock_lookups(transaction.GetContext());
    return called_by_duckdb([&]() -> Entry {
      const TableName wanted = name_in(ParentCatalog(), workspace_, name, lookup.GetEntryName());
      if (const auto parts = dialect::unfold_name(wanted.name); parts.size() > 1) {
        return suffixed_entry(transaction.GetContext(), parts, lookup);
      }
      if (format_of_location_schema(name)) return &table_entry(transaction.GetContext(), wanted, lookup.GetAtClause());
      const std::optional<Relation>& relation = workspace_.find(wanted);
      if (!relation) return nullptr;
      if (!relation->view) return &table_entry(transaction.GetContext(), relation->name, lookup.GetAtClause());
      if (relation->damage) throw Error(*relation->damage);
      if (access::Guard* guard = access::Guard::of(workspace_))
        guard->require(Privilege::kSelect, guard->identity_of(*relation));
      if (lookup.GetAtClause())
        fail(ErrorKind::kInvalid, "{} is a view, and only tables have versions", wanted.to_string());
      return &view_entry(transaction.GetContext(), relation->name.name, *relation->view);
    });
  }

  // Suggests a name without opening any table.
  duckdb::SimilarCatalogEntry GetSimilarEntry(CatalogTransaction transaction,
                                              const duckdb::EntryLookupInfo& lookup) override {
    duckdb::SimilarCatalogEntry best;
    if (!is_relation(lookup.GetCatalogType())) return best;
    const auto lock = lock_lookups(transaction.GetContext());
    for (const Relation& relation : relations()) {
      const double score = duckdb::StringUtil::SimilarityRating(relation.name.name, lookup.GetEntryName());
      if (score <= best.score) continue;
      best.score = score;
      best.name = relation.name.name;
    }
    return best;
  }

  void Scan(ClientContext& context, duckdb::CatalogType wanted,
            const std::function<void(duckdb::CatalogEntry&)>& visit) override {
    if (!is_relation(wanted)) return;
    const auto lock = lock_lookups(context);
    for (const Relation& relation : relations()) {
      if (!relation.view && wanted == duckdb::CatalogType::VIEW_ENTRY) continue;
      Entry entry;
      try {
        entry = relation.view ? &view_entry(context, relation.name.name, *relation.view)
                              : &table_entry(context, relation.name, nullptr);
      } catch (const Error& error) {
        // One damaged table must not hide the columns of the others. SHOW TABLES lists it, and reading it says why.
        if (error.kind() == ErrorKind::kUnavailable) throw_to_duckdb(error);
      }
      if (entry && relation.view && access::Guard::of(workspace_) != nullptr) bind_or_leave_empty(context, *entry);
      if (entry) visit(*entry);
    }
  }
  void Scan(duckdb::CatalogType, const std::function<void(duckdb::CatalogEntry&)>&) override {}

  Entry CreateTable(CatalogTransaction, duckdb::BoundCreateTableInfo&) override { refuse_indirect_write(); }
  Entry CreateView(CatalogTransaction, duckdb::CreateViewInfo&) override { refuse_indirect_write(); }
  void DropEntry(ClientContext&, duckdb::DropInfo&) override { refuse_indirect_write(); }
  void Alter(CatalogTransaction, duckdb::AlterInfo&) override { refuse_indirect_write(); }
  Entry CreateIndex(CatalogTransaction, duckdb::CreateIndexInfo&, duckdb::TableCatalogEntry&) override {
    refuse("an index");
  }
  Entry CreateFunction(CatalogTransaction, duckdb::CreateFunctionInfo&) override { refuse("a macro"); }
  Entry CreateSequence(CatalogTransaction, duckdb::CreateSequenceInfo&) override { refuse("a sequence"); }
  Entry CreateType(CatalogTransaction, duckdb::CreateTypeInfo&) override { refuse("a type"); }
  Entry CreateTableFunction(CatalogTransaction, duckdb::CreateTableFunctionInfo&) override { refuse("a function"); }
  Entry CreateCopyFunction(CatalogTransaction, duckdb::CreateCopyFunctionInfo&) override { refuse("a function"); }
  Entry CreatePragmaFunction(CatalogTransaction, duckdb::CreatePragmaFunctionInfo&) override { refuse("a function"); }
  Entry CreateCollation(CatalogTransaction, duckdb::CreateCollationInfo&) override { refuse("a collation"); }

 private:
  [[noreturn]] static void refuse(const char* what) {
    throw duckdb::NotImplementedException("A lake holds tables and views, and cannot hold %s. Create it as TEMPORARY",
                                          what);
  }

  std::vector<Relation> relations() {
    return called_by_duckdb([&] { return workspace_.relations_in(name_in(ParentCatalog(), workspace_, name)); });
  }

  std::string key_of(const TableName& table, duckdb::optional_ptr<duckdb::BoundAtClause> at) const {
    const std::string when = at ? at->Unit() + at->GetValue().ToSQLString() : "";
    return join({catalog.GetName(), name, table.catalog, table.space, table.name, when}, "\n");
  }

  TableSource source_at(ClientContext& context, const TableName& wanted,
                        duckdb::optional_ptr<duckdb::BoundAtClause> at) {
    const auto table = workspace_.open(wanted);
    if (!at) return workspace_.source_of(table);
    return source_as_of(context, *table, !equals_ignoring_case(at->Unit(), "version"), at->GetValue());
  }

  duckdb::unique_ptr<duckdb::CatalogEntry> make_table(const std::string& table_name, TableSource source) {
    ScanPlan plan(workspace_, std::move(source));
    duckdb::CreateTableInfo info(*this, table_name);
    access::Guard* guard = access::Guard::of(workspace_);
    auto sight = guard != nullptr ? access::sight_of(*guard, plan.source()) : nullptr;
    describe_table(*plan.table(), sight ? sight->shown : plan.table()->schema, info);
    return duckdb::make_uniq<TableEntry>(*this, info, std::move(plan), std::move(sight));
  }

  duckdb::CatalogEntry& table_entry(ClientContext& context, const TableName& wanted,
                                    duckdb::optional_ptr<duckdb::BoundAtClause> at) {
    return workspace_.keep_entry(key_of(wanted, at),
                                 [&] { return make_table(wanted.name, source_at(context, wanted, at)); });
  }

  // What the parts leave out is this namespace's, which inside a view is the view's own.
  std::optional<TableName> complete(ClientContext& context, const std::vector<std::string>& parts) {
    dialect::QualifiedName written = qualified_name(parts);
    if (written.space.empty()) return name_in(ParentCatalog(), workspace_, name, written.name);
    if (written.catalog.empty() && !workspace_.database().find_catalog(written.space))
      written.catalog = catalog.GetName();
    return resolve_new_name(context, written);
  }

  Entry suffixed_entry(ClientContext& context, std::vector<std::string> parts, const duckdb::EntryLookupInfo& lookup) {
    const auto at = lookup.GetAtClause();
    const bool is_location = format_of_location_schema(parts.size() == 2 ? name : parts.front()).has_value();
    const auto existing = [&]() -> std::optional<TableName> {
      std::optional<TableName> table = complete(context, parts);
      return table && (is_location || workspace_.find(*table)) ? table : std::nullopt;
    };
    // A table that is really called so comes first.
    if (const auto table = parts.size() <= 3 && !is_location ? existing() : std::nullopt)
      return &table_entry(context, *table, at);
    const std::string suffix = parts.back();
    parts.pop_back();
    const std::optional<TableName> table = existing();
    if (!table) return nullptr;

    TableName whole = *table;
    whole.name = dialect::fold_name({table->name, suffix});
    return &workspace_.keep_entry(key_of(whole, at), [&] {
      const std::optional<std::string> tag = dialect::tag_in(suffix);
      if (!tag && !dialect::branch_in(suffix)) return make_listing(suffix, source_at(context, *table, at));
      if (at)
        fail(ErrorKind::kInvalid, "{}.{} names a version already, and takes no AS OF", table->to_string(), suffix);
      return make_table(suffix, tag ? source_as_of(context, *workspace_.open(*table), false, duckdb::Value(*tag))
                                    : source_at(context, whole, nullptr));
    });
  }

  duckdb::unique_ptr<duckdb::CatalogEntry> make_listing(const std::string& suffix, TableSource source) {
    if (access::Guard* guard = access::Guard::of(workspace_)) {
      guard->require_whole(Privilege::kSelect, guard->identity_of(*source.log));
      access::require_open_sources(*guard, ScanPlan(workspace_, source));
    }
    // What a transaction has not committed is in no manifest yet.
    if (source.reader && source.reader->base()) source.snapshot = source.reader->base();
    duckdb::CreateViewInfo info(*this, suffix);
    info.query = ast::statement(ast::select(ast::list(ast::star()), metadata_table(source, suffix)));
    return duckdb::make_uniq<duckdb::ViewCatalogEntry>(ParentCatalog(), *this, info);
  }

  duckdb::CatalogEntry& view_entry(ClientContext& context, const std::string& view_name, const ViewDefinition& view) {
    return workspace_.keep_entry(key_of({.name = view_name}, nullptr), [&] {
      duckdb::CreateViewInfo info(*this, view_name);
      try {
        calling_duckdb([&] {
          const dialect::Sql sql = dialect::respell_view(view.sql);
          info.query = duckdb::CreateViewInfo::ParseSelect(sql.text);
          spark::give_meaning(context, *info.query, sql);
        });
      } catch (const Error& error) {
        fail(ErrorKind::kCorrupt, "The query of view {}.{} cannot be read: {}. Replace the view", name, view_name,
             error.what());
      }
      info.aliases.assign(view.aliases.begin(), view.aliases.end());
      if (!view.comment.empty()) info.comment = duckdb::Value(view.comment);
      return duckdb::make_uniq<duckdb::ViewCatalogEntry>(ParentCatalog(), *this, info);
    });
  }

  Workspace& workspace_;
};

}  // namespace

TableName name_in(duckdb::Catalog& catalog, Workspace& workspace, const std::string& space, const std::string& name) {
  return {space, name, workspace.database().find_catalog(catalog.GetName()).value_or(catalog.GetName())};
}

duckdb::SchemaCatalogEntry& schema_entry(duckdb::Catalog& catalog, Workspace& workspace, const std::string& space) {
  const auto make = [&] {
    duckdb::CreateSchemaInfo info;
    info.schema = space;
    return duckdb::make_uniq<SchemaEntry>(catalog, info, workspace);
  };
  return workspace.keep_entry(catalog.GetName() + "\n" + space, make).Cast<duckdb::SchemaCatalogEntry>();
}

std::unique_lock<std::recursive_mutex> lock_lookups(ClientContext& context) {
  struct Lookups final : duckdb::ClientContextState {
    std::recursive_mutex mutex;
  };
  return std::unique_lock(context.registered_state->GetOrCreate<Lookups>("lakelet_lookups")->mutex);
}

void refuse_indirect_write() {
  throw duckdb::NotImplementedException(
      "The lake cannot be changed from inside another statement; run the change on its own");
}

}  // namespace lakelet::engine
