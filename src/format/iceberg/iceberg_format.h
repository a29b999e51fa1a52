#pragma once

#include <memory>

#include "format/table_format.h"

namespace lakelet::iceberg {

// Its locations are a table's folder, or one of its metadata files.
const TableFormat& iceberg_format();

// See as_relocated(). nullptr if `log` is not an Iceberg table that was opened by location.
std::shared_ptr<TableLog> open_relocated(TableLog& log);

// Of a log in this format.
class Table;
Table& table_of(TableLog& log);

}  // namespace lakelet::iceberg
