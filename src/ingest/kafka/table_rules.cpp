#include "ingest/kafka/table_rules.h"

#include <algorithm>

#include "engine/staging.h"
#include "ingest/sql_text.h"
#include "ingest/table_shape.h"
#include "model/error.h"
#include "model/field_references.h"

namespace lakelet::ingest::kafka {
namespace {

// A condition that holds where the wider type would round `value`. Empty if it cannot.
std::string is_rounded(const std::string& value, const Type& from, const Type& to) {
  if (from.kind == TypeKind::kInt64 && to.is_floating()) return format_text("{0}::DOUBLE::HUGEINT <> {0}", value);
  if (from.kind != to.kind) return "";
  std::vector<std::string> conditions;
  for (size_t i = 0; i < from.children.size(); ++i) {
    const bool is_struct = from.kind == TypeKind::kStruct;
    const Field& child = from.children[i];
    const std::optional<size_t> other = is_struct ? position_among(to.children, child.name) : i;
    if (!other) continue;
    const std::string condition =
        is_rounded(is_struct ? field_text(value, child.name) : "item", child.type, to.children[*other].type);
    if (condition.empty()) continue;
    const std::string items = from.kind == TypeKind::kMap ? format_text("map_values({})", value) : value;
    conditions.push_back(is_struct ? condition
                                   : format_text("len(list_filter({}, lambda item: {})) > 0", items, condition));
  }
  return join(conditions, " OR ");
}

}  // namespace

TableRules::TableRules(const Lake& lake, const MessageSettings& settings, const SourceOptions& options, TableFeed& feed)
    : session_(lake.connect()), table_(feed.name()) {
  if (feed.stored_schema() == nullptr) return;
  const std::shared_ptr<const TableMetadata> table = engine::state_of(session_.connection(), table_).metadata;
  if (!table) return;
  for (const auto* checks : {&table->checks, &table->rules.invariants}) {
    for (const CheckConstraint& check : *checks) {
      // Only the write knows the values that no message gives.
      const auto is_beyond_messages = [&](const Field& field) {
        return (!feed.stored_schema()->position_of(field.name) || options.excludes(options.address.path, field.name)) &&
               refers_to(check.condition, {field.name});
      };
      if (std::ranges::none_of(table->schema.fields, is_beyond_messages)) checks_.push_back(check);
    }
  }
  if (!checks_.empty()) rows_.emplace(settings, options, feed);
}

void TableRules::screen(std::span<const Message> messages) {
  if (!rows_) return;
  Schema schema;
  std::optional<ChangeBatch> batch;
  std::vector<Place> places;
  for (const Message& message : messages) {
    if (message.is_end || rows_->read(message) || !rows_->has_new_row()) continue;
    if (rows_->take_new_shape() || !batch) {
      if (batch) test(schema, *batch, std::exchange(places, {}));
      schema = {rows_->columns()};
      batch.emplace(schema);
    }
    rows_->append_new_row(*batch);
    batch->end_row(RowKind::kUpsert);
    places.emplace_back(message.partition, message.offset);
  }
  if (batch) test(schema, *batch, places);
}

void TableRules::test(const Schema& schema, const ChangeBatch& batch, const std::vector<Place>& places) {
  for (const CheckConstraint& check : checks_) {
    std::vector<bool> is_broken = engine::rows_that_break(session_.connection(), schema, batch.values(), check);
    for (const auto [row, column] : batch.unchanged()) {
      if (is_broken[row] && refers_to(check.condition, {schema.fields[column].name})) is_broken[row] = false;
    }
    for (size_t row = 0; row < places.size(); ++row) {
      if (!is_broken[row]) continue;
      faults_.try_emplace(
          places[row], format_text("it violates the CHECK constraint {} ({})", check.name, check.condition.spark_sql));
    }
  }
}

std::optional<std::string> TableRules::take_fault(const Message& message) {
  if (faults_.empty()) return std::nullopt;
  auto fault = faults_.extract({message.partition, message.offset});
  return fault ? std::optional(std::move(fault.mapped())) : std::nullopt;
}

void TableRules::check_widening(const Field& column, const Type& wider) {
  const std::shared_ptr<const TableMetadata> table = engine::state_of(session_.connection(), table_).metadata;
  const Field* stored = table ? table->schema.find(FieldPath{column.name}) : nullptr;
  if (stored == nullptr) return;
  const auto uses_it = [&](const CheckConstraint& check) { return refers_to(check.condition, {stored->name}); };
  // A key or a partitioning can take a wider integer.
  if (widening_of(column.type, wider) == Widening::kToIntegers ? std::ranges::any_of(table->checks, uses_it)
                                                               : !can_rewrite(*table, stored->name)) {
    fail(ErrorKind::kCorrupt, R"("{}" is no {}, and the table's definition depends on that type)", column.name,
         to_string(stored->type));
  }
  const std::string condition = is_rounded("t." + identifier(stored->name), stored->type, wider);
  if (!condition.empty() &&
      !values_of(session_, format_text("SELECT 1 FROM {} t WHERE {} LIMIT 1", table_, condition)).empty()) {
    fail(ErrorKind::kCorrupt, R"("{}" has a fraction, and DOUBLE would round the integers that the column holds)",
         column.name);
  }
}

}  // namespace lakelet::ingest::kafka
