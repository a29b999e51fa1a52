#pragma once

#include <functional>
#include <string>
#include <string_view>

// Each gives bytes to one of Lakelet's parsers, which must return or throw an Error other than kInternal.
namespace lakelet::fuzz {

void avro_file(std::string_view bytes);
void deletion_vector(std::string_view bytes);
void puffin_file(std::string_view bytes);
void index_file(std::string_view bytes);
void variant_value(std::string_view bytes);
void parquet_file(std::string_view bytes);
void snappy_buffer(std::string_view bytes);
void kafka_message(std::string_view bytes);
void text_file(std::string_view bytes);
void sql_text(std::string_view bytes);
void pgoutput_message(std::string_view bytes);
void binlog_event(std::string_view bytes);
void http_requests(std::string_view bytes);
void rest_request(std::string_view bytes);
void access_statement(std::string_view bytes);
void own_message(std::string_view bytes);
// A path in the lake at $LAKELET_FUZZ_LAKE, a line end, and what that file holds instead.
void table_file(std::string_view bytes);

// An uncompressed Avro file of one block, with that block's size and marker made right. Anything else stays as it is.
std::string reframed(std::string_view bytes);

// Runs one of several readings of an input, so that its refusal does not hide the others.
void attempt(const std::function<void()>& reading);

}  // namespace lakelet::fuzz
