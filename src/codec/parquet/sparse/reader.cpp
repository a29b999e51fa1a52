#include "codec/parquet/sparse/reader.h"

#include <simdjson.h>

#include <algorithm>

#include "codec/parquet/sparse/leaf_cursor.h"
#include "model/column_builder.h"
#include "model/text.h"

namespace lakelet::parquet::sparse {
namespace {

constexpr size_t kBatchRows = 2048;
// Runs and dictionaries let a few bytes stand for any number of values.
constexpr size_t kBatchBytes = size_t{8} << 20;
constexpr size_t kMostBatchBytes = size_t{128} << 20;
constexpr size_t kBytesOfAnEntry = 16;

const StoredNode* find_child(const StoredNode& parent, std::string_view name) {
  const StoredNode* found = nullptr;
  for (const StoredNode& child : parent.children) {
    if (!equals_ignoring_case(child.name, name)) continue;
    require_known(found == nullptr && child.name == name, "spelling of a name");
    found = &child;
  }
  return found;
}

bool can_hold(TypeKind kind, const StoredNode& leaf) {
  if (!leaf.physical_type || leaf.has_other_meaning) return false;
  if (leaf.physical_type == kInt32) return kind == TypeKind::kInt32 || kind == TypeKind::kInt64;
  if (leaf.physical_type == kInt64) return kind == TypeKind::kInt64;
  if (leaf.physical_type == kBoolean) return kind == TypeKind::kBoolean;
  return leaf.physical_type == kByteArray && kind == TypeKind::kString;
}

template <typename T>
T to_number(std::string_view bytes) {
  T number{};
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

// Puts the rows of the wanted fields together from their leaves.
class Assembler {
 public:
  Assembler(const StoredNode& root, const Schema& wanted, const Reader::Consume& consume)
      : batch_(wanted), consume_(consume) {
    for (const Field& field : wanted.fields)
      columns_.push_back(bind_child(field, root, batch_.column(columns_.size())));
  }

  void start(ObjectReader& file, const StoredGroup& group) {
    cursors_.clear();
    for (const StoredNode* leaf : leaves_) {
      const StoredChunk& chunk = group.chunks[leaf->leaf];
      require_sound(leaf->repetition > 0 ? chunk.entries >= group.rows : chunk.entries == group.rows, "count of rows");
      cursors_.push_back(std::make_unique<LeafCursor>(file, *leaf, chunk));
    }
  }

  void skip(int64_t rows) {
    if (rows == 0) return;
    for (const auto& cursor : cursors_) cursor->skip_rows(static_cast<uint64_t>(rows));
  }

  void read(int64_t rows) {
    while (rows > 0) {
      auto equal = static_cast<uint64_t>(rows);
      for (const auto& cursor : cursors_) equal = std::min(equal, cursor->equal_rows());
      for (const Bound& column : columns_) append(column);
      batch_.end_row();
      repeats_.push_back(static_cast<int64_t>(equal));
      skip(repeats_.back() - 1);
      rows -= repeats_.back();
      if (repeats_.size() == kBatchRows || bytes_ >= kBatchBytes) flush();
    }
  }

  void flush() {
    if (!repeats_.empty()) consume_(batch_.batch(), repeats_);
    batch_.clear();
    repeats_.clear();
    bytes_ = 0;
  }

 private:
  struct Bound {
    TypeKind kind{};
    ColumnBuilder* column = nullptr;
    const StoredNode* node = nullptr;
    const StoredNode* repeated = nullptr;  // in a list or a map
    size_t first_leaf = 0;
    size_t end_leaf = 0;
    std::vector<Bound> children{};
  };

  Bound bind_child(const Field& field, const StoredNode& parent, ColumnBuilder& column) {
    const StoredNode* node = find_child(parent, field.stored_name);
    if (node == nullptr) return {.column = &column};
    require_known(!node->is_repeated, "list");
    return bind(field.type, *node, column);
  }

  Bound bind(const Type& type, const StoredNode& node, ColumnBuilder& column) {
    Bound bound{.kind = type.kind, .column = &column, .node = &node, .first_leaf = leaves_.size()};
    if (type.kind == TypeKind::kStruct) {
      require_known(!node.physical_type && !node.has_other_meaning, "type");
      for (const Field& field : type.children)
        bound.children.push_back(bind_child(field, node, column.child(bound.children.size())));
    } else if (type.kind == TypeKind::kList || type.kind == TypeKind::kMap) {
      require_known(node.children.size() == 1 && node.children[0].is_repeated, "list");
      bound.repeated = node.children.data();
      // An old list repeats its element itself.
      const std::span<const StoredNode> parts =
          bound.repeated->physical_type ? node.children : bound.repeated->children;
      require_known(parts.size() == type.children.size(), "list");
      for (size_t i = 0; i < parts.size(); ++i) {
        require_known(parts[i].physical_type && parts[i].repetition == bound.repeated->repetition, "list");
        bound.children.push_back(bind(type.children[i].type, parts[i], column.child(i)));
      }
    } else {
      require_known(can_hold(type.kind, node), "type");
      leaves_.push_back(&node);
    }
    bound.end_leaf = leaves_.size();
    return bound;
  }

  void append(const Bound& field) {
    ColumnBuilder& column = *field.column;
    if (field.first_leaf == field.end_leaf) return column.append_null();
    LeafCursor& first = *cursors_[field.first_leaf];
    const uint32_t level = first.definition();
    if (level < (field.repeated != nullptr ? field.repeated : field.node)->definition) {
      for (size_t leaf = field.first_leaf; leaf < field.end_leaf; ++leaf) cursors_[leaf]->skip_entry();
      return level < field.node->definition ? column.append_null() : column.end_list();
    }
    if (field.node->physical_type) return append_value(field, first.take_value());
    do {
      for (const Bound& child : field.children) append(child);
      count_bytes(kBytesOfAnEntry);
    } while (field.repeated != nullptr && !first.at_end() && first.repetition() == field.repeated->repetition);
    field.repeated != nullptr ? column.end_list() : column.end_struct();
  }

  void append_value(const Bound& field, std::string_view bytes) {
    if (field.kind == TypeKind::kBoolean) return field.column->append_bool(bytes.front() != 0);
    if (field.kind != TypeKind::kString) {
      return field.column->append_int(bytes.size() == sizeof(int32_t) ? to_number<int32_t>(bytes)
                                                                      : to_number<int64_t>(bytes));
    }
    const auto is_ascii = [](char byte) { return static_cast<uint8_t>(byte) < 0x80; };
    require_sound(std::ranges::all_of(bytes, is_ascii) || simdjson::validate_utf8(bytes), "UTF-8");
    count_bytes(bytes.size());
    field.column->append_string(bytes);
  }

  void count_bytes(size_t bytes) {
    bytes_ += bytes;
    require_known(bytes_ <= kMostBatchBytes, "size of a row");
  }

  BatchBuilder batch_;
  const Reader::Consume& consume_;
  std::vector<const StoredNode*> leaves_;
  std::vector<Bound> columns_;
  std::vector<std::unique_ptr<LeafCursor>> cursors_;  // one for each leaf
  std::vector<int64_t> repeats_;
  size_t bytes_ = 0;
};

}  // namespace

bool Reader::has_field(std::string_view column, std::string_view child) const {
  const StoredNode* parent = find_child(layout_.root, column);
  return parent != nullptr && find_child(*parent, child) != nullptr;
}

void Reader::read(const Schema& wanted, std::span<const RowRange> ranges, const Consume& consume) const {
  Assembler assembler(layout_.root, wanted, consume);
  auto group = layout_.groups.begin();
  int64_t group_end = 0;  // of the one that has been started
  int64_t position = 0;
  for (RowRange range : ranges) {
    if (range.first < position || range.count > rows() - range.first)
      fail(ErrorKind::kInternal, "Rows were asked for out of order, or past the end of a file.");
    while (range.count > 0) {
      while (range.first >= group_end) {
        position = group_end;
        group_end += group->rows;
        if (range.first < group_end) assembler.start(*file_, *group);
        ++group;
      }
      assembler.skip(range.first - position);
      const int64_t count = std::min(range.count, group_end - range.first);
      assembler.read(count);
      position = range.first += count;
      range.count -= count;
    }
  }
  assembler.flush();
}

}  // namespace lakelet::parquet::sparse
