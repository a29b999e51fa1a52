find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
foreach(package CLI11 GTest Snappy nlohmann_json roaring simdjson zstd)
  find_package(${package} CONFIG REQUIRED)
endforeach()

function(lakelet_import_library name)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  add_library(${name} SHARED IMPORTED)
  set_target_properties(${name} PROPERTIES IMPORTED_LOCATION ${${name}_LIBRARY})
endfunction()

# The AWS SDK's own CMake package needs a C compiler and a dozen others, to name the same three libraries.
foreach(library aws-cpp-sdk-core aws-cpp-sdk-s3 aws-crt-cpp curl duckdb edit iconv orc pq rdkafka sqlite3 xxhash)
  lakelet_import_library(${library})
endforeach()
foreach(library azure-core azure-identity azure-storage-blobs azure-storage-common)
  lakelet_import_library(${library})
endforeach()
# The server's.
foreach(library arrow arrow_flight arrow_flight_sql crypto grpc++ ssl)
  lakelet_import_library(${library})
endforeach()
# The connector lies in folders of its own.
find_library(mariadb_LIBRARY mariadb PATH_SUFFIXES mariadb REQUIRED)
find_path(mariadb_INCLUDE mysqld_error.h PATH_SUFFIXES mariadb REQUIRED)
lakelet_import_library(mariadb)
target_include_directories(mariadb INTERFACE ${mariadb_INCLUDE})
target_link_libraries(aws-cpp-sdk-core INTERFACE aws-crt-cpp)

target_include_directories(duckdb INTERFACE ${LAKELET_DUCKDB_INCLUDES})
# The library is a release build, and its inline functions must agree with it in every preset.
target_compile_definitions(duckdb INTERFACE NDEBUG)
