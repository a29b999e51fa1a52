#pragma once

#include <span>
#include <string>
#include <string_view>

// The blocks that Lakelet writes, whole. `schema` is that of the records in Avro's JSON, with the meta columns.
namespace lakelet::hudi {

std::string parquet_block(std::string_view instant, std::string_view schema, std::string_view file);
std::string avro_block(std::string_view instant, std::string_view schema, std::span<const std::string> records);
// As an Avro block, in a CDC log.
std::string change_block(std::string_view instant, std::string_view schema, std::span<const std::string> records);
// The keys go whatever their ordering values.
std::string delete_block(std::string_view instant, std::string_view schema, std::string_view partition_path,
                         std::span<const std::string> keys);

}  // namespace lakelet::hudi
