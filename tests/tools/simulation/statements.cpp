#include "simulation/statements.h"

#include <algorithm>

#include "model/format_text.h"
#include "simulation/scheduler.h"

namespace lakelet::simulation {
namespace {

constexpr int64_t kKeys = 12;  // few, so that writers meet
constexpr int64_t kModulus = 1'000'003;

// No two writes have one value, so a lost or a repeated one shows.
int64_t fresh_value() {
  static int64_t last = 100;
  return ++last;
}

// Two updates give another value in the other order.
int64_t mixed(int64_t value, int64_t with) { return ((value * 31) + with) % kModulus; }

Rows draw_rows(int64_t first_key) {
  Rows rows;
  for (int64_t count = 1 + below(3); count > 0; --count) rows.push_back({first_key + count, below(2), fresh_value()});
  return rows;
}

bool has_key(const Rows& rows, int64_t key) { return std::ranges::count(rows, key, &Row::key) > 0; }

int64_t append(TableState& state, const Rows& rows) {
  state.rows.insert(state.rows.end(), rows.begin(), rows.end());
  return std::ssize(rows);
}

Write insert(const Rows& rows, bool may_meet_keys) {
  return {.sql = "INSERT INTO t VALUES " + to_text(rows),
          .effect =
              [=](TableState& state) {
                const auto is_there = [&](const Row& row) { return has_key(state.rows, row.key); };
                return may_meet_keys && std::ranges::any_of(rows, is_there) ? Write::kRefused : append(state, rows);
              },
          .may_be_refused = may_meet_keys};
}

Write upsert(const Rows& rows) {
  return {.sql = "INSERT OR REPLACE INTO t VALUES " + to_text(rows), .effect = [=](TableState& state) {
            std::erase_if(state.rows, [&](const Row& row) { return has_key(rows, row.key); });
            return append(state, rows);
          }};
}

Write overwrite(const Rows& rows) {
  return {.sql = "INSERT OVERWRITE t VALUES " + to_text(rows),
          .effect =
              [=](TableState& state) {
                state.rows.clear();
                return append(state, rows);
              },
          .has_count = false};
}

Write remove(const Filter& filter) {
  return {.sql = "DELETE FROM t WHERE " + filter.sql,
          .effect = [=](TableState& state) { return static_cast<int64_t>(std::erase_if(state.rows, filter.holds)); }};
}

Write merge(const Rows& rows) {
  return {.sql = format_text("MERGE INTO t USING (VALUES {}) s(k, p, v) ON t.k = s.k WHEN MATCHED THEN UPDATE SET "
                             "v = (t.v * 31 + s.v) % {}, p = s.p WHEN NOT MATCHED THEN INSERT *",
                             to_text(rows), kModulus),
          .effect = [=](TableState& state) {
            int64_t changed = 0;
            for (const Row& source : rows) {
              for (Row& row : state.rows) {
                if (row.key != source.key) continue;
                row = {row.key, source.part, mixed(row.value, source.value)};
                ++changed;
              }
              if (!has_key(state.rows, source.key)) changed += append(state, {source});
            }
            return changed;
          }};
}

}  // namespace

Filter draw_filter() {
  const int64_t key = below(kKeys);
  switch (below(5)) {
    case 0:
      return {format_text("p = {}", key % 2), [=](const Row& row) { return row.part == key % 2; }};
    case 1:
      return {format_text("v % 3 = {}", key % 3), [=](const Row& row) { return row.value % 3 == key % 3; }};
    case 2:
      return {format_text("k BETWEEN {} AND {}", key, key + 2),
              [=](const Row& row) { return row.key >= key && row.key <= key + 2; }};
    default:
      return {format_text("k = {}", key), [=](const Row& row) { return row.key == key; }};
  }
}

Write draw_write(bool is_keyed) {
  const int64_t choice = below(25);
  if (choice < 4) return append_fresh_rows();
  if (choice < 10) return update(draw_filter());
  if (choice < 14) return remove(draw_filter());
  const Rows rows = draw_rows(below(kKeys) - 1);
  if (choice < 17) return merge(rows);
  if (choice < 18) return overwrite(rows);
  return choice < 22 && is_keyed ? upsert(rows) : insert(rows, is_keyed);
}

Write insert_first_rows() {
  Rows rows;
  for (int64_t key = 0; key < kKeys * 2 / 3; ++key) rows.push_back({key, key % 2, fresh_value()});
  return insert(rows, false);
}

Write append_fresh_rows() { return insert(draw_rows(fresh_value() * 10), false); }

// Several clients try one position, as a job's retries do.
Write insert_once() {
  static int64_t last = 1;
  const int64_t position = last += below(2);
  Write write = append_fresh_rows();
  write.effect = [position, effect = write.effect](TableState& state) -> int64_t {
    if (state.position >= position) return 0;
    state.position = position;
    return effect(state);
  };
  write.position = position;
  return write;
}

Write update(const Filter& filter) {
  const int64_t with = fresh_value();
  return {.sql = format_text("UPDATE t SET v = (v * 31 + {}) % {} WHERE {}", with, kModulus, filter.sql),
          .effect = [=](TableState& state) {
            int64_t changed = 0;
            for (Row& row : state.rows) {
              if (!filter.holds(row)) continue;
              row.value = mixed(row.value, with);
              ++changed;
            }
            return changed;
          }};
}

Write restore(int64_t version, const Rows& rows) {
  return {.sql = format_text("RESTORE TABLE t TO VERSION AS OF {}", version),
          .effect =
              [=](TableState& state) {
                state.rows = rows;
                return std::ssize(rows);
              },
          .has_count = false};
}

}  // namespace lakelet::simulation
