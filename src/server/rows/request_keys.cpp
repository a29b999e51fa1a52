#include "server/rows/request_keys.h"

#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <utility>

#include "model/error.h"
#include "storage/location.h"

namespace lakelet::server {
namespace {

constexpr const char* kApplication = "lakelet.serve.requests";
constexpr std::string_view kSuffix = ".keys";

// A file's number is a count of commits, and then random bits, which tell the attempts at one commit apart.
constexpr int kRandomBits = 24;
// Every so many commits, a file takes in the small ones before it.
constexpr int64_t kCommitsPerMerge = 32;
constexpr size_t kFullFiles = 32;

// A file is this, and then its KeyedRequests.
struct Header {
  std::array<char, 4> magic{'L', 'K', 'R', 'Q'};
  uint32_t format_version = 1;
  int64_t previous = 0;
  int64_t oldest = 0;
  uint64_t checksum = 0;  // of the rest
};
static_assert(sizeof(Header) == 32 && sizeof(KeyedRequest) == 24 && std::endian::native == std::endian::little);

bool is_merge(int64_t number) { return (number >> kRandomBits) % kCommitsPerMerge == 0; }

int64_t position_in(const Snapshot& snapshot) { return snapshot.application_position(kApplication).value_or(0); }

}  // namespace

KeyedRequest KeyedRequest::of(std::string_view user, std::string_view key, std::string_view body) {
  const std::string name = format_text("{}:{}{}", user.size(), user, key);
  const XXH128_hash_t hash = XXH3_128bits(name.data(), name.size());
  return {.key = {hash.high64, hash.low64}, .body_hash = static_cast<uint32_t>(XXH3_64bits(body.data(), body.size()))};
}

std::string RequestKeys::path_of(int64_t number) const {
  return child_of(folder_, format_text("{:019}{}", number, kSuffix));
}

RequestKeys::File RequestKeys::parse(int64_t number, std::string_view bytes) const {
  Header header{.magic = {}};
  if (bytes.size() >= sizeof(header)) std::memcpy(&header, bytes.data(), sizeof(header));
  if (header.magic == Header().magic && header.format_version > Header().format_version)
    fail(ErrorKind::kUnsupported, "A newer Lakelet wrote {}. Upgrade to use an Idempotency-Key.", path_of(number));
  bytes.remove_prefix(std::min(sizeof(header), bytes.size()));
  if (header.magic != Header().magic || bytes.size() % sizeof(KeyedRequest) != 0 || header.previous >= number ||
      header.checksum != XXH3_64bits(bytes.data(), bytes.size())) {
    fail(ErrorKind::kCorrupt, "{} is damaged. Delete it, and its table forgets the older idempotency keys.",
         path_of(number));
  }
  File file{number, header.previous, header.oldest, std::vector<KeyedRequest>(bytes.size() / sizeof(KeyedRequest))};
  bytes.copy(reinterpret_cast<char*>(file.requests.data()), bytes.size());
  return file;
}

bool RequestKeys::catch_up(const Services& services, Transaction& table) {
  proposed_.reset();
  folder_ = child_of(table.log()->location(), "_lakelet/requests");
  const int64_t position = position_in(*table.base());
  if (position == position_) return true;
  Chain chain;
  bool is_whole = true;
  for (int64_t number = position; number > 0 && (chain.empty() || number >= chain.back()->oldest);) {
    const auto known = std::ranges::find(chain_, number, &File::number);
    const std::optional<std::string> bytes = known == chain_.end() ? services.store->get(path_of(number)) : "";
    if (!bytes) {
      const SnapshotPtr latest = table.log()->latest();
      if (!latest || position_in(*latest) != position)
        fail(ErrorKind::kConflict, "Another server keeps writing to table {}. Try again.", table.label());
      is_whole = false;
      break;
    }
    chain.push_front(known != chain_.end() ? *known : std::make_shared<const File>(parse(number, *bytes)));
    number = chain.front()->previous;
  }
  chain_ = std::move(chain);
  position_ = position;
  return is_whole;
}

const KeyedRequest* RequestKeys::find(KeyedRequest::Key key) const {
  for (const auto& file : chain_) {
    const auto found = std::ranges::lower_bound(file->requests, key, {}, &KeyedRequest::key);
    if (found != file->requests.end() && found->key == key) return &*found;
  }
  return nullptr;
}

void RequestKeys::add(const Services& services, Transaction& table, std::vector<KeyedRequest> requests) {
  const auto random = static_cast<int64_t>(services.environment->random() >> (64 - kRandomBits));
  File file{.number = (((position_ >> kRandomBits) + 1) << kRandomBits) | random, .requests = std::move(requests)};
  Chain chain = chain_;
  while (is_merge(file.number) && !chain.empty() && chain.back()->requests.size() < kept_ / kFullFiles) {
    file.requests.insert(file.requests.end(), chain.back()->requests.begin(), chain.back()->requests.end());
    chain.pop_back();
  }
  std::ranges::sort(file.requests, {}, &KeyedRequest::key);
  size_t count = file.requests.size();
  auto first_kept = chain.end();
  while (first_kept != chain.begin() && count < kept_) count += (*--first_kept)->requests.size();
  chain.erase(chain.begin(), first_kept);
  file.previous = chain.empty() ? 0 : chain.back()->number;
  file.oldest = chain.empty() ? file.number : chain.front()->number;

  const std::string_view rest(reinterpret_cast<const char*>(file.requests.data()),
                              file.requests.size() * sizeof(KeyedRequest));
  const Header header{
      .previous = file.previous, .oldest = file.oldest, .checksum = XXH3_64bits(rest.data(), rest.size())};
  const std::string bytes = std::string(reinterpret_cast<const char*>(&header), sizeof(header)).append(rest);
  if (services.store->put_if_absent(path_of(file.number), bytes) != PutOutcome::kWritten)
    fail(ErrorKind::kConflict, "The idempotency keys of table {} could not be stored. Try again.", table.label());
  table.set_application_position(kApplication, file.number);
  chain.push_back(std::make_shared<const File>(std::move(file)));
  proposed_ = std::move(chain);
}

void RequestKeys::settle(const Services& services) {
  if (!proposed_) return;
  chain_ = *std::exchange(proposed_, std::nullopt);
  position_ = chain_.back()->number;
  try {
    if (is_merge(position_)) remove_unchained_files(*services.store);
  } catch (const Error&) {
    // The next merge takes them.
  }
}

// No later chain can hold an earlier file that this one lacks.
void RequestKeys::remove_unchained_files(ObjectStore& store) const {
  std::vector<std::string> paths;
  for (const ObjectInfo& object : store.list(folder_, {})) {
    const std::string_view name = file_name_of(object.path);
    int64_t number = 0;
    std::from_chars(name.data(), name.data() + name.size(), number);
    const bool is_chained = std::ranges::find(chain_, number, &File::number) != chain_.end();
    if (object.path == path_of(number) && number < position_ && !is_chained) paths.push_back(object.path);
  }
  store.remove(paths);
}

}  // namespace lakelet::server
