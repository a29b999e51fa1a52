#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "format/iceberg/table.h"
#include "format/iceberg/write/new_files.h"
#include "model/millis.h"

namespace lakelet::iceberg {

// The metadata file that one attempt makes of `parent`, which has no document for a new table.
struct Revision {
  // `definition` replaces the parent's, if it is given.
  Revision(Table& owner, NewFiles& new_files, StatePtr base, std::shared_ptr<const Definition> definition);

  Table& table;
  NewFiles& files;
  StatePtr parent;
  Document document;
  bool has_changes = false;

  // What was written for it, as it would be read.
  SnapshotRecordPtr snapshot;
  ManifestListPtr manifest_list;
  std::vector<std::shared_ptr<Manifest>> manifests;

  // What is to be deleted once it has landed. Paths are as stored.
  std::vector<std::string> old_metadata_files;
  std::vector<std::string> old_archives;
  std::optional<std::vector<SnapshotRecordPtr>> expired;
  std::vector<std::string> expired_statistics;

  std::vector<std::pair<std::string, Scalar>> report;

  const Definition& definition() const { return *document.definition; }
  // nullopt removes it.
  void set_property(const std::string& key, std::optional<std::string> value);
  void set_reference(const std::string& name, const Reference& reference);
  // Keeps the branch's retention, and creates the branch if need be.
  void move_branch(const std::string& name, int64_t snapshot_id);
  // The last step: adds the parent to the metadata log.
  void log_parent();
  // Refuses text that is not UTF-8.
  std::string to_stored_json() const;
};

// Takes out the entries up to the last whose snapshot `is_gone`, and returns them. A gap would let time travel answer
// with the wrong snapshot.
std::vector<SnapshotLogEntry> cut_snapshot_log(std::vector<SnapshotLogEntry>& log,
                                               const std::function<bool(int64_t)>& is_gone);

}  // namespace lakelet::iceberg
