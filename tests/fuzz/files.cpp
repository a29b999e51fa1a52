#include "codec/deletion_vector.h"
#include "codec/puffin.h"
#include "codec/record_file.h"
#include "support/memory_store.h"
#include "table/index/cache.h"
#include "table/index/reader.h"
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

}  // namespace

void avro_file(std::string_view bytes) {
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
}

}  // namespace lakelet::fuzz
