#include "engine/distributed/messages.h"

#include <xxhash.h>

#include <cstring>
#include <type_traits>
#include <unordered_map>

#include "codec/avro/decoder.h"
#include "codec/avro/encoder.h"
#include "model/error.h"
#include "model/file_groups.h"

namespace lakelet::engine::distributed {
namespace {

// A message is this, the version, its kind, its fields in Avro's binary encoding, and a hash of all that.
constexpr std::string_view kMagic = "LKLT";
constexpr char kVersion = 1;
constexpr size_t kHeaderBytes = kMagic.size() + 2;
constexpr int kMostDepth = 500;

template <typename Message>
constexpr std::pair<char, const char*> kKind{};
template <>
constexpr std::pair kKind<ScanTask>{'s', "a task of a scan"};
template <>
constexpr std::pair kKind<JobDescription>{'j', "the description of a job"};
template <>
constexpr std::pair kKind<JobTask>{'t', "a task of a job"};
template <>
constexpr std::pair kKind<Report>{'r', "a worker's report"};
template <>
constexpr std::pair kKind<WrittenFiles>{'w', "a list of written files"};

// Reads or writes, so that each type lists its fields once. Writing changes no value.
class Wire {
 public:
  explicit Wire(std::string& out) : out_(std::in_place, out) {}
  explicit Wire(std::string_view in) : in_(std::in_place, in) {}

  template <typename... Values>
  void operator()(Values&... values) {
    (carry(values), ...);
  }

 private:
  template <typename T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  void carry(T& value) {
    if (out_) return out_->write_long(static_cast<int64_t>(value));
    value = static_cast<T>(in_->read_long());
  }
  void carry(std::string& value) {
    if (out_) return out_->write_bytes(value);
    value = in_->read_bytes();
  }
  template <typename T>
  void carry_raw(T& value) {
    if (out_) return out_->write_fixed({reinterpret_cast<const char*>(&value), sizeof value});
    std::memcpy(&value, in_->read_fixed(sizeof value).data(), sizeof value);
  }
  size_t carry_count(size_t count) {
    carry(count);
    if (in_ && count > in_->remaining()) avro::Decoder::damaged("a list runs past the end");
    return count;
  }
  bool carry_flag(bool flag) {
    carry(flag);
    return flag;
  }

  template <typename T>
  void carry(std::optional<T>& value) {
    if (carry_flag(value.has_value())) carry(in_ ? value.emplace() : *value);
  }
  template <typename T>
  void carry(std::vector<T>& values) {
    if (++depth_ > kMostDepth) avro::Decoder::damaged("it is nested too deeply");
    const size_t count = carry_count(values.size());
    for (size_t i = 0; i < count; ++i) carry(in_ ? values.emplace_back() : values[i]);
    --depth_;
  }
  template <typename First, typename Second>
  void carry(std::pair<First, Second>& pair) {
    (*this)(pair.first, pair.second);
  }
  void carry(Properties& map) {
    std::vector<std::pair<std::string, std::string>> entries(map.begin(), map.end());
    carry(entries);
    if (in_) map.insert(entries.begin(), entries.end());
  }

  template <typename T>
  T& alternative(Scalar& value) {
    return in_ ? value.emplace<T>() : std::get<T>(value);
  }
  void carry(Scalar& value) {
    size_t index = value.index();
    carry(index);
    switch (index) {
      case 0:
        return;
      case 1:
        return carry(alternative<bool>(value));
      case 2:
        return carry(alternative<int64_t>(value));
      case 3:
        return carry_raw(alternative<double>(value));
      case 4:
        return carry_raw(alternative<Int128>(value));
      default:
        return carry(alternative<std::string>(value));
    }
  }

  // The scan loads a file of deletes once for all the slices that share its object.
  void carry(std::shared_ptr<const EqualityDeletes>& deletes) {
    size_t number = out_ ? numbers_.try_emplace(deletes.get(), shared_.size()).first->second : 0;
    carry(number);
    if (number >= shared_.size()) {
      EqualityDeletes own = out_ ? *deletes : EqualityDeletes{};
      (*this)(own.file, own.fields, own.schema.fields);
      number = shared_.size();
      shared_.push_back(out_ ? nullptr : std::make_shared<const EqualityDeletes>(std::move(own)));
    }
    if (in_) deletes = shared_[number];
  }
  void carry(FileSlice& slice) {
    (*this)(slice.base, slice.partition.spec_id, slice.partition.values, slice.group, slice.sequence_number,
            slice.first_row_id, slice.is_sorted, slice.position_deletes, slice.equality_deletes, slice.logs);
    if (!carry_flag(pending_part(slice) != nullptr)) return;
    PendingSlice pending = out_ ? *pending_part(slice) : PendingSlice{};
    (*this)(pending.commit_time, pending.has_own_base, pending.rows);
    if (in_) slice.native = std::make_shared<PendingSlice>(std::move(pending));
  }
  void carry(DataFile& v) { (*this)(v.path, v.size_bytes, v.row_count, v.statistics.columns, v.encoding); }
  void carry(ColumnStatistics& v) {
    (*this)(v.lower, v.upper, v.bounds_are_exact, v.null_count, v.nan_count, v.stored_bytes);
  }
  void carry(StoredDeletes& v) { (*this)(v.id, v.path, v.cardinality); }
  void carry(RowCounts& v) { (*this)(v.inserted, v.updated, v.deleted, v.copied); }
  void carry(Predicate& v) { (*this)(v.kind, v.field, v.comparison, v.values, v.children); }

  void carry(Field& v) {
    (*this)(v.id, v.name, v.type.kind, v.type.precision, v.type.scale, v.type.children, v.nullable, v.stored_name,
            v.stored_id, v.mapped_names, v.comment, v.write_default, v.initial_default, v.generated_as, v.identity,
            v.native);
  }
  void carry(StoredExpression& v) { carry(v.spark_sql); }
  void carry(IdentityRule& v) { (*this)(v.start, v.step, v.high_water_mark, v.allows_explicit_values); }
  void carry(Transform& v) { (*this)(v.kind, v.width); }
  void carry(PartitionField& v) { (*this)(v.source, v.transform, v.name); }
  void carry(PartitionSpec& v) { (*this)(v.id, v.fields); }
  void carry(SortField& v) { (*this)(v.source, v.transform, v.descending, v.nulls_first); }
  void carry(CheckConstraint& v) { (*this)(v.name, v.condition, v.null_passes); }
  void carry(RowLineage& v) { (*this)(v.row_id, v.last_changed, v.is_selectable); }
  // overlay() has the same fields.
  void carry(TableMetadata& v) {
    if (in_) v.partition_specs.clear();
    (*this)(v.schema.fields, v.partition_specs, v.primary_key, v.ordering_field, v.sort_order, v.write_mode, v.checks,
            v.properties, v.layout.matching, v.layout.stores_partition_columns, v.layout.dropped_partition_sources,
            v.layout.meta_columns, v.layout.allows_loose_promotions, v.rules.row_lineage);
    if (v.partition_specs.empty()) avro::Decoder::damaged("a table has no partition spec");
  }

  void carry(TablePin& v) {
    (*this)(v.id, v.time_zone, v.name.catalog, v.name.space, v.name.name, v.label, v.location, v.format, v.version,
            v.table, v.filter);
  }
  void carry(ScanTask& v) { (*this)(v.pin, v.columns, v.filter, v.files); }
  void carry(JobDescription& v) {
    (*this)(v.pin, v.shared, v.mode, v.changes_metadata, v.key, v.routes, v.meets_stored_rows);
  }
  void carry(RewriteGroup& v) { (*this)(v.files, v.order.curve, v.order.keys); }
  void carry(JobTask& v) { (*this)(v.job, v.number, v.groups, v.where, v.columns, v.staged, v.stored); }
  void carry(StagedRows& v) { (*this)(v.columns, v.files, v.holders, v.links); }
  void carry(NewDeletes& v) { (*this)(v.file, v.row_count, v.positions); }
  void carry(Report& v) {
    (*this)(v.job, v.attempt, v.is_part, v.number, v.staged, v.rows, v.parameters, v.added, v.removed, v.new_deletes,
            v.read, v.change_files);
  }
  void carry(WrittenFiles& v) { carry(v.paths); }

  std::optional<avro::Encoder> out_;
  std::optional<avro::Decoder> in_;
  int depth_ = 0;
  std::unordered_map<const EqualityDeletes*, size_t> numbers_;
  std::vector<std::shared_ptr<const EqualityDeletes>> shared_;
};

std::string hash_of(std::string_view bytes) {
  const uint64_t hash = XXH3_64bits(bytes.data(), bytes.size());
  return {reinterpret_cast<const char*>(&hash), sizeof hash};
}

std::string_view body_of(std::string_view bytes, std::pair<char, const char*> kind) {
  if (bytes.size() < kHeaderBytes + sizeof(uint64_t) || !bytes.starts_with(kMagic) ||
      bytes[kMagic.size() + 1] != kind.first) {
    fail(ErrorKind::kInvalid, "These bytes are not {}. Pass them on as Lakelet gave them", kind.second);
  }
  if (bytes[kMagic.size()] != kVersion) {
    fail(ErrorKind::kUnsupported,
         "This is {} in encoding {}, and this Lakelet reads {}. Install one version on the driver and all workers",
         kind.second, static_cast<int>(bytes[kMagic.size()]), static_cast<int>(kVersion));
  }
  const std::string_view hashed = bytes.substr(0, bytes.size() - sizeof(uint64_t));
  if (!bytes.ends_with(hash_of(hashed)))
    fail(ErrorKind::kCorrupt, "The bytes of {} are damaged. Pass them on as Lakelet gave them", kind.second);
  return hashed.substr(kHeaderBytes);
}

}  // namespace

template <typename Message>
std::string encode(const Message& message) {
  std::string bytes(kMagic);
  bytes += {kVersion, kKind<Message>.first};
  Wire wire(bytes);
  wire(const_cast<Message&>(message));
  return bytes += hash_of(bytes);
}

template <typename Message>
Message decode(std::string_view bytes) {
  Message message;
  Wire wire(body_of(bytes, kKind<Message>));
  wire(message);
  return message;
}

template std::string encode(const ScanTask&);
template std::string encode(const JobDescription&);
template std::string encode(const JobTask&);
template std::string encode(const Report&);
template std::string encode(const WrittenFiles&);
template ScanTask decode(std::string_view);
template JobDescription decode(std::string_view);
template JobTask decode(std::string_view);
template Report decode(std::string_view);
template WrittenFiles decode(std::string_view);

void overlay(TableMetadata& table, const TableMetadata& sent) {
  table.schema = sent.schema;
  table.partition_specs = sent.partition_specs;
  table.primary_key = sent.primary_key;
  table.ordering_field = sent.ordering_field;
  table.sort_order = sent.sort_order;
  table.write_mode = sent.write_mode;
  table.checks = sent.checks;
  table.properties = sent.properties;
  table.layout.matching = sent.layout.matching;
  table.layout.stores_partition_columns = sent.layout.stores_partition_columns;
  table.layout.dropped_partition_sources = sent.layout.dropped_partition_sources;
  table.layout.meta_columns = sent.layout.meta_columns;
  table.layout.allows_loose_promotions = sent.layout.allows_loose_promotions;
  table.rules.row_lineage = sent.rules.row_lineage;
}

}  // namespace lakelet::engine::distributed
