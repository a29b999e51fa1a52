#include "engine/scan/metadata_reader.h"

#include "engine/errors.h"
#include "engine/io/store_file_system.h"
#include "engine/scan/foreign_file.h"
#include "engine/scan/parquet_file.h"
#include "engine/variant/stored_form.h"
#include "engine/vector_views.h"

namespace lakelet::engine {
namespace {

// Whatever is wrong with the bytes, the format hears kCorrupt.
template <typename Body>
decltype(auto) decoding(const DataFile& file, const Body& body) {
  try {
    return calling_duckdb(body);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid && error.kind() != ErrorKind::kInternal &&
        error.kind() != ErrorKind::kCorrupt)
      throw;
    fail(ErrorKind::kCorrupt, "Cannot read {}: {}", file.path, error.what());
  }
}

// Where the file has no ids, names do.
void map_stored_names(std::vector<Field>& fields) {
  for (Field& field : fields) {
    field.mapped_names.push_back(field.stored_name);
    map_stored_names(field.type.children);
  }
}

}  // namespace

duckdb::Connection MetadataReader::connect() const {
  duckdb::Connection connection(*database_);
  if (presumptions_) presume_cached_files(*connection.context, presumptions_);
  return connection;
}

void MetadataReader::read(const DataFile& file, const Schema& wanted,
                          const std::function<void(const RowBatch&)>& consume) {
  const duckdb::Connection connection = connect();
  duckdb::ClientContext& context = *connection.context;
  const auto parquet = decoding(file, [&] { return open_parquet_file(context, file, FieldMatching::kByStoredId); });
  std::vector<Field> fields = wanted.fields;
  map_stored_names(fields);

  std::vector<std::optional<size_t>> places;
  duckdb::vector<duckdb::LogicalType> types;
  for (const Field& field : fields) {
    places.push_back(decoding(file, [&] { return parquet->add_column(field, nullptr, true); }));
    types.push_back(stored_form(field.type));
  }
  if (std::ranges::none_of(places, &std::optional<size_t>::has_value)) parquet->add_position_column();

  const auto cursor = parquet->open_cursor(context);
  VectorViews views;
  duckdb::DataChunk rows;
  rows.InitializeEmpty(types);
  for (size_t group = 0; group < parquet->parts(); ++group) {
    // A checkpoint keeps each kind of action in row groups of its own, and NULLs are as slow to decode as values.
    if (const std::optional<int64_t> count = parquet->rows_if_valueless(group)) {
      for (size_t i = 0; i < types.size(); ++i) rows.data[i].Reference(duckdb::Value(types[i]));
      for (int64_t left = *count; left > 0; left -= STANDARD_VECTOR_SIZE) {
        rows.SetCardinality(static_cast<duckdb::idx_t>(std::min<int64_t>(left, STANDARD_VECTOR_SIZE)));
        consume(views.view(rows));
      }
      continue;
    }
    decoding(file, [&] { cursor->start(group); });
    while (duckdb::DataChunk* chunk = decoding(file, [&] { return cursor->next(); })) {
      for (size_t i = 0; i < places.size(); ++i) {
        if (const auto& place = places[i]) {
          rows.data[i].Reference(chunk->data[*place]);
        } else {
          rows.data[i].Reference(duckdb::Value(types[i]));
        }
      }
      rows.SetCardinality(*chunk);
      consume(views.view(rows));
    }
  }
}

int64_t MetadataReader::row_count(const DataFile& file) {
  const duckdb::Connection connection = connect();
  return decoding(file,
                  [&] { return open_parquet_file(*connection.context, file, FieldMatching::kByStoredName)->rows(); });
}

DataFile MetadataReader::describe(const DataFile& file, const Schema& schema) {
  const duckdb::Connection connection = connect();
  return decoding(file, [&] { return describe_stored_file(*connection.context, schema, file); });
}

}  // namespace lakelet::engine
