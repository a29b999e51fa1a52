#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "format/hudi/hudi_snapshot.h"

namespace lakelet::hudi {

// The slices that file groups had between any two commits of a timeline. It lists each partition's folder once.
class GroupHistory {
 public:
  // The table after a commit and all that come before it in the feed.
  struct Moment {
    HudiSnapshotPtr definition;  // only for its configuration and its metadata
    std::shared_ptr<const SliceOrigin> origin;
  };

  explicit GroupHistory(TableStatePtr state);

  // nullopt if the group had not begun, or had ended. Throws kNotFound if one of its files was cleaned.
  std::optional<FileSlice> slice_at(const Moment& moment, const std::string& partition, const std::string& group);
  // Whether a commit that the moment includes has ended the group.
  bool has_ended(const Moment& moment, const std::string& partition, const std::string& group);
  // Whether the names of all the group's logs tell which commit wrote them.
  bool has_separate_logs(const std::string& partition, const std::string& group);

 private:
  struct Group {
    std::map<std::string, GroupFile> recorded;  // until the folder is listed
    std::vector<GroupFile> files;
    std::vector<std::string> ended_by;
  };
  struct Folder {
    std::map<std::string, Group> groups;
    bool is_listed = false;
  };

  GroupFile* record(const std::string& partition, const std::string& name);
  const Group& group_at(const std::string& partition, const std::string& group);
  DataFile checked(const std::string& partition, const GroupFile& file) const;

  TableStatePtr state_;
  std::map<std::string, Folder> folders_;
};

}  // namespace lakelet::hudi
