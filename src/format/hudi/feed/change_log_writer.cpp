#include "format/hudi/feed/change_log_writer.h"

#include <mutex>

#include "codec/avro/row_encoder.h"
#include "format/hudi/log/new_blocks.h"
#include "format/hudi/metadata/avro_schema.h"
#include "format/json_writer.h"
#include "model/file_groups.h"

namespace lakelet::hudi {
namespace {

constexpr size_t kBlockBytes = size_t{16} << 20;

// The second image refers to the first one's type by its name.
std::string schema_of_records(ChangeLogMode mode, const std::string& image, const avro::Node& image_type) {
  JsonWriter out;
  out.begin_object().key("type").string("record").key("name").string("CDC").key("fields").begin_array();
  const auto add = [&](const char* name, std::string_view type) {
    out.begin_object().key("name").string(name).key("type").begin_array().string("null").raw(type).end_array();
    out.key("default").null().end_object();
  };
  add("op", R"("string")");
  add(mode == ChangeLogMode::kBeforeAndAfter ? "ts_ms" : "record_key", R"("string")");
  if (mode != ChangeLogMode::kKeys) add("before", image);
  if (mode == ChangeLogMode::kBeforeAndAfter) add("after", JsonWriter().string(image_type.name).take());
  return out.end_array().end_object().take();
}

class RecordEncoder {
 public:
  RecordEncoder(const NewChangeLog& log, const TableMetadata& table)
      : log_(log),
        table_(table),
        image_json_(avro_schema_of(table, false)),
        image_(image_json_),
        schema_(schema_of_records(log.mode, image_json_, image_.root().non_null())),
        folder_values_(table.layout.groups->folder_values(log.folder)) {
    for (const avro::Member& member : image_.root().non_null().members)
      places_.push_back(table.schema.position_of(member.name));
  }

  const std::string& schema() const { return schema_; }

  std::string encode(const RowBatch& rows, size_t row) const {
    const size_t width = table_.schema.fields.size() + 1;
    const ColumnView& key_before = rows.columns[width - 1];
    const ColumnView& key_after = rows.columns.back();
    const bool has_before = key_before.is_valid(row);
    const bool has_after = key_after.is_valid(row);
    std::string record;
    avro::Encoder out(record);
    out.write_presence(true);
    out.write_bytes(!has_before ? "i" : has_after ? "u" : "d");
    out.write_presence(true);
    out.write_bytes(log_.mode == ChangeLogMode::kBeforeAndAfter
                        ? log_.instant
                        : (has_after ? key_after : key_before).value<StringRef>(row).view());
    if (log_.mode != ChangeLogMode::kKeys && out.write_presence(has_before)) encode_image(out, rows, 0, row);
    if (log_.mode == ChangeLogMode::kBeforeAndAfter && out.write_presence(has_after))
      encode_image(out, rows, width, row);
    return record;
  }

 private:
  void encode_image(avro::Encoder& out, const RowBatch& rows, size_t first_column, size_t row) const {
    const std::vector<avro::Member>& members = image_.root().non_null().members;
    for (size_t i = 0; i < members.size(); ++i) {
      if (const std::optional<size_t> place = places_[i]) {
        encode_value(out, *members[i].type, table_.schema.fields[*place], rows.columns[first_column + *place], row);
        continue;
      }
      const auto hidden = position_among(table_.layout.groups->rules().folder_columns, members[i].name);
      const bool has_value = hidden && folder_values_.at(*hidden);
      if (encode_branch(out, *members[i].type, has_value, members[i].name) != nullptr)
        out.write_bytes(*folder_values_[*hidden]);
    }
  }

  const NewChangeLog& log_;
  const TableMetadata& table_;
  std::string image_json_;
  avro::Schema image_;
  std::string schema_;
  std::vector<std::optional<std::string>> folder_values_;
  std::vector<std::optional<size_t>> places_;  // of each of an image's fields among the table's columns
};

}  // namespace

int64_t write_change_log(ObjectStore& store, const NewChangeLog& log, const GroupComparison& slices,
                         const GroupComparer& compare) {
  const RecordEncoder encoder(log, *slices.table);
  const std::unique_ptr<ObjectWriter> file = store.create(log.path);
  std::mutex mutex;
  std::vector<std::string> records;
  size_t waiting_bytes = 0;
  int64_t size = 0;
  const auto write_block = [&] {
    const std::string block = change_block(log.instant, encoder.schema(), std::exchange(records, {}));
    file->append(block);
    size += std::ssize(block);
    waiting_bytes = 0;
  };
  compare(slices, [&](const RowBatch& rows) {
    std::vector<std::string> encoded;
    for (size_t row = 0; row < rows.rows; ++row) encoded.push_back(encoder.encode(rows, row));
    const std::scoped_lock lock(mutex);
    for (std::string& record : encoded) waiting_bytes += records.emplace_back(std::move(record)).size();
    if (waiting_bytes >= kBlockBytes) write_block();
  });
  // Hudi wants a log for each base file that follows another, even if no row changed.
  if (!records.empty() || size == 0) write_block();
  file->finish();
  return size;
}

}  // namespace lakelet::hudi
