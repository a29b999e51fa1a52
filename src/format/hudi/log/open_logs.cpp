#include "format/hudi/log/open_logs.h"

#include <algorithm>
#include <iterator>

#include "codec/avro/row_decoder.h"
#include "format/hudi/files/file_group.h"
#include "format/hudi/keys/buckets.h"
#include "format/hudi/log/delete_block.h"
#include "format/hudi/log/live_blocks.h"
#include "format/hudi/log/merge_rule.h"
#include "format/updating_logs.h"
#include "model/error.h"
#include "model/text.h"
#include "storage/location.h"

namespace lakelet::hudi {
namespace {

constexpr uint32_t kNewestAvroVersion = 3;
constexpr size_t kContentAhead = size_t{4} << 20;
// A batch ends early once its records take this much.
constexpr size_t kFullBatchBytes = size_t{2} << 20;

template <typename Body>
auto naming_file(const std::string& path, const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kNotFound) {
      fail(ErrorKind::kCorrupt, "The log file {} is missing. If cleaning removed it, read a newer version", path);
    }
    if (error.kind() != ErrorKind::kCorrupt) throw;
    fail(ErrorKind::kCorrupt, "The log file {} is damaged: {}. Restore it from a backup", path, error.what());
  }
}

avro::Schema schema_of(const StoredBlock& block) {
  avro::Schema schema(block.entry(HeaderKey::kSchema));
  if (schema.root().kind != avro::Kind::kRecord) fail(ErrorKind::kCorrupt, "a block's values are not records");
  return schema;
}

std::vector<std::string> columns_of_partial(const StoredBlock& block, const MergeRule& rule) {
  const avro::Schema schema = naming_file(block.path, [&] { return schema_of(block); });
  for (const Field& field : rule.ordering) {
    if (avro::stores(schema.root(), field)) continue;
    fail(ErrorKind::kUnsupported,
         "The log file {} has a partial update without the ordering field \"{}\", so its place is unknown", block.path,
         field.name);
  }
  std::vector<std::string> names;
  for (const avro::Member& member : schema.root().members) names.push_back(member.name);
  return names;
}

LogBlock describe(const StoredBlock& stored, const MergeRule& rule) {
  LogBlock block{.kind = stored.type == BlockType::kDelete    ? LogBlock::Kind::kDeletes
                         : stored.type == BlockType::kParquet ? LogBlock::Kind::kParquet
                                                              : LogBlock::Kind::kRecords,
                 .path = stored.path,
                 .offset = static_cast<int64_t>(stored.content_offset),
                 .size_bytes = static_cast<int64_t>(stored.content_bytes)};
  if (block.kind != LogBlock::Kind::kDeletes && equals_ignoring_case(stored.entry(HeaderKey::kIsPartial), "true"))
    block.columns = columns_of_partial(stored, rule);
  return block;
}

void read_avro_block(FieldReader& in, const avro::Node& record, const Schema& wanted,
                     const SliceLogs::Consumer& consume) {
  const uint32_t version = in.read_int();
  if (version == 0 || version > kNewestAvroVersion)
    fail(ErrorKind::kUnsupported, "it has an Avro block of version {}", version);
  avro::RowDecoder rows(record, wanted, true);
  size_t batch_start = in.offset();
  for (uint32_t left = in.read_int(); left > 0; --left) {
    avro::Decoder fields(in.read_bytes(in.read_int()));
    rows.add_row(fields);
    if (!fields.at_end()) fail(ErrorKind::kCorrupt, "a record holds more than its fields");
    if (left == 1 || rows.rows() == SliceLogs::kMostRows || in.offset() - batch_start >= kFullBatchBytes ||
        rows.is_full()) {
      consume(rows.batch());
      rows.clear();
      batch_start = in.offset();
    }
  }
  if (in.remaining() > 0) fail(ErrorKind::kCorrupt, "a block holds more than its records");
}

// Lakelet puts a key that its group lacks, or has deleted, into a base file, unless the group is a bucket.
bool brings_no_key(const StoredBlock& block) {
  const std::optional<GroupFile> log = parse_file_name(file_name_of(block.path));
  return log && log->names_writer_in_token() && log->writer() == block.instant() && !bucket_in_name(log->group);
}

template <typename Interface>
class HudiLogs : public Interface {
 public:
  HudiLogs(std::shared_ptr<ObjectStore> store, MergeRule rule, std::vector<StoredBlock> stored)
      : store_(std::move(store)), rule_(std::move(rule)), stored_(std::move(stored)) {
    for (const StoredBlock& block : stored_) blocks_.push_back(describe(block, rule_));
  }

  const MergeRule& rule() const override { return rule_; }
  const std::vector<LogBlock>& blocks() const override { return blocks_; }

  void read_records(size_t block, const Schema& wanted, const SliceLogs::Consumer& consume) const override {
    const avro::Schema schema = schema_of(stored_[block]);
    with_content(stored_[block], [&](FieldReader& in) { read_avro_block(in, schema.root(), wanted, consume); });
  }

  void read_deletes(size_t block, const SliceLogs::Consumer& consume) const override {
    const std::string_view schema = stored_[block].entry(HeaderKey::kSchema);
    with_content(stored_[block], [&](FieldReader& in) { read_delete_block(in, schema, rule_, consume); });
  }

 protected:
  std::shared_ptr<SliceLogs> of_type(BlockType type) const {
    std::vector<StoredBlock> kept;
    std::ranges::copy_if(stored_, std::back_inserter(kept),
                         [&](const StoredBlock& block) { return block.type == type; });
    return std::make_shared<HudiLogs<SliceLogs>>(store_, rule_, std::move(kept));
  }

 private:
  void with_content(const StoredBlock& block, const std::function<void(FieldReader&)>& read) const {
    const auto file = store_->open(block.path, file_bytes_of(block));
    FileWindow window(*file);
    FieldReader in(window, block.content_offset, block.content_offset + block.content_bytes,
                   std::min(kContentAhead, block.content_bytes));
    read(in);
  }

  // Nothing after the content is read.
  static int64_t file_bytes_of(const StoredBlock& block) {
    return static_cast<int64_t>(block.content_offset + block.content_bytes);
  }

  std::shared_ptr<ObjectStore> store_;
  MergeRule rule_;
  std::vector<StoredBlock> stored_;
  std::vector<LogBlock> blocks_;
};

class OwnLogs final : public HudiLogs<UpdatingLogs> {
 public:
  OwnLogs(std::shared_ptr<ObjectStore> store, MergeRule rule, std::vector<StoredBlock> stored,
          std::vector<Field> integer_key)
      : HudiLogs(std::move(store), std::move(rule), std::move(stored)), integer_key_(std::move(integer_key)) {}

  std::shared_ptr<SliceLogs> only_deletes() const override { return of_type(BlockType::kDelete); }
  const std::vector<Field>& integer_key() const override { return integer_key_; }

 private:
  std::vector<Field> integer_key_;
};

}  // namespace

std::shared_ptr<SliceLogs> open_slice_logs(std::shared_ptr<ObjectStore> store, const Properties& config,
                                           const TableMetadata& table, const std::vector<DataFile>& logs,
                                           const InstantFilter& counts) {
  std::vector<StoredBlock> blocks;
  for (const DataFile& log : logs) {
    std::vector<StoredBlock> found =
        naming_file(log.path, [&] { return find_blocks(log.path, *store->open(log.path, log.size_bytes)); });
    std::ranges::move(found, std::back_inserter(blocks));
  }
  blocks = live_blocks(std::move(blocks), counts, table_version(config) >= 8);
  if (blocks.empty()) return std::make_shared<HudiLogs<SliceLogs>>(std::move(store), MergeRule{}, std::move(blocks));
  LogContents contents;
  for (const StoredBlock& block : blocks) {
    if (block.type == BlockType::kDelete) contents.has_delete_blocks = true;
    if (block.entry(HeaderKey::kSchema).find(kOperationColumn) != std::string_view::npos)
      contents.has_operations = true;
  }
  MergeRule rule;
  try {
    rule = merge_rule_of(config, table, contents);
  } catch (const Error& error) {
    fail(error.kind(), "Cannot merge the log file {} into its table: {}", logs.front().path, error.what());
  }
  if (rule.delete_markers.empty() && std::ranges::all_of(blocks, brings_no_key)) {
    // A block of deletes has only record keys.
    std::vector<Field> key = contents.has_delete_blocks ? std::vector<Field>() : integer_key_of(config, table);
    return std::make_shared<OwnLogs>(std::move(store), std::move(rule), std::move(blocks), std::move(key));
  }
  return std::make_shared<HudiLogs<SliceLogs>>(std::move(store), std::move(rule), std::move(blocks));
}

}  // namespace lakelet::hudi
