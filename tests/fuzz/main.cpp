// $LAKELET_FUZZ_TARGET names the parser. The "address" preset links libFuzzer; the others only replay files.

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>
#include <sstream>

#include "model/error.h"
#include "targets.h"

namespace lakelet::fuzz {
namespace {

size_t refusals = 0;

auto chosen_target() {
  const std::map<std::string_view, void (*)(std::string_view)> targets = {
      {"avro", avro_file},       {"vector", deletion_vector},  {"puffin", puffin_file},
      {"index", index_file},     {"dialect", sql_text},        {"pgoutput", pgoutput_message},
      {"binlog", binlog_event},  {"delta", table_file},        {"iceberg", table_file},
      {"hudi", table_file},      {"text", text_file},          {"variant", variant_value},
      {"parquet", parquet_file}, {"snappy", snappy_buffer},    {"kafka", kafka_message},
      {"archive", table_file},   {"checkpoint", table_file},   {"http", http_requests},
      {"rest", rest_request},    {"access", access_statement}, {"messages", own_message}};
  const char* name = std::getenv("LAKELET_FUZZ_TARGET");
  return targets.at(name != nullptr ? name : "");
}

void run(std::string_view bytes) {
  static const auto target = chosen_target();
  attempt([&] { target(bytes); });
}

}  // namespace

void attempt(const std::function<void()>& reading) {
  try {
    reading();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInternal) throw;
    ++refusals;
  }
}

}  // namespace lakelet::fuzz

#if __has_feature(coverage_sanitizer)
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  lakelet::fuzz::run({data, size});
  return 0;
}
#else
// Prints how many of the files were read without a refusal.
int main(int count, char** paths) {
  int accepted = 0;
  for (int i = 1; i < count; ++i) {
    std::ostringstream content;
    content << std::ifstream(paths[i], std::ios::binary).rdbuf();
    const size_t before = lakelet::fuzz::refusals;
    lakelet::fuzz::run(content.view());
    accepted += lakelet::fuzz::refusals == before ? 1 : 0;
  }
  std::cout << accepted << '\n';
}
#endif
