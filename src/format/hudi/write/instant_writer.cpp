#include "format/hudi/write/instant_writer.h"

#include "format/hudi/keys/buckets.h"
#include "storage/location.h"

namespace lakelet::hudi {
namespace {

// Hudi reads the numbers in a file's name as 32-bit integers.
int32_t random_number(const TableFolder& folder) {
  return static_cast<int32_t>(folder.services.environment->random() % (INT32_MAX / 2));
}

class JoinedWriter final : public InstantWriter {
 public:
  // Attempts at one task write to the same groups, and must never share a name.
  JoinedWriter(TablePtr table, const HudiSnapshot* base, const std::string& time)
      : InstantWriter(std::move(table)),
        time_(time),
        files_(folder_, base != nullptr ? base->state() : nullptr, time, random_number(folder_),
               random_number(folder_)) {}

  std::string commit_time() override { return time_; }

  PublishResult publish(const SnapshotPtr& /*parent*/, const Change& /*change*/) override { return resolve(); }
  PublishResult resolve() override {
    folder_.refuse(ErrorKind::kInternal, "only the process that began the instant {} can commit it.", time_);
  }
  void tidy(Version /*committed*/) override {}
  void abandon() override { files_.remove_files(); }

 private:
  InstantFiles& files() override { return files_; }

  std::string time_;
  InstantFiles files_;
};

}  // namespace

std::string InstantWriter::new_file_path(const TableMetadata& /*table*/, const Partition& /*partition*/,
                                         FileRole role) {
  if (role != FileRole::kStaged) folder_.refuse(ErrorKind::kInternal, "a file outside its file groups was asked for.");
  return child_of(folder_.location,
                  format_text("_lakelet/staged/{}.rows", folder_.services.environment->random_uuid()));
}

std::string InstantWriter::new_group(std::optional<int32_t> bucket) {
  std::string uuid = folder_.services.environment->random_uuid();
  if (bucket) return format_text("{:08}{}-0", *bucket, uuid.substr(8));
  // Readers would have to take it for a bucket, whose logs may bring new keys.
  if (bucket_in_name(uuid)) uuid.front() = 'a';
  return uuid + "-0";
}

std::unique_ptr<Committer> join_write(TablePtr table, const HudiSnapshot* base, const std::string& time) {
  return std::make_unique<JoinedWriter>(std::move(table), base, time);
}

}  // namespace lakelet::hudi
