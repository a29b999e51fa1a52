#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/replication/source_table.h"

namespace lakelet::ingest {

// The tables that an address asks for, by its settings `table`, `schema`, `skip` and `as_text`. Each is a list.
class Selection {
 public:
  // A name without a schema lies in `default_schema`. Unless `spans_schemas`, so does a whole database.
  Selection(const Address& address, std::string default_schema, bool spans_schemas);

  // Empty for a whole database.
  const std::vector<TableName>& named() const { return named_; }
  bool is_one_table() const { return named_.size() == 1; }
  bool includes(const TableName& table) const;
  // "orders", or "sales_orders" for one of several tables that lies outside the default schema.
  std::string lake_name(const TableName& table) const;
  bool wants_text(const TableName& table, std::string_view column) const;

  // These tell one choice of tables, or of columns as text, from another.
  std::string tables_text() const;
  std::string columns_text() const;
  // The address's other settings.
  const std::map<std::string, std::string>& other_settings() const { return other_settings_; }

 private:
  std::string default_schema_;
  std::vector<TableName> named_;
  std::vector<TableName> skipped_;
  std::vector<std::string> schemas_;
  std::vector<std::string> as_text_;
  std::map<std::string, std::string> other_settings_;
};

// In `quote`s, with those inside doubled.
std::string in_quotes(std::string_view text, char quote);

}  // namespace lakelet::ingest
