#include "engine/result/chunk_source.h"

#include <duckdb/execution/executor.hpp>
#include <duckdb/main/stream_query_result.hpp>
#include <duckdb/storage/buffer_manager.hpp>
#include <utility>

#include "engine/errors.h"
#include "model/error.h"

namespace lakelet::engine {
namespace {

// An error on one of DuckDB's threads also interrupts the query. Fetch() would report only that, and drop the error.
void await_chunk(duckdb::StreamQueryResult& stream, duckdb::ClientContext& context) {
  try {
    for (auto state = stream.ExecuteTask(); !stream.IsChunkReady(state); state = stream.ExecuteTask()) {
      if (state == duckdb::StreamExecutionResult::BLOCKED) stream.WaitForTask();
    }
  } catch (const duckdb::InterruptException&) {
    duckdb::Executor& executor = duckdb::Executor::Get(context);
    if (!executor.HasError()) return;
    const duckdb::ErrorData cause = executor.GetError();
    stream.Fetch();  // ends the query
    rethrow(cause);
  }
  if (stream.HasError()) rethrow(stream.GetErrorObject());
}

}  // namespace

ChunkSource::ChunkSource(duckdb::unique_ptr<duckdb::QueryResult> result,
                         duckdb::shared_ptr<duckdb::ClientContext> context, std::function<void(bool failed)> on_end)
    : context_(std::move(context)), result_(std::move(result)), on_end_(std::move(on_end)) {}

ChunkSource::~ChunkSource() {
  try {
    end(false);
  } catch (...) {  // NOLINT(bugprone-empty-catch): whoever dropped the rows no longer asks how the query ends.
  }
}

duckdb::unique_ptr<duckdb::DataChunk> ChunkSource::fetch() {
  if (auto chunk = fetch_kept()) return chunk;
  if (failure_) std::rethrow_exception(failure_);
  if (has_ended_) return nullptr;
  try {
    auto chunk = fetch_from_result();
    if (!chunk) end(false);
    return chunk;
  } catch (...) {
    fail_with_current_exception();
  }
}

void ChunkSource::keep() {
  if (has_ended_ || result_->type != duckdb::QueryResultType::STREAM_RESULT) return;
  auto rows = duckdb::make_uniq<duckdb::ColumnDataCollection>(duckdb::BufferManager::GetBufferManager(*context_),
                                                              result_->types);
  try {
    while (const auto chunk = fetch()) {
      try {
        rows->Append(*chunk);
      } catch (...) {
        rows.reset();  // It may hold half a chunk.
        fail_with_current_exception();
      }
    }
  } catch (const Error&) {  // fetch() throws it again.
  }
  if (rows) rows->InitializeScan(kept_position_, duckdb::ColumnDataScanProperties::DISALLOW_ZERO_COPY);
  kept_ = std::move(rows);
}

duckdb::unique_ptr<duckdb::DataChunk> ChunkSource::fetch_kept() {
  if (!kept_) return nullptr;
  try {
    auto chunk = duckdb::make_uniq<duckdb::DataChunk>();
    kept_->InitializeScanChunk(*chunk);
    if (kept_->Scan(kept_position_, *chunk)) return chunk;
  } catch (...) {
    fail_with_current_exception();
  }
  drop_kept();
  return nullptr;
}

void ChunkSource::drop_kept() {
  kept_position_.current_chunk_state.handles.clear();
  kept_.reset();
}

duckdb::unique_ptr<duckdb::DataChunk> ChunkSource::fetch_from_result() {
  if (result_->HasError()) rethrow(result_->GetErrorObject());
  if (result_->type == duckdb::QueryResultType::STREAM_RESULT && !result_->Cast<duckdb::StreamQueryResult>().IsOpen()) {
    fail(ErrorKind::kInvalid,
         "The rest of these rows is gone, because the session ran another statement. "
         "Read a result to its end first, or use a second session.");
  }
  if (result_->type == duckdb::QueryResultType::STREAM_RESULT)
    await_chunk(result_->Cast<duckdb::StreamQueryResult>(), *context_);
  auto chunk = result_->Fetch();
  if (result_->HasError()) rethrow(result_->GetErrorObject());
  return chunk && chunk->size() > 0 ? std::move(chunk) : nullptr;
}

void ChunkSource::fail_with_current_exception() {
  try {
    calling_duckdb([] { throw; });
  } catch (...) {
    failure_ = std::current_exception();
  }
  drop_kept();
  end(true);
  std::rethrow_exception(failure_);
}

void ChunkSource::end(bool failed) {
  if (!std::exchange(has_ended_, true) && on_end_) on_end_(failed);
}

}  // namespace lakelet::engine
