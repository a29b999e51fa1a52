#include "format/hudi/feed/change_logs.h"

#include <numeric>

#include "codec/avro/row_decoder.h"
#include "format/hudi/log/log_file.h"
#include "model/error.h"
#include "model/text.h"

namespace lakelet::hudi {
namespace {

constexpr size_t kContentAhead = size_t{4} << 20;
constexpr const char* kNumberColumn = "\x1fnumber";

struct ImageOrigin final : Native {
  explicit ImageOrigin(ChangeType wanted) : type(wanted) {}

  ChangeType type;
};

std::vector<StoredBlock> change_blocks(ObjectStore& store, const std::vector<DataFile>& logs) {
  std::vector<StoredBlock> blocks;
  for (const DataFile& log : logs) {
    for (StoredBlock& block : find_blocks(log.path, *store.open(log.path, log.size_bytes))) {
      if (!block.is_whole || block.type != BlockType::kChanges) {
        fail(ErrorKind::kCorrupt, "The change log {} is damaged at byte {}. Restore it from a backup", log.path,
             block.offset);
      }
      blocks.push_back(std::move(block));
    }
  }
  return blocks;
}

void for_each_record(ObjectStore& store, const StoredBlock& block, const std::function<void(avro::Decoder)>& visit) {
  const size_t end = block.content_offset + block.content_bytes;
  const auto file = store.open(block.path, static_cast<int64_t>(end));
  FileWindow window(*file);
  FieldReader in(window, block.content_offset, end, std::min(kContentAhead, block.content_bytes));
  in.read_int();  // the block's version
  for (uint32_t left = in.read_int(); left > 0; --left) visit(avro::Decoder(in.read_bytes(in.read_int())));
}

// A decoder at the value of one field of a record.
avro::Decoder at_field(avro::Decoder in, const avro::Node& record, std::string_view name) {
  for (const avro::Member& member : record.members) {
    if (member.name == name) {
      if (in.resolve(*member.type) == nullptr) break;
      return in;
    }
    in.skip(*member.type);
  }
  fail(ErrorKind::kCorrupt, "a record of changes has no '{}'", name);
}

class Images final : public SliceLogs {
 public:
  Images(std::shared_ptr<ObjectStore> store, const FileSlice& slice, ChangeType type)
      : store_(std::move(store)),
        stored_(change_blocks(*store_, slice.logs)),
        operation_(type == ChangeType::kInsert   ? "i"
                   : type == ChangeType::kDelete ? "d"
                                                 : "u"),
        image_(type <= ChangeType::kPreimage ? "before" : "after") {
    // No image may replace another, so each is given a key of its own.
    rule_.key = {{.name = kNumberColumn, .type = {TypeKind::kInt64}, .stored_name = kNumberColumn}};
    for (const StoredBlock& block : stored_) blocks_.push_back({.path = block.path});
  }

  const MergeRule& rule() const override { return rule_; }
  const std::vector<LogBlock>& blocks() const override { return blocks_; }
  void read_deletes(size_t /*block*/, const Consumer& /*consume*/) const override {}

  void read_records(size_t block, const Schema& wanted, const Consumer& consume) const override {
    const avro::Schema schema(stored_[block].entry(HeaderKey::kSchema));
    const avro::Member* image = schema.root().find(image_);
    if (image == nullptr || image->type->non_null().kind != avro::Kind::kRecord)
      fail(ErrorKind::kCorrupt, "its records have no '{}'", image_);
    avro::RowDecoder rows(image->type->non_null(), wanted, true);
    std::vector<int64_t> numbers(kMostRows);
    int64_t next_number = static_cast<int64_t>(block) << 32;
    const auto flush = [&] {
      RowBatch batch = rows.batch();
      std::iota(numbers.begin(), numbers.end(), std::exchange(next_number, next_number + std::ssize(numbers)));
      if (const auto place = wanted.position_of(kNumberColumn)) batch.columns[*place] = {.values = numbers.data()};
      consume(batch);
      rows.clear();
    };
    for_each_record(*store_, stored_[block], [&](avro::Decoder record) {
      if (at_field(record, schema.root(), "op").read_bytes() != operation_) return;
      avro::Decoder fields = at_field(record, schema.root(), image_);
      rows.add_row(fields);
      if (rows.rows() == kMostRows || rows.is_full()) flush();
    });
    if (rows.rows() > 0) flush();
  }

 private:
  std::shared_ptr<ObjectStore> store_;
  std::vector<StoredBlock> stored_;
  std::string_view operation_;
  std::string_view image_;
  MergeRule rule_;
  std::vector<LogBlock> blocks_;
};

}  // namespace

std::optional<ChangeLogMode> change_log_mode(const TableConfig& config) {
  if (!equals_ignoring_case(config.property("hoodie.table.cdc.enabled"), "true")) return std::nullopt;
  const std::string_view mode = config.property("hoodie.table.cdc.supplemental.logging.mode");
  if (equals_ignoring_case(mode, "op_key_only")) return ChangeLogMode::kKeys;
  return equals_ignoring_case(mode, "data_before") ? ChangeLogMode::kKeysAndBefore : ChangeLogMode::kBeforeAndAfter;
}

std::optional<std::vector<std::string>> read_changed_keys(ObjectStore& store, const std::vector<DataFile>& logs) {
  std::vector<std::string> keys;
  for (const StoredBlock& block : change_blocks(store, logs)) {
    try {
      const avro::Schema schema(block.entry(HeaderKey::kSchema));
      if (schema.root().find("record_key") == nullptr) return std::nullopt;
      for_each_record(store, block, [&](avro::Decoder record) {
        keys.emplace_back(at_field(record, schema.root(), "record_key").read_bytes());
      });
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kCorrupt) throw;
      fail(ErrorKind::kCorrupt, "The change log {} is damaged: {}. Restore it from a backup", block.path, error.what());
    }
  }
  return keys;
}

std::vector<StoredChanges> images_in(const std::vector<DataFile>& logs, const Partition& partition) {
  std::vector<StoredChanges> images;
  for (const ChangeType type :
       {ChangeType::kDelete, ChangeType::kPreimage, ChangeType::kPostimage, ChangeType::kInsert}) {
    images.push_back({{.partition = partition, .logs = logs, .native = std::make_shared<ImageOrigin>(type)}, type});
  }
  return images;
}

std::shared_ptr<SliceLogs> open_images(std::shared_ptr<ObjectStore> store, const FileSlice& slice) {
  const auto* origin = dynamic_cast<const ImageOrigin*>(slice.native.get());
  return origin != nullptr ? std::make_shared<Images>(std::move(store), slice, origin->type) : nullptr;
}

}  // namespace lakelet::hudi
