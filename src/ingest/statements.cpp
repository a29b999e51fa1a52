#include "ingest/statements.h"

#include "ingest/pipeline_options.h"
#include "ingest/sql_text.h"
#include "model/format_text.h"

namespace lakelet::ingest {
namespace {

std::string same_key(const Changes& changes) { return for_each(changes.key, "t.@ = s.@", " AND "); }

std::string insert(const Changes& changes, std::string_view verb, std::string_view rows) {
  return format_text("{0} INTO {1} ({2}) SELECT {2} FROM {3}", verb, changes.table, for_each(changes.columns, "@"),
                     rows);
}

}  // namespace

void append(Session& session, const Changes& changes) {
  session.execute(insert(changes, "INSERT", "(" + changes.query + ")"));
}

void merge(Session& session, const Changes& changes) {
  std::vector<std::string> others;
  for (const std::string& column : changes.columns) {
    if (!has_name(changes.key, column)) others.push_back(column);
  }
  std::string statement =
      format_text("MERGE INTO {} t USING ({}) s ON {}", changes.table, changes.query, same_key(changes));
  if (changes.has_deletes) statement += format_text(" WHEN MATCHED AND s.{} THEN DELETE", kIsDeleted);
  if (!others.empty()) statement += " WHEN MATCHED THEN UPDATE SET " + for_each(others, "@ = s.@");
  statement += changes.has_deletes ? format_text(" WHEN NOT MATCHED AND NOT s.{}", kIsDeleted) : " WHEN NOT MATCHED";
  session.execute(format_text("{} THEN INSERT ({}) VALUES ({})", statement, for_each(changes.columns, "@"),
                              for_each(changes.columns, "s.@")));
}

void upsert(Session& session, const Changes& changes) {
  if (changes.has_deletes) {
    session.execute(format_text("DELETE FROM {} t USING (FROM ({}) WHERE {}) s WHERE {}", changes.table, changes.query,
                                kIsDeleted, same_key(changes)));
  }
  session.execute(insert(changes, "INSERT OR REPLACE", format_text("({}) WHERE NOT {}", changes.query, kIsDeleted)));
}

// Equal rows have no address in SQL, so all of them go, and those that are to stay come back.
void add_and_remove(Session& session, const Changes& changes) {
  const std::string is_equal = for_each(changes.columns, "t.@ IS NOT DISTINCT FROM s.@", " AND ");
  const std::string fewer = "(FROM temp.lakelet_net WHERE lakelet_gain < 0) s";
  session.execute(
      format_text("CREATE OR REPLACE TEMP TABLE lakelet_net AS SELECT {0}, sum(if({1}, -1, 1))::BIGINT AS lakelet_gain "
                  "FROM ({2}) GROUP BY {0}",
                  for_each(changes.columns, "@"), kIsDeleted, changes.query));
  session.execute(
      format_text("CREATE OR REPLACE TEMP TABLE lakelet_staying AS SELECT t.* FROM {} t JOIN {} ON {} "
                  "QUALIFY row_number() OVER (PARTITION BY {}) > -s.lakelet_gain",
                  changes.table, fewer, is_equal, for_each(changes.columns, "t.@")));
  session.execute(format_text("DELETE FROM {} t USING {} WHERE {}", changes.table, fewer, is_equal));
  session.execute(format_text("INSERT INTO {} FROM temp.lakelet_staying", changes.table));
  session.execute(insert(changes, "INSERT", "(SELECT *, unnest(range(lakelet_gain)) FROM temp.lakelet_net)"));
  session.execute("DROP TABLE temp.lakelet_net");
  session.execute("DROP TABLE temp.lakelet_staying");
}

// A key's chain is its newest stored version and then its changes, without those that change nothing. Each link starts
// at its own time, or a microsecond after the one before if that is later, and ends where the next starts.
void add_versions(Session& session, const Changes& changes) {
  const std::string columns = for_each(changes.columns, "@");
  const std::string key = for_each(changes.key, "@");
  const std::string chain = format_text(
      "WITH lakelet_changes AS ({0}) "
      "SELECT {1}, {2}, {3}, {4} FROM lakelet_changes UNION ALL "
      "SELECT {1}, {6} IS NOT NULL, -1, epoch_us(coalesce({6}, {5})) FROM {7} t SEMI JOIN lakelet_changes s ON {8} "
      "QUALIFY rank() OVER (PARTITION BY {9} ORDER BY {5} DESC) = 1",
      changes.query, columns, kIsDeleted, kArrival, kChangedAt, kValidFrom, kValidTo, changes.table, same_key(changes),
      key);
  const std::string window = format_text("WINDOW w AS (PARTITION BY {} ORDER BY {})", key, kArrival);
  const std::string links = format_text(
      "FROM ({0}) {1} QUALIFY {2} < 0 OR {3} <> coalesce(lag({3}) OVER w, true) "
      "OR (NOT {3} AND row({4}) IS DISTINCT FROM lag(row({4})) OVER w)",
      chain, window, kArrival, kIsDeleted, columns);
  const std::string started = format_text(
      "SELECT *, make_timestamptz((max({0} - lakelet_link) OVER w + lakelet_link)::BIGINT) AS {1} "
      "FROM (SELECT *, row_number() OVER w AS lakelet_link FROM ({2}) {3}) {3}",
      kChangedAt, kValidFrom, links, window);
  const std::string versions = format_text(
      "FROM (SELECT *, lead({0}) OVER w AS {1} FROM ({2}) {3}) WHERE NOT {4} AND ({5} >= 0 OR {1} IS NOT NULL)",
      kValidFrom, kValidTo, started, window, kIsDeleted, kArrival);
  session.execute(format_text(
      "MERGE INTO {0} t USING ({1}) s ON {2} AND t.{3} = s.{3} WHEN MATCHED THEN UPDATE SET {4} = s.{4} "
      "WHEN NOT MATCHED THEN INSERT ({5}, {3}, {4}) VALUES ({6}, s.{3}, s.{4})",
      changes.table, versions, same_key(changes), kValidFrom, kValidTo, columns, for_each(changes.columns, "s.@")));
}

void end_versions(Session& session, const std::string& table, int64_t micros, const std::string& condition) {
  session.execute(
      format_text("UPDATE {0} t SET {1} = make_timestamptz(greatest({2}, epoch_us(t.{3}) + 1)) "
                  "WHERE t.{1} IS NULL AND {4}",
                  table, kValidTo, micros, kValidFrom, condition));
}

}  // namespace lakelet::ingest
