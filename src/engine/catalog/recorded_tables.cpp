#include "engine/catalog/recorded_tables.h"

#include "engine/io/store_file_system.h"
#include "engine/scan/metadata_reader.h"
#include "storage/confined_store.h"
#include "storage/remote/recording.h"
#include "storage/remote/remote_files.h"

// A table's note in the disk cache is the name of its format on a line, and then the recording.
namespace lakelet::engine {
namespace {

// A log trusts what it has learnt lately further than what it learnt long ago, so a replay takes place in the past.
class ReplayClock final : public Environment {
 public:
  explicit ReplayClock(std::shared_ptr<Environment> real) : real_(std::move(real)) {}

  void stop() { is_replaying_ = false; }

  Timestamp now() override { return is_replaying_ ? Timestamp{} : real_->now(); }
  uint64_t random() override { return real_->random(); }
  void sleep(std::chrono::microseconds duration) override { real_->sleep(duration); }

 private:
  std::shared_ptr<Environment> real_;
  std::atomic<bool> is_replaying_ = true;
};

// A server's tables have stores that are confined to them, and it opens each table only once.
std::shared_ptr<remote::RemoteFiles> files_with_disk(Database& database) {
  std::shared_ptr<remote::RemoteFiles> files = remote_files_of(*database.duckdb().instance);
  return files->has_disk() && !is_confined(*database.services().store) ? files : nullptr;
}

OpenedTable open(const Services& services, const std::string& location, std::string_view format) {
  OpenedTable table{.log = Formats(services).open(location, format)};
  table.snapshot = table.log->latest();
  if (table.snapshot) prepare_for_scans(*table.snapshot);
  return table;
}

}  // namespace

void prepare_for_scans(const Snapshot& snapshot) {
  // Partitions would spare a scan most of it.
  const std::shared_ptr<const TableMetadata> table = snapshot.metadata();
  if (!table->current_spec().fields.empty() || table->schema.fields.empty()) return;
  // This filter needs each file's statistics and keeps few files, so no deletes are read and no long list is made.
  snapshot.files({.filter = Predicate::is_null(table->schema.fields.front().id)});
}

std::optional<OpenedTable> open_and_record(Database& database, const TableLog& table) {
  const std::shared_ptr<remote::RemoteFiles> files = files_with_disk(database);
  if (!files) return std::nullopt;
  Services services = database.services();
  const auto store = std::make_shared<remote::RecordingStore>(services.store);
  services.store = store;
  try {
    OpenedTable opened = open(services, table.location(), table.format_name());
    if (!opened.snapshot) return std::nullopt;
    const std::string recording = store->stop();
    if (store->is_whole()) files->write_note(table.location(), std::string(table.format_name()) + '\n' + recording);
    return opened;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<OpenedTable> open_as_recorded(Database& database, const std::string& location,
                                            const std::shared_ptr<remote::Presumptions>& presumptions) {
  const std::shared_ptr<remote::RemoteFiles> files = files_with_disk(database);
  const std::optional<std::string> stored = files ? files->read_note(location) : std::nullopt;
  if (!stored) return std::nullopt;
  const std::string_view note = *stored;
  const size_t line_end = note.find('\n');
  try {
    const auto store = std::make_shared<remote::RecordingStore>(database.services().store, note.substr(line_end + 1));
    const auto clock = std::make_shared<ReplayClock>(database.services().environment);
    const auto reader = std::make_shared<MetadataReader>();
    reader->use(*database.duckdb().instance, presumptions);
    OpenedTable opened =
        open({.store = store, .environment = clock, .parquet_reader = reader}, location, note.substr(0, line_end));
    store->stop();
    clock->stop();
    if (opened.snapshot && store->is_whole()) return opened;
  } catch (const Error&) {  // Another release made it with other questions, or a file is gone.
  }
  files->erase_note(location);
  return std::nullopt;
}

void forget_recording(Database& database, const std::string& location) {
  remote_files_of(*database.duckdb().instance)->erase_note(location);
}

}  // namespace lakelet::engine
