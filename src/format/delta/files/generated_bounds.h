#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "model/table_metadata.h"

namespace lakelet::delta {

// What partition columns that are generated from a date or a timestamp, such as CAST(ts AS DATE), say of their sources.
// The metadata must outlive it.
class GeneratedBounds {
 public:
  explicit GeneratedBounds(const TableMetadata& table);

  // Bounds that hold for every row of the partition, whatever the zone of the session that wrote it.
  FileStatistics within(const Partition& partition) const;
  // Whether it can say anything of the field.
  bool bounds(FieldId field) const;

  enum class Form : uint8_t { kYear, kMonth, kDay, kHour, kDate, kFormatted, kTruncated };
  struct Column {
    Form form{};
    TypeKind type{};
    const Field* source = nullptr;
    int64_t period_micros = 0;  // at most, in the last three forms
    size_t position = 0;        // in the partition
  };

 private:
  std::vector<Column> columns_;
};

}  // namespace lakelet::delta
