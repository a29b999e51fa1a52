#include "engine/layout/moved_rows.h"

#include <duckdb/parser/expression/operator_expression.hpp>
#include <duckdb/parser/expression/window_expression.hpp>
#include <map>
#include <mutex>

#include "engine/collation.h"
#include "engine/layout/computed_column.h"
#include "engine/scan/scan_function.h"
#include "engine/scan/slice_reader.h"
#include "engine/types.h"
#include "engine/variant/stored_form.h"
#include "engine/write/sink_operator.h"
#include "engine/write/spool.h"
#include "model/format_text.h"
#include "table/row_fingerprints.h"

namespace lakelet::engine {
namespace {

using duckdb::ExpressionType;
using duckdb::FlatVector;
using duckdb::LogicalType;

constexpr const char* kRows = "stored";
constexpr const char* kWanted = "wanted";
constexpr const char* kCounted = "counted";
constexpr const char* kPrint = "print";
constexpr const char* kCount = "count";
constexpr const char* kAddress = "address";

static_assert(sizeof(Fingerprint) == sizeof(duckdb::uhugeint_t));

// The fingerprint of each row of a scan.
class PrintColumn {
 public:
  PrintColumn(QueryRunner& runner, const Schema& schema, bool with_row_id)
      : fields_(schema.fields),
        column_(runner, LogicalType::UHUGEINT, [this](const RowBatch& batch, duckdb::Vector& result) {
          fingerprint_rows(fields_, batch, reinterpret_cast<Fingerprint*>(FlatVector::GetData(result)));
        }) {
    if (with_row_id) fields_.push_back({.name = kRowIdColumn.name, .type = {TypeKind::kInt64}});
  }

  ast::Expression get() const {
    ast::Expressions columns;
    for (const Field& field : fields_) columns.push_back(ast::column(kRows, stored_form_name(field)));
    return column_.of(std::move(columns));
  }

 private:
  std::vector<Field> fields_;
  ComputedColumn column_;
};

ExpressionType to_expression_type(Comparison comparison) {
  switch (comparison) {
    case Comparison::kEqual:
      return ExpressionType::COMPARE_EQUAL;
    case Comparison::kNotEqual:
      return ExpressionType::COMPARE_NOTEQUAL;
    case Comparison::kLess:
      return ExpressionType::COMPARE_LESSTHAN;
    case Comparison::kLessOrEqual:
      return ExpressionType::COMPARE_LESSTHANOREQUALTO;
    case Comparison::kGreater:
      return ExpressionType::COMPARE_GREATERTHAN;
    case Comparison::kGreaterOrEqual:
      break;
  }
  return ExpressionType::COMPARE_GREATERTHANOREQUALTO;
}

// True for every row that the predicate might match.
ast::Expression to_condition(const Predicate& predicate, const Schema& schema) {
  using Kind = Predicate::Kind;
  if (!predicate.children.empty()) {
    auto joined = duckdb::make_uniq<duckdb::ConjunctionExpression>(
        predicate.kind == Kind::kAnd ? ExpressionType::CONJUNCTION_AND : ExpressionType::CONJUNCTION_OR);
    for (const Predicate& child : predicate.children) joined->AddExpression(to_condition(child, schema));
    return joined;
  }
  const Field* field = predicate.tests_field() ? schema.find(predicate.field) : nullptr;
  if (field == nullptr || has_stored_form(field->type))
    return ast::constant(duckdb::Value::BOOLEAN(predicate.kind != Kind::kFalse));

  ast::Expression value;
  for (const std::string& name : schema.path_of(field->id))
    value = value ? ast::field_of(std::move(value), name) : ast::column(kRows, name);
  if (predicate.kind == Kind::kIsNull) return ast::is_null(std::move(value));
  if (predicate.kind == Kind::kIsNotNull) return ast::is_not_null(std::move(value));
  ast::Expressions operands = ast::list(by_its_bytes(*field, std::move(value)));
  for (const Scalar& constant : predicate.values) operands.push_back(ast::constant(to_value(constant, field->type)));
  if (predicate.kind == Kind::kStartsWith) return ast::call("prefix", std::move(operands));
  if (predicate.kind == Kind::kCompare)
    return ast::compare(to_expression_type(predicate.comparison), std::move(operands[0]), std::move(operands[1]));
  return duckdb::make_uniq<duckdb::OperatorExpression>(
      predicate.kind == Kind::kIn ? ExpressionType::COMPARE_IN : ExpressionType::COMPARE_NOT_IN, std::move(operands));
}

// Equal for the same rows in any order.
struct Digest {
  uint64_t rows = 0;
  uint64_t low = 0;
  uint64_t high = 0;

  bool operator==(const Digest&) const = default;
};

Digest digest_of(QueryRunner& runner, const TableSource& source, const Predicate& rows) {
  const std::shared_ptr<const TableMetadata> table = source.snapshot->metadata();
  const PrintColumn print(runner, table->schema, false);
  Digest digest;
  std::mutex mutex;
  ast::Select query = ast::select(ast::list(print.get()), scan_of(runner.workspace(), source, kRows),
                                  to_condition(rows, table->schema));
  for_each_chunk(runner, std::move(query), [&](duckdb::DataChunk& chunk) {
    chunk.Flatten();
    const std::scoped_lock lock(mutex);
    for (const auto& row : std::span(FlatVector::GetData<duckdb::uhugeint_t>(chunk.data[0]), chunk.size()))
      digest = {.rows = digest.rows + 1, .low = digest.low + row.lower, .high = digest.high + row.upper};
  });
  return digest;
}

// The addresses of as many of each fingerprint's rows as are wanted. `rows` have an address and a fingerprint.
ast::Select first_matches(ast::Select rows, ast::Table wanted) {
  ast::Select counts = ast::select(ast::list(ast::column(kWanted, kPrint), ast::named(ast::call("count_star"), kCount)),
                                   std::move(wanted));
  counts->aggregate_handling = duckdb::AggregateHandling::FORCE_AGGREGATES;
  ast::Select matches = ast::select(
      ast::list(ast::column(kRows, kAddress)),
      ast::join(
          duckdb::JoinType::INNER, ast::subquery(std::move(rows), kRows), ast::subquery(std::move(counts), kCounted),
          ast::compare(ExpressionType::COMPARE_EQUAL, ast::column(kRows, kPrint), ast::column(kCounted, kPrint))));
  auto number = duckdb::make_uniq<duckdb::WindowExpression>(ExpressionType::WINDOW_ROW_NUMBER, "", "", "row_number");
  number->partitions.push_back(ast::column(kRows, kPrint));
  number->start = duckdb::WindowBoundary::UNBOUNDED_PRECEDING;
  number->end = duckdb::WindowBoundary::CURRENT_ROW_RANGE;
  matches->qualify =
      ast::compare(ExpressionType::COMPARE_LESSTHANOREQUALTO, std::move(number), ast::column(kCounted, kCount));
  return matches;
}

}  // namespace

std::optional<std::vector<FileSlice>> find_rows(QueryRunner& runner, const std::vector<TableSource>& wanted,
                                                const TableSource& files, bool by_row_id) {
  Workspace& workspace = runner.workspace();
  const std::shared_ptr<const TableMetadata> table = files.snapshot->metadata();
  const PrintColumn print(runner, table->schema, by_row_id);
  // A key, where there is one, spares most rows their fingerprint.
  std::vector<const Field*> keys;
  duckdb::vector<LogicalType> types{LogicalType::UHUGEINT};
  duckdb::vector<std::string> names{kPrint};
  for (const Field& field : table->schema.fields) {
    if (std::ranges::count(table->primary_key, field.id) == 0 || has_stored_form(field.type)) continue;
    keys.push_back(&field);
    types.push_back(to_duckdb(field.type));
    names.push_back(format_text("key{}", keys.size()));
  }
  Spool spool(runner.context(), types);
  for (const TableSource& source : wanted) {
    ast::Expressions columns = ast::list(print.get());
    for (const Field* key : keys) columns.push_back(ast::column(kRows, key->name));
    for_each_chunk(runner, ast::select(std::move(columns), scan_of(workspace, source, kRows)),
                   [&](duckdb::DataChunk& chunk) { spool.append(chunk); });
  }

  ast::Table candidates = scan_of(workspace, files, kRows);
  ast::Expression same_key;
  for (size_t i = 0; i < keys.size(); ++i) {
    same_key = ast::both(std::move(same_key),
                         ast::compare(ExpressionType::COMPARE_NOT_DISTINCT_FROM, ast::column(kRows, keys[i]->name),
                                      ast::column(kWanted, names[i + 1])));
  }
  if (same_key) {
    candidates = ast::join(duckdb::JoinType::SEMI, std::move(candidates), ast::rows_of(spool.rows(), names, kWanted),
                           std::move(same_key));
  }
  ast::Select rows = ast::select(
      ast::list(ast::named(ast::column(kRows, kAddressColumn.name), kAddress), ast::named(print.get(), kPrint)),
      std::move(candidates));

  std::map<size_t, PositionSet> positions;
  size_t count = 0;
  std::mutex mutex;
  for_each_chunk(runner, first_matches(std::move(rows), ast::rows_of(spool.rows(), names, kWanted)),
                 [&](duckdb::DataChunk& chunk) {
                   chunk.Flatten();
                   const std::scoped_lock lock(mutex);
                   for (const int64_t address : std::span(FlatVector::GetData<int64_t>(chunk.data[0]), chunk.size()))
                     positions[RowAddresses::file_number(address)].add(RowAddresses::position(address));
                   count += chunk.size();
                 });
  if (count != spool.rows().Count()) return std::nullopt;

  std::vector<FileSlice> holders;
  for (auto& [number, found] : positions) {
    const RowAddresses::File& file = workspace.addresses().file(number);
    FileSlice& holder = holders.emplace_back(file.slice);
    holder.base.row_count = file.rows;
    holder.pending_deletes = std::make_shared<PositionSet>(std::move(found));
  }
  return holders;
}

bool have_same_rows(QueryRunner& runner, const TableSource& left, const TableSource& right, const Predicate& rows) {
  return digest_of(runner, left, rows) == digest_of(runner, right, rows);
}

}  // namespace lakelet::engine
