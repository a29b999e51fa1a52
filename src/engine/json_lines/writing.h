#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "catalog/catalog.h"
#include "lakelet/lakelet.h"
#include "table/transaction.h"

// Writes the JSON Lines of many senders in one commit. It needs none of DuckDB's headers.
namespace lakelet::engine {

// One sender's rows, of which all are written or none.
struct JsonLines {
  std::string_view text{};
  // These are set by the write.
  int64_t rows = 0;
  std::optional<Error> refusal{};
};

// Leaves out each part with a line that does not fit the table's columns. What fails later, such as a CHECK, throws.
// An upsert replaces whole rows. It may be called once.
using WriteJsonLines = std::function<void(std::span<JsonLines* const> parts, bool is_upsert)>;

// One statement, made by `body`, which is called again after a conflict. `user` goes into the table's history.
Effect write_json_lines(Session& session, const TableName& table, const std::string& user,
                        const std::function<void(Transaction&, const WriteJsonLines&)>& body);

}  // namespace lakelet::engine
