#include "ingest/files/source.h"

#include <xxhash.h>

#include <algorithm>
#include <charconv>
#include <mutex>
#include <set>

#include "engine/load/load.h"
#include "ingest/files/folder.h"
#include "ingest/files/ledger.h"
#include "ingest/pipeline_options.h"
#include "model/error.h"
#include "storage/location.h"

namespace lakelet::ingest {
namespace {

using namespace std::chrono_literals;
namespace load = engine::load;

// The ledger keeps its id if the folder moves, and --position-name keeps the position.
constexpr const char* kLedgerPart = "ledger";
constexpr const char* kPagePart = "page";
constexpr size_t kMostBatchFiles = 1000;
constexpr int64_t kMostBatchBytes = int64_t{1} << 30;
constexpr size_t kMostBadRows = 100'000;
constexpr auto kPollInterval = 50ms;

enum class OnChange : uint8_t { kStop, kIgnore, kReload };

struct Arrival {
  std::string name{};
  ObjectInfo file{};
  std::string digest{};
};

int64_t micros_of(Timestamp time) { return time.time_since_epoch().count(); }

int64_t hash_of(const std::string& text) {
  return static_cast<int64_t>(XXH3_64bits(text.data(), text.size()) >> 2) + 1;
}

int64_t id_of(const Arrival& arrival) { return hash_of(arrival.name + '\n' + arrival.digest); }

struct FolderOptions {
  explicit FolderOptions(const SourceOptions& options) {
    for (const auto& [given, value] : options.address.settings) {
      std::string name = given;
      std::ranges::replace(name, '-', '_');
      set(name, value);
    }
    if (rules.pattern.empty() && (settings.contains("binary") || settings.contains("file_type"))) rules.pattern = "*";
    settings.try_emplace("extra_columns", "add");
    load::check_settings(settings);
  }

  void set(const std::string& name, const std::string& value) {
    if (name == "pattern") {
      rules.pattern = value;
    } else if (name == "quiet_ms") {
      uint32_t millis = 0;
      if (value.empty() ||
          std::from_chars(value.data(), value.data() + value.size(), millis).ptr != value.data() + value.size())
        fail(ErrorKind::kInvalid, "quiet_ms needs a count of milliseconds, not '{}'", value);
      rules.quiet_time = std::chrono::milliseconds(millis);
    } else if (name == "on_change") {
      if (value != "stop" && value != "ignore" && value != "reload")
        fail(ErrorKind::kInvalid, "on_change needs stop, ignore or reload, not '{}'", value);
      on_change = value == "stop" ? OnChange::kStop : value == "ignore" ? OnChange::kIgnore : OnChange::kReload;
    } else if (name == "rejects") {
      fail(ErrorKind::kInvalid, "A pipeline writes no file of rejects. Give --dead-letter TABLE");
    } else if (const auto [known, is_new] = settings.try_emplace(name, value); !is_new) {
      known->second += '\n' + value;
    }
  }

  Folder::Rules rules;
  OnChange on_change = OnChange::kStop;
  std::map<std::string, std::string> settings;
};

// What outlives the source, for a load that is still running.
struct Shared {
  Folder folder;
  Ledger ledger;
  std::shared_ptr<Environment> environment;
};

// Some files on their way into one commit.
struct Batch {
  std::shared_ptr<Shared> shared{};
  std::vector<Arrival> arrivals{};
  std::map<std::string, std::string> settings{};
  bool keeps_history = false;
  int64_t page = 0;
  bool has_dead_letters = false;
  std::vector<std::string> notes{};  // of the last read

  LoadedFiles as_loaded() const {
    LoadedFiles files;
    for (const auto& [name, file, digest] : arrivals) files[name] = {file.size_bytes, micros_of(file.modified), digest};
    return files;
  }

  void check_unchanged() const {
    for (const Arrival& arrival : arrivals) shared->folder.check_unchanged(arrival.file);
  }

  int64_t read(Session& session, const LoadTarget& target, load::Route route) {
    std::vector<std::string> paths;
    for (const Arrival& arrival : arrivals) paths.push_back(arrival.file.path);
    const LoadOptions options{.write = {.mode = target.key.empty() ? SaveMode::kAppend : SaveMode::kUpsert,
                                        .key = target.key,
                                        .format = target.format,
                                        .partition_by = target.partition_by,
                                        .properties = target.properties},
                              .settings = settings};
    route.is_pipeline = true;
    if (keeps_history) route.own_columns = {std::string(kValidFrom), std::string(kValidTo)};
    try {
      const LoadResult result = load::load_files(session.connection(), target.table, paths, options, route);
      check_unchanged();
      notes = result.notes;
      if (result.rows_rejected > 0 && !has_dead_letters) notes.push_back(result.effect.detail);
      return result.effect.rows_inserted + result.effect.rows_updated;
    } catch (const Error&) {
      check_unchanged();
      throw;
    }
  }
};

class FolderSource final : public Source {
 public:
  FolderSource(const Lake& lake, const SourceOptions& options)
      : options_(options), own_(options), session_(lake.connect()) {
    const Services services = load::services_of(session_.connection());
    shared_ = std::make_shared<Shared>(Shared{.folder = Folder(services.store, location(), own_.rules),
                                              .ledger = Ledger(services.store, hash_of(name())),
                                              .environment = services.environment});
    std::vector<std::string> excluded = options.excluded;
    if (const auto own = own_.settings.find("exclude"); own != own_.settings.end()) excluded.push_back(own->second);
    own_.settings["exclude"] = join(excluded, "\n");
  }

  std::string identity() const override { return name(); }

  void run(Sink& sink) override {
    TableFeed& feed = open_table(sink);
    const bool is_once = options_.once || options_.snapshot_only;
    for (const auto start = std::chrono::steady_clock::now();;) {
      const auto listed_at = std::chrono::steady_clock::now();
      Look look = look_around(sink);
      const auto listing_time = std::chrono::steady_clock::now() - listed_at;
      load_all(sink, feed, std::move(look.ready), look.unfinished.size());
      if (!look.changed.empty()) {
        fail(ErrorKind::kInvalid,
             "{} changed after it was loaded. Pass --option on_change=reload to load all its rows again, or "
             "on_change=ignore to leave it",
             look.changed);
      }
      if (is_once && (look.unfinished.empty() || listed_at - start > own_.rules.quiet_time + kPollInterval)) {
        for (const std::string& path : look.unfinished)
          sink.note(path + " is still being written, so it waits for the next run");
        return;
      }
      // Listing a large folder takes at most a fifth of the time.
      const auto pause =
          std::max<std::chrono::nanoseconds>(is_once ? 2 * kPollInterval : options_.interval, 4 * listing_time);
      do {
        sink.poll();
        shared_->environment->sleep(kPollInterval);
      } while (std::chrono::steady_clock::now() < listed_at + pause);
    }
  }

  void inspect(Sink& sink) override {
    open_table(sink);
    const Look look = look_around(sink);
    sink.report({.messages = static_cast<int64_t>(look.ready.size() + look.unfinished.size())});
  }

 private:
  struct Look {
    std::vector<Arrival> ready{};  // in the order in which they were written
    std::vector<std::string> unfinished{};
    std::string changed{};
  };

  std::string location() const { return resolve_links(normalize_location(options_.address.text)); }
  std::string name() const { return "files/" + location(); }

  TableFeed& open_table(Sink& sink) {
    TableFeed& feed = sink.table("");
    const auto page = feed.position().find(kPagePart);
    if (page == feed.position().end()) return feed;
    const load::TablePlace table = load::place_of(session_.connection(), feed.name());
    if (shared_->ledger.read(table.location, feed.position().at(kLedgerPart), page->second)) return feed;
    const load::TablePlace latest = load::place_of(session_.connection(), feed.name());
    if (std::ranges::count(latest.positions, page->second) == 0)
      fail(ErrorKind::kConflict, "Another copy of the pipeline has written {} meanwhile", feed.name());
    fail(ErrorKind::kCorrupt,
         "The list of the files that {} has had is missing from {}/_lakelet/files. Restore it, or load anew with "
         "--resnapshot",
         feed.name(), table.location);
  }

  void note_once(Sink& sink, const std::string& text) {
    constexpr size_t kMostRemembered = 1000;
    if (said_.size() == kMostRemembered) said_.clear();
    if (said_.insert(text).second) sink.note(text);
  }

  Look look_around(Sink& sink) {
    Ledger& ledger = shared_->ledger;
    const Folder::Listing listing = shared_->folder.list();
    const Timestamp now = shared_->environment->now();
    if (!listing.unknown_file.empty() && !std::exchange(has_named_unknown_file_, true))
      sink.note(format_text("Files such as {} are left out. Pass --option pattern=GLOB to choose others",
                            listing.unknown_file));
    for (const auto& [name, loaded] : ledger.files()) {
      if (loaded.gone_micros == 0 && !listing.files.contains(name))
        ledger.amend(name, {loaded.size_bytes, loaded.modified_micros, loaded.digest, micros_of(now)});
    }
    Look look;
    for (const auto& [name, file] : listing.files) {
      const auto known = ledger.files().find(name);
      const LoadedFile* loaded = known == ledger.files().end() ? nullptr : &known->second;
      const bool is_as_loaded =
          loaded != nullptr && loaded->gone_micros == 0 && loaded->size_bytes == file.size_bytes &&
          loaded->modified_micros == micros_of(file.modified) && (!is_remote(file.path) || loaded->digest == file.etag);
      // An empty file may be about to be written.
      if (is_as_loaded || file.size_bytes == 0) continue;
      sink.poll();
      if (!shared_->folder.is_complete(file, now)) {
        look.unfinished.push_back(file.path);
      } else if (loaded == nullptr) {
        look.ready.push_back({name, file});
      } else {
        look_again(sink, {name, file, shared_->folder.digest_of(file)}, *loaded, look);
      }
    }
    std::ranges::stable_sort(look.ready, {}, [](const Arrival& arrival) { return arrival.file.modified; });
    return look;
  }

  // A loaded file was touched, copied over, changed, or has come back.
  void look_again(Sink& sink, Arrival arrival, const LoadedFile& loaded, Look& look) {
    const ObjectInfo& file = arrival.file;
    const bool is_same = arrival.digest == loaded.digest;
    if (!is_same && (loaded.gone_micros != 0 || own_.on_change == OnChange::kReload)) {
      look.ready.push_back(std::move(arrival));
    } else if (!is_same && own_.on_change == OnChange::kStop) {
      look.changed = file.path;
    } else {
      if (!is_same) note_once(sink, file.path + " changed after it was loaded, and is not loaded again");
      shared_->ledger.amend(arrival.name, {file.size_bytes, micros_of(file.modified), arrival.digest});
    }
  }

  void load_all(Sink& sink, TableFeed& feed, std::vector<Arrival> ready, size_t unfinished) {
    if (feed.unfinished_load() != 0) put_unfinished_load_first(feed, ready);
    // A load that takes several commits is found again by its one file.
    const size_t most_files = options_.period_column.empty() && !options_.keeps_history ? kMostBatchFiles : 1;
    for (size_t next = 0;;) {
      sink.report({.messages = static_cast<int64_t>(ready.size() - next + unfinished)});
      if (next == ready.size()) return;
      auto batch = std::make_shared<Batch>(
          Batch{.shared = shared_, .settings = own_.settings, .keeps_history = options_.keeps_history});
      for (int64_t bytes = 0; next < ready.size() && batch->arrivals.size() < most_files && bytes < kMostBatchBytes;) {
        sink.poll();
        Arrival& arrival = batch->arrivals.emplace_back(std::move(ready[next++]));
        if (arrival.digest.empty()) arrival.digest = shared_->folder.digest_of(arrival.file);
        bytes += arrival.file.size_bytes;
      }
      if (options_.has_dead_letters) set_bad_rows_aside(sink, feed, *batch);
      commit(sink, feed, batch);
    }
  }

  void put_unfinished_load_first(const TableFeed& feed, std::vector<Arrival>& ready) const {
    for (auto arrival = ready.begin(); arrival != ready.end(); ++arrival) {
      arrival->digest = shared_->folder.digest_of(arrival->file);
      if (id_of(*arrival) != feed.unfinished_load()) continue;
      std::rotate(ready.begin(), arrival, arrival + 1);
      return;
    }
    fail(ErrorKind::kInvalid,
         "{} has part of a file that is no longer in {} as it was. Put it back, or pass --resnapshot", feed.name(),
         location());
  }

  // They are committed before the good rows, after which the file is not read again.
  void set_bad_rows_aside(Sink& sink, const TableFeed& feed, Batch& batch) {
    std::mutex mutex;
    std::vector<load::RejectedRow> rows;
    const auto collect = [&](load::RejectedRow row) {
      const std::scoped_lock lock(mutex);
      if (rows.size() == kMostBadRows)
        fail(ErrorKind::kInvalid, "more than {} rows are bad. Mend or remove the file", kMostBadRows);
      rows.push_back(std::move(row));
    };
    batch.settings["ignore_errors"] = "true";
    batch.has_dead_letters = true;
    batch.read(session_, {.table = feed.name(), .key = options_.key}, {.only_checks = true, .on_reject = collect});
    for (const load::RejectedRow& row : rows)
      sink.reject({.place = row.place, .offset = row.number, .reason = row.reason, .payload = row.record});
    if (!rows.empty()) sink.boundary({});
  }

  void commit(Sink& sink, TableFeed& feed, const std::shared_ptr<Batch>& batch) {
    batch->page = shared_->ledger.next_number(*shared_->environment);
    const std::vector<std::string> stored_key = feed.stored_key();
    const Load load{
        .id = id_of(batch->arrivals.front()),
        .write =
            [batch, stored_key](Session& session, LoadTarget target) {
              if (target.key.empty()) target.key = stored_key;
              return batch->read(session, target, {});
            },
        .stage = [batch, table = feed.name()](
                     Session& session,
                     const std::string& name) { batch->read(session, {.table = table}, {.temporary_table = name}); },
        .before_commit =
            [batch](Session& session, const LoadTarget& target) {
              const std::string location = load::place_of(session.connection(), target.table).location;
              const std::string& folder = batch->shared->folder.location();
              if (relative_to(folder, resolve_links(location)))
                fail(ErrorKind::kInvalid,
                     "it would lie inside {}, and be loaded into itself. Move the lake or the files", folder);
              batch->shared->ledger.write(location, batch->page, batch->as_loaded(), batch->shared->environment->now());
            }};
    sink.set_time(micros_of(batch->arrivals.front().file.modified));
    feed.load(load, {{kLedgerPart, shared_->ledger.id()}, {kPagePart, batch->page}});
    shared_->ledger.settle(batch->page, batch->as_loaded());
    for (const std::string& note : batch->notes) note_once(sink, note);
  }

  SourceOptions options_;
  FolderOptions own_;
  Session session_;
  std::shared_ptr<Shared> shared_;
  std::set<std::string> said_;
  bool has_named_unknown_file_ = false;
};

}  // namespace

std::unique_ptr<Source> open_folder_source(const Lake& lake, const SourceOptions& options) {
  return std::make_unique<FolderSource>(lake, options);
}

}  // namespace lakelet::ingest
