#include "format/hudi/log/new_blocks.h"

#include "codec/avro/encoder.h"
#include "format/hudi/log/log_file.h"

namespace lakelet::hudi {
namespace {

constexpr int32_t kAvroBlockVersion = 3;
constexpr int32_t kDeletesInAvro = 3;
constexpr int64_t kWrappedInt = 2;

template <typename T>
void put_big_endian(std::string& out, T value) {
  for (size_t byte = sizeof value; byte-- > 0;) out += static_cast<char>(static_cast<uint64_t>(value) >> (8 * byte));
}

void put_entry(std::string& out, HeaderKey key, std::string_view value) {
  put_big_endian(out, key);
  put_big_endian(out, static_cast<int32_t>(value.size()));
  out += value;
}

std::string framed(BlockType type, std::string_view instant, std::string_view schema, std::string_view content) {
  std::string head;
  put_big_endian(head, kLogFormatVersion);
  put_big_endian(head, type);
  put_big_endian(head, int32_t{2});
  put_entry(head, HeaderKey::kInstant, instant);
  put_entry(head, HeaderKey::kSchema, schema);
  put_big_endian(head, uint64_t{content.size()});

  const uint64_t length = head.size() + content.size() + sizeof(int32_t) + sizeof(uint64_t);
  std::string block(kBlockMagic);
  block.reserve(block.size() + sizeof length + length);
  put_big_endian(block, length);
  block += head;
  block += content;
  put_big_endian(block, int32_t{0});  // the footer's entries
  put_big_endian(block, length + kBlockMagic.size());
  return block;
}

std::string avro_content(std::span<const std::string> records) {
  std::string content;
  put_big_endian(content, kAvroBlockVersion);
  put_big_endian(content, static_cast<int32_t>(records.size()));
  for (const std::string& record : records) {
    put_big_endian(content, static_cast<int32_t>(record.size()));
    content += record;
  }
  return content;
}

}  // namespace

std::string parquet_block(std::string_view instant, std::string_view schema, std::string_view file) {
  return framed(BlockType::kParquet, instant, schema, file);
}

std::string avro_block(std::string_view instant, std::string_view schema, std::span<const std::string> records) {
  return framed(BlockType::kAvro, instant, schema, avro_content(records));
}

std::string change_block(std::string_view instant, std::string_view schema, std::span<const std::string> records) {
  return framed(BlockType::kChanges, instant, schema, avro_content(records));
}

std::string delete_block(std::string_view instant, std::string_view schema, std::string_view partition_path,
                         std::span<const std::string> keys) {
  std::string list;
  avro::Encoder out(list);
  out.begin_items(keys.size());
  for (const std::string& key : keys) {
    for (const std::string_view text : {std::string_view(key), partition_path}) {
      out.write_presence(true);
      out.write_bytes(text);
    }
    // The int 0 is Hudi's "no ordering value".
    out.write_long(kWrappedInt);
    out.write_long(0);
  }
  out.end_items();

  std::string content;
  put_big_endian(content, kDeletesInAvro);
  put_big_endian(content, static_cast<int32_t>(list.size()));
  return framed(BlockType::kDelete, instant, schema, content + list);
}

}  // namespace lakelet::hudi
