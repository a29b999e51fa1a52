#include "storage/remote/remote_files.h"

#include <algorithm>
#include <cctype>
#include <set>
#include <vector>

#include "model/byte_size.h"
#include "model/error.h"
#include "storage/location.h"
#include "storage/remote/presumptions.h"

namespace lakelet::remote {
namespace {

constexpr auto kLongestTrust = std::chrono::seconds(60);
constexpr size_t kMostConfirmations = 100'000;
constexpr int64_t kLargestWholeFile = 256 << 10;
constexpr int64_t kShortestTail = 64 << 10;
constexpr int64_t kLongestTail = 512 << 10;

int64_t tail_bytes(int64_t size) {
  return size <= kLargestWholeFile ? size : std::clamp(size / 256, kShortestTail, kLongestTail);
}

// A checkpoint's name, or "part-0.parquet", comes again when a table is made anew. A Hudi log is written again in
// place.
bool is_written_once(std::string_view path) {
  constexpr std::string_view kUuid = "........-....-....-....-............";
  const std::string_view name = file_name_of(path);
  const auto fits = [](unsigned char letter, char shape) {
    return shape == '-' ? letter == '-' : std::isxdigit(letter) != 0;
  };
  return !std::ranges::search(name, kUuid, fits).empty() && name.find(".log.") == std::string_view::npos;
}

}  // namespace

RemoteFiles::RemoteFiles(std::shared_ptr<Environment> environment, const Options& options)
    : environment_(std::move(environment)) {
  const std::string folder = setting(options, {"LAKELET_CACHE_DIR"});
  if (folder.empty()) return;
  if (is_remote(folder)) fail(ErrorKind::kInvalid, "LAKELET_CACHE_DIR needs a local folder, not '{}'.", folder);
  // No shell expands it in a profile, or after an option's equals sign.
  if (folder.starts_with('~'))
    fail(ErrorKind::kInvalid, "LAKELET_CACHE_DIR does not expand the ~ in '{}'. Give the whole path.", folder);
  const std::string size = setting(options, {"LAKELET_CACHE_SIZE"}, "10GB");
  const std::optional<int64_t> limit = parse_byte_size(size);
  if (!limit) fail(ErrorKind::kInvalid, "LAKELET_CACHE_SIZE needs a size such as 2GB or 512MiB, not '{}'.", size);
  disk_.emplace(normalize_location(folder), *limit, environment_);
}

void RemoteFiles::doubt(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  confirmed_.erase(path);
}

void RemoteFiles::doubt_below(const std::string& prefix) {
  const std::scoped_lock lock(mutex_);
  auto entry = confirmed_.lower_bound(prefix);
  while (entry != confirmed_.end() && entry->first.starts_with(prefix)) entry = confirmed_.erase(entry);
}

void RemoteFiles::forget(std::span<const std::string> paths) {
  std::set<std::string_view> erased;
  for (const std::string& path : paths) {
    doubt(path);
    for (std::string_view at = path; disk_ && erased.insert(at).second; at = parent_of(at)) disk_->erase(at);
  }
}

void RemoteFiles::forget_folder(ObjectStore& store, const std::string& folder) {
  doubt_below(folder + '/');
  if (!disk_) return;
  std::vector<std::string> paths{folder};
  for (ObjectInfo& object : store.list(folder, {.recursive = true})) paths.push_back(std::move(object.path));
  forget(paths);
}

std::optional<std::string> RemoteFiles::read_note(const std::string& path) const {
  return disk_ ? disk_->read_note(path) : std::nullopt;
}

void RemoteFiles::write_note(const std::string& path, std::string_view bytes) {
  if (disk_) disk_->write_note(path, bytes);
}

void RemoteFiles::erase_note(const std::string& folder) {
  if (disk_) disk_->erase(folder);
}

std::optional<RemoteFiles::Confirmation> RemoteFiles::confirmation_of(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  const auto found = confirmed_.find(path);
  return found == confirmed_.end() ? std::nullopt : std::optional(found->second);
}

void RemoteFiles::confirm(const std::string& path, Confirmation confirmation) {
  const std::scoped_lock lock(mutex_);
  if (confirmed_.size() >= kMostConfirmations) confirmed_.clear();
  confirmed_.insert_or_assign(path, std::move(confirmation));
}

RemoteFile::RemoteFile(ObjectStore& storage, const std::string& path, int64_t size_bytes,
                       std::shared_ptr<ReadCounts> counts, Presumptions* presumptions)
    : files_(remote_files_of(storage)),
      path_(path),
      reader_(storage.open(path, size_bytes)),
      counts_(std::move(counts)),
      tail_offset_(size_bytes - tail_bytes(size_bytes)) {
  const Timestamp now = files_->environment_->now();
  const std::optional<RemoteFiles::Confirmation> last = files_->confirmation_of(path);
  if (last && last->size_bytes == size_bytes && last->time <= now && now < last->time + kLongestTrust &&
      is_written_once(path)) {
    version_ = last->version;
    return;
  }
  // A file's own note is its last version.
  const std::optional<std::string> likely = last ? last->version : files_->read_note(path);
  if (likely && presumptions != nullptr &&
      presume(*presumptions, {.version = *likely, .size_bytes = size_bytes, .time = now})) {
    version_ = *likely;
    return;
  }
  if (last || (files_->disk_ && files_->disk_->knows(path))) {
    char byte = 0;
    version_ = request({size_bytes - 1, {&byte, 1}});
  } else {
    tail_.resize(static_cast<size_t>(size_bytes - tail_offset_));
    version_ = request({tail_offset_, tail_});
  }
  if (version_.empty()) {
    has_own_version_ = true;
    version_ = files_->environment_->random_uuid();
    return;
  }
  files_->confirm(path, {.version = version_, .size_bytes = size_bytes, .time = now});
  if (likely != version_) files_->write_note(path, version_);
  if (!tail_.empty()) write_to_disk({tail_offset_, tail_});
}

bool RemoteFile::presume(Presumptions& presumptions, const RemoteFiles::Confirmation& hoped) {
  return presumptions.presume(path_ + '\n' + hoped.version, [files = files_, path = path_, reader = reader_, hoped] {
    char byte = 0;
    if (dynamic_cast<RangeReader&>(*reader).read_version(hoped.size_bytes - 1, {&byte, 1}) != hoped.version)
      return false;
    files->confirm(path, hoped);
    return true;
  });
}

void RemoteFile::read(std::span<const Piece> pieces) {
  std::vector<Piece> missing;
  for (const Piece& piece : pieces) {
    if (piece.buffer.empty()) continue;
    if (piece.offset >= tail_offset_ && piece.offset <= size() - std::ssize(piece.buffer)) {
      tail().copy(piece.buffer.data(), piece.buffer.size(), static_cast<size_t>(piece.offset - tail_offset_));
    } else if (!read_from_disk(piece)) {
      missing.push_back(piece);
    }
  }
  if (!missing.empty()) fetch(missing);
}

std::string RemoteFile::request(const Piece& piece) {
  counts_->requests += static_cast<int64_t>(RangeReader::requests_for(piece.buffer.size()));
  counts_->bytes += std::ssize(piece.buffer);
  return reader().read_version(piece.offset, piece.buffer);
}

void RemoteFile::fetch(std::span<const Piece> pieces) {
  Piece whole = pieces.front();
  std::unique_ptr<char[]> joined;
  if (pieces.size() > 1) {
    size_t bytes = 0;
    for (const Piece& piece : pieces)
      bytes = std::max(bytes, static_cast<size_t>(piece.offset - whole.offset) + piece.buffer.size());
    joined = std::make_unique_for_overwrite<char[]>(bytes);
    whole.buffer = {joined.get(), bytes};
  }
  if (request(whole) != version_ && !has_own_version_) {
    files_->doubt(path_);
    fail(ErrorKind::kUnavailable, "'{}' was replaced while it was being read. Try again.", path_);
  }
  for (const Piece& piece : pieces) {
    if (joined) std::copy_n(joined.get() + (piece.offset - whole.offset), piece.buffer.size(), piece.buffer.data());
    write_to_disk(piece);
  }
}

bool RemoteFile::read_from_disk(const Piece& piece) {
  if (!files_->disk_ || !files_->disk_->read({path_, version_, piece.offset}, piece.buffer)) return false;
  ++counts_->disk_hits;
  return true;
}

void RemoteFile::write_to_disk(const Piece& piece) {
  if (files_->disk_ && !has_own_version_)
    files_->disk_->write({path_, version_, piece.offset}, {piece.buffer.data(), piece.buffer.size()});
}

const std::string& RemoteFile::tail() {
  const std::scoped_lock lock(tail_mutex_);
  if (!tail_.empty()) return tail_;
  std::string bytes(static_cast<size_t>(size() - tail_offset_), '\0');
  if (const Piece piece{tail_offset_, bytes}; !read_from_disk(piece)) fetch({&piece, 1});
  return tail_ = std::move(bytes);
}

}  // namespace lakelet::remote
