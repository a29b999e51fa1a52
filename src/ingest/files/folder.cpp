#include "ingest/files/folder.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "engine/load/load.h"
#include "model/error.h"
#include "model/text.h"
#include "storage/location.h"

namespace lakelet::ingest {
namespace {

constexpr int64_t kReadBytes = int64_t{1} << 20;

constexpr std::array kTemporaryEndings{".tmp",      ".temp",       ".part",       ".partial",
                                       ".filepart", ".crdownload", ".inprogress", ".swp"};

bool is_temporary(std::string_view file_name) {
  const std::string name = to_lower(file_name);
  return std::ranges::any_of(kTemporaryEndings, [&](const char* ending) { return name.ends_with(ending); }) ||
         name.ends_with('~') || name.starts_with('~') || name.ends_with('#') || name.ends_with("._copying_");
}

// So may a.tmp.csv, but also oslo.temp.csv. Only a pattern that names the same word takes such a file.
bool may_be_temporary(std::string_view file_name) {
  const std::string name = to_lower(file_name);
  return std::ranges::any_of(kTemporaryEndings,
                             [&](const std::string& ending) { return name.find(ending + '.') != std::string::npos; });
}

bool is_hidden(std::string_view path) {
  for (size_t start = 0, end = 0; start < path.size(); start = end + 1) {
    end = std::min(path.find('/', start), path.size());
    const std::string_view part = path.substr(start, end - start);
    if (part.starts_with('.') || (part.starts_with('_') && part.find('=') == std::string_view::npos)) return true;
  }
  return false;
}

bool is_of_a_table(const std::string& path) {
  return path.find("/_delta_log/") != std::string::npos || path.find("/.hoodie/") != std::string::npos ||
         path.ends_with(".metadata.json");
}

// Linux refuses a lease on a file that is open for writing. It tells only the file's owner, and root.
bool is_open_for_writing(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return false;
  // A writer that comes during the lease raises a signal, and the default one would end the process.
  const bool is_refused =
      fcntl(descriptor, F_SETSIG, SIGURG) == 0 && fcntl(descriptor, F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
  close(descriptor);
  return is_refused;
}

bool is_same(const ObjectInfo& left, const ObjectInfo& right) {
  return left.size_bytes == right.size_bytes && left.etag == right.etag &&
         (is_remote(left.path) || left.modified == right.modified);
}

}  // namespace

Folder::Listing Folder::list() {
  std::error_code ignored;
  if (!is_remote(location_) && !std::filesystem::is_directory(location_, ignored))
    fail(ErrorKind::kNotFound, "There is no folder {}. Make it, or load a single file with 'lakelet load'", location_);
  earlier_sightings_ = std::exchange(sightings_, {});
  Listing listing;
  for (ObjectInfo& file : store_->list(location_, {.recursive = true})) {
    const std::string name(relative_to(location_, file.path).value_or(""));
    if (is_of_a_table('/' + name)) {
      fail(ErrorKind::kInvalid, "{} holds a table, whose files include deleted rows: {}. Ingest another folder",
           location_, name);
    }
    if (name.empty() || name.ends_with('/') || is_hidden(name) || is_temporary(file_name_of(file.path))) continue;
    if (!rules_.pattern.empty() && fnmatch(rules_.pattern.c_str(), name.c_str(), 0) != 0) continue;
    if ((may_be_temporary(file_name_of(file.path)) && !may_be_temporary(rules_.pattern)) ||
        (rules_.pattern.empty() && !engine::load::has_known_ending(name))) {
      listing.unknown_file = name;
    } else {
      listing.files.emplace(name, std::move(file));
    }
  }
  return listing;
}

bool Folder::is_complete(const ObjectInfo& file, Timestamp now) {
  if (is_remote(location_)) return true;  // An object appears whole.
  const auto steady_now = std::chrono::steady_clock::now();
  Sighting& sighting = sightings_[file.path] = {.file = file, .since = steady_now};
  const auto earlier = earlier_sightings_.find(file.path);
  if (earlier != earlier_sightings_.end() && is_same(earlier->second.file, file))
    sighting.since = earlier->second.since;
  // The clock of a file server may be ahead.
  const bool is_quiet = now - file.modified >= rules_.quiet_time || steady_now - sighting.since >= rules_.quiet_time;
  return is_quiet && !is_open_for_writing(file.path);
}

std::string Folder::digest_of(const ObjectInfo& file) const {
  if (is_remote(location_)) return file.etag;
  uint64_t hash = 0;
  std::string part;
  try {
    const std::unique_ptr<ObjectReader> reader = store_->open(file.path, file.size_bytes);
    for (int64_t offset = 0; offset < file.size_bytes; offset += kReadBytes) {
      part.resize(static_cast<size_t>(std::min(kReadBytes, file.size_bytes - offset)));
      reader->read(offset, part);
      hash = XXH3_64bits_withSeed(part.data(), part.size(), hash);
    }
  } catch (const Error&) {
    check_unchanged(file);
    throw;
  }
  return format_text("{:016x}", hash);
}

void Folder::check_unchanged(const ObjectInfo& file) const {
  const std::optional<ObjectInfo> now = store_->head(file.path);
  if (!now || !is_same(*now, file)) fail(ErrorKind::kUnavailable, "{} changed while it was being read", file.path);
}

}  // namespace lakelet::ingest
