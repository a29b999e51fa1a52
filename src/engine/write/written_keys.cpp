#include "engine/write/written_keys.h"

#include <duckdb/parallel/task_scheduler.hpp>

#include "engine/collation.h"
#include "engine/errors.h"
#include "engine/scan/scan_function.h"
#include "engine/types.h"
#include "engine/variant/stored_form.h"
#include "engine/vector_import.h"
#include "engine/vector_views.h"
#include "engine/write/sink_operator.h"
#include "model/error.h"
#include "model/format_text.h"
#include "model/text.h"
#include "model/wording.h"
#include "table/index/key_log.h"

namespace lakelet::engine {
namespace {

constexpr const char* kKeys = "written";
constexpr const char* kStored = "stored";
constexpr int64_t kMemoryShare = 16;

// Where the key includes the partition, NULL is a partition like any other.
bool may_be_null(const TableMetadata& table, FieldId key) {
  return table.schema.find(key)->nullable &&
         std::ranges::count(table.current_spec().fields, key, &PartitionField::source) > 0;
}

class KeySink final : public RowSink {
 public:
  explicit KeySink(WrittenKeys& keys) : keys_(keys) {}

  std::unique_ptr<Lane> open_lane() override { return std::make_unique<KeyLane>(keys_); }

 private:
  class KeyLane final : public Lane {
   public:
    explicit KeyLane(WrittenKeys& keys) : keys_(keys) {}

    void append(duckdb::DataChunk& rows) override { keys_.append(rows); }
    void start_run(uint64_t /*number*/, uint64_t /*lowest_open*/) override {}
    void finish() override {}

   private:
    WrittenKeys& keys_;
  };

  WrittenKeys& keys_;
};

}  // namespace

ast::Expression have_same_key(const TableMetadata& table, const std::string& left, const std::string& right) {
  using duckdb::ExpressionType;
  ast::Expression same_key;
  for (const FieldId id : table.primary_key) {
    const Field& field = *table.schema.find(id);
    const auto equals =
        may_be_null(table, id) ? ExpressionType::COMPARE_NOT_DISTINCT_FROM : ExpressionType::COMPARE_EQUAL;
    same_key = ast::both(std::move(same_key), ast::compare(equals, by_its_bytes(field, ast::column(left, field.name)),
                                                           ast::column(right, field.name)));
  }
  return same_key;
}

WrittenKeys::WrittenKeys(QueryRunner& runner, const Transaction& transaction,
                         std::shared_ptr<const TableMetadata> table)
    : runner_(runner), transaction_(transaction), table_(std::move(table)) {
  for (const FieldId id : table_->primary_key) {
    const Field& field = *table_->schema.find(id);
    if (has_stored_form(field.type) || field.type.is_nested()) {
      fail(ErrorKind::kUnsupported, R"(Lakelet cannot compare keys in "{}", {}, exactly. Take it out of the key)",
           field.name, with_article(to_string(field.type)));
    }
    names_.push_back(field.name);
    columns_.push_back(field);
    types_.push_back(to_duckdb(field.type));
  }
  const auto memory = static_cast<int64_t>(duckdb::BufferManager::GetBufferManager(runner.context()).GetMaxMemory());
  keys_ = std::make_unique<index::KeyLog>(columns_, memory / kMemoryShare);
}

WrittenKeys::~WrittenKeys() = default;

void WrittenKeys::append(duckdb::DataChunk& keys) {
  VectorViews views;
  const RowBatch& batch = views.view(keys);
  const std::scoped_lock lock(mutex_);
  keys_->append(batch);
  rows_.reset();
  bounds_.reset();
}

bool WrittenKeys::empty() const { return keys_->size() == 0; }

ast::Expressions WrittenKeys::columns_of(const std::string& alias) const {
  ast::Expressions columns;
  for (const std::string& name : names_) columns.push_back(ast::column(alias, name));
  return columns;
}

void WrittenKeys::append_all(TableSource source) {
  KeySink sink(*this);
  run_into_sink(runner_, ast::select(columns_of(kKeys), scan_of(runner_.workspace(), std::move(source), kKeys)), sink);
}

std::string WrittenKeys::describe(const std::vector<duckdb::Value>& key) const {
  std::vector<std::string> values;
  for (const duckdb::Value& value : key) values.push_back(value.ToString());
  return format_text("({}) = ({})", join(names_, ", "), join(values, ", "));
}

duckdb::ColumnDataCollection& WrittenKeys::as_rows() const {
  if (rows_) return rows_->rows();
  auto rows = std::make_unique<Spool>(runner_.context(), types_);
  duckdb::DataChunk chunk;
  chunk.Initialize(duckdb::Allocator::DefaultAllocator(), types_);
  keys_->read(STANDARD_VECTOR_SIZE, [&](const RowBatch& batch) {
    runner_.check_cancelled();
    chunk.Reset();
    chunk.SetCardinality(batch.rows);
    for (size_t i = 0; i < columns_.size(); ++i)
      import_column(batch.columns[i], columns_[i].type, 0, batch.rows, chunk.data[i]);
    calling_duckdb([&] { rows->append(chunk); });
  });
  rows_ = std::move(rows);
  return rows_->rows();
}

std::optional<std::string> WrittenKeys::find_repeated() const {
  const auto threads = static_cast<size_t>(duckdb::TaskScheduler::GetScheduler(runner_.context()).NumberOfThreads());
  const std::optional<std::vector<Scalar>> key = keys_->find_repeated(threads);
  if (!key) return std::nullopt;
  std::vector<duckdb::Value> values;
  for (size_t i = 0; i < columns_.size(); ++i) values.push_back(to_value((*key)[i], columns_[i].type));
  return describe(values);
}

std::optional<std::string> WrittenKeys::find_in(std::vector<FileSlice> files) const {
  if (files.empty()) return std::nullopt;
  ast::Table stored = scan_of(runner_.workspace(), source_of_files(transaction_, table_, std::move(files)), kStored);
  ast::Table matches = ast::join(duckdb::JoinType::SEMI, std::move(stored), ast::rows_of(as_rows(), names_, kKeys),
                                 have_same_key(*table_, kKeys, kStored));
  const auto key = runner_.first_row(ast::select(columns_of(kStored), std::move(matches)));
  return key ? std::optional(describe(*key)) : std::nullopt;
}

Predicate WrittenKeys::bounds() const {
  if (!bounds_) bounds_ = keys_->bounds();
  return *bounds_;
}

}  // namespace lakelet::engine
