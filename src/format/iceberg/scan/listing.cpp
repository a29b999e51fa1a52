#include "format/iceberg/scan/listing.h"

#include <algorithm>
#include <map>
#include <thread>
#include <unordered_map>

#include "format/iceberg/metadata/values.h"
#include "format/iceberg/scan/position_deletes.h"
#include "model/parallel.h"
#include "model/partition_range.h"
#include "model/pruning.h"

namespace lakelet::iceberg {
namespace {

// Manifests are filtered in batches of about this many entries, so that they need not all be in memory.
constexpr int64_t kEntriesInABatch = 100'000;
constexpr size_t kEntriesWorthAThread = 20'000;
constexpr int64_t kBytesToOpenAFile = 32 * 1024;

PartitionRange to_range(const PartitionSummary& summary, const Type& type) {
  PartitionRange range{.may_have_null = summary.contains_null, .may_have_nan = summary.contains_nan != false};
  if (!summary.lower && !summary.upper) {
    // That says that all are NULL or NaN, unless the writer kept no bounds at all.
    range.may_have_others = !summary.contains_null && summary.contains_nan != true;
  } else if (summary.lower && summary.upper && (type.kind != TypeKind::kUuid || summary.lower == summary.upper)) {
    // Java orders UUIDs as signed numbers.
    range.lower = value_from_bytes(*summary.lower, type).value_or(Scalar{});
    range.upper = value_from_bytes(*summary.upper, type).value_or(Scalar{});
  }
  return range;
}

class ManifestPruner {
 public:
  ManifestPruner(const Predicate& filter, const TableMetadata& table, const Definition& definition)
      : pruner_(filter, table), definition_(definition), is_trivial_(filter.kind == Predicate::Kind::kTrue) {}

  bool might_match(const ManifestFile& manifest) {
    if (is_trivial_) return true;
    const auto [types, is_new] = types_by_spec_.try_emplace(manifest.spec_id);
    if (is_new) {
      for (const SpecField& field : definition_.spec(manifest.spec_id).fields)
        types->second.push_back(definition_.partition_type(field));
    }
    ranges_.clear();
    if (manifest.partitions && manifest.partitions->size() == types->second.size()) {
      for (const std::optional<Type>& type : types->second)
        ranges_.push_back(type ? to_range((*manifest.partitions)[ranges_.size()], *type) : PartitionRange{});
    }
    return pruner_.might_match(manifest.spec_id, ranges_);
  }

 private:
  RangePruner pruner_;
  const Definition& definition_;
  bool is_trivial_;
  std::map<int32_t, std::vector<std::optional<Type>>> types_by_spec_;
  std::vector<PartitionRange> ranges_;
};

std::optional<int64_t> rows_of(const ContentFile& file) {
  return file.record_count >= 0 ? std::optional(file.record_count) : std::nullopt;
}

int64_t live_files_in(const ManifestFile& manifest) {
  return manifest.added_files.value_or(0) + manifest.existing_files.value_or(0);
}

Matches filter_entries(const ManifestPtr& manifest, const Pruner& pruner, const Schema& schema) {
  Matches matches;
  const ContentFile* file = nullptr;
  const Field* field = nullptr;
  std::optional<ColumnStatistics> statistics;
  const std::function<const ColumnStatistics*(FieldId)> statistics_of = [&](FieldId id) {
    if (field == nullptr || field->id != id) field = schema.find(id);
    statistics = file->metrics.statistics(*field);
    return statistics ? &*statistics : nullptr;
  };
  for (const ManifestEntry& entry : manifest->entries) {
    if (!entry.is_live()) continue;
    file = &entry.file;
    if (pruner.evaluate(file->partition, rows_of(*file), statistics_of) == Match::kNone) {
      ++matches.skipped;
    } else {
      matches.files.push_back({manifest, &entry});
    }
  }
  return matches;
}

// An entry keeps its whole manifest in memory, so a few of one are better copied.
void detach_if_few(std::vector<EntryRef>& files) {
  if (files.empty() || 2 * files.size() > files.front().manifest->entries.size()) return;
  const auto excerpt = std::make_shared<Manifest>(Manifest{.listed = files.front().manifest->listed});
  excerpt->entries.reserve(files.size());
  for (EntryRef& file : files) {
    const ManifestEntry& copy = excerpt->entries.emplace_back(*file.entry);
    file = {excerpt, &copy};
  }
}

void add_matches(const IcebergSnapshot& snapshot, std::span<const ManifestFile* const> batch, const Pruner& pruner,
                 bool saves_memory, Matches& all) {
  const std::vector<ManifestPtr> manifests = snapshot.table().manifests(*snapshot.state(), batch);
  const auto metadata = snapshot.metadata();
  size_t entries = 0;
  for (const ManifestPtr& manifest : manifests) entries += manifest->entries.size();
  std::vector<Matches> matches(manifests.size());
  for_each_in_parallel(manifests.size(),
                       std::min<size_t>(entries / kEntriesWorthAThread, std::thread::hardware_concurrency()),
                       [&](size_t i) { matches[i] = filter_entries(manifests[i], pruner, metadata->schema); });
  for (Matches& some : matches) {
    if (saves_memory) detach_if_few(some.files);
    std::ranges::move(some.files, std::back_inserter(all.files));
    all.skipped += some.skipped;
  }
}

MatchesPtr find_matches(const IcebergSnapshot& snapshot, const ManifestList& list, const Predicate& filter,
                        ManifestPruner& manifest_pruner) {
  if (MatchesPtr kept = snapshot.kept_matches(filter)) return kept;
  const auto matches = std::make_shared<Matches>();
  std::vector<const ManifestFile*> wanted;
  int64_t entries = 0;
  // Writers put the newest manifest first.
  for (auto manifest = list.rbegin(); manifest != list.rend(); ++manifest) {
    if (manifest->holds_deletes || !manifest->may_have_live_files()) continue;
    const bool might_match = manifest_pruner.might_match(*manifest);
    (might_match ? entries : matches->skipped) += live_files_in(*manifest);
    if (might_match) wanted.push_back(&*manifest);
  }

  const auto metadata = snapshot.metadata();
  const Pruner pruner(filter, *metadata);
  const bool is_large = entries > kEntriesInABatch;
  for (auto next = wanted.begin(); next != wanted.end();) {
    const auto first = next;
    for (int64_t batched = 0; next != wanted.end() && batched < kEntriesInABatch; ++next)
      batched += live_files_in(**next);
    add_matches(snapshot, {first, next}, pruner, is_large, *matches);
  }
  std::ranges::stable_sort(matches->files, {}, [](const EntryRef& file) { return file.entry->sequence_number; });
  if (is_large && std::ssize(matches->files) <= kEntriesInABatch) {
    matches->filter = filter;
    snapshot.keep(matches);
  }
  return matches;
}

using PositionsByFile = std::unordered_map<const ContentFile*, std::shared_ptr<const Table::DeletedPositions>>;

// Only its rows tell which data files a file of positions names, and how often it names a position twice.
PositionsByFile read_position_files(Table& table, const Paths& paths,
                                    const std::vector<std::shared_ptr<NativeFile>>& natives) {
  PositionsByFile positions;
  std::vector<PositionsByFile::value_type*> unread;
  for (const auto& native : natives) {
    for (const EntryRef& deletes : native->position_deletes) {
      if (deletes.entry->file.is_vector()) continue;
      const auto [slot, is_new] = positions.try_emplace(&deletes.entry->file);
      if (is_new) unread.push_back(&*slot);
    }
  }
  for_each_in_parallel(unread.size(), table.threads_for(unread.size(), std::ssize(unread) * kBytesToOpenAFile),
                       [&](size_t i) { unread[i]->second = table.deleted_positions(paths, *unread[i]->first); });
  return positions;
}

void attach_position_deletes(const PositionsByFile& positions, const Paths& paths, NativeFile& native,
                             FileSlice& slice) {
  for (EntryRef& deletes : std::exchange(native.position_deletes, {})) {
    const ContentFile& file = deletes.entry->file;
    int64_t cardinality = file.record_count;
    if (const auto read = positions.find(&file); read != positions.end()) {
      const auto own = read->second->find(native.data.entry->file.path);
      if (own == read->second->end()) continue;
      cardinality = own->second.size();
    }
    slice.position_deletes.push_back({file.identity(), paths.resolve(file.path), cardinality});
    native.position_deletes.push_back(std::move(deletes));
  }
}

}  // namespace

std::vector<EntryRef> live_entries(Table& table, const TableState& state, const ManifestList& list,
                                   const std::function<bool(const ManifestFile&)>& wants) {
  std::vector<const ManifestFile*> wanted;
  for (const ManifestFile& manifest : list) {
    if (manifest.may_have_live_files() && wants(manifest)) wanted.push_back(&manifest);
  }
  std::vector<EntryRef> entries;
  for (const ManifestPtr& manifest : table.manifests(state, wanted)) {
    for (const ManifestEntry& entry : manifest->entries) {
      if (entry.is_live()) entries.push_back({manifest, &entry});
    }
  }
  return entries;
}

std::vector<FileSlice> make_slices(Table& table, const TableState& state, const TableMetadata& metadata,
                                   std::span<const EntryRef> files, const DeleteIndex& deletes,
                                   std::span<const FieldId> statistics) {
  std::vector<std::shared_ptr<NativeFile>> natives;
  natives.reserve(files.size());
  for (const EntryRef& file : files) {
    NativeFile& native = *natives.emplace_back(std::make_shared<NativeFile>());
    native.data = file;
    native.position_deletes = deletes.position_deletes(*file.entry);
  }
  const PositionsByFile positions = read_position_files(table, state.paths, natives);

  std::vector<const Field*> fields;
  for (const FieldId id : statistics) {
    const Field* field = metadata.schema.find(id);
    if (field != nullptr && std::ranges::count(fields, field) == 0) fields.push_back(field);
  }
  const int32_t order = state.document->definition->default_sort_order_id;
  std::vector<FileSlice> slices;
  slices.reserve(files.size());
  for (std::shared_ptr<NativeFile>& native : natives) {
    const ManifestEntry& entry = *native->data.entry;
    FileSlice& slice = slices.emplace_back(FileSlice{.base = to_data_file(state.paths, entry.file),
                                                     .partition = entry.file.partition,
                                                     .sequence_number = entry.sequence_number,
                                                     .first_row_id = entry.file.first_row_id,
                                                     .is_sorted = order != 0 && entry.file.sort_order_id == order,
                                                     .equality_deletes = deletes.equality_deletes(entry)});
    for (const Field* field : fields) {
      if (auto known = entry.file.metrics.statistics(*field))
        slice.base.statistics.columns.emplace_back(field->id, std::move(*known));
    }
    attach_position_deletes(positions, state.paths, *native, slice);
    slice.native = std::move(native);
  }
  return slices;
}

FileListing list_files(const IcebergSnapshot& snapshot, const FileQuery& query) {
  const TableState& state = *snapshot.state();
  const auto metadata = snapshot.metadata();
  const ManifestListPtr list = snapshot.manifest_list();
  ManifestPruner manifest_pruner(query.filter, *metadata, *state.document->definition);
  const MatchesPtr found = find_matches(snapshot, *list, query.filter, manifest_pruner);
  const Matches& matches = *found;
  if (matches.files.empty()) return {.skipped = matches.skipped};

  // A slice may be rewritten whole, so its deletes are pruned by partition and age, but never by the filter's values.
  const int64_t oldest = matches.files.front().entry->sequence_number;
  const DeleteIndex deletes(
      state, *metadata, live_entries(snapshot.table(), state, *list, [&](const ManifestFile& manifest) {
        return manifest.holds_deletes && manifest.sequence_number >= oldest && manifest_pruner.might_match(manifest);
      }));
  std::vector<FieldId> statistics = query.filter.fields();
  statistics.insert(statistics.end(), query.statistics.begin(), query.statistics.end());
  return {.files = make_slices(snapshot.table(), state, *metadata, matches.files, deletes, statistics),
          .skipped = matches.skipped};
}

}  // namespace lakelet::iceberg
