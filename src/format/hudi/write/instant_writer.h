#pragma once

#include <memory>
#include <string>

#include "format/group_files.h"
#include "format/hudi/table.h"
#include "format/hudi/write/instant_files.h"
#include "format/table_format.h"

namespace lakelet::hudi {

// Names the files of one instant, in the process that commits it or in another.
class InstantWriter : public Committer, public GroupFiles {
 public:
  GroupFiles* group_files() override { return this; }
  std::string new_file_path(const TableMetadata& table, const Partition& partition, FileRole role) override;

  std::string new_group(std::optional<int32_t> bucket) override;
  std::string new_base_path(const std::string& folder, const std::string& group, bool group_exists) override {
    return files().new_base_path(folder, group, group_exists);
  }
  std::string new_log_path(const FileSlice& slice) override { return files().new_log_path(slice); }
  bool is_reserved(const FileSlice& slice) override { return files().is_reserved(slice); }
  bool has_rivals() override { return files().has_rivals(); }

 protected:
  explicit InstantWriter(TablePtr table) : table_(std::move(table)), folder_(table_->folder()) {}

  virtual InstantFiles& files() = 0;

  TablePtr table_;
  const TableFolder& folder_;
};

// Writes files for the instant `time`, which another process has in flight. `base` is nullptr for a new table.
std::unique_ptr<Committer> join_write(TablePtr table, const HudiSnapshot* base, const std::string& time);

}  // namespace lakelet::hudi
