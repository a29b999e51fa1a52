#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ingest/kafka/message_rows.h"
#include "lakelet/lakelet.h"
#include "model/table_metadata.h"

namespace lakelet::ingest::kafka {

// What the table would refuse of a message beyond its types. The write would fail a whole batch, and name no offset.
class TableRules {
 public:
  // All outlive this.
  TableRules(const Lake& lake, const MessageSettings& settings, const SourceOptions& options, TableFeed& feed);

  // Tests the messages against the CHECK constraints that the table had at the start. That decodes them once more.
  void screen(std::span<const Message> messages);
  // Why a message that was screened is refused.
  std::optional<std::string> take_fault(const Message& message);

  // Throws kCorrupt if the committed rows cannot go from the one type to the other with their values as they are.
  void check_widening(const Field& column, const Type& wider);

 private:
  using Place = std::pair<int32_t, int64_t>;

  void test(const Schema& schema, const ChangeBatch& batch, const std::vector<Place>& places);

  Session session_;
  std::string table_;
  std::vector<CheckConstraint> checks_;
  std::optional<MessageRows> rows_;  // if there are checks
  std::map<Place, std::string> faults_;
};

}  // namespace lakelet::ingest::kafka
