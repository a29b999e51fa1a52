#include "engine/changes/feed_query.h"

#include <array>
#include <duckdb/main/settings.hpp>
#include <duckdb/parser/expression/function_expression.hpp>
#include <duckdb/parser/expression/window_expression.hpp>
#include <duckdb/parser/query_node/set_operation_node.hpp>

#include "engine/changes/sameness.h"
#include "engine/collation.h"
#include "engine/scan/scan_function.h"
#include "engine/scan/slice_reader.h"
#include "engine/types.h"
#include "engine/workspace.h"
#include "model/error.h"
#include "model/file_groups.h"

namespace lakelet::engine {
namespace {

using ast::Expression;
using ast::Expressions;
using duckdb::ExpressionType;
using duckdb::LogicalType;
using duckdb::Value;
using Kind = ChangedRows::Scan::Kind;
using Queries = duckdb::vector<ast::Query>;

// In the order of ChangeType.
constexpr std::array kTypeNames = {"delete", "update_preimage", "update_postimage", "insert"};
constexpr std::array kAddedColumns = {kChangeTypeColumn, "_commit_version", "_commit_timestamp"};
constexpr const char* kRows = "rows";

// Between the steps, the table's columns are c0, c1 and so on, beside some of these.
constexpr const char* kCommit = "commit";
constexpr const char* kType = "type";
constexpr const char* kWeight = "weight";  // how often the row came, less how often it left
constexpr const char* kSide = "side";      // rows cancel only if it is equal
constexpr const char* kId = "id";
constexpr const char* kOrdinal = "ordinal";  // among the rows that left, or came, under one identity

Expression number(int64_t value) { return ast::constant(Value::BIGINT(value)); }
Expression number(ChangeType type) { return number(static_cast<int64_t>(type)); }
Expression column(const std::string& name) { return ast::column(kRows, name); }
std::string name_at(size_t place) { return format_text("c{}", place); }

Expression exceeds(Expression left, Expression right) {
  return ast::compare(ExpressionType::COMPARE_GREATERTHAN, std::move(left), std::move(right));
}
Expression came() { return exceeds(column(kWeight), number(0)); }

Expression only(Expression aggregate, Expression condition) {
  aggregate->Cast<duckdb::FunctionExpression>().filter = std::move(condition);
  return aggregate;
}

ast::Select select(Expressions columns, ast::Query from) {
  return ast::select(std::move(columns), ast::subquery(std::move(from), kRows));
}

ast::Query union_of(Queries parts) {
  if (parts.size() == 1) return std::move(parts.front());
  auto all = duckdb::make_uniq<duckdb::SetOperationNode>();
  all->setop_type = duckdb::SetOperationType::UNION;
  all->setop_all = true;
  all->children = std::move(parts);
  return all;
}

Expression element_of(const LogicalType& type, duckdb::vector<Value> values, Expression place) {
  return ast::call("list_extract", ast::constant(Value::LIST(type, std::move(values))),
                   ast::call("+", std::move(place), number(1)));
}

duckdb::vector<Value> type_names() { return {kTypeNames.begin(), kTypeNames.end()}; }

class FeedQuery {
 public:
  FeedQuery(const ChangedRows& rows, bool pairs)
      : rows_(rows), table_(rows.table()), uses_ids_(pairs && pairs_by_lineage(table_)) {}

  // Its columns, kCommit, kType, kWeight, kSide and kId.
  ast::Query scanned(const ChangedRows::Scan& scan) const {
    const auto label_has = [](int64_t bits) { return ast::call("&", column(kSequenceColumn.name), number(bits)); };
    const auto type = [&] {
      if (scan.kind != Kind::kStored) return label_has(label::kTypeMask);
      Expression place = ast::call("list_position", ast::constant(Value::LIST(LogicalType::VARCHAR, type_names())),
                                   column(kChangeTypeColumn));
      Expression is_known = ast::is_not_null(place->Copy());
      const std::string damage = format_text("A change file of table {} has no valid _change_type", scan.source.label);
      return ast::choose(std::move(is_known), ast::call("-", std::move(place), number(1)),
                         ast::call("error", ast::constant(Value(damage))));
    };
    Expressions columns;
    for (const Field& field : table_.schema.fields)
      columns.push_back(ast::named(column(field.name), name_at(columns.size())));
    columns.push_back(ast::named(ast::call(">>", column(kSequenceColumn.name), number(label::kCommitShift)), kCommit));
    columns.push_back(ast::named(type(), kType));
    columns.push_back(
        ast::named(ast::choose(exceeds(type(), number(ChangeType::kPreimage)), number(1), number(-1)), kWeight));
    columns.push_back(ast::named(
        ast::choose(exceeds(label_has(label::kIsNoCopy), number(0)), ast::call("+", type(), number(1)), number(0)),
        kSide));
    Expression id = no_id();
    if (uses_ids_) {
      const std::string name =
          table_.layout.groups ? meta_column(table_, MetaColumn::kRecordKey).name : kRowIdColumn.name;
      id = ast::choose(exceeds(label_has(label::kHasIdentity), number(0)), column(name), std::move(id));
    }
    columns.push_back(ast::named(std::move(id), kId));
    return ast::select(std::move(columns), scan_of_changes(Workspace::of(rows_.context()), scan.source, kRows));
  }

  // Its columns, kCommit, kWeight and kId, for each row that one commit did not merely copy.
  ast::Query without_copies(ast::Query candidates) const {
    return summed(std::move(candidates), {kCommit, kId, kSide}, column(kCommit), column(kId));
  }

  // The same for the whole range. A row that left has the id that it had first, and one that came its last.
  ast::Query netted(Queries parts) const {
    for (ast::Query& part : parts) part = select(carried({kCommit, kWeight, kId}), std::move(part));
    Expression id = !uses_ids_
                        ? no_id()
                        : ast::choose(exceeds(ast::call("sum", column(kWeight)), number(0)),
                                      only(ast::call("arg_max", column(kId), column(kCommit)), came()),
                                      only(ast::call("arg_min", column(kId), column(kCommit)), ast::negate(came())));
    return summed(union_of(std::move(parts)), {}, ast::call("max", column(kCommit)), std::move(id));
  }

  // From summed rows: its columns, kCommit, kType, kId and kOrdinal, once for each change.
  ast::Query classified(ast::Query summed_rows, bool is_net) const {
    ast::Query rows = repeated(std::move(summed_rows));
    const bool has_identity = uses_ids_ || !table_.primary_key.empty();
    const auto unpaired = [] { return ast::choose(came(), number(ChangeType::kInsert), number(ChangeType::kDelete)); };
    if (!has_identity) return changes(std::move(rows), column(kCommit), unpaired(), number(0));

    Expressions columns = carried({kCommit, kWeight, kId});
    columns.push_back(ast::named(window("row_number", nullptr, is_net), "place"));
    columns.push_back(ast::named(window("count", column(kWeight), is_net), "all"));
    columns.push_back(ast::named(window("count", ast::choose(came(), no_id(), some_id()), is_net), "left"));
    columns.push_back(ast::named(is_net ? window("max", column(kCommit), true) : column(kCommit), "last"));
    const auto ordinal = [] {
      return ast::choose(came(), ast::call("-", column("place"), column("left")), column("place"));
    };
    const auto is_paired = [&] {
      Expression pairs = ast::call("least", column("left"), ast::call("-", column("all"), column("left")));
      return ast::both(ast::negate(exceeds(ordinal(), std::move(pairs))),
                       uses_ids_ ? ast::is_not_null(column(kId)) : nullptr);
    };
    Expression image = ast::choose(came(), number(ChangeType::kPostimage), number(ChangeType::kPreimage));
    return changes(
        select(std::move(columns), std::move(rows)), ast::choose(is_paired(), column("last"), column(kCommit)),
        ast::choose(is_paired(), std::move(image), unpaired()), ast::choose(is_paired(), ordinal(), number(0)));
  }

  ast::Query changes(ast::Query rows, Expression commit, Expression type, Expression ordinal) const {
    Expressions columns = carried({kId});
    columns.push_back(ast::named(std::move(commit), kCommit));
    columns.push_back(ast::named(std::move(type), kType));
    columns.push_back(ast::named(std::move(ordinal), kOrdinal));
    return select(std::move(columns), std::move(rows));
  }

  ast::Query presented(ast::Query changes, bool needs_sorting, bool has_pairs) const {
    duckdb::vector<Value> versions;
    duckdb::vector<Value> times;
    for (const FeedEntry& commit : rows_.commits()) {
      versions.push_back(Value::BIGINT(static_cast<int64_t>(commit.position.version)));
      times.push_back(to_value(commit.time));
    }
    Expressions columns = under_their_names();
    columns.push_back(ast::named(element_of(LogicalType::VARCHAR, type_names(), column(kType)), kAddedColumns[0]));
    columns.push_back(ast::named(element_of(LogicalType::BIGINT, versions, column(kCommit)), kAddedColumns[1]));
    columns.push_back(ast::named(element_of(LogicalType::TIMESTAMP_TZ, times, column(kCommit)), kAddedColumns[2]));
    if (!needs_sorting) return select(std::move(columns), std::move(changes));

    // Deletes, updates, inserts. The images of an update stay together where they were paired here.
    Expressions keys = ast::list(column(kCommit), ast::call(">>", ast::call("+", column(kType), number(1)), number(1)));
    for (Expression& part : has_pairs ? identity() : Expressions())
      keys.push_back(ast::choose(exceeds(column(kOrdinal), number(0)), std::move(part), ast::constant(Value())));
    keys.push_back(column(kOrdinal));
    keys.push_back(column(kType));
    auto order = duckdb::make_uniq<duckdb::OrderModifier>();
    for (Expression& key : keys)
      order->orders.emplace_back(duckdb::OrderType::ASCENDING, duckdb::OrderByNullType::NULLS_LAST, std::move(key));
    ast::Select sorted = select(ast::list(ast::star()), std::move(changes));
    sorted->modifiers.push_back(std::move(order));
    return select(std::move(columns), std::move(sorted));
  }

  Expressions under_their_names() const {
    Expressions columns;
    for (const Field& field : table_.schema.fields)
      columns.push_back(ast::named(column(name_at(columns.size())), field.name));
    return columns;
  }

 private:
  Expression no_id() const {
    return ast::constant(Value(table_.layout.groups ? LogicalType::VARCHAR : LogicalType::BIGINT));
  }
  Expression some_id() const { return table_.layout.groups ? ast::constant(Value("")) : number(0); }

  Expressions carried(std::initializer_list<const char*> others) const {
    Expressions columns;
    while (columns.size() < table_.schema.fields.size()) columns.push_back(column(name_at(columns.size())));
    for (const char* name : others) columns.push_back(column(name));
    return columns;
  }

  Expressions identity() const {
    if (uses_ids_) return ast::list(table_.layout.groups ? by_its_bytes(column(kId)) : column(kId));
    Expressions parts;
    for (const FieldId id : table_.primary_key) {
      const FieldPath path = table_.schema.path_of(id);
      Expression part = column(name_at(table_.schema.position_of(path.front()).value()));
      for (size_t depth = 1; depth < path.size(); ++depth) part = ast::field_of(std::move(part), path[depth]);
      const bool is_text = table_.schema.find(id)->type.kind == TypeKind::kString;
      parts.push_back(is_text ? by_its_bytes(std::move(part)) : std::move(part));
    }
    return parts;
  }

  ast::Query summed(ast::Query rows, std::initializer_list<const char*> keys, Expression commit, Expression id) const {
    Expressions columns;
    Expressions groups;
    for (const Field& field : table_.schema.fields) {
      const std::string name = name_at(columns.size());
      const LogicalType type = to_duckdb(field.type);
      std::ranges::move(sameness_keys(rows_.context(), *column(name), type), std::back_inserter(groups));
      columns.push_back(ast::named(value_of_group(column(name), type), name));
    }
    for (const char* key : keys) groups.push_back(column(key));
    columns.push_back(ast::named(std::move(commit), kCommit));
    columns.push_back(ast::named(ast::cast(ast::call("sum", column(kWeight)), LogicalType::BIGINT), kWeight));
    columns.push_back(ast::named(std::move(id), kId));
    ast::Select query = select(std::move(columns), std::move(rows));
    cancel_by(*query, std::move(groups), column(kWeight));
    return query;
  }

  // In two steps, so that no list is as long as a great weight.
  ast::Query repeated(ast::Query rows) const {
    constexpr int64_t kStep = 2048;
    const auto times = [] { return ast::call("abs", column(kWeight)); };
    const auto each_of = [](Expression list) {
      return duckdb::make_uniq<duckdb::FunctionExpression>("unnest", ast::list(std::move(list)));
    };
    Expressions first = carried({kCommit, kWeight, kId});
    first.push_back(ast::named(each_of(ast::call("range", times(), number(0), number(-kStep))), "rest"));
    Expressions second = carried({kCommit, kWeight, kId});
    second.push_back(ast::named(each_of(ast::call("range", ast::call("least", column("rest"), number(kStep)))), "n"));
    return select(std::move(second), select(std::move(first), std::move(rows)));
  }

  // Over the rows of one identity, of which those that left come first.
  Expression window(const std::string& function, Expression argument, bool is_net) const {
    auto result = duckdb::make_uniq<duckdb::WindowExpression>(
        argument ? ExpressionType::WINDOW_AGGREGATE : ExpressionType::WINDOW_ROW_NUMBER, SYSTEM_CATALOG, DEFAULT_SCHEMA,
        function);
    if (argument) result->children.push_back(std::move(argument));
    result->partitions = identity();
    if (!is_net) result->partitions.push_back(column(kCommit));
    result->orders.emplace_back(duckdb::OrderType::ASCENDING, duckdb::OrderByNullType::NULLS_LAST, column(kWeight));
    result->start = duckdb::WindowBoundary::UNBOUNDED_PRECEDING;
    result->end = duckdb::WindowBoundary::UNBOUNDED_FOLLOWING;
    return result;
  }

  const ChangedRows& rows_;
  const TableMetadata& table_;
  bool uses_ids_;
};

}  // namespace

bool pairs_by_lineage(const TableMetadata& table) {
  return table.primary_key.empty() && (table.rules.row_lineage || table.layout.groups);
}

ast::Query feed_query(const ChangedRows& rows, bool is_net) {
  for (const char* name : kAddedColumns) {
    if (!rows.table().schema.position_of(name)) continue;
    fail(ErrorKind::kUnsupported,
         R"(Cannot read the changes of table {}, which has a column "{}" of its own. Rename it)",
         rows.scans().front().source.label, name);
  }
  const FeedQuery query(rows, true);
  Queries exact;
  Queries candidates;
  for (const ChangedRows::Scan& scan : rows.scans())
    (scan.kind == Kind::kCandidates ? candidates : exact).push_back(query.scanned(scan));
  const bool has_only_inserts = std::ranges::all_of(rows.scans(), &ChangedRows::Scan::has_only_inserts);
  const bool is_in_order = has_only_inserts && rows.scans().size() == 1 &&
                           duckdb::Settings::Get<duckdb::PreserveInsertionOrderSetting>(rows.context());
  ast::Query compared = candidates.empty() ? nullptr : query.without_copies(union_of(std::move(candidates)));
  if (is_net && !has_only_inserts) {
    if (compared) exact.push_back(std::move(compared));
    return query.presented(query.classified(query.netted(std::move(exact)), true), true, true);
  }
  for (ast::Query& part : exact) part = query.changes(std::move(part), column(kCommit), column(kType), number(0));
  const bool has_pairs = compared != nullptr;
  if (compared) exact.push_back(query.classified(std::move(compared), false));
  return query.presented(union_of(std::move(exact)), !is_in_order, has_pairs);
}

ast::Query weighted_query(const ChangedRows& rows, const std::string& weight_name) {
  const FeedQuery query(rows, false);
  Queries parts;
  for (const ChangedRows::Scan& scan : rows.scans()) parts.push_back(query.scanned(scan));
  Expressions columns = query.under_their_names();
  columns.push_back(ast::named(column(kWeight), weight_name));
  return select(std::move(columns), union_of(std::move(parts)));
}

}  // namespace lakelet::engine
