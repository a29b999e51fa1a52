#include "engine/result/query_rows.h"

#include <utility>
#include <vector>

#include "engine/result/arrow_stream.h"
#include "engine/result/chunk_source.h"
#include "engine/result/text_column.h"
#include "model/error.h"

namespace lakelet::engine {
namespace {

std::vector<Column> describe_columns(const duckdb::QueryResult& result) {
  std::vector<Column> columns;
  for (size_t index = 0; index < result.types.size(); ++index) {
    const duckdb::LogicalType& type = result.types[index];
    columns.push_back({.name = result.names[index],
                       .type = type.ToString(),
                       .is_numeric = type.IsNumeric() || type.id() == duckdb::LogicalTypeId::BIGNUM});
  }
  return columns;
}

void view_cells(duckdb::Vector& texts, size_t count, std::vector<std::optional<std::string_view>>& cells) {
  const auto* data = duckdb::FlatVector::GetData<duckdb::string_t>(texts);
  const auto& validity = duckdb::FlatVector::Validity(texts);
  cells.assign(count, std::nullopt);
  for (size_t row = 0; row < count; ++row) {
    if (validity.RowIsValid(row)) cells[row].emplace(data[row].GetData(), data[row].GetSize());
  }
}

class QueryRows final : public Rows {
 public:
  explicit QueryRows(std::unique_ptr<ChunkSource> source)
      : source_(std::move(source)), columns_(describe_columns(source_->result())) {}

  const std::vector<Column>& columns() const override { return columns_; }

  bool next(TextStyle style, TextBatch& batch) override {
    require_source();
    if (arrow_ && arrow_->has_read_ahead())
      fail(ErrorKind::kInvalid, "The next of these rows are in Arrow batches already. Read them from there.");
    batch.rows = 0;
    texts_.clear();
    chunk_ = source_->fetch();
    if (!chunk_) return false;
    try {
      render(style, batch);
    } catch (...) {
      source_->fail_with_current_exception();
    }
    return true;
  }

  bool next(ArrowArray* batch) override { return arrow().next(batch); }

  void export_schema(ArrowSchema* schema) override { arrow().export_schema(schema); }

  void keep() override {
    if (source_) source_->keep();
  }

  void export_to(ArrowArrayStream* stream) override {
    require_source();
    texts_.clear();
    chunk_.reset();
    arrow();
    export_arrow_stream(std::move(source_), std::move(arrow_), stream);
  }

 private:
  void require_source() const {
    if (!source_) fail(ErrorKind::kInvalid, "These rows have moved into an Arrow stream. Read them from there.");
  }

  ArrowBatches& arrow() {
    require_source();
    if (!arrow_) arrow_ = std::make_unique<ArrowBatches>(*source_);
    return *arrow_;
  }

  void render(TextStyle style, TextBatch& batch) {
    const auto to_text = style == TextStyle::kJson ? to_json_text : to_plain_text;
    batch.columns.resize(columns_.size());
    for (size_t column = 0; column < columns_.size(); ++column) {
      texts_.push_back(to_text(source_->context(), chunk_->data[column], chunk_->size()));
      view_cells(texts_.back(), chunk_->size(), batch.columns[column]);
    }
    batch.rows = chunk_->size();
  }

  std::unique_ptr<ChunkSource> source_;
  std::unique_ptr<ArrowBatches> arrow_;
  std::vector<Column> columns_;
  // What the last batch points into.
  duckdb::unique_ptr<duckdb::DataChunk> chunk_;
  std::vector<duckdb::Vector> texts_;
};

}  // namespace

std::unique_ptr<Rows> make_rows(duckdb::unique_ptr<duckdb::QueryResult> result,
                                duckdb::shared_ptr<duckdb::ClientContext> context,
                                std::function<void(bool failed)> on_end) {
  return std::make_unique<QueryRows>(
      std::make_unique<ChunkSource>(std::move(result), std::move(context), std::move(on_end)));
}

}  // namespace lakelet::engine
