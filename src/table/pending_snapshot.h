#pragma once

#include <memory>
#include <optional>
#include <string>

#include "format/snapshot.h"
#include "table/evolution.h"
#include "table/pending_files.h"

namespace lakelet {

// A table as it would be if a transaction committed now. It has its base's version, and belongs to no TableLog.
class PendingSnapshot final : public Snapshot {
 public:
  struct Content {
    std::string label{};
    SnapshotPtr base{};                               // nullptr for a new table
    std::shared_ptr<const TableMetadata> metadata{};  // nullptr if it is the base's
    PendingFiles files{};
    ApplicationPositions positions{};
    bool replaces_table = false;  // the base's files are listed only to be removed
  };

  explicit PendingSnapshot(Content content);

  Version version() const override;
  std::shared_ptr<const TableMetadata> metadata() const override;
  FileListing files(const FileQuery& query) const override;
  ApplicationPositions application_positions() const override;

 private:
  FileListing files_of_base(const FileQuery& query) const;

  Content content_;
  std::optional<Evolution> evolution_;
};

}  // namespace lakelet
