cmake_minimum_required(VERSION 3.29)
project(lakelet VERSION 0.1.0 LANGUAGES CXX)

include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

# One static library a folder, each built on those above it.
lakelet_library(model LINKS Threads::Threads nlohmann_json::nlohmann_json simdjson::simdjson roaring::roaring xxhash)
lakelet_library(storage LINKS lakelet_model ${CMAKE_DL_LIBS})
lakelet_library(codec LINKS lakelet_storage Snappy::snappy zstd::libzstd_shared ZLIB::ZLIB iconv
                DEFINES LAKELET_VERSION="${PROJECT_VERSION}")
lakelet_library(format PRECOMPILED JSON LINKS lakelet_codec DEFINES LAKELET_VERSION="${PROJECT_VERSION}")
lakelet_library(catalog PRECOMPILED JSON LINKS lakelet_format)
lakelet_library(table LINKS lakelet_catalog)
lakelet_library(dialect FOLDER engine/dialect LINKS lakelet_model)
lakelet_library(engine EXCLUDE "/src/engine/dialect/" PRECOMPILED DUCKDB
                LINKS lakelet_table lakelet_dialect PRIVATE_LINKS duckdb)
lakelet_library(api LINKS lakelet_engine DEFINES LAKELET_VERSION="${PROJECT_VERSION}")
# What the modules of the database sources hold beside their connections.
lakelet_library(replication FOLDER ingest/replication LINKS lakelet_model)
lakelet_library(pgoutput FOLDER ingest/postgresql LINKS lakelet_replication)
lakelet_library(binlog FOLDER ingest/mysql LINKS lakelet_replication zstd::libzstd_shared ZLIB::ZLIB)
lakelet_library(ingest EXCLUDE "/src/ingest/(replication|postgresql|mysql)/" LINKS lakelet_api)
lakelet_library(server PRECOMPILED JSON LINKS lakelet_api arrow arrow_flight arrow_flight_sql grpc++ ssl crypto)
lakelet_library(cli EXCLUDE "/src/cli/(server_)?main\\.cpp$" LINKS lakelet_ingest CLI11::CLI11 edit)

lakelet_module(s3 FOLDER storage/s3 LINKS aws-cpp-sdk-s3 aws-cpp-sdk-core curl)
lakelet_module(azure FOLDER storage/azure/module
               LINKS azure-storage-blobs azure-storage-common azure-identity azure-core curl)
lakelet_module(orc FOLDER codec/orc/module LINKS lakelet_codec orc ${CMAKE_DL_LIBS})
lakelet_module(sqlite FOLDER catalog/sql/sqlite/module LINKS sqlite3)
lakelet_module(postgresql FOLDER catalog/sql/postgresql/module LINKS pq)
lakelet_module(http FOLDER catalog/http/module LINKS curl)
lakelet_module(kafka FOLDER ingest/kafka/module LINKS rdkafka)
lakelet_module(postgresql_source FOLDER ingest/postgresql/module LINKS lakelet_pgoutput pq)
lakelet_module(mysql_source FOLDER ingest/mysql/module LINKS lakelet_binlog mariadb ${CMAKE_DL_LIBS})

add_executable(lakelet src/cli/main.cpp)
target_link_libraries(lakelet PRIVATE lakelet_cli)
# The loader seeks each of DuckDB's 30,000 symbols in the libraries' order, and finds nearly all in DuckDB itself.
target_link_options(lakelet PRIVATE ${duckdb_LIBRARY})
add_dependencies(lakelet modules)

# `lakelet serve` runs it. Arrow's libraries would slow the start of every other command.
add_executable(lakelet-server src/cli/server_main.cpp)
target_link_libraries(lakelet-server PRIVATE lakelet_cli lakelet_server)
lakelet_precompiled(lakelet-server STANDARD)
add_dependencies(lakelet-server modules)

include(cmake/products.cmake)
include(cmake/sanitizers.cmake)
include(cmake/tests.cmake)
