#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "lakelet/lakelet.h"

namespace lakelet::ingest {

// Where a table's changes go.
class ChangeOutput {
 public:
  virtual ~ChangeOutput() = default;

  // Both are JSON. All the changes of one row have the same key.
  virtual void write(std::string_view key, std::string_view change) = 0;
  // Returns true once all that was written has been handed over, and false if nobody reads any more.
  virtual bool flush() = 0;
  virtual bool is_closed() const { return false; }
};

struct TailOptions {
  std::string table{};
  std::optional<std::string> from{};  // unless the consumer has a position
  std::optional<std::string> consumer{};
  bool resets = false;  // forgets the consumer's position first
  bool once = false;    // ends when it has caught up

  std::function<bool()> is_stopping{};
  std::function<void()> wait{};  // between two looks at the table
  std::function<void(std::string_view)> note{};
};

// Follows the table's changes until it is stopped, which it does between two commits. A consumer's position is saved
// after the changes up to it have been handed over, so each change goes out at least once.
void tail(Session& session, const TailOptions& options, ChangeOutput& output);

}  // namespace lakelet::ingest
