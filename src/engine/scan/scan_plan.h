#pragma once

#include <duckdb/function/function.hpp>
#include <duckdb/planner/operator/logical_get.hpp>
#include <duckdb/storage/statistics/base_statistics.hpp>
#include <memory>
#include <optional>
#include <vector>

#include "engine/scan/table_source.h"

namespace lakelet::engine {

class IndexLookup;
class Workspace;

using Filters = duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>;

// Which files one scan of a table has to read, as filters reach it.
class ScanPlan final : public duckdb::FunctionData {
 public:
  ScanPlan(Workspace& workspace, TableSource source);

  Workspace& workspace() const { return *workspace_; }
  const TableSource& source() const { return *source_; }
  const std::shared_ptr<const TableMetadata>& table() const { return table_; }
  // Every row that the scan can give matches it.
  const Predicate& filter() const { return filter_; }
  const std::shared_ptr<const FileListing>& listing() const;

  // Leaves out the files that the filters rule out, and drops the filters that hold for every remaining row.
  void push_filters(duckdb::ClientContext& context, const duckdb::LogicalGet& scan, Filters& filters);
  // Takes the files whose rows all pass the filters out of the scan, and returns them. Their rows can be counted.
  std::vector<FileSlice> take_matching_files(duckdb::ClientContext& context, const duckdb::LogicalGet& scan,
                                             const Filters& filters);
  void narrow(Predicate filter);
  // Also leaves out the files in which the index found nothing.
  void use_matches(std::shared_ptr<const IndexMatches> matches);

  // nullopt where metadata does not tell.
  std::optional<int64_t> row_count() const;
  int64_t estimated_row_count() const;
  duckdb::unique_ptr<duckdb::BaseStatistics> statistics(size_t column) const;

  // These record what the scan reads, for the conflict check. Join filters are known only when it runs, and it may
  // never run: the optimizer can answer from metadata.
  void note_planned() const;
  void note_executed(const Predicate& filter) const;

  duckdb::unique_ptr<duckdb::FunctionData> Copy() const override;
  bool Equals(const duckdb::FunctionData& other) const override;
  bool SupportStatementCache() const override { return false; }

  // The table as the catalog has it, for DESCRIBE and for qualified column names; nullptr in a scan by function.
  duckdb::optional_ptr<duckdb::TableCatalogEntry> entry;
  bool is_prepared = false;  // by scan_of()
  bool is_feed = false;      // by scan_of_changes()

  // What engine/index/planning.cpp has decided.
  bool has_indexes = false;
  bool is_searched_by_write = false;
  std::shared_ptr<IndexLookup> lookup;

 private:
  // Narrows the scan, and gives a predicate for each filter: always() for one that partition values have settled.
  std::vector<Predicate> apply(duckdb::ClientContext& context, const duckdb::LogicalGet& scan, const Filters& filters);
  bool settle_by_partition(duckdb::ClientContext& context, const duckdb::LogicalGet& scan,
                           const duckdb::Expression& filter);
  void keep_files(const std::function<bool(const FileSlice&)>& keeps);
  FileListing list(std::vector<FieldId> statistics) const;

  Workspace* workspace_;
  std::shared_ptr<const TableSource> source_;
  std::shared_ptr<const TableMetadata> table_;
  Predicate filter_;
  mutable std::shared_ptr<const FileListing> listing_;
  mutable std::shared_ptr<const FileListing> listing_with_statistics_;
  mutable std::shared_ptr<ScanRead> read_;
  bool is_picked_ = false;  // the listing has fewer files than `filter_` alone would leave
};

// A query that has been bound and not yet optimized, and only filters the rows of one table.
struct FilteredScan {
  const duckdb::LogicalGet& scan;
  ScanPlan& plan;
  Filters filters;
};
std::optional<FilteredScan> as_filtered_scan(duckdb::LogicalOperator& query);

}  // namespace lakelet::engine
