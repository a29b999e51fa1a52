#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "ingest/mysql/module/connection.h"
#include "ingest/mysql/types.h"
#include "ingest/replication/selection.h"

namespace lakelet::ingest::mysql {

struct Table final : SourceTable {
  bool append(size_t column, std::string_view text, ColumnBuilder& values) const override;

  std::string sql() const;
  // Whether rows of this shape can be read as the table's.
  bool reads(const std::vector<LoggedColumn>& logged) const;

  std::vector<ColumnType> types{};
};

// The server's tables, through information_schema.
class Catalog {
 public:
  Catalog(Connection& connection, const Selection& selection);

  SourceTables describe();
  // Whether a name from a statement is the table's, by the server's rule for case.
  bool is_named(const TableName& table, const TableName& written) const;
  // The text of a statement, from its client's collation.
  std::string to_utf8(std::string_view text, uint16_t collation);

 private:
  using Tables = std::map<std::string, std::shared_ptr<Table>>;  // by key_of()

  std::string filter(const char* schema_column) const;
  void add_column(Table& table, const Row& row);
  std::vector<std::string> exact_labels(const Table& table, const std::string& column, const ColumnType& type);
  void find_cascades(const Tables& tables);
  std::shared_ptr<CharacterSet> character_set(const std::string& name);

  Connection& connection_;
  const Selection& selection_;
  bool ignores_case_ = false;
  bool logs_cascades_ = false;
  std::map<std::string, std::shared_ptr<CharacterSet>> character_sets_;
  std::map<uint16_t, std::shared_ptr<CharacterSet>> collations_;
};

}  // namespace lakelet::ingest::mysql
