#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <vector>

#include "lakelet/lakelet.h"

namespace lakelet::server::flight {

using ParameterRows = std::vector<std::vector<Parameter>>;

// A field for each of these SQL types. A type that drivers have no plain form of is text.
std::shared_ptr<arrow::Schema> parameter_schema(const std::vector<std::string>& types);

void append_parameters(const arrow::RecordBatch& batch, ParameterRows& rows);

// One statement with its values.
struct BoundStatement {
  std::string text{};
  std::vector<Parameter> values{};
};

// What runs `statement` once for each row, all or nothing. An INSERT of plain parameters takes many rows at a time.
std::vector<BoundStatement> for_each_row(const std::string& statement, ParameterRows rows);

}  // namespace lakelet::server::flight
