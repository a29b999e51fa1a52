#include "codec/avro/container.h"
#include "codec/deletion_vector.h"
#include "codec/puffin.h"
#include "codec/record_file.h"
#include "codec/variant/encoding.h"
#include "codec/variant/unshredder.h"
#include "model/column_builder.h"
#include "model/error.h"
#include "support/memory_store.h"
#include "table/index/cache.h"
#include "table/index/reader.h"
#include "table/index/values.h"
#include "targets.h"

namespace lakelet::fuzz {
namespace {

std::unique_ptr<ObjectReader> stored(MemoryStore& store, std::string_view bytes) {
  store.put("/file", bytes);
  return store.open("/file", std::nullopt);
}

// A fuzzer cannot guess checksums, so they are made right for whatever the file says.
void seal(std::string& file, const index::Target& target) {
  using namespace index;
  if (file.size() < sizeof(Footer)) return;
  const size_t end = file.size() - sizeof(Footer);
  auto footer = load<Footer>(&file[end]);
  footer.identity = digest_of(target.identity);
  footer.checksum = checksum_of(footer);
  file.replace(end, sizeof footer, bytes_of(footer));
  for (uint64_t at = footer.pages_offset, number = 0; at < end && end - at >= sizeof(Page); at += sizeof(Page)) {
    auto page = load<Page>(&file[at]);
    page.bucket_checksum =
        checksum_of(std::string_view(file).substr(std::min(page.bucket_offset, end), page.bucket_bytes), 0);
    for (Filter& filter : page.filters) filter.words.fill(UINT64_MAX);
    page.checksum = page_checksum(bytes_of(page).data(), footer, number++);
    file.replace(at, sizeof page, bytes_of(page));
  }
}

// A schema, a line end, the number of a codec and the bytes of one record.
std::string container_of(std::string_view bytes) {
  const size_t line_end = bytes.find('\n');
  if (line_end == std::string_view::npos || line_end + 1 == bytes.size()) return {};
  avro::ContainerWriter file(bytes.substr(0, line_end), {}, static_cast<avro::Codec>(bytes[line_end + 1] & 3));
  file.add_record().write_fixed(bytes.substr(line_end + 2));
  return file.finish();
}

void walk(const variant::Value& value, std::span<const std::string_view> names) {
  for (uint32_t i = 0; i < value.size(); ++i) {
    if (value.kind() == variant::Kind::kObject) value.name_id(i, names);
    walk(value.child(i), names);
  }
}

// As the rest of an object whose field "k" is shredded, and as that field.
void unshred(std::string_view metadata, std::string_view value) {
  const auto binary = [](const char* name) { return Field{.name = name, .type = {TypeKind::kBinary}}; };
  const auto group = [](const char* name, std::vector<Field> fields) {
    return Field{.name = name, .type = {.kind = TypeKind::kStruct, .children = std::move(fields)}};
  };
  static const Type type =
      group("", {binary("metadata"), binary("value"), group("typed_value", {group("k", {binary("value")})})}).type;
  ColumnBuilder rows(type);
  for (const bool is_rest : {false, true}) {
    rows.child(0).append_string(metadata);
    ColumnBuilder& field = rows.child(2).child(0);
    (is_rest ? rows.child(1) : field.child(0)).append_string(value);
    for (ColumnBuilder* ended : {&field, &rows.child(2), &rows}) ended->end_struct();
  }
  const ColumnView view = rows.view();
  variant::Unshredder unshredder(type, view);
  for (const size_t row : {0, 1}) attempt([&] { unshredder.read(row); });
}

}  // namespace

std::string reframed(std::string_view bytes) {
  const std::optional<avro::Header> header = bytes.starts_with("Obj\1") ? avro::parse_header(bytes) : std::nullopt;
  if (!header || header->codec != avro::Codec::kNull || header->size_bytes == bytes.size()) return std::string(bytes);
  avro::Decoder in(bytes.substr(header->size_bytes));
  std::string file(bytes.substr(0, header->size_bytes));
  avro::Encoder out(file);
  out.write_long(in.read_long());
  in.read_long();
  out.write_bytes(in.read_fixed(in.remaining() - avro::kSyncBytes));
  return file + header->sync;
}

void avro_file(std::string_view input) {
  const std::string bytes = input.starts_with('{') ? container_of(input) : reframed(input);
  MemoryStore store;
  const std::unique_ptr<RecordFile> file = open_record_file(stored(store, bytes), FileEncoding::kAvro);
  const auto read = [&](const Schema& wanted) {
    for (size_t part = 0; part < file->parts(); ++part) {
      for (const auto cursor = file->read(part, wanted); cursor->next();) {
      }
    }
  };
  attempt([&] { read({}); });
  read(file->schema());
}

void deletion_vector(std::string_view bytes) {
  if (bytes.starts_with('z')) return static_cast<void>(decode_vector(decode_z85(bytes.substr(1))));
  const PositionSet positions = decode_vector(bytes);
  if (decode_vector(unframe_vector(frame_vector(encode_vector(positions)))).size() != positions.size()) std::abort();
}

// The size of the metadata in one byte, the metadata, and the value.
void variant_value(std::string_view bytes) {
  if (bytes.empty()) return;
  const std::string_view metadata = bytes.substr(1, static_cast<uint8_t>(bytes[0]));
  unshred(metadata, bytes.substr(1 + metadata.size()));
  const variant::Value value(bytes.substr(1 + metadata.size()));
  check_nesting(value);
  walk(value, variant::read_names(metadata));
}

void puffin_file(std::string_view bytes) {
  MemoryStore store;
  const std::unique_ptr<ObjectReader> file = stored(store, bytes);
  for (const puffin::Blob& blob : puffin::read_footer(*file).blobs)
    attempt([&] { puffin::read_deletion_vector(*file, blob.offset, blob.length); });
}

void index_file(std::string_view bytes) {
  index::Target target("/t", {.path = "/t/rows.parquet"}, {.name = index::kPrimaryName});
  std::string file(bytes);
  seal(file, target);
  MemoryStore store;
  store.put(target.path, file);
  index::SoughtKeys keys;
  for (char key = 0; key < 32; ++key) keys.add({&key, 1});
  keys.seal();
  index::is_sound(store, target);
  for (const bool carries_values : {false, true}) {
    target.carries_values = carries_values;
    index::Cache cache;
    index::search(store, cache, target, keys, 1000);
  }
  // What an entry carries, which no search of a few keys is likely to reach.
  static const std::vector<Field> fields{{.type = {TypeKind::kString}},
                                         {.type = {TypeKind::kInt16}},
                                         {.type = {TypeKind::kDecimal, 30, 2}},
                                         {.type = {TypeKind::kFloat}}};
  std::vector<ColumnBuilder> values;
  for (const Field& field : fields) values.emplace_back(field.type);
  try {
    index::decode_values(bytes.substr(0, bytes.find('\n')), fields, index::ValueEncoder::Purpose::kCarried, values);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCorrupt) throw;
  }
}

}  // namespace lakelet::fuzz
