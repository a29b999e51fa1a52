#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ingest/postgresql/messages.h"
#include "ingest/postgresql/module/connection.h"
#include "ingest/replication/selection.h"

namespace lakelet::ingest::postgresql {

struct Table final : SourceTable {
  bool append(size_t column, std::string_view text, ColumnBuilder& values) const override;

  // As SQL spells it, with ONLY where other tables might inherit from it.
  std::string sql() const;
  // Whether rows of this shape can be read as the table's, in which `key_columns` identify a row.
  bool reads(const std::vector<RelationColumn>& logged, const std::vector<size_t>& key_columns) const;

  uint32_t oid = 0;
  bool is_partitioned = false;
  bool is_published = false;
  bool blocks_updates = false;  // while it is in a publication
  std::vector<RelationColumn> relation{};
};

struct CatalogRequest {
  const Selection& selection;
  const SourceOptions& options;
  std::string publication;
  bool owns_publication;
};

SourceTables describe_tables(Connection& connection, const CatalogRequest& request);

}  // namespace lakelet::ingest::postgresql
