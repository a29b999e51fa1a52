#include "codec/parquet/sparse/leaf_cursor.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "codec/compression.h"
#include "codec/parquet/sparse/thrift_value.h"

namespace lakelet::parquet::sparse {
namespace {

// Numbered as in parquet.thrift.
constexpr int64_t kDataPage = 0, kDictionaryPage = 2, kSecondDataPage = 3;
constexpr int64_t kPlain = 0, kPlainDictionary = 2, kRle = 3, kRleDictionary = 8;
constexpr int64_t kUncompressed = 0, kSnappy = 1, kGzip = 2, kZstd = 6;

constexpr uint64_t kUsualHeaderBytes = 2048;
constexpr uint64_t kMostHeaderBytes = uint64_t{1} << 20;
constexpr uint64_t kMostPageBytes = uint64_t{128} << 20;
constexpr uint64_t kMostDictionaryEntries = uint64_t{1} << 22;

bool uses_dictionary(int64_t encoding) { return encoding == kPlainDictionary || encoding == kRleDictionary; }

HybridRuns levels_in(std::string_view bytes, uint32_t highest) {
  return highest == 0 ? HybridRuns() : HybridRuns(bytes, static_cast<uint32_t>(std::bit_width(highest)));
}

}  // namespace

LeafCursor::LeafCursor(ObjectReader& file, const StoredNode& leaf, const StoredChunk& chunk)
    : file_(file),
      window_(file),
      leaf_(leaf),
      codec_(chunk.codec),
      next_header_(static_cast<uint64_t>(chunk.start)),
      end_(static_cast<uint64_t>(chunk.start + chunk.size_bytes)),
      left_in_chunk_(static_cast<uint64_t>(chunk.entries)),
      dictionary_window_(file) {
  require_known(codec_ == kUncompressed || codec_ == kSnappy || codec_ == kGzip || codec_ == kZstd, "codec");
}

LeafCursor::Page LeafCursor::parse_header(Input& input) {
  Page page;
  const auto count = [](ThriftValue& value) { return static_cast<uint64_t>(value.count()); };
  // The headers of a dictionary and of a data page's first version start alike.
  const auto read_first = [&](int id, ThriftValue& value) {
    if (id == 1) page.entries = count(value);
    if (id == 2) page.encoding = value.integer();
  };
  const auto read_second = [&](int id, ThriftValue& value) {
    if (id == 1) page.entries = count(value);
    if (id == 4) page.encoding = value.integer();
    if (id == 5) page.definition_bytes = count(value);
    if (id == 6) page.repetition_bytes = count(value);
    if (id == 7) page.is_compressed = value.flag();
  };
  ThriftValue(input).fields([&](int id, ThriftValue& value) {
    if (id == 1) page.type = value.integer();
    if (id == 2) page.plain_bytes = count(value);
    if (id == 3) page.stored_bytes = count(value);
    if (id == 7) value.fields(read_first);
    if (id == 8) value.fields(read_second);
    if (id != 5) return;
    value.fields([&](int inner_id, ThriftValue& inner) {
      read_first(inner_id, inner);
      if (inner_id == 3) page.definition_encoding = inner.integer();
      if (inner_id == 4) page.repetition_encoding = inner.integer();
    });
  });
  return page;
}

// A header does not tell its size, and may hold long bounds.
LeafCursor::Page LeafCursor::read_header() {
  const uint64_t most = std::min(kMostHeaderBytes, end_ - next_header_);
  for (uint64_t size = std::min(kUsualHeaderBytes, most);; size = std::min(size * 16, most)) {
    Input input(window_.at(next_header_, size));
    Page page;
    try {
      page = parse_header(input);
    } catch (const Error&) {
      if (size == most) throw;
      continue;
    }
    page.start = next_header_ + size - input.rest().size();
    require_sound(page.stored_bytes <= end_ - page.start, "size of a page");
    require_known(std::max(page.stored_bytes, page.plain_bytes) <= kMostPageBytes, "size of a page");
    next_header_ = page.start + page.stored_bytes;
    return page;
  }
}

LeafCursor::Page LeafCursor::next_data_page() {
  require_sound(!at_end(), "count of rows");
  Page page = read_header();
  if (page.type == kDictionaryPage) {
    require_sound(!dictionary_page_ && dictionary_.empty(), "dictionary");
    dictionary_page_ = std::exchange(page, read_header());
  }
  require_known(page.type == kDataPage || page.type == kSecondDataPage, "kind of page");
  require_sound(page.entries <= left_in_chunk_, "count of values");
  return page;
}

std::string_view LeafCursor::unpack(const Page& page, std::string_view stored, std::string& buffer) const {
  if (codec_ == kUncompressed || !page.is_compressed || stored.empty()) return stored;
  const Packing packing = codec_ == kSnappy ? Packing::kSnappy : codec_ == kGzip ? Packing::kGzip : Packing::kZstd;
  return decompress(packing, stored, page.plain_bytes, buffer);
}

void LeafCursor::load_whole(const Page& page) {
  Input stored(window_.at(page.start, page.stored_bytes));
  if (page.type == kSecondDataPage) {
    repetitions_ = levels_in(stored.take(page.repetition_bytes), leaf_.repetition);
    definitions_ = levels_in(stored.take(page.definition_bytes), leaf_.definition);
    values_ = Input(unpack(page, stored.rest(), page_bytes_));
  } else {
    values_ = Input(unpack(page, stored.rest(), page_bytes_));
    const auto take_levels = [&](uint32_t highest, int64_t encoding) {
      require_known(highest == 0 || encoding == kRle, "encoding of levels");
      return levels_in(values_.take(highest == 0 ? 0 : values_.fixed()), highest);
    };
    repetitions_ = take_levels(leaf_.repetition, page.repetition_encoding);
    definitions_ = take_levels(leaf_.definition, page.definition_encoding);
  }
}

void LeafCursor::load(const Page& page) {
  ranges_.reset();
  if (!load_in_ranges(page)) load_whole(page);
  left_in_page_ = page.entries;
  encoding_ = page.encoding;
  codes_.reset();
  skipped_values_ = 0;
}

// Values of one size can be found in a large page without decompressing all of it.
bool LeafCursor::load_in_ranges(const Page& page) {
  constexpr uint64_t kFewBytes = 32'768;
  if (page.type != kDataPage || codec_ != kSnappy || page.encoding != kPlain || page.plain_bytes <= kFewBytes ||
      leaf_.value_bytes == 0 || leaf_.repetition > 0 || (leaf_.definition > 0 && page.definition_encoding != kRle)) {
    return false;
  }
  const auto read = [this, start = page.start](size_t offset, std::span<char> bytes) {
    file_.read(static_cast<int64_t>(start + offset), bytes);
  };
  SnappyRanges& ranges = ranges_.emplace(read, page.stored_bytes, page.plain_bytes);
  next_in_ranges_ = 0;
  if (leaf_.definition > 0) {
    page_bytes_ = ranges.at(sizeof(uint32_t), Input(ranges.at(0, sizeof(uint32_t))).fixed());
    next_in_ranges_ = sizeof(uint32_t) + page_bytes_.size();
  }
  definitions_ = levels_in(page_bytes_, leaf_.definition);
  return true;
}

void LeafCursor::load_dictionary() {
  const Page page = std::exchange(dictionary_page_, std::nullopt).value();
  require_known((page.encoding == kPlain || page.encoding == kPlainDictionary) && leaf_.physical_type != kBoolean &&
                    page.entries <= kMostDictionaryEntries,
                "dictionary");
  Input input(unpack(page, dictionary_window_.at(page.start, page.stored_bytes), dictionary_bytes_));
  while (dictionary_.size() < page.entries) dictionary_.push_back(take_plain(input));
}

std::string_view LeafCursor::take_plain(Input& input) const {
  if (leaf_.physical_type == kByteArray) return input.take(input.fixed());
  return input.take(leaf_.value_bytes);
}

// A page of NULLs may have nothing after its levels, so this waits until there is a value.
void LeafCursor::catch_up_values() {
  if (ranges_) {
    next_in_ranges_ += std::exchange(skipped_values_, 0) * leaf_.value_bytes;
    return;
  }
  const bool is_boolean = leaf_.physical_type == kBoolean;
  if (!codes_ && uses_dictionary(encoding_)) {
    const uint8_t bit_width = values_.byte();
    codes_.emplace(values_.rest(), bit_width);
  } else if (!codes_ && is_boolean && encoding_ == kRle) {
    codes_.emplace(values_.take(values_.fixed()), 1);
  } else if (!codes_) {
    require_known(encoding_ == kPlain, "encoding");
    if (is_boolean) codes_ = HybridRuns::of_bits(values_.rest());
  }
  if (codes_) codes_->skip(std::exchange(skipped_values_, 0));
  if (leaf_.value_bytes > 0) values_.take(std::exchange(skipped_values_, 0) * leaf_.value_bytes);
  for (; skipped_values_ > 0; --skipped_values_) take_plain(values_);
}

std::string_view LeafCursor::take_value() {
  skip_in_run(1);
  --skipped_values_;
  catch_up_values();
  if (ranges_)
    return ranges_->at(std::exchange(next_in_ranges_, next_in_ranges_ + leaf_.value_bytes), leaf_.value_bytes);
  if (!codes_) return take_plain(values_);
  const uint32_t code = codes_->value();
  codes_->skip(1);
  if (!uses_dictionary(encoding_)) return {code != 0 ? "\1" : "\0", 1};
  if (dictionary_page_) load_dictionary();
  require_sound(code < dictionary_.size(), "dictionary");
  return dictionary_[code];
}

void LeafCursor::skip_in_run(uint64_t count) {
  const uint32_t level = definition();
  require_sound(level <= leaf_.definition, "definition level");
  if (level == leaf_.definition) skipped_values_ += count;
  definitions_.skip(count);
  repetitions_.skip(count);
  left_in_page_ -= count;
  left_in_chunk_ -= count;
}

void LeafCursor::skip_rows(uint64_t count) {
  while (count > 0) {
    if (left_in_page_ == 0) {
      const Page page = next_data_page();
      if (leaf_.repetition > 0 || page.entries > count) {
        load(page);
      } else {
        count -= page.entries;
        left_in_chunk_ -= page.entries;
      }
      continue;
    }
    const uint64_t run = std::min({left_in_page_, repetitions_.equal(), definitions_.equal()});
    const uint64_t rows = repetitions_.value() == 0 ? std::min(run, count) : 0;
    skip_in_run(rows > 0 ? rows : run);
    count -= rows;
  }
  while (leaf_.repetition > 0 && !at_end() && repetition() != 0) skip_entry();
}

uint64_t LeafCursor::equal_rows() {
  require_sound(repetition() == 0, "repetition level");
  uint64_t rows = std::min({left_in_page_, repetitions_.equal(), definitions_.equal()});
  // The last of them may go on with further entries.
  if (leaf_.repetition > 0) --rows;
  if (rows <= 1 || definitions_.value() < leaf_.definition) return std::max<uint64_t>(rows, 1);
  catch_up_values();
  return codes_ ? std::min(rows, codes_->equal()) : 1;
}

}  // namespace lakelet::parquet::sparse
