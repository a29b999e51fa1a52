#pragma once

#include <duckdb/common/types/column/column_data_collection.hpp>
#include <duckdb/main/client_context.hpp>
#include <duckdb/main/query_result.hpp>
#include <functional>

namespace lakelet::engine {

// The chunks of a query result. It reports the end of the query exactly once, however that comes.
class ChunkSource {
 public:
  ChunkSource(duckdb::unique_ptr<duckdb::QueryResult> result, duckdb::shared_ptr<duckdb::ClientContext> context,
              std::function<void(bool failed)> on_end);
  ChunkSource(const ChunkSource&) = delete;
  ChunkSource& operator=(const ChunkSource&) = delete;
  ~ChunkSource();

  duckdb::QueryResult& result() { return *result_; }
  duckdb::ClientContext& context() { return *context_; }

  // Null at the end. After a failure, every call fails in the same way.
  duckdb::unique_ptr<duckdb::DataChunk> fetch();
  // See Result::keep().
  void keep();

  // Ends the query as failed, and throws the exception that is being handled as a lakelet::Error.
  [[noreturn]] void fail_with_current_exception();

 private:
  duckdb::unique_ptr<duckdb::DataChunk> fetch_from_result();
  duckdb::unique_ptr<duckdb::DataChunk> fetch_kept();
  void drop_kept();
  void end(bool failed);

  duckdb::shared_ptr<duckdb::ClientContext> context_;
  duckdb::unique_ptr<duckdb::QueryResult> result_;
  std::function<void(bool failed)> on_end_;
  bool has_ended_ = false;
  std::exception_ptr failure_;
  duckdb::unique_ptr<duckdb::ColumnDataCollection> kept_;
  duckdb::ColumnDataScanState kept_position_;
};

}  // namespace lakelet::engine
