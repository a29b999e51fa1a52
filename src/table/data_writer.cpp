#include "table/data_writer.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "model/error.h"

namespace lakelet {
namespace {

constexpr int64_t kRowGroupRows = 131'072;
constexpr int64_t kSmallestRowGroupWorthEnding = kRowGroupRows / 4;
constexpr int64_t kRowGroupBytes = int64_t{64} << 20;
// At least. A file ends with the row group that takes it past its target size.
constexpr int64_t kRowGroupsPerFile = 4;
constexpr size_t kMostOpenPartitions = 64;
constexpr size_t kMostRememberedPartitions = size_t{1} << 16;
// Finishing a file is mostly waiting for the disk or the object store.
constexpr size_t kFilesFinishedAtOnce = 8;

// An order that another engine set may have a transform that Lakelet does not know. Files need not follow it.
bool can_sort(const TableMetadata& table) {
  const auto is_known = [&](const SortField& key) {
    const Field* source = table.schema.find(key.source);
    return source != nullptr && applies_to(key.transform, source->type);
  };
  return !table.sort_order.empty() && std::ranges::all_of(table.sort_order, is_known);
}

}  // namespace

std::vector<KeyColumn> partition_keys(const TableMetadata& table) {
  std::vector<KeyColumn> keys;
  for (const PartitionField& field : table.current_spec().fields)
    keys.emplace_back(table.schema, field.source, field.transform);
  return keys;
}

struct DataWriter::Output {
  Partition partition;
  int64_t number = 0;
  Destination destination{};       // where the table has FileGroups
  std::optional<size_t> listed{};  // the place of its one file among the results, if it was added as a destination
  std::mutex mutex{};
  std::unique_ptr<OpenFile> file{};

  bool is_log() const { return destination.kind == Destination::Kind::kLog; }
};

struct DataWriter::OpenFile {
  OpenFile(DataWriter& writer, const Output& output) : entries(output.is_log() ? nullptr : writer.indexes_.get()) {
    if (writer.groups_) {
      of_group.emplace(*writer.groups_, output.destination);
    } else {
      plain.emplace(writer.file_schema_, writer.store_,
                    writer.transaction_.new_file_path(*writer.table_, output.partition, writer.role_));
    }
  }

  void append(Group group) {
    entries.add(std::move(group.entries),
                plain ? plain->append(std::move(group.rows)) : of_group->append(std::move(group.rows)));
  }
  int64_t size_bytes() const { return plain ? plain->size_bytes() : of_group->size_bytes(); }

  // It is one of these two.
  std::optional<parquet::FileWriter> plain;
  std::optional<GroupFile> of_group;
  index::FileEntries entries;
};

DataWriter::DataWriter(ObjectStore& store, Transaction& transaction, std::shared_ptr<const TableMetadata> table,
                       FileRole role, const std::vector<Field>& extra_columns, int64_t lane_bytes)
    : store_(store),
      transaction_(transaction),
      table_(std::move(table)),
      role_(role),
      lane_bytes_(lane_bytes),
      wants_sorted_rows_(role == FileRole::kData && can_sort(*table_)) {
  std::vector<bool> is_stored(table_->schema.fields.size(), true);
  is_stored.insert(is_stored.end(), extra_columns.size(), !table_->layout.groups);
  for (const PartitionField& field : table_->current_spec().fields) {
    const std::optional<size_t> column = table_->schema.position_of(field.source);
    if (column && field.transform.kind == TransformKind::kIdentity)
      is_stored[*column] = table_->layout.stores_partition_columns;
  }
  Schema stored;
  const size_t own_columns = table_->schema.fields.size();
  for (size_t i = 0; i < is_stored.size(); ++i) {
    if (!is_stored[i]) continue;
    stored_columns_.push_back(i);
    stored.fields.push_back(i < own_columns ? table_->schema.fields[i] : extra_columns[i - own_columns]);
  }
  if (table_->layout.groups) groups_ = std::make_unique<GroupRows>(store, transaction, *table_, stored, extra_columns);
  file_schema_ = groups_ ? groups_->encoded_schema()
                         : parquet::make_file_schema(stored, {.compression = table_->layout.compression});
  if (role != FileRole::kData) return;
  std::vector<Field> fields = table_->schema.fields;
  fields.insert(fields.end(), extra_columns.begin(), extra_columns.end());
  if (groups_ && fields.back().id == destination_column().id) marked_schema_ = {fields};
  indexes_ = std::make_unique<index::Writer>(store, transaction, *table_, std::move(fields), lane_bytes / 8);
  if (!indexes_->has_indexes()) indexes_.reset();
}

DataWriter::~DataWriter() = default;

std::vector<KeyColumn> DataWriter::sort_keys() const {
  std::vector<KeyColumn> keys;
  if (!wants_sorted_rows_) return keys;
  for (const SortField& key : table_->sort_order) keys.emplace_back(table_->schema, key.source, key.transform);
  return keys;
}

std::vector<KeyColumn> DataWriter::output_keys() const {
  std::vector<KeyColumn> keys = partition_keys(*table_);
  if (marked_schema_) keys.emplace_back(*marked_schema_, destination_column().id, Transform{});
  return keys;
}

DataWriter::Output& DataWriter::new_output(const std::string& name, Partition partition) {
  std::unique_ptr<Output>& output = outputs_[name];
  output = std::make_unique<Output>(std::move(partition), std::ssize(numbered_outputs_));
  return *numbered_outputs_.emplace_back(output.get());
}

void DataWriter::add_destination(Destination destination, std::span<const int64_t> marks) {
  const std::scoped_lock lock(mutex_);
  Output& output = new_output("destination " + std::to_string(files_.size()), destination.slice.partition);
  output.destination = std::move(destination);
  output.listed = files_.size();
  files_.emplace_back();
  for (const int64_t mark : marks) destinations_[mark] = &output;
}

void DataWriter::append_deletes(int64_t mark, std::span<const std::string> keys) {
  Output& output = *destinations_.at(mark);
  const std::scoped_lock lock(output.mutex);
  file_of(output).of_group->append_deletes(keys);
}

DataWriter::Output& DataWriter::output_for(Partition partition, const std::string& label) {
  const std::scoped_lock lock(mutex_);
  if (!marked_schema_ && !numbered_outputs_.empty() && numbered_outputs_.front()->listed)
    return *numbered_outputs_.front();
  const GroupPlace place =
      groups_ && !place_ ? table_->layout.groups->place_of(partition) : place_.value_or(GroupPlace{});
  const std::string name = label + " of " + (groups_ ? place.folder : partition.identity());
  if (const auto known = outputs_.find(name); known != outputs_.end()) return *known->second;
  Output& output = new_output(name, std::move(partition));
  output.destination = {.folder = place.folder, .slice = {.partition = place.partition}};
  return output;
}

int64_t DataWriter::add_output(const Partition& partition) {
  return output_for(partition, std::to_string(numbered_outputs_.size())).number;
}

void DataWriter::end_files() {
  write_runs_below(std::numeric_limits<uint64_t>::max());
  for (Output* output : numbered_outputs_) {
    if (output->file) close(*output, 0);
  }
}

DataWriter::Output& DataWriter::output_numbered(int64_t number) {
  const std::scoped_lock lock(mutex_);
  return *numbered_outputs_.at(static_cast<size_t>(number));
}

bool DataWriter::encode(Encoder& encoder, const RowBatch& batch, std::span<const uint32_t> rows) const {
  RowBatch stored{.rows = rows.size()};
  std::vector<std::vector<uint32_t>> selections;
  const auto column_at = [&](size_t column) {
    ColumnView view = batch.columns[column];
    if (rows.size() == batch.rows) return view;
    if (view.selection != nullptr) {
      std::vector<uint32_t>& slots = selections.emplace_back(rows.begin(), rows.end());
      for (uint32_t& slot : slots) slot = view.selection[slot];
    }
    view.selection = view.selection != nullptr ? selections.back().data() : rows.data();
    return view;
  };
  for (const size_t column : stored_columns_) stored.columns.push_back(column_at(column));
  groups_ ? groups_->encode(encoder.rows, std::move(stored), column_at) : encoder.rows.append(stored);
  encoder.entries.append(batch, rows);
  const int64_t most_bytes = std::min(kRowGroupBytes, table_->layout.target_file_bytes / kRowGroupsPerFile);
  const int64_t most_rows = indexes_ ? index::kIndexedRowGroupRows : kRowGroupRows;
  return encoder.rows.rows() >= most_rows || encoder.rows.buffered_bytes() >= most_bytes;
}

void DataWriter::hold(uint64_t run, RunStart start) {
  const std::scoped_lock lock(runs_mutex_);
  held_runs_.emplace(run, std::move(start));
}

void DataWriter::write_runs_below(uint64_t run) {
  const std::scoped_lock lock(runs_mutex_);
  while (!held_runs_.empty() && held_runs_.begin()->first < run) {
    RunStart start = std::move(held_runs_.extract(held_runs_.begin()).mapped());
    for (Group& group : start.groups) write(*start.output, std::move(group));
    if (start.ends_partition) close(*start.output, 0);
  }
}

DataWriter::OpenFile& DataWriter::file_of(Output& output) {
  if (!output.file) output.file = std::make_unique<OpenFile>(*this, output);
  return *output.file;
}

void DataWriter::write(Output& output, Group group) {
  {
    const std::scoped_lock lock(output.mutex);
    file_of(output).append(std::move(group));
  }
  close(output, table_->layout.target_file_bytes);
}

void DataWriter::close(Output& output, int64_t at_least_bytes) {
  std::unique_ptr<OpenFile> file;
  {
    const std::scoped_lock lock(output.mutex);
    if (output.listed || !output.file || output.file->size_bytes() < at_least_bytes) return;
    file = std::move(output.file);
  }
  finish_soon(std::move(file), output);
}

void DataWriter::finish_soon(std::unique_ptr<OpenFile> file, const Output& output) {
  auto task = std::async(std::launch::async, [this, &output, file = std::move(file)]() mutable {
    finish_file(*std::exchange(file, nullptr), output);
  });
  std::future<void> oldest;
  {
    const std::scoped_lock lock(mutex_);
    finishing_.push_back(std::move(task));
    if (finishing_.size() < kFilesFinishedAtOnce) return;
    oldest = std::move(finishing_.front());
    finishing_.pop_front();
  }
  oldest.get();
}

void DataWriter::finish_file(OpenFile& file, const Output& output) {
  FileSlice finished =
      file.plain ? FileSlice{.base = file.plain->finish(), .partition = output.partition} : file.of_group->finish();
  finished.is_sorted = wants_sorted_rows_ && !output.is_log();
  file.entries.finish(finished.base);
  const std::scoped_lock lock(mutex_);
  (output.listed ? files_[*output.listed] : files_.emplace_back()) = std::move(finished);
}

std::vector<FileSlice> DataWriter::finish() {
  write_runs_below(std::numeric_limits<uint64_t>::max());
  // The last file is finished here, so that a small write starts no thread.
  Output* last = nullptr;
  for (Output* output : numbered_outputs_) {
    if (output->listed) file_of(*output);
    if (!output->file) continue;
    if (last != nullptr) finish_soon(std::move(last->file), *last);
    last = output;
  }
  if (last != nullptr) finish_file(*std::exchange(last->file, nullptr), *last);
  for (std::future<void>& task : std::exchange(finishing_, {})) task.get();
  return std::move(files_);
}

DataWriter::Lane::Lane(DataWriter& writer) : writer_(writer), partitions_(writer.output_keys()) {}

DataWriter::Output& DataWriter::Lane::output_of(const RowBatch& batch, std::span<const uint32_t> group) {
  if (outputs_.size() > kMostRememberedPartitions) outputs_.clear();
  Output*& output = outputs_[partitions_.key_of(group.front())];
  if (output != nullptr) return *output;
  const TableMetadata& table = *writer_.table_;
  Partition partition{.spec_id = table.current_spec().id, .values = partitions_.values_of(batch, group.front())};
  if (writer_.marked_schema_) {
    const auto destination = writer_.destinations_.find(std::get<int64_t>(partition.values.back()));
    if (destination != writer_.destinations_.end()) return *(output = destination->second);
    partition.values.pop_back();
  }
  // The encoder, which checks the other columns, may not see these.
  for (size_t i = 0; i < partition.values.size(); ++i) {
    const PartitionField& field = table.current_spec().fields[i];
    const std::optional<size_t> column = table.schema.position_of(field.source);
    if (!column || table.schema.fields[*column].nullable || batch.columns[*column].is_valid(group.front())) continue;
    fail(ErrorKind::kInvalid, "Column \"{}\" is NOT NULL, but a row has NULL in it. Give it a value",
         table.schema.fields[*column].name);
  }
  output = &writer_.output_for(std::move(partition));
  return *output;
}

void DataWriter::Lane::append(const RowBatch& batch, Deferred& deferred) {
  const auto& groups = partitions_.group(batch);
  // A batch of one partition suggests rows that come partition by partition, so that the older ones are done with.
  const bool may_defer = groups.size() > 1;
  for (const std::span<const uint32_t> rows : groups) {
    Output& output = output_of(batch, rows);
    if (!buffers_.contains(output.number) && buffers_.size() >= kMostOpenPartitions) {
      if (may_defer) {
        deferred.rows.insert(deferred.rows.end(), rows.begin(), rows.end());
        deferred.partitions.resize(deferred.rows.size(), output.number);
        continue;
      }
      close_least_recent();
    }
    encode(output, batch, rows);
  }
  keep_within_budget();
}

void DataWriter::Lane::number_partitions(const RowBatch& batch, int64_t* numbers) {
  for (const std::span<const uint32_t> rows : partitions_.group(batch)) {
    const int64_t number = output_of(batch, rows).number;
    for (const uint32_t row : rows) numbers[row] = number;
  }
}

void DataWriter::Lane::encode(Output& output, const RowBatch& batch, std::span<const uint32_t> rows) {
  Buffer& buffer = buffers_[output.number];
  if (!buffer.encoder) buffer = {.output = &output, .encoder = std::make_unique<Encoder>(writer_, !output.is_log())};
  buffer.last_use = ++uses_;
  if (writer_.encode(*buffer.encoder, batch, rows)) {
    flush(buffer);
    buffer.was_cut = true;
  }
}

void DataWriter::Lane::flush(Buffer& buffer) {
  if (buffer.encoder->rows.rows() > 0) writer_.write(*buffer.output, buffer.encoder->finish());
}

void DataWriter::Lane::close_least_recent() {
  const auto oldest = std::ranges::min_element(buffers_, {}, [](const auto& entry) { return entry.second.last_use; });
  flush(oldest->second);
  writer_.close(*oldest->second.output, 0);
  buffers_.erase(oldest);
}

void DataWriter::Lane::keep_within_budget() {
  const auto bytes_of = [](const auto& entry) { return entry.second.encoder->buffered_bytes(); };
  int64_t total = 0;
  for (const auto& entry : buffers_) total += bytes_of(entry);
  while (total > writer_.lane_bytes_) {
    const auto largest = std::ranges::max_element(buffers_, {}, bytes_of);
    total -= bytes_of(*largest);
    flush(largest->second);
    buffers_.erase(largest);
  }
}

void DataWriter::Lane::end_run() {
  // In a partitioned table, a run holds too few rows of each partition.
  if (buffers_.size() != 1) return;
  Buffer& buffer = buffers_.begin()->second;
  if (std::exchange(buffer.was_cut, false) || buffer.encoder->rows.rows() >= kSmallestRowGroupWorthEnding)
    flush(buffer);
}

void DataWriter::Lane::finish() {
  for (auto& [number, buffer] : buffers_) flush(buffer);
  buffers_.clear();
}

DataWriter::SortedLane::SortedLane(DataWriter& writer) : writer_(writer), encoder_(writer) {}

void DataWriter::SortedLane::start_run(uint64_t number, uint64_t lowest_open) {
  finish();
  writer_.write_runs_below(lowest_open);
  run_ = number;
  start_.emplace();
}

void DataWriter::SortedLane::append(const RowBatch& batch, const int64_t* partitions) {
  for (size_t begin = 0; begin < batch.rows; begin += rows_.size()) {
    const int64_t number = partitions[begin];
    if (output_ == nullptr || output_->number != number) {
      if (output_ != nullptr) end_partition();
      output_ = &writer_.output_numbered(number);
      if (start_) start_->output = output_;
    }
    const int64_t* first = partitions + begin;
    rows_.resize(static_cast<size_t>(std::upper_bound(first, partitions + batch.rows, number) - first));
    std::iota(rows_.begin(), rows_.end(), static_cast<uint32_t>(begin));
    if (writer_.encode(encoder_, batch, rows_)) flush();
  }
}

void DataWriter::SortedLane::flush() {
  if (encoder_.rows.rows() == 0) return;
  if (start_) {
    start_->groups.push_back(encoder_.finish());
  } else {
    writer_.write(*output_, encoder_.finish());
  }
}

void DataWriter::SortedLane::end_partition() {
  flush();
  if (!start_) return writer_.close(*output_, 0);
  start_->ends_partition = true;
  writer_.hold(run_, std::move(*start_));
  start_.reset();
}

void DataWriter::SortedLane::finish() {
  flush();
  if (start_ && output_ != nullptr) writer_.hold(run_, std::move(*start_));
  start_.reset();
  output_ = nullptr;
}

}  // namespace lakelet
