#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/write/assignments.h"

namespace lakelet::engine {

// A join that pairs each source row with exactly the stored rows of its primary key. It spares a MERGE the searches
// that would otherwise follow it.
class KeyJoin {
 public:
  // nullopt unless `condition` only equates each column of the key with a source column of the same type.
  static std::optional<KeyJoin> of(const TableMetadata& table, const std::string& target, const BoundSource& source,
                                   const duckdb::ParsedExpression& condition);

  // Whether the rows that the branch writes have the key that was joined.
  bool keeps_key(const Branch& branch) const;

 private:
  std::string source_;
  std::vector<std::pair<size_t, std::string>> columns_;  // the table's by position, and the source's by name
};

// Whether a clause's condition surely has one value for all the stored rows that a source row meets.
bool depends_only_on(const BoundSource& source, const duckdb::ParsedExpression& condition);

}  // namespace lakelet::engine
