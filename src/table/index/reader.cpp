#include "table/index/reader.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <mutex>

#include "model/error.h"
#include "model/parallel.h"
#include "storage/location.h"
#include "table/index/cache.h"
#include "table/index/paths.h"

namespace lakelet::index {
namespace {

constexpr uint64_t kMostPages = (uint64_t{1} << 32) / kSlotsPerPage;
constexpr uint64_t kMostBucketBytesPerRow = 8;
constexpr size_t kKeysWorthAThread = 2000;

// All in bytes.
struct Costs {
  uint64_t request;  // as many as could be read in its time
  uint64_t first_read;
  uint64_t largest_read;
};
constexpr Costs kLocalCosts{.request = 3 << 10, .first_read = 64 << 10, .largest_read = 256 << 10};
constexpr Costs kRemoteCosts{.request = 1 << 20, .first_read = 1 << 20, .largest_read = 4 << 20};

struct Extent {
  uint64_t offset;
  uint64_t bytes;
};

// An index file for the length of one search. Damage is thrown as kCorrupt. Thread-safe but for hold_from().
class IndexFile {
 public:
  IndexFile(ObjectStore& store, const Target& target, std::shared_ptr<const OpenIndex> known)
      : store_(store),
        target_(target),
        costs_(is_remote(target.path) ? kRemoteCosts : kLocalCosts),
        index_(std::move(known)) {
    if (!index_ || index_->footer.identity != digest_of(target.identity)) open();
  }

  const std::shared_ptr<const OpenIndex>& index() const { return index_; }
  const Footer& footer() const { return index_->footer; }
  uint64_t page_offset(uint64_t number) const { return footer().pages_offset + number * sizeof(Page); }
  bool holds(uint64_t offset) const { return offset >= index_->tail_offset(); }
  const char* held(uint64_t offset) const { return index_->tail.data() + (offset - index_->tail_offset()); }

  void require(bool is_sound) const {
    if (!is_sound) fail(ErrorKind::kCorrupt, "The index {} is damaged", target_.path);
  }
  void verify_page(const char* page, uint64_t number) const {
    require(load<uint64_t>(page + offsetof(Page, checksum)) == page_checksum(page, footer(), number));
  }
  Extent bucket_of(const Page& page) const {
    require(page.bucket_bytes >= sizeof(SlotEnds) && page.bucket_bytes <= footer().pages_offset &&
            page.bucket_offset <= footer().pages_offset - page.bucket_bytes);
    return {page.bucket_offset, page.bucket_bytes};
  }

  // `offset` is that of the pages, or zero.
  void hold_from(uint64_t offset) {
    auto longer = std::make_shared<OpenIndex>();
    longer->footer = footer();
    longer->size_bytes = index_->size_bytes;
    longer->tail.resize(longer->size_bytes - offset);
    object().read(static_cast<int64_t>(offset), longer->tail);
    index_ = std::move(longer);
    verify_held_pages();
  }

  uint64_t cost_of(std::span<const Extent> extents) const {
    uint64_t cost = 0;
    uint64_t end = 0;
    for (const Extent& extent : extents) {
      cost += std::min(extent.offset - end, costs_.request) + extent.bytes;
      end = extent.offset + extent.bytes;
    }
    return cost;
  }

  // Gives the bytes of each extent with its place among them. Neighbours are read together.
  void read(std::span<const Extent> extents, const std::function<void(size_t, std::string_view)>& take) {
    std::string buffer;
    for (size_t first = 0, last = 0; first < extents.size(); first = ++last) {
      const uint64_t offset = extents[first].offset;
      uint64_t end = offset + extents[first].bytes;
      if (holds(offset)) {
        take(first, {held(offset), extents[first].bytes});
        continue;
      }
      while (last + 1 < extents.size() && extents[last + 1].offset >= end &&
             extents[last + 1].offset - end <= costs_.request && end - offset < costs_.largest_read) {
        ++last;
        end = extents[last].offset + extents[last].bytes;
      }
      if (buffer.size() < end - offset) buffer.resize(end - offset);
      object().read(static_cast<int64_t>(offset), std::span(buffer).first(end - offset));
      for (size_t i = first; i <= last; ++i) take(i, {buffer.data() + (extents[i].offset - offset), extents[i].bytes});
    }
  }

 private:
  ObjectReader& object() {
    const std::scoped_lock lock(opening_);
    if (!object_) object_ = store_.open(target_.path, static_cast<int64_t>(index_->size_bytes));
    return *object_;
  }

  void open() {
    object_ = store_.open(target_.path, std::nullopt);
    const auto opened = std::make_shared<OpenIndex>();
    index_ = opened;
    const uint64_t size = opened->size_bytes = static_cast<uint64_t>(object_->size());
    require(size >= sizeof(Footer));
    std::string end(std::min(size, costs_.first_read), '\0');
    object_->read(static_cast<int64_t>(size - end.size()), end);
    const Footer& found = opened->footer = load<Footer>(end.data() + end.size() - sizeof(Footer));
    require(found.magic == kMagic && found.version == kVersion && found.checksum == checksum_of(found) &&
            found.identity == digest_of(target_.identity) &&
            (!target_.rows || found.rows == static_cast<uint64_t>(*target_.rows)) && found.pages > 0 &&
            found.pages <= kMostPages && found.pages_offset <= size &&
            size - found.pages_offset == found.pages * sizeof(Page) + sizeof(Footer));
    if (size - found.pages_offset > end.size()) return;
    opened->tail = end.size() == size ? std::move(end) : end.substr(end.size() - (size - found.pages_offset));
    verify_held_pages();
  }

  void verify_held_pages() const {
    for (uint64_t number = 0; number < footer().pages; ++number) verify_page(held(page_offset(number)), number);
  }

  ObjectStore& store_;
  const Target& target_;
  const Costs& costs_;
  std::shared_ptr<const OpenIndex> index_;
  std::mutex opening_;
  std::unique_ptr<ObjectReader> object_;
};

using Keys = std::span<const SoughtKeys::Key>;

std::vector<Extent> pages_of(const IndexFile& file, Keys keys) {
  std::vector<Extent> extents;
  extents.reserve(std::min<uint64_t>(keys.size(), file.footer().pages));
  for (const SoughtKeys::Key& key : keys) {
    const uint64_t offset = file.page_offset(slot_of(key.hash, file.footer().pages) / kSlotsPerPage);
    if (extents.empty() || extents.back().offset != offset) extents.push_back({offset, sizeof(Page)});
  }
  return extents;
}

void hold_if_worth_it(IndexFile& file, Cache& cache, std::atomic<uint64_t>& spent, std::span<const Extent> extents,
                      uint64_t from) {
  const uint64_t bytes = file.index()->size_bytes - from;
  if (spent.fetch_add(file.cost_of(extents)) >= bytes && cache.make_room(bytes)) file.hold_from(from);
}

// For the keys from `first` up to `end`.
class Search {
 public:
  Search(IndexFile& file, Cache& cache, const Target& target, const SoughtKeys& keys, size_t first, size_t end,
         size_t most_rows)
      : file_(file),
        cache_(cache),
        target_(target),
        keys_(keys),
        first_(first),
        end_(end),
        most_rows_(most_rows),
        pages_(file.footer().pages) {}

  Found run() && {
    found_.file_rows = static_cast<int64_t>(file_.footer().rows);
    test_filters();
    if (found_.outcome == Found::Outcome::kFound) read_buckets();
    std::ranges::sort(found_.rows, {}, &Found::Row::position);
    return std::move(found_);
  }

 private:
  struct Bucket {
    uint64_t page;
    uint64_t checksum;
    size_t first_candidate;
  };

  uint64_t slot(size_t key) const { return slot_of(keys_.keys()[key].hash, pages_); }

  void test_filters() {
    if (file_.holds(file_.page_offset(0))) {
      const char* const pages = file_.held(file_.page_offset(0));
      for (size_t key = first_; key < end_; ++key) test(key, pages + slot(key) / kSlotsPerPage * sizeof(Page));
      return;
    }
    size_t key = first_;
    file_.read(pages_of(file_, keys_.keys().subspan(first_, end_ - first_)),
               [&](size_t /*place*/, std::string_view page) {
                 const uint64_t number = slot(key) / kSlotsPerPage;
                 file_.verify_page(page.data(), number);
                 for (; key < end_ && slot(key) / kSlotsPerPage == number; ++key) test(key, page.data());
               });
  }

  void test(size_t key, const char* page) {
    const auto filter = load<Filter>(page + slot(key) % kSlotsPerPage * sizeof(Filter));
    if (filter.may_hold(Filter::of(keys_.keys()[key].hash))) add_candidate(key, page);
  }

  void add_candidate(size_t key, const char* bytes) {
    const uint64_t number = slot(key) / kSlotsPerPage;
    if (buckets_.empty() || buckets_.back().page != number) {
      const auto page = load<Page>(bytes);
      if (page.bucket_bytes / kMostBucketBytesPerRow > most_rows_ + kRemoteCosts.request) {
        found_.outcome = Found::Outcome::kTooMany;
        return;
      }
      extents_.push_back(file_.bucket_of(page));
      buckets_.push_back({.page = number, .checksum = page.bucket_checksum, .first_candidate = candidates_.size()});
    }
    candidates_.push_back(static_cast<uint32_t>(key));
  }

  void read_buckets() {
    // The system keeps a local file's buckets as well as the cache could.
    if (is_remote(target_.path) && !file_.holds(0))
      hold_if_worth_it(file_, cache_, file_.index()->spent_on_buckets, extents_, 0);
    file_.read(extents_, [&](size_t place, std::string_view bucket) {
      file_.require(checksum_of(bucket, 0) == buckets_[place].checksum);
      const auto ends = load<SlotEnds>(bucket.data());
      const size_t last = place + 1 < buckets_.size() ? buckets_[place + 1].first_candidate : candidates_.size();
      for (size_t i = buckets_[place].first_candidate; i < last; ++i) {
        const size_t within = slot(candidates_[i]) % kSlotsPerPage;
        const size_t start = within == 0 ? sizeof ends : ends[within - 1];
        file_.require(start <= ends[within] && ends[within] <= bucket.size());
        find_in_slot(candidates_[i], bucket.substr(start, ends[within] - start));
      }
    });
  }

  void find_in_slot(uint32_t key, std::string_view entries) {
    const std::string_view sought = keys_.bytes_of(keys_.keys()[key]);
    const size_t width = position_bytes(file_.footer().rows);
    ByteCursor cursor(entries);
    bool matches = false;
    while (!cursor.at_end()) {
      // No length stands for the key of the entry before.
      if (const std::string_view stored = cursor.take(cursor.varint()); !stored.empty())
        matches = stored.front() == sought.front() && stored.back() == sought.back() && stored == sought;
      const std::string_view carried = target_.carries_values ? cursor.take(cursor.varint()) : std::string_view();
      if (!matches) {
        cursor.take(width);
        continue;
      }
      const uint64_t position = cursor.number(width);
      file_.require(position < file_.footer().rows);
      if (found_.rows.size() >= most_rows_) {
        found_.outcome = Found::Outcome::kTooMany;
        return;
      }
      found_.rows.push_back({.position = static_cast<int64_t>(position),
                             .key = key,
                             .carried_bytes = static_cast<uint32_t>(carried.size()),
                             .carried_start = found_.carried.size()});
      found_.carried += carried;
    }
    file_.require(cursor.is_sound());
  }

  IndexFile& file_;
  Cache& cache_;
  const Target& target_;
  const SoughtKeys& keys_;
  size_t first_;
  size_t end_;
  size_t most_rows_;
  uint64_t pages_;
  std::vector<uint32_t> candidates_;  // the keys that passed their filters
  std::vector<Bucket> buckets_;
  std::vector<Extent> extents_;  // of those
  Found found_;
};

Found join(std::span<Found> parts) {
  if (parts.size() == 1) return std::move(parts.front());
  Found whole = join(parts.first(parts.size() / 2));
  Found rest = join(parts.subspan(parts.size() / 2));
  if (rest.outcome != Found::Outcome::kFound) return rest;
  for (Found::Row& row : rest.rows) row.carried_start += whole.carried.size();
  whole.carried += rest.carried;
  std::vector<Found::Row> rows;
  rows.reserve(whole.rows.size() + rest.rows.size());
  std::ranges::merge(whole.rows, rest.rows, std::back_inserter(rows), {}, &Found::Row::position, &Found::Row::position);
  whole.rows = std::move(rows);
  return whole;
}

// The keys are in the order of the slots, so each thread reads a stretch of its own.
Found search_in_parts(IndexFile& file, Cache& cache, const Target& target, const SoughtKeys& keys, size_t most_rows,
                      size_t threads) {
  if (const uint64_t pages = file.page_offset(0); !file.holds(pages))
    hold_if_worth_it(file, cache, file.index()->spent_on_pages, pages_of(file, keys.keys()), pages);
  const size_t count = keys.keys().size();
  std::vector<Found> parts(is_remote(target.path) ? 1 : std::clamp<size_t>(count / kKeysWorthAThread, 1, threads));
  for_each_in_parallel(parts.size(), parts.size(), [&](size_t part) {
    parts[part] = Search(file, cache, target, keys, count * part / parts.size(), count * (part + 1) / parts.size(),
                         most_rows / parts.size())
                      .run();
  });
  return join(parts);
}

}  // namespace

Target::Target(const std::string& location, const DataFile& file, const Definition& index)
    : path(index_path(location, file.path, index)),
      identity(identity_of(location, file, index)),
      rows(file.row_count),
      carries_values(!index.carried.empty()) {}

Found search(ObjectStore& store, Cache& cache, const Target& target, const SoughtKeys& keys, size_t most_rows,
             size_t threads) {
  const std::optional<std::shared_ptr<const OpenIndex>> known = cache.find(target.path);
  if (known && !*known) return {.outcome = Found::Outcome::kMissing};
  try {
    IndexFile file(store, target, known.value_or(nullptr));
    Found found = search_in_parts(file, cache, target, keys, most_rows, threads);
    if (file.index() != known) cache.keep(target.path, file.index());
    return found.outcome == Found::Outcome::kFound ? std::move(found) : Found{.outcome = found.outcome};
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled) throw;
    const bool is_damaged = error.kind() == ErrorKind::kCorrupt;
    // Asking a disk again costs next to nothing.
    if (!is_damaged && is_remote(target.path)) {
      cache.keep(target.path, nullptr);
    } else {
      cache.forget(target.path);
    }
    return {.outcome = is_damaged ? Found::Outcome::kDamaged : Found::Outcome::kMissing};
  }
}

bool is_sound(ObjectStore& store, const Target& target) {
  try {
    IndexFile file(store, target, nullptr);
    if (!file.holds(file.page_offset(0))) file.hold_from(file.page_offset(0));
    std::vector<Extent> extents;
    std::vector<uint64_t> checksums;
    for (uint64_t number = 0; number < file.footer().pages; ++number) {
      const auto page = load<Page>(file.held(file.page_offset(number)));
      if (page.bucket_bytes == kOmitted) continue;
      extents.push_back(file.bucket_of(page));
      checksums.push_back(page.bucket_checksum);
    }
    file.read(extents,
              [&](size_t place, std::string_view bucket) { file.require(checksum_of(bucket, 0) == checksums[place]); });
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCorrupt && error.kind() != ErrorKind::kNotFound) throw;
    return false;
  }
}

}  // namespace lakelet::index
