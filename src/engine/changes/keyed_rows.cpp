#include "engine/changes/keyed_rows.h"

#include "engine/changes/dead_rows.h"
#include "engine/index/lookup.h"
#include "engine/scan/log_records.h"
#include "engine/types.h"
#include "engine/workspace.h"
#include "model/file_groups.h"
#include "model/parallel.h"
#include "model/parse_number.h"
#include "table/index/paths.h"
#include "table/index/reader.h"
#include "table/index/values.h"

namespace lakelet::engine {
namespace {

constexpr size_t kMostKeys = 250'000;
constexpr int64_t kMostNewLogBytes = int64_t{64} << 20;

std::string_view view_of(const duckdb::string_t& text) { return {text.GetData(), text.GetSize()}; }

size_t hash_of(std::string_view key) { return std::hash<std::string_view>()(key); }

std::optional<Scalar> value_of(std::string_view text, const Type& type) {
  if (type.kind == TypeKind::kString) return std::string(text);
  if (type.kind == TypeKind::kInt64 || type.is_timestamp()) return parse_integer(text);
  duckdb::Value value{std::string(text)};
  return value.DefaultTryCastAs(to_duckdb(type), true) && !value.IsNull() ? to_scalar(value, type) : std::nullopt;
}

// The values that are spelled as these record keys, or nullopt if some cannot be told.
std::optional<BatchBuilder> values_of_keys(const ChangeFeed& feed, const TableMetadata& table, const Schema& columns,
                                           const std::vector<std::string_view>& keys) {
  BatchBuilder values(columns);
  for (const std::string_view key : keys) {
    const std::vector<std::string_view> parts = feed.split_key(columns, key);
    if (parts.empty()) return std::nullopt;
    for (size_t i = 0; i < parts.size(); ++i) {
      const std::optional<Scalar> value = value_of(parts[i], columns.fields[i].type);
      if (!value) return std::nullopt;
      values.column(i).append(*value);
    }
    values.end_row();
  }
  ColumnBuilder spelled({.kind = TypeKind::kString});
  table.layout.groups->spell_keys(values.batch().columns, keys.size(), true, spelled);
  const ColumnView texts = spelled.view();
  for (size_t row = 0; row < keys.size(); ++row) {
    if (texts.value<StringRef>(row).view() != keys[row]) return std::nullopt;
  }
  return values;
}

}  // namespace

std::vector<Field> KeyedRows::read_log_keys(const FileSlice& slice, const TableMetadata& metadata,
                                            const std::function<void(std::string_view, size_t)>& visit) const {
  if (slice.logs.empty()) return {};
  const std::shared_ptr<SliceLogs> logs = table_.log()->open_logs(slice, metadata);
  if (logs->blocks().empty()) return {};
  ColumnList columns;
  columns.add_stored(logs->rule().key);
  const LogRecords records(context_, *logs, logs->rule().key, columns, metadata, "table " + table_.label());
  for (duckdb::DataChunk& heads : records.heads.Chunks()) {
    const auto* keys = duckdb::FlatVector::GetData<duckdb::string_t>(heads.data[LogRecords::kKey]);
    const auto* blocks = duckdb::FlatVector::GetData<uint32_t>(heads.data[LogRecords::kBlock]);
    for (duckdb::idx_t row = 0; row < heads.size(); ++row) visit(view_of(keys[row]), blocks[row]);
  }
  return logs->rule().key;
}

bool KeyedRows::read_new_keys(const FileChange& change, const FeedCommit& commit, Keys& keys,
                              std::vector<Field>& key) const {
  FileSlice newer = *change.after;
  size_t old_blocks = 0;
  if (change.has_separate_logs) {
    std::unordered_set<std::string_view> old;
    for (const DataFile& log : change.before->logs) old.insert(log.path);
    if (std::erase_if(newer.logs, [&](const DataFile& log) { return old.contains(log.path); }) != old.size())
      return false;
    int64_t bytes = 0;
    for (const DataFile& log : newer.logs) bytes += log.size_bytes;
    if (bytes > kMostNewLogBytes) return false;
  } else if (!change.before->logs.empty()) {
    const auto before = table_.log()->open_logs(*change.before, *commit.before);
    const auto after = table_.log()->open_logs(newer, *commit.after);
    const auto is_same = [](const LogBlock& a, const LogBlock& b) { return a.path == b.path && a.offset == b.offset; };
    if (std::ranges::mismatch(before->blocks(), after->blocks(), is_same).in1 != before->blocks().end()) return false;
    old_blocks = before->blocks().size();
  }
  key = read_log_keys(newer, *commit.after, [&](std::string_view text, size_t block) {
    if (block >= old_blocks && keys.size() <= kMostKeys) keys.emplace(text);
  });
  return true;
}

void KeyedRows::leave_out_other_logs(FileSlice& slice, const TableMetadata& metadata,
                                     const std::vector<size_t>& hashes) {
  std::vector<DataFile> kept;
  for (const DataFile& log : std::exchange(slice.logs, {})) {
    const auto [entry, is_new] = hashes_by_log_.try_emplace(log.path);
    std::vector<size_t>& held = entry->second;
    if (is_new) {
      slice.logs = {log};
      read_log_keys(slice, metadata, [&](std::string_view key, size_t) { held.push_back(hash_of(key)); });
      std::ranges::sort(held);
    }
    const auto& [few, many] = hashes.size() < held.size() ? std::pair(std::span(hashes), std::span<const size_t>(held))
                                                          : std::pair(std::span<const size_t>(held), std::span(hashes));
    if (std::ranges::any_of(few, [&](size_t hash) { return std::ranges::binary_search(many, hash); }))
      kept.push_back(log);
  }
  slice.logs = std::move(kept);
}

// A row of the logs has the position of the row that it replaces, or else one that follows from its first record.
void KeyedRows::mark(FileSlice& slice, const std::shared_ptr<const TableMetadata>& metadata, const Keys& keys,
                     const std::vector<Field>& key) {
  const auto marks = std::make_shared<PositionSet>();
  slice.pending_deletes = marks;
  std::vector<int64_t> records;
  int64_t number = 0;
  read_log_keys(slice, *metadata, [&](std::string_view text, size_t) {
    if (keys.contains(std::string(text))) records.push_back(number);
    ++number;
  });
  if (slice.base.path.empty() || keys.empty()) {
    for (const int64_t record : records) marks->add(record);
    return;
  }
  Search& search = searches_[slice.base.path];
  // Keys of one type are spelled alike, so a search takes those of one schema.
  if (search.metadata && search.key != key) {
    finish();
    return mark(slice, metadata, keys, key);
  }
  search.base = slice.base;
  search.metadata = metadata;
  search.key = key;
  search.records.emplace_back(marks, std::move(records));
  for (const std::string& text : keys) search.marks_by_key[text].push_back(marks.get());
  waiting_keys_ += keys.size();
  if (waiting_keys_ > 2 * kMostKeys) finish();
}

bool KeyedRows::narrow(FileChange& change, const FeedCommit& commit) {
  if (!change.before || !change.after || !commit.after->layout.groups) return false;
  Keys keys;
  std::vector<Field> key;
  if (change.keys) {
    keys.insert(change.keys->begin(), change.keys->end());
    key = {meta_column(*commit.after, MetaColumn::kRecordKey)};
  } else if (change.before->base.path != change.after->base.path || !read_new_keys(change, commit, keys, key)) {
    return false;
  }
  if (keys.size() > kMostKeys) return false;
  std::vector<size_t> hashes;
  for (const std::string& text : keys) hashes.push_back(hash_of(text));
  std::ranges::sort(hashes);
  for (FileSlice* slice : {&*change.before, &*change.after}) {
    if (change.has_separate_logs) leave_out_other_logs(*slice, *commit.after, hashes);
    mark(*slice, commit.after, keys, key);
  }
  return true;
}

std::optional<int64_t> KeyedRows::search_index(const Search& search) const {
  const TableMetadata& table = *search.metadata;
  const GroupRules& rules = table.layout.groups->rules();
  const std::vector<index::Definition> indexes = index::stored_indexes(table);
  if (indexes.empty() || !indexes.front().is_primary || !rules.knows_stored_keys || rules.key.empty() ||
      search.key != std::vector{meta_column(table, MetaColumn::kRecordKey)} || !index::is_indexable(search.base)) {
    return std::nullopt;
  }
  const index::Definition& index = indexes.front();
  Schema columns;
  for (const FieldId id : rules.key) columns.fields.push_back(*table.schema.find(id));
  std::vector<std::string_view> keys;
  for (const auto& [key, marks] : search.marks_by_key) keys.push_back(key);
  const std::optional<BatchBuilder> values = values_of_keys(*table_.log()->change_feed(), table, columns, keys);
  if (!values) return std::nullopt;
  const RowBatch batch = values->batch();
  std::vector<const ColumnView*> indexed;
  for (const Field& column : index.columns) {
    const std::optional<size_t> place = columns.position_of(column.id);
    if (!place) return std::nullopt;
    indexed.push_back(&batch.columns[*place]);
  }

  index::ValueEncoder encoder(index.columns, index::ValueEncoder::Purpose::kKey);
  index::SoughtKeys sought;
  std::unordered_map<std::string, std::vector<PositionSet*>> marks_by_bytes;
  size_t row = 0;
  for (const auto& [key, marks] : search.marks_by_key) {
    const std::string_view bytes = encoder.encode(indexed, row++);
    sought.add(bytes);
    std::ranges::copy(marks, std::back_inserter(marks_by_bytes[std::string(bytes)]));
  }
  sought.seal();
  const index::Found found = index::search(*Workspace::of(context_).database().services().store, index_cache(context_),
                                           {table_.log()->location(), search.base, index}, sought, 4 * kMostKeys);
  if (found.outcome != index::Found::Outcome::kFound) return std::nullopt;
  for (const index::Found::Row& match : found.rows) {
    for (PositionSet* marks : marks_by_bytes[std::string(sought.bytes_of(sought.keys()[match.key]))])
      marks->add(match.position);
  }
  return found.file_rows;
}

int64_t KeyedRows::search_file(const Search& search) const {
  std::unordered_map<std::string_view, const std::vector<PositionSet*>*> wanted;
  for (const auto& [key, marks] : search.marks_by_key) wanted.emplace(key, &marks);
  try {
    ObjectStore& store = *Workspace::of(context_).database().services().store;
    ColumnList columns;
    const std::vector<size_t> places = columns.add_stored(search.key);
    const ListedColumns file(open_column_file(context_, store, search.base, *search.metadata), columns);
    for (size_t part = 0; part < file.parts(); ++part) {
      file.read(context_, part, [&](duckdb::DataChunk& rows) {
        const RowBytes keys = RowBytes::of_keys(rows, places);
        rows.data.back().Flatten(rows.size());
        const auto* positions = duckdb::FlatVector::GetData<int64_t>(rows.data.back());
        for (duckdb::idx_t row = 0; row < rows.size(); ++row) {
          const auto found = wanted.find(view_of(keys[row]));
          if (found == wanted.end()) continue;
          for (PositionSet* marks : *found->second) marks->add(positions[row]);
        }
      });
    }
    return file.rows();
  } catch (...) {
    rethrow_for_file("table " + table_.label(), search.base.path);
  }
}

void KeyedRows::finish() {
  if (searches_.empty()) return;
  std::vector<const Search*> searches;
  for (const auto& [path, search] : searches_) searches.push_back(&search);
  start_index_search(context_);
  for_each_in_parallel(searches.size(), threads_for_files(context_, table_, searches.size()), [&](size_t i) {
    const std::optional<int64_t> indexed_rows = search_index(*searches[i]);
    const int64_t base_rows = indexed_rows ? *indexed_rows : search_file(*searches[i]);
    for (const auto& [marks, records] : searches[i]->records) {
      for (const int64_t record : records) marks->add(base_rows + record);
    }
  });
  searches_.clear();
  waiting_keys_ = 0;
}

}  // namespace lakelet::engine
