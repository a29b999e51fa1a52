#pragma once

#include <duckdb/main/database.hpp>

#include "codec/parquet/footer_reader.h"
#include "codec/parquet/row_reader.h"
#include "storage/remote/presumptions.h"

namespace lakelet::engine {

// Reads formats' Parquet metadata with DuckDB's decoder. Each call has a connection of its own, because it may come
// while a statement is being bound or committed. A field that has a stored_id matches by it where the file has ids.
class MetadataReader final : public parquet::RowReader, public parquet::FooterReader {
 public:
  // Before the first read. The database needs the services that hold this reader, so it cannot be a constructor's.
  void use(duckdb::DatabaseInstance& database, std::shared_ptr<remote::Presumptions> presumptions = nullptr) {
    database_ = &database;
    presumptions_ = std::move(presumptions);
  }

  void read(const DataFile& file, const Schema& wanted, const std::function<void(const RowBatch&)>& consume) override;
  int64_t row_count(const DataFile& file) override;
  DataFile describe(const DataFile& file, const Schema& schema) override;

 private:
  duckdb::Connection connect() const;

  duckdb::DatabaseInstance* database_ = nullptr;
  std::shared_ptr<remote::Presumptions> presumptions_;
};

}  // namespace lakelet::engine
