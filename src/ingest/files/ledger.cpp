#include "ingest/files/ledger.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "codec/compression.h"
#include "model/error.h"
#include "model/percent_encoding.h"
#include "storage/location.h"

namespace lakelet::ingest {
namespace {

constexpr int kFormatVersion = 1;
constexpr const char* kFolder = "_lakelet/files";
// A start reads every page, and a whole page costs as much as the folder is large.
constexpr size_t kLeastPages = 32;
constexpr size_t kFilesPerPage = 1000;
// A folder that is briefly unmounted, or moved away and back, is not loaded again.
constexpr std::chrono::microseconds kMemoryOfGoneFiles = std::chrono::days(7);
constexpr int kRandomBits = 20;

std::string page_text(const LoadedFiles& files, int64_t previous) {
  nlohmann::json entries = nlohmann::json::array();
  // A name need not be UTF-8.
  for (const auto& [name, file] : files)
    entries.push_back(
        {percent_encode(name, "/="), file.size_bytes, file.modified_micros, file.digest, file.gone_micros});
  return gzip(
      nlohmann::json{{"version", kFormatVersion}, {"previous", previous}, {"files", std::move(entries)}}.dump());
}

// Adds what `files` lacks, and gives the number of the page before, or 0.
int64_t read_page(const std::string& path, std::string_view bytes, LoadedFiles& files) {
  std::string cause;
  try {
    const nlohmann::json page = nlohmann::json::parse(gunzip(bytes));
    if (page.at("version") != kFormatVersion)
      fail(ErrorKind::kUnsupported, "A newer Lakelet has written the list of loaded files {}. Upgrade Lakelet", path);
    for (const nlohmann::json& entry : page.at("files")) {
      files.try_emplace(percent_decode(entry.at(0).get<std::string>()),
                        LoadedFile{entry.at(1), entry.at(2), entry.at(3), entry.at(4)});
    }
    return page.at("previous");
  } catch (const nlohmann::json::exception& error) {
    cause = error.what();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCorrupt) throw;
    cause = error.what();
  }
  fail(ErrorKind::kCorrupt, "The list of loaded files {} is damaged: {}. Restore it, or load anew with --resnapshot",
       path, cause);
}

}  // namespace

std::string Ledger::path_of(int64_t number) const {
  return child_of(folder_, format_text("{:016x}-{:019}.json.gz", id_, number));
}

bool Ledger::read(const std::string& table_location, int64_t id, int64_t number) {
  id_ = id;
  folder_ = child_of(table_location, kFolder);
  number_ = number;
  for (; number > 0; ++pages_) {
    const std::optional<std::string> page = store_->get(path_of(number));
    if (!page) return false;
    const int64_t previous = read_page(path_of(number), *page, files_);
    if (previous >= number) return false;
    number = previous;
  }
  return true;
}

void Ledger::amend(const std::string& name, LoadedFile file) {
  files_[name] = file;
  amended_[name] = std::move(file);
}

// Copies of a pipeline race for a commit with pages of their own.
int64_t Ledger::next_number(Environment& environment) const {
  const int64_t by_clock = (environment.now().time_since_epoch().count() / 1000) << kRandomBits;
  return std::max(number_ + 1, by_clock) + static_cast<int64_t>(environment.random() >> (64 - kRandomBits));
}

void Ledger::write(const std::string& table_location, int64_t number, const LoadedFiles& added, Timestamp now) {
  folder_ = child_of(table_location, kFolder);
  const bool is_whole = number_ == 0 || pages_ >= kLeastPages + files_.size() / kFilesPerPage;
  LoadedFiles page = added;
  for (const auto& [name, file] : is_whole ? files_ : amended_) {
    const bool is_forgotten =
        file.gone_micros != 0 && file.gone_micros < (now - kMemoryOfGoneFiles).time_since_epoch().count();
    if (!is_forgotten) page.try_emplace(name, file);
  }
  if (store_->put_if_absent(path_of(number), page_text(page, is_whole ? 0 : number_)) != PutOutcome::kWritten)
    fail(ErrorKind::kUnavailable, "Cannot write the list of loaded files {}", path_of(number));
  written_ = number;
  if (is_whole) written_whole_ = std::move(page);
}

void Ledger::settle(int64_t number, const LoadedFiles& added) {
  for (const auto& [name, file] : added) amend(name, file);
  if (written_ != number) return;
  amended_.clear();
  number_ = number;
  ++pages_;
  if (!written_whole_) return;
  files_ = *std::exchange(written_whole_, std::nullopt);
  pages_ = 1;
  remove_older_pages();
}

// Also those of commits that lost. One that can still win has read this page, and so has a higher number.
void Ledger::remove_older_pages() const {
  try {
    std::vector<std::string> older;
    for (const ObjectInfo& page : store_->list(folder_, {})) {
      if (page.path >= path_of(0) && page.path < path_of(number_)) older.push_back(page.path);
    }
    store_->remove(older);
  } catch (const Error&) {
    // The next whole page tries again.
  }
}

}  // namespace lakelet::ingest
