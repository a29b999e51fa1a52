#include "engine/scan/deleted_keys.h"

#include <bit>
#include <cmath>
#include <duckdb/common/vector_operations/vector_operations.hpp>

#include "model/error.h"
#include "model/wording.h"

namespace lakelet::engine {
namespace {

using duckdb::idx_t;
using duckdb::PhysicalType;
using duckdb::Vector;

// A struct counts as whether it is NULL, and then as each of its fields.
void add_paths(const Field& field, std::vector<size_t>& path, KeyRows::Paths& paths) {
  if (field.type.kind == TypeKind::kList || field.type.kind == TypeKind::kMap || field.type.kind == TypeKind::kVariant)
    fail(ErrorKind::kUnsupported, "it deletes rows by \"{}\", which is {}", field.name,
         with_article(to_string(field.type)));
  paths.push_back(path);
  for (size_t i = 0; i < field.type.children.size(); ++i) {
    path.push_back(i);
    add_paths(field.type.children[i], path, paths);
    path.pop_back();
  }
}

bool find_paths(const std::vector<Field>& fields, FieldId id, std::vector<size_t>& path, KeyRows::Paths& paths) {
  for (size_t i = 0; i < fields.size(); ++i) {
    path.push_back(i);
    const Field& field = fields[i];
    if (field.id == id) add_paths(field, path, paths);
    const bool is_found =
        field.id == id || (field.type.kind == TypeKind::kStruct && find_paths(field.type.children, id, path, paths));
    path.pop_back();
    if (is_found) return true;
  }
  return false;
}

template <typename T>
void append_raw(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <typename T>
void append_real(std::string& bytes, const duckdb::UnifiedVectorFormat& field, idx_t slot) {
  const T value = duckdb::UnifiedVectorFormat::GetData<T>(field)[slot];
  append_raw(bytes, std::isnan(value) ? std::numeric_limits<T>::quiet_NaN() : value);
}

void append_value(std::string& bytes, const duckdb::UnifiedVectorFormat& field, idx_t slot) {
  switch (field.physical_type) {
    case PhysicalType::STRUCT:
      return;
    case PhysicalType::FLOAT:
      return append_real<float>(bytes, field, slot);
    case PhysicalType::DOUBLE:
      return append_real<double>(bytes, field, slot);
    case PhysicalType::VARCHAR: {
      const duckdb::string_t& text = duckdb::UnifiedVectorFormat::GetData<duckdb::string_t>(field)[slot];
      append_raw(bytes, static_cast<uint32_t>(text.GetSize()));
      bytes.append(text.GetData(), text.GetSize());
      return;
    }
    default: {
      const idx_t size = duckdb::GetTypeIdSize(field.physical_type);
      bytes.append(duckdb::const_char_ptr_cast(field.data) + (slot * size), size);
    }
  }
}

}  // namespace

KeyRows::Paths KeyRows::paths_of(const EqualityDeletes& deletes) {
  if (deletes.fields.empty()) fail(ErrorKind::kCorrupt, "it deletes rows by their values, and names no column");
  Paths paths;
  std::vector<size_t> path;
  for (const FieldId id : deletes.fields) {
    if (!find_paths(deletes.schema.fields, id, path, paths)) {
      fail(ErrorKind::kCorrupt, "it deletes rows by field {}, which is not a column or a field of a struct",
           static_cast<int32_t>(id));
    }
  }
  return paths;
}

KeyRows::KeyRows(const Paths& paths, std::span<Vector* const> columns, idx_t count)
    : count_(count), fields_(paths.size()), hashes_(duckdb::LogicalType::HASH, count) {
  for (Vector* column : columns) {
    if (column->GetType().InternalType() == PhysicalType::STRUCT) column->Flatten(count);
  }
  for (size_t i = 0; i < paths.size(); ++i) {
    // The fields of a NULL struct are NULL.
    Vector* field = columns[paths[i].front()];
    for (const size_t child : std::span(paths[i]).subspan(1))
      field = duckdb::StructVector::GetEntries(*field)[child].get();
    if (i == 0) {
      duckdb::VectorOperations::Hash(*field, hashes_, count);
    } else {
      duckdb::VectorOperations::CombineHash(hashes_, *field, count);
    }
    field->ToUnifiedFormat(count, fields_[i]);
  }
  hashes_.Flatten(count);
}

std::string_view KeyRows::bytes(idx_t row) {
  bytes_.clear();
  for (const duckdb::UnifiedVectorFormat& field : fields_) {
    const idx_t slot = field.sel->get_index(row);
    const bool is_valid = field.validity.RowIsValid(slot);
    bytes_ += static_cast<char>(is_valid);
    if (is_valid) append_value(bytes_, field, slot);
  }
  return bytes_;
}

// Its bytes follow it.
struct DeletedKeys::Key {
  Key* next;  // in its batch at first, and then among the keys with its hash
  uint64_t hash;
  uint32_t file;
  uint32_t size;

  std::string_view bytes() const { return {reinterpret_cast<const char*>(this + 1), size}; }
};

void DeletedKeys::Batch::add(KeyRows& rows, uint32_t file) {
  for (idx_t row = 0; row < rows.count(); ++row) {
    const std::string_view bytes = rows.bytes(row);
    if (!std::in_range<uint32_t>(bytes.size())) fail(ErrorKind::kUnsupported, "it has a key of more than 4 GiB");
    duckdb::data_ptr_t memory = arena_->AllocateAligned(sizeof(Key) + bytes.size());
    newest_ = new (memory)
        Key{.next = newest_, .hash = rows.hash(row), .file = file, .size = static_cast<uint32_t>(bytes.size())};
    std::memcpy(memory + sizeof(Key), bytes.data(), bytes.size());
  }
  count_ += rows.count();
}

DeletedKeys::DeletedKeys(duckdb::Allocator& allocator, std::vector<Batch> batches) : batches_(std::move(batches)) {
  size_t keys = 0;
  for (const Batch& batch : batches_) keys += batch.count_;
  // Most probes miss, and a miss is quick where its first slot is free. Small tables can afford to be sparse.
  constexpr size_t kSparseSlots = size_t{1} << 15;
  const size_t count = std::bit_ceil(std::max(keys + (keys / 2), std::min(keys * 16, kSparseSlots)) + 1);
  memory_ = allocator.Allocate(count * sizeof(Slot));
  slots_ = {reinterpret_cast<Slot*>(memory_.get()), count};
  std::ranges::fill(slots_, Slot{});
  for (const Batch& batch : batches_) {
    for (Key* key = batch.newest_; key != nullptr;) {
      Slot& slot = slot_for(key->hash);
      slot.hash = key->hash;
      Key* older = std::exchange(key->next, slot.keys);
      slot.keys = std::exchange(key, older);
    }
  }
}

DeletedKeys::Slot& DeletedKeys::slot_for(uint64_t hash) const {
  const size_t mask = slots_.size() - 1;
  size_t place = hash & mask;
  while (slots_[place].keys != nullptr && slots_[place].hash != hash) place = (place + 1) & mask;
  return slots_[place];
}

void DeletedKeys::remove_matches(KeyRows& rows, std::span<const uint32_t> files, duckdb::SelectionVector& selected,
                                 idx_t& count) const {
  for (idx_t i = 0; i < count; ++i) __builtin_prefetch(&slots_[rows.hash(selected.get_index(i)) & (slots_.size() - 1)]);
  duckdb::SelectionVector kept(count);
  idx_t kept_count = 0;
  for (idx_t i = 0; i < count; ++i) {
    const idx_t row = selected.get_index(i);
    const Key* key = slot_for(rows.hash(row)).keys;
    while (key != nullptr && !(std::ranges::binary_search(files, key->file) && key->bytes() == rows.bytes(row)))
      key = key->next;
    if (key == nullptr) kept.set_index(kept_count++, row);
  }
  selected.Initialize(kept);
  count = kept_count;
}

}  // namespace lakelet::engine
