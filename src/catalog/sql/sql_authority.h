#pragma once

#include <memory>
#include <string>

#include "catalog/sql/catalog_rows.h"
#include "catalog/sql/database.h"
#include "format/iceberg/authority.h"

namespace lakelet::sql {

// Commits by comparing and swapping rows of iceberg_tables, in one transaction. It holds the database, since a table
// may outlive its catalog.
class SqlAuthority final : public iceberg::CommitAuthority {
 public:
  SqlAuthority(const Address& address, Database::Connector connector, const std::string& session_name,
               std::shared_ptr<Environment> environment);

  Database& database() { return database_; }
  const CatalogRows& rows() const { return rows_; }

  std::string identity() const override;
  std::optional<iceberg::Head> load(const iceberg::TableId& table) override;
  bool commits_together() const override { return true; }
  iceberg::CommitAnswer commit(std::span<const iceberg::Proposal> proposals) override;

 private:
  bool create(Connection& connection, const TableName& name, const std::string& metadata_location);

  Database database_;
  CatalogRows rows_;
  std::string warehouse_;
  std::shared_ptr<Environment> environment_;
};

}  // namespace lakelet::sql
