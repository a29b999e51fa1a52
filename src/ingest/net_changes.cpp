#include "ingest/net_changes.h"

#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

#include "model/error.h"

namespace lakelet::ingest {
namespace {

using Numbers = std::vector<uint32_t>;

constexpr uint32_t kNoRow = UINT32_MAX;
constexpr size_t kPrefetchDistance = 16;

class KeyColumn {
 public:
  KeyColumn(const ColumnView& view, const Field& field)
      : view_(&view), name_(&field.name), width_(slot_bytes(field.type)) {
    const TypeKind kind = field.type.kind;
    is_text_ =
        kind == TypeKind::kString || kind == TypeKind::kBinary || kind == TypeKind::kFixed || kind == TypeKind::kUuid;
  }

  std::string_view bytes(size_t row) const {
    if (!view_->is_valid(row)) {
      fail(ErrorKind::kInvalid, R"(a change has no value in key column "{}". Choose a --key that every change carries)",
           *name_);
    }
    if (is_text_) return view_->value<StringRef>(row).view();
    return {static_cast<const char*>(view_->values) + (row * width_), width_};
  }

 private:
  const ColumnView* view_;
  const std::string* name_;
  size_t width_;
  bool is_text_;
};

// For each of the step's rows, the last before it that has its key. Rows before the step have kNoRow.
Numbers earlier_rows(const Step& step, const RowBatch& values) {
  const Layout& layout = *step.rows->layout;
  Numbers earlier(step.end, kNoRow);
  if (layout.key.empty()) return earlier;
  std::vector<KeyColumn> key;
  for (const size_t column : layout.key_positions())
    key.emplace_back(values.columns[column], layout.shape.schema.fields[column]);
  std::vector<uint64_t> hashes(step.end + kPrefetchDistance);
  for (const KeyColumn& column : key) {
    for (size_t row = step.begin; row < step.end; ++row) {
      const std::string_view bytes = column.bytes(row);
      hashes[row] = XXH3_64bits_withSeed(bytes.data(), bytes.size(), hashes[row]);
    }
  }
  const auto is_same = [&](size_t left, size_t right) {
    if (hashes[left] != hashes[right]) return false;
    for (const KeyColumn& column : key) {
      if (column.bytes(left) != column.bytes(right)) return false;
    }
    return true;
  };
  Numbers latest(std::bit_ceil(3 * (step.end - step.begin)), kNoRow);
  const size_t mask = latest.size() - 1;
  for (size_t row = step.begin; row < step.end; ++row) {
    __builtin_prefetch(&latest[hashes[row + kPrefetchDistance] & mask]);
    size_t slot = hashes[row] & mask;
    while (latest[slot] != kNoRow && !is_same(latest[slot], row)) slot = (slot + 1) & mask;
    earlier[row] = std::exchange(latest[slot], static_cast<uint32_t>(row));
  }
  return earlier;
}

Numbers needed_rows(const Step& step, const Numbers& earlier, Keep keep) {
  const Rows& rows = *step.rows;
  std::vector<uint8_t> is_undone(step.end);
  for (size_t row = step.end; row-- > step.begin;) {
    if (earlier[row] == kNoRow) continue;
    is_undone[earlier[row]] = static_cast<uint8_t>(
        keep == Keep::kLast                    ? true
        : keep == Keep::kLastOfEachTransaction ? rows.transactions[earlier[row]] == rows.transactions[row]
                                               : is_undone[row] != 0 || rows.batch.kinds()[row] != RowKind::kUpsert);
  }
  Numbers needed;
  needed.reserve(step.end - step.begin);
  for (size_t row = step.begin; row < step.end; ++row) {
    if (is_undone[row] == 0) needed.push_back(static_cast<uint32_t>(row));
  }
  return needed;
}

Numbers all_rows(size_t count) {
  Numbers rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

}  // namespace

NetChanges::NetChanges(const Step& step, Keep keep) {
  const Layout& layout = *step.rows->layout;
  const RowBatch values = step.rows->batch.values();
  const Numbers earlier = earlier_rows(step, values);
  const Numbers& needed = selections_.emplace_back(needed_rows(step, earlier, keep));
  rows_.rows = needed.size();
  for (size_t i = 0; i < values.columns.size(); ++i)
    add(value(i), layout.shape.schema.fields[i].type, values.columns[i], needed);

  std::vector<uint8_t>& is_deleted = flags_.emplace_back(step.end);
  for (const uint32_t row : needed) is_deleted[row] = step.rows->batch.kinds()[row] != RowKind::kUpsert ? 1 : 0;
  has_deletes_ = std::ranges::find(is_deleted, 1) != is_deleted.end();
  add(kDeleted, {TypeKind::kBoolean}, {.values = is_deleted.data()}, needed);
  add(kOrder, {TypeKind::kInt32}, {.values = selections_.emplace_back(all_rows(step.end)).data()}, needed);
  if (!step.rows->times.empty()) add(kTime, {TypeKind::kInt64}, {.values = step.rows->times.data()}, needed);
  if (!step.rows->batch.unchanged().empty()) add_unchanged(step, values, earlier, needed);
}

void NetChanges::add(std::string name, const Type& type, ColumnView view, const Numbers& selection) {
  schema_.fields.push_back({.name = std::move(name), .type = type});
  view.selection = selection.data();
  rows_.columns.push_back(std::move(view));
}

void NetChanges::add_unchanged(const Step& step, const RowBatch& values, const Numbers& earlier,
                               const Numbers& needed) {
  const Layout& layout = *step.rows->layout;
  const std::vector<RowKind>& kinds = step.rows->batch.kinds();
  std::map<size_t, Numbers> holders;  // by column: the row that holds each row's value, or kNoRow for a stored one
  Numbers origins = all_rows(step.end);
  for (const auto [row, column] : step.rows->batch.unchanged()) {
    if (row < step.begin || row >= step.end) continue;
    Numbers& holder = holders[column];
    if (holder.empty()) holder = all_rows(step.end);
    const uint32_t old_image = row > step.begin && kinds[row - 1] == RowKind::kMovedFrom ? row - 1 : row;
    const uint32_t before = layout.key.empty() ? old_image : earlier[old_image];
    holder[row] = before == kNoRow ? kNoRow : holder[before];
    origins[row] = before == kNoRow ? old_image : origins[before];
  }
  for (const auto& [column, holder] : holders) {
    Numbers& selection = selections_.emplace_back();
    std::vector<uint8_t>& is_stored_value = flags_.emplace_back(step.end);
    for (const uint32_t row : needed) {
      is_stored_value[row] = holder[row] == kNoRow ? 1 : 0;
      selection.push_back(holder[row] == kNoRow ? row : holder[row]);
    }
    rows_.columns[column].selection = selection.data();
    if (std::ranges::find(is_stored_value, 1) == is_stored_value.end()) continue;
    stored_columns_.push_back(column);
    add(is_stored(column), {TypeKind::kBoolean}, {.values = is_stored_value.data()}, needed);
  }
  Numbers& selection = selections_.emplace_back();
  for (const uint32_t row : needed) selection.push_back(origins[row]);
  for (const size_t column : layout.key_positions())
    add(origin(column), layout.shape.schema.fields[column].type, values.columns[column], selection);
}

}  // namespace lakelet::ingest
