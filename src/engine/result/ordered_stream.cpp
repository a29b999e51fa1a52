#include "engine/result/ordered_stream.h"

#include <condition_variable>
#include <deque>
#include <duckdb/execution/operator/helper/physical_buffered_batch_collector.hpp>
#include <duckdb/execution/physical_plan_generator.hpp>
#include <duckdb/main/buffered_data/batched_buffered_data.hpp>
#include <duckdb/main/prepared_statement_data.hpp>
#include <duckdb/main/stream_query_result.hpp>
#include <duckdb/parallel/task_scheduler.hpp>
#include <duckdb/storage/buffer_manager.hpp>
#include <map>

#include "engine/result/chunk_copy.h"

namespace lakelet::engine {
namespace {

using duckdb::ClientContext;
using duckdb::idx_t;
using duckdb::StreamExecutionResult;

// About a row group of a wide table.
constexpr size_t kMostBytesAheadPerThread = size_t{16} << 20;
constexpr size_t kMostBytesReady = size_t{16} << 20;
constexpr size_t kShareOfMemoryLimit = 32;
constexpr size_t kBytesReadPerByteOfRoom = 4;
constexpr std::chrono::milliseconds kLongestWait{1};

// Rows come in numbered batches, each from one thread. Those of the lowest open batch are ready for the reader at once,
// and later ones are ahead. The base class stays empty: only it may run the query's tasks.
class OrderedChunks final : public duckdb::BatchedBufferedData {
 public:
  explicit OrderedChunks(ClientContext& client)
      : BatchedBufferedData(client),
        most_room_(std::min(kMostBytesAheadPerThread *
                                static_cast<size_t>(duckdb::TaskScheduler::GetScheduler(client).NumberOfThreads()),
                            duckdb::BufferManager::GetBufferManager(client).GetMaxMemory() / kShareOfMemoryLimit)) {}

  // False if there is no room; `writer` is woken once there is.
  bool add(duckdb::DataChunk& rows, idx_t batch, const duckdb::InterruptState& writer) {
    std::unique_lock lock(mutex_);
    if (!has_room(batch, 1)) {
      waiting_.emplace(batch, writer);
      return false;
    }
    lock.unlock();
    ChunkCopy copy(rows);
    lock.lock();
    if (batch > lowest_open_) {
      bytes_ahead_ += copy.bytes;
      ahead_.emplace(batch, std::move(copy));
    } else {
      make_ready(std::move(copy));
    }
    return true;
  }

  void close_batches_below(idx_t batch) {
    const std::scoped_lock lock(mutex_);
    if (batch <= lowest_open_) return;
    lowest_open_ = batch;
    for (auto next = ahead_.begin(); next != ahead_.end() && next->first <= batch; next = ahead_.erase(next)) {
      bytes_ahead_ -= next->second.bytes;
      make_ready(std::move(next->second));
    }
  }

  StreamExecutionResult ExecuteTaskInternal(duckdb::StreamQueryResult& result,
                                            duckdb::ClientContextLock& client_lock) override {
    if (Closed()) return StreamExecutionResult::EXECUTION_CANCELLED;
    if (await_ready({})) return StreamExecutionResult::CHUNK_READY;
    const StreamExecutionResult state = BatchedBufferedData::ExecuteTaskInternal(result, client_lock);
    if (state == StreamExecutionResult::EXECUTION_FINISHED) close_batches_below(std::numeric_limits<idx_t>::max());
    if (StreamQueryResult::IsChunkReady(state)) return state;
    // DuckDB would spin while another thread has the lowest batch.
    const auto patience = state == StreamExecutionResult::BLOCKED ? kLongestWait : std::chrono::milliseconds(0);
    return await_ready(patience) ? StreamExecutionResult::CHUNK_READY : state;
  }

  duckdb::unique_ptr<duckdb::DataChunk> Scan() override {
    std::unique_lock lock(mutex_);
    if (ready_.empty()) {
      Close();
      return nullptr;
    }
    ChunkCopy first = std::move(ready_.front());
    ready_.pop_front();
    bytes_ready_ -= first.bytes;
    bytes_read_ += first.bytes;
    lock.unlock();
    wake_writers(2);
    return std::move(first.rows);
  }

  void UnblockSinks() override { wake_writers(1); }

 private:
  using StreamQueryResult = duckdb::StreamQueryResult;

  // Whether less than one part in `parts` of the batch's room is taken.
  bool has_room(idx_t batch, size_t parts) const {
    const size_t earned = std::min(bytes_read_ / kBytesReadPerByteOfRoom, most_room_);
    const size_t least = (total_buffer_size / 2) + 1;
    const size_t room_ahead = std::max(least, earned);
    const size_t room_ready = std::max(least, std::min(earned, kMostBytesReady));
    if (batch <= lowest_open_) return bytes_ready_ * parts < room_ready;
    // Short batches may all be ahead when their rows come, and become ready without anyone having waited.
    return bytes_ahead_ * parts < room_ahead && bytes_ready_ < room_ready + room_ahead;
  }

  void make_ready(ChunkCopy rows) {
    bytes_ready_ += rows.bytes;
    ready_.push_back(std::move(rows));
    became_ready_.notify_one();
  }

  bool await_ready(std::chrono::milliseconds patience) {
    std::unique_lock lock(mutex_);
    if (ready_.empty() && patience.count() > 0) became_ready_.wait_for(lock, patience);
    return !ready_.empty();
  }

  void wake_writers(size_t parts) {
    std::vector<duckdb::InterruptState> woken;
    {
      const std::scoped_lock lock(mutex_);
      std::erase_if(waiting_, [&](const auto& writer) {
        if (!has_room(writer.first, parts)) return false;
        woken.push_back(writer.second);
        return true;
      });
    }
    for (const duckdb::InterruptState& writer : woken) writer.Callback();
  }

  size_t most_room_;
  std::mutex mutex_;
  std::condition_variable became_ready_;
  idx_t lowest_open_ = 0;
  std::deque<ChunkCopy> ready_;
  std::multimap<idx_t, ChunkCopy> ahead_;
  std::multimap<idx_t, duckdb::InterruptState> waiting_;
  size_t bytes_ready_ = 0;
  size_t bytes_ahead_ = 0;
  size_t bytes_read_ = 0;
};

class OrderedCollector final : public duckdb::PhysicalBufferedBatchCollector {
 public:
  using PhysicalBufferedBatchCollector::PhysicalBufferedBatchCollector;

  duckdb::unique_ptr<duckdb::GlobalSinkState> GetGlobalSinkState(ClientContext& context) const override {
    auto state = duckdb::make_uniq<State>();
    state->chunks = duckdb::make_shared_ptr<OrderedChunks>(context);
    return state;
  }

  duckdb::SinkResultType Sink(duckdb::ExecutionContext& /*context*/, duckdb::DataChunk& rows,
                              duckdb::OperatorSinkInput& input) const override {
    const idx_t batch = input.local_state.partition_info.batch_index.GetIndex();
    // The reader takes an empty chunk for the end.
    const bool is_taken = rows.size() == 0 || caught_up(input).add(rows, batch, input.interrupt_state);
    return is_taken ? duckdb::SinkResultType::NEED_MORE_INPUT : duckdb::SinkResultType::BLOCKED;
  }

  duckdb::SinkNextBatchType NextBatch(duckdb::ExecutionContext& /*context*/,
                                      duckdb::OperatorSinkNextBatchInput& input) const override {
    caught_up(input);
    return duckdb::SinkNextBatchType::READY;
  }

  duckdb::SinkCombineResultType Combine(duckdb::ExecutionContext& /*context*/,
                                        duckdb::OperatorSinkCombineInput& input) const override {
    caught_up(input);
    return duckdb::SinkCombineResultType::FINISHED;
  }

  duckdb::unique_ptr<duckdb::QueryResult> GetResult(duckdb::GlobalSinkState& state) const override {
    const duckdb::shared_ptr<OrderedChunks>& chunks = state.Cast<State>().chunks;
    return duckdb::make_uniq<duckdb::StreamQueryResult>(statement_type, properties, types, names,
                                                        chunks->GetContext()->GetClientProperties(), chunks);
  }

 private:
  struct State final : duckdb::GlobalSinkState {
    duckdb::shared_ptr<OrderedChunks> chunks;
  };

  template <typename Input>
  static OrderedChunks& caught_up(Input& input) {
    OrderedChunks& chunks = *input.global_state.template Cast<State>().chunks;
    chunks.close_batches_below(input.local_state.partition_info.min_batch_index.GetIndex());
    return chunks;
  }
};

// DuckDB lets a program choose the collector only for a result that does not stream, and keeps the flag that says so
// private. An explicit instantiation may name a private member.
bool& streams(duckdb::PendingQueryResult& query);

template <bool duckdb::PendingQueryResult::* kFlag>
struct StreamFlag {
  friend bool& streams(duckdb::PendingQueryResult& query) { return query.*kFlag; }
};
template struct StreamFlag<&duckdb::PendingQueryResult::allow_stream_result>;

bool can_stream(const duckdb::StatementProperties& statement) {
  return statement.output_type == duckdb::QueryResultOutputType::ALLOW_STREAMING;
}

duckdb::PhysicalOperator& make_collector(ClientContext& context, duckdb::PreparedStatementData& statement) {
  if (can_stream(statement.properties)) statement.output_type = duckdb::QueryResultOutputType::ALLOW_STREAMING;
  duckdb::PhysicalOperator& usual = duckdb::PhysicalResultCollector::GetResultCollector(context, statement);
  if (dynamic_cast<duckdb::PhysicalBufferedBatchCollector*>(&usual) == nullptr) return usual;
  return statement.physical_plan->Make<OrderedCollector>(statement);
}

}  // namespace

PendingQuery start_streaming(ClientContext& context, const std::function<PendingQuery()>& start) {
  // DuckDB would give the collector to its own trial runs too, whose results must not stream.
  if (context.config.query_verification_enabled) return start();
  const auto forget = [](ClientContext* client) { client->config.get_result_collector = nullptr; };
  const std::unique_ptr<ClientContext, decltype(forget)> scope(&context);
  context.config.get_result_collector = make_collector;
  PendingQuery query = start();
  if (!query->HasError()) streams(*query) = can_stream(query->properties);
  return query;
}

}  // namespace lakelet::engine
