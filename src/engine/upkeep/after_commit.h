#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/query_runner.h"
#include "lakelet/effect.h"
#include "table/housekeeper.h"

namespace lakelet::engine {

inline constexpr const char* kAutoCompactSetting = "auto_compact";

// What follows a session's commit: a little compaction, and the faces that its tables ask for.
class AfterCommit {
 public:
  // Just before the commit.
  explicit AfterCommit(QueryRunner& runner);

  // Once the transaction has committed and ended. It throws nothing: a failure becomes one of the effect's warnings.
  void run(Effect& effect) const;

 private:
  struct Written {
    Housekeeper table;
    std::shared_ptr<const TableMetadata> metadata;
    bool is_compaction_round;
  };

  QueryRunner& runner_;
  std::vector<Written> written_;
};

// When the session's last commit landed, which is before all that followed it.
Timestamp last_commit_time(QueryRunner& runner);

// For the statements that commit by themselves. These give warnings.
std::vector<std::string> refresh_faces(QueryRunner& runner, const TableName& name);
// Only if `body` gave the table another version. The name may be empty.
std::vector<std::string> refreshing_faces(QueryRunner& runner, const TableName& name,
                                          const std::function<void()>& body);

}  // namespace lakelet::engine
