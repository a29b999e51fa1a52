# libduckdb is built without the thread sanitizer, which so misses the order that its atomics give. It calls its own
# functions through the loader, so a test program that links duckdb_replacements can bring other copies of them.
add_library(duckdb_replacements INTERFACE)
add_library(duckdb_allocator OBJECT ${PROJECT_SOURCE_DIR}/tests/sanitizers/duckdb_allocator.cpp)
target_link_libraries(duckdb_allocator PRIVATE duckdb)
if(NOT CMAKE_CXX_FLAGS_RELEASE MATCHES "-fsanitize=thread")
  return()
endif()

# Only the scheduler's atomics are instrumented: its plain accesses are ordered by other parts of DuckDB too.
list(GET LAKELET_DUCKDB_INCLUDES 0 headers)
file(GLOB sources ${headers}/../parallel/*.cpp)
add_library(duckdb_scheduler OBJECT ${sources})
set_target_properties(duckdb_scheduler PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(duckdb_scheduler PRIVATE duckdb)
target_compile_options(duckdb_scheduler PRIVATE -w -fno-sanitize-thread-memory-access)

target_sources(duckdb_replacements INTERFACE $<TARGET_OBJECTS:duckdb_allocator> $<TARGET_OBJECTS:duckdb_scheduler>)
# That library would bring a second operator delete.
target_link_options(duckdb_replacements INTERFACE -fno-sanitize-link-c++-runtime)
