#include "format/iceberg/served/updates.h"

#include <algorithm>
#include <set>

#include "format/iceberg/write/revision.h"
#include "model/text.h"

namespace lakelet::iceberg {
namespace {

constexpr int32_t kLastAdded = -1;
constexpr const char* kEncryptionKeys = "encryption-keys";
constexpr std::string_view kOperations[] = {"append", "replace", "overwrite", "delete"};

std::string text_at(json::Value object, std::string_view key) {
  return std::string(json::require<std::string_view>(object, key));
}

std::set<int64_t> numbers_at(json::Value object, std::string_view key) {
  std::set<int64_t> numbers;
  for (const json::Value item : json::require<simdjson::dom::array>(object, key)) numbers.insert(int64_t(item));
  return numbers;
}

// Java's readers refuse a member that is null.
std::string without_nulls(json::Value object) {
  JsonWriter out;
  write_members(out.begin_object(), members_besides(object, {}));
  return out.end_object().take();
}

// The schemas, the partition specs or the sort orders. The server numbers them, as Iceberg's own does.
template <typename Record>
struct Versions {
  std::vector<Record>& all;
  int32_t& current;
  std::string_view kind;
  std::optional<int32_t> last_added{};

  void add(Record record) {
    // The id 0 is that of the unsorted order.
    int32_t next_id = std::is_same_v<Record, OrderRecord> ? 1 : 0;
    for (const Record& other : all) {
      last_added = record.id = other.id;
      if (record == other) return;
      next_id = std::max(next_id, other.id + 1);
    }
    if constexpr (std::is_same_v<Record, OrderRecord>) next_id = record.fields.empty() ? 0 : next_id;
    last_added = record.id = next_id;
    all.push_back(std::move(record));
  }

  void choose(int32_t id) {
    current = id == kLastAdded ? last_added.value_or(id) : id;
    if (std::ranges::count(all, current, &Record::id) == 0) fail(ErrorKind::kInvalid, "There is no {} {}.", kind, id);
  }

  void remove(const std::set<int64_t>& ids) {
    if (ids.contains(current)) fail(ErrorKind::kInvalid, "The current {}, {}, cannot be removed.", kind, current);
    std::erase_if(all, [&](const Record& record) { return ids.contains(record.id); });
  }
};

class Updater {
 public:
  explicit Updater(Document& document)
      : document_(document),
        definition_(*document.definition),
        is_new_(definition_.schemas.empty()),
        head_before_(document.head_of(kMainBranch)) {}

  void apply(json::Value update) {
    const std::string action = text_at(update, "action");
    if (!edit_definition(action, update) && !edit_history(action, update))
      fail(ErrorKind::kInvalid, "The update '{}' is unknown.", action);
  }

  std::vector<SnapshotRecordPtr> finish() {
    if (definition_.schemas.empty()) fail(ErrorKind::kInvalid, "A new table needs a schema.");
    if (definition_.specs.empty()) definition_.specs.emplace_back();
    if (definition_.default_sort_order_id == 0) orders_.add({});
    if (definition_ != *document_.definition) {
      const Definition& before = *document_.definition;
      if (is_new_ || definition_.current_schema_id != before.current_schema_id ||
          definition_.default_spec_id != before.default_spec_id ||
          definition_.default_sort_order_id != before.default_sort_order_id)
        check_definition(definition_);
      document_.definition = std::make_shared<const Definition>(std::move(definition_));
    }
    log_head();
    return std::move(added_);
  }

 private:
  bool edit_definition(std::string_view action, json::Value update) {
    if (action == "assign-uuid") {
      assign_uuid(text_at(update, "uuid"));
    } else if (action == "upgrade-format-version") {
      upgrade(require_int32(update, "format-version"));
    } else if (action == "add-schema") {
      SchemaRecord schema = read_schema(json::require(update, "schema"));
      definition_.last_column_id =
          std::max({definition_.last_column_id, find_int32(update, "last-column-id").value_or(0),
                    static_cast<int32_t>(schema.schema.highest_id())});
      schemas_.add(std::move(schema));
    } else if (action == "set-current-schema") {
      schemas_.choose(require_int32(update, "schema-id"));
    } else if (action == "remove-schemas") {
      schemas_.remove(numbers_at(update, "schema-ids"));
    } else if (action == "add-spec") {
      add_spec(json::require(json::require(update, "spec"), "fields"));
    } else if (action == "set-default-spec") {
      specs_.choose(require_int32(update, "spec-id"));
    } else if (action == "remove-partition-specs") {
      specs_.remove(numbers_at(update, "spec-ids"));
    } else if (action == "add-sort-order") {
      orders_.add({.fields = read_order_fields(json::require(update, "sort-order"))});
    } else if (action == "set-default-sort-order") {
      orders_.choose(require_int32(update, "sort-order-id"));
    } else if (action == "set-location") {
      definition_.location = text_at(update, "location");
      definition_.location.erase(definition_.location.find_last_not_of('/') + 1);
    } else if (action == "set-properties") {
      for (const auto [key, value] : json::require<simdjson::dom::object>(update, "updates"))
        definition_.properties[std::string(key)] = json::to_text(value);
    } else if (action == "remove-properties") {
      for (const std::string& key : json::to_texts(json::require(update, "removals")))
        definition_.properties.erase(key);
    } else {
      return false;
    }
    return true;
  }

  bool edit_history(std::string_view action, json::Value update) {
    if (action == "add-snapshot") {
      add_snapshot(json::require(update, "snapshot"));
    } else if (action == "remove-snapshots") {
      remove_snapshots(numbers_at(update, "snapshot-ids"));
    } else if (action == "set-snapshot-ref") {
      set_reference(text_at(update, "ref-name"), update);
    } else if (action == "remove-snapshot-ref") {
      document_.refs.erase(text_at(update, "ref-name"));
    } else if (action == "set-statistics") {
      json::require<simdjson::dom::array>(json::require(update, "statistics"), "blob-metadata");
      json::require<int64_t>(json::require(update, "statistics"), "file-footer-size-in-bytes");
      set_statistics(document_.statistics, json::require(update, "statistics"));
    } else if (action == "set-partition-statistics") {
      set_statistics(document_.partition_statistics, json::require(update, "partition-statistics"));
    } else if (action == "remove-statistics" || action == "remove-partition-statistics") {
      remove_statistics(action == "remove-statistics" ? document_.statistics : document_.partition_statistics,
                        {json::require<int64_t>(update, "snapshot-id")});
    } else if (action == "add-encryption-key") {
      const json::Value key = json::require(update, "encryption-key");
      text_at(key, "encrypted-key-metadata");
      set_encryption_key(text_at(key, "key-id"), without_nulls(key));
    } else if (action == "remove-encryption-key") {
      set_encryption_key(text_at(update, "key-id"), std::nullopt);
    } else {
      return false;
    }
    return true;
  }

  void assign_uuid(const std::string& uuid) {
    const bool is_uuid = uuid.size() == 36 && uuid.find_first_not_of("0123456789abcdefABCDEF-") == std::string::npos;
    if (!is_uuid) fail(ErrorKind::kInvalid, "'{}' is not a UUID.", uuid);
    if (equals_ignoring_case(uuid, definition_.uuid)) return;
    if (!is_new_ && !definition_.uuid.empty()) fail(ErrorKind::kInvalid, "A table's UUID cannot be changed.");
    definition_.uuid = uuid;
  }

  void upgrade(int32_t version) {
    const int32_t lowest = is_new_ && added_.empty() ? 1 : definition_.format_version;
    if (version < lowest || version > kNewestFormatVersion) {
      fail(ErrorKind::kInvalid, "The format version must be from {} to {}, not {}.", lowest, kNewestFormatVersion,
           version);
    }
    definition_.format_version = version;
    if (version >= 3 && !document_.next_row_id) document_.next_row_id = 0;
  }

  void add_spec(json::Value fields) {
    SpecRecord spec = read_spec(fields);
    int32_t& last = definition_.last_partition_id;
    for (size_t i = 0; i < spec.fields.size(); ++i) {
      SpecField& field = spec.fields[i];
      if (!json::find(fields.at(i), "field-id")) field.id = known_id(field.of).value_or(last + 1);
      if (definition_.format_version == 1 && field.id != kFirstPartitionFieldId + static_cast<int32_t>(i))
        fail(ErrorKind::kInvalid, "In format version 1, partition fields are numbered from 1000 without a gap.");
      last = std::max(last, field.id);
    }
    specs_.add(std::move(spec));
  }

  std::optional<int32_t> known_id(const TransformedSource& of) const {
    for (const SpecRecord& spec : definition_.specs) {
      if (const auto same = std::ranges::find(spec.fields, of, &SpecField::of); same != spec.fields.end())
        return same->id;
    }
    return std::nullopt;
  }

  void add_snapshot(json::Value given) {
    for (const auto [key, value] : json::require<simdjson::dom::object>(given, "summary")) {
      if (!value.is_string()) fail(ErrorKind::kInvalid, "'{}' in a snapshot's summary must be a string.", key);
    }
    text_at(given, "manifest-list");
    const SnapshotRecordPtr snapshot = read_json(without_nulls(given), read_snapshot);
    if (std::ranges::count(kOperations, snapshot->operation) == 0)
      fail(ErrorKind::kInvalid, "The operation '{}' of snapshot {} is unknown.", snapshot->operation, snapshot->id);
    if (snapshot->id == -1 || document_.find_snapshot(snapshot->id))
      fail(ErrorKind::kInvalid, "The snapshot id {} is taken.", snapshot->id);
    const auto lose = [&](std::string_view what) {
      fail(ErrorKind::kConflict, "Another commit has taken the {} of snapshot {}. Load the table, and try again.", what,
           snapshot->id);
    };
    if (definition_.format_version > 1) {
      if (snapshot->sequence_number <= document_.last_sequence_number && snapshot->parent_id) lose("sequence number");
      document_.last_sequence_number = std::max(document_.last_sequence_number, snapshot->sequence_number);
    }
    if (definition_.format_version >= 3) {
      if (snapshot->first_row_id < 0 || snapshot->added_rows < 0 ||
          *snapshot->added_rows > INT64_MAX - *snapshot->first_row_id)
        fail(ErrorKind::kInvalid, "In format version 3, a snapshot needs its first-row-id and added-rows.");
      if (snapshot->first_row_id < document_.next_row_id) lose("row ids");
      document_.next_row_id = *snapshot->first_row_id + *snapshot->added_rows;
    }
    document_.snapshots.push_back(snapshot);
    added_.push_back(snapshot);
  }

  void remove_snapshots(const std::set<int64_t>& ids) {
    std::erase_if(document_.snapshots, [&](const SnapshotRecordPtr& snapshot) { return ids.contains(snapshot->id); });
    std::erase_if(document_.refs, [&](const auto& entry) { return ids.contains(entry.second.snapshot_id); });
    remove_statistics(document_.statistics, ids);
    remove_statistics(document_.partition_statistics, ids);
    cut_snapshot_log(document_.snapshot_log, [&](int64_t id) { return ids.contains(id); });
  }

  void set_reference(const std::string& name, json::Value update) {
    Reference reference = read_reference(update);
    reference.unknown.clear();
    const bool is_branch = text_at(update, "type") == "branch";
    if (!is_branch && (!reference.is_tag || name == kMainBranch))
      fail(ErrorKind::kInvalid, "'{}' cannot be of the type '{}'.", name, text_at(update, "type"));
    const bool keeps_snapshots = reference.min_snapshots_to_keep || reference.max_snapshot_age_ms;
    if ((keeps_snapshots && !is_branch) || reference.min_snapshots_to_keep.value_or(1) < 1 ||
        reference.max_snapshot_age_ms.value_or(1) < 1 || reference.max_ref_age_ms.value_or(1) < 1)
      fail(ErrorKind::kInvalid, "The retention of '{}' must be positive, and only a branch keeps snapshots.", name);
    if (!document_.find_snapshot(reference.snapshot_id))
      fail(ErrorKind::kInvalid, "'{}' cannot point to snapshot {}, which the table lacks.", name,
           reference.snapshot_id);
    document_.refs[name] = std::move(reference);
  }

  // Only where main ends up, since no reader can have seen it in between.
  void log_head() {
    const SnapshotRecordPtr head = document_.head_of(kMainBranch);
    if (!head || head == head_before_) return;
    std::vector<SnapshotLogEntry>& log = document_.snapshot_log;
    // Java's reader refuses a log that is out of order, or ahead of the file, by the fault of a client's clock.
    int64_t time = document_.last_updated_ms;
    if (std::ranges::count(added_, head) > 0) time = std::min(time, head->timestamp_ms);
    log.push_back({log.empty() ? time : std::max(time, log.back().timestamp_ms), head->id});
  }

  static void remove_statistics(std::vector<StatisticsFile>& files, const std::set<int64_t>& snapshots) {
    std::erase_if(files, [&](const StatisticsFile& file) { return snapshots.contains(file.snapshot_id); });
  }

  static void set_statistics(std::vector<StatisticsFile>& files, json::Value given) {
    json::require<int64_t>(given, "file-size-in-bytes");
    StatisticsFile file = read_statistics_file(given);
    remove_statistics(files, {file.snapshot_id});
    files.push_back(std::move(file));
  }

  // One that is there already stays as it is.
  void set_encryption_key(const std::string& id, std::optional<std::string> key) {
    const auto stored = document_.unknown.extract(kEncryptionKeys);
    std::vector<std::string> keys;
    const bool removes = !key;
    read_json(stored ? stored.mapped() : "[]", [&](json::Value list) {
      for (const json::Value other : simdjson::dom::array(list)) {
        const bool is_same = text_at(other, "key-id") == id;
        if (is_same) key.reset();
        if (!is_same || !removes) keys.push_back(simdjson::minify(other));
      }
    });
    if (key) keys.push_back(*key);
    if (!keys.empty()) document_.unknown[kEncryptionKeys] = '[' + join(keys, ",") + ']';
  }

  Document& document_;
  Definition definition_;
  bool is_new_;
  SnapshotRecordPtr head_before_;
  Versions<SchemaRecord> schemas_{definition_.schemas, definition_.current_schema_id, "schema"};
  Versions<SpecRecord> specs_{definition_.specs, definition_.default_spec_id, "partition spec"};
  Versions<OrderRecord> orders_{definition_.sort_orders, definition_.default_sort_order_id, "sort order"};
  std::vector<SnapshotRecordPtr> added_;
};

}  // namespace

std::vector<SnapshotRecordPtr> apply_updates(Document& document, json::Value request) {
  Updater updater(document);
  for (const json::Value update : json::require<simdjson::dom::array>(request, "updates")) updater.apply(update);
  return updater.finish();
}

}  // namespace lakelet::iceberg
