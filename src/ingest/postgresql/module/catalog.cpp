#include "ingest/postgresql/module/catalog.h"

#include <algorithm>
#include <map>

#include "ingest/postgresql/types.h"
#include "model/format_text.h"
#include "model/text.h"

namespace lakelet::ingest::postgresql {
namespace {

constexpr int kMostDimensions = 6;

constexpr const char* kCandidates = R"(
SELECT c.oid, n.nspname, c.relname,
       c.relkind IN ('r', 'p') AND NOT c.relispartition AND NOT EXISTS (
         SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
ORDER BY 2, 3)";

// A row for each table, and after it one for each of its partitions that holds rows. The identity is '*' for FULL.
// pg_relation_filenode() sees a rewrite that came after the transaction's snapshot.
constexpr const char* kTables = R"(
SELECT root, c.oid, c.oid::regclass, c.relkind IN ('r', 'p') AND c.relpersistence = 'p', c.relkind = 'p',
       coalesce(pg_relation_filenode(c.oid), 0),
       CASE c.relreplident WHEN 'f' THEN '*' ELSE (
         SELECT string_agg(quote_ident(attname), ', ' ORDER BY attname)
         FROM pg_index i JOIN pg_attribute ON attrelid = c.oid AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1])
         WHERE indrelid = c.oid AND indimmediate AND indisvalid
           AND CASE c.relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END) END,
       r.oid, coalesce(to_jsonb(r)->>'prqual', to_jsonb(r)->>'prattrs') IS NOT NULL
FROM unnest($1::oid[]) root
CROSS JOIN LATERAL (SELECT root UNION SELECT relid::oid FROM pg_partition_tree(root) WHERE isleaf) member (oid)
JOIN pg_class c ON c.oid = member.oid
LEFT JOIN pg_publication_rel r ON prrelid = c.oid AND prpubid = (SELECT oid FROM pg_publication WHERE pubname = $2)
ORDER BY root, c.oid <> root, c.oid)";

// Domains give way to their base types, in arrays too. A deferrable key is none, since two rows may share it for a
// time.
constexpr const char* kColumns = R"(
WITH RECURSIVE resolved AS (
  SELECT attrelid, attnum, atttypid AS type, atttypmod AS modifier, attndims::int AS declared, 0 AS arrays, 0 AS step
  FROM pg_attribute WHERE attrelid = ANY ($1::oid[]) AND attnum > 0
  UNION ALL
  SELECT attrelid, attnum, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, greatest(modifier, typtypmod),
         greatest(declared, typndims), arrays + (typtype <> 'd')::int, step + 1
  FROM resolved JOIN pg_type t ON t.oid = type
  WHERE typtype = 'd' OR (typinput = 'array_in'::regproc AND typdelim = ',' AND arrays = 0))
SELECT DISTINCT ON (attrelid, attnum)
       attrelid, attname, attisdropped, atttypid, atttypmod, attgenerated, atthasmissing, type, modifier,
       arrays * greatest(declared, 1),
       (SELECT array_position((indkey::int2[])[0:indnkeyatts - 1], attnum) FROM pg_index
        WHERE indrelid = attrelid AND indimmediate AND indisvalid AND (indisprimary OR indisreplident)
        ORDER BY indisreplident DESC LIMIT 1),
       array_to_string(attmissingval, '')
FROM resolved JOIN pg_attribute USING (attrelid, attnum)
ORDER BY attrelid, attnum, step DESC)";

constexpr const char* kPublication = R"(
SELECT to_jsonb(p)->>'pubgencols' = 's' FROM pg_publication p WHERE pubname = $1)";

constexpr const char* kPublished = R"(
SELECT format('%I.%I', schemaname, tablename)::regclass::oid FROM pg_publication_tables WHERE pubname = $1)";

bool is_true(const std::string& value) { return value == "t"; }

// What the catalog says beyond the Table itself.
struct Draft {
  std::shared_ptr<Table> table{};
  std::string identity{};
  bool is_logged = true;
  bool is_filtered = false;
  bool has_unpublished_columns = false;
  std::string weak_partition{};  // one whose identity is less than the table's
  std::map<int, std::string> key{};
};

class Describer {
 public:
  Describer(Connection& connection, const CatalogRequest& request) : connection_(connection), request_(request) {}

  SourceTables run() {
    SourceTables tables;
    std::vector<std::string> oids;
    for (const Row& row : connection_.query(kCandidates)) {
      const TableName name{.schema = row[1], .name = row[2]};
      if (!request_.selection.includes(name) || (request_.selection.named().empty() && !is_true(row[3]))) continue;
      const auto table = std::make_shared<Table>();
      table->name = name;
      table->oid = std::stoul(row[0]);
      drafts_[row[0]].table = table;
      tables.push_back(table);
      oids.push_back(row[0]);
    }
    const std::string list = "{" + join(oids, ",") + "}";
    read_publication();
    for (const Row& row : connection_.query(kTables, {list, request_.publication})) add_member(row);
    for (const Row& row : connection_.query(kColumns, {list})) add_column(row);
    for (auto& [oid, draft] : drafts_) finish(draft);
    // One that was dropped between the queries.
    std::erase_if(tables, [](const auto& table) { return table->columns.empty(); });
    return tables;
  }

 private:
  void read_publication() {
    publishes_generated_ = connection_.server_version() >= 180000;
    if (request_.owns_publication) return;
    for (const Row& row : connection_.query(kPublication, {request_.publication})) {
      publishes_generated_ = is_true(row[0]);
    }
    for (const Row& row : connection_.query(kPublished, {request_.publication})) {
      if (drafts_.contains(row[0])) drafts_[row[0]].table->is_published = true;
    }
  }

  void add_member(const Row& row) {
    Draft& draft = drafts_.at(row[0]);
    Table& table = *draft.table;
    const std::string& identity = row[6];
    draft.is_logged &= is_true(row[3]);
    if (row[1] != row[0]) {
      // The log says nothing of partitions that are attached, detached, dropped or truncated.
      table.definition += format_text(" {}:{}", row[1], row[5]);
      table.blocks_updates |= identity.empty();
      if (identity != "*" && identity != draft.identity) draft.weak_partition = row[2];
      return;
    }
    table.is_partitioned = is_true(row[4]);
    table.storage = std::stoll(row[5]);
    table.blocks_updates = identity.empty() && !table.is_partitioned;
    table.is_published |= !row[7].empty() && request_.owns_publication;
    // A table that left the publication for a time comes back under another number.
    table.definition = format_text("{}@{}", row[1], row[7]);
    draft.identity = identity;
    draft.is_filtered = is_true(row[8]);
  }

  void add_column(const Row& row) {
    Draft& draft = drafts_.at(row[0]);
    Table& table = *draft.table;
    const std::string& name = row[1];
    const std::string& generated = row[5];
    if (is_true(row[2])) {
      table.definition += " dropped";
      return;
    }
    if (!generated.empty() && (generated != "s" || !publishes_generated_) && !request_.options.snapshot_only) {
      draft.has_unpublished_columns = true;
      return;
    }
    const RelationColumn logged{
        .name = name, .type = static_cast<uint32_t>(std::stoul(row[3])), .modifier = std::stoi(row[4])};
    Type type = lake_type(std::stoul(row[7]), std::stoi(row[8]));
    for (int depth = std::min(std::stoi(row[9]), kMostDimensions); depth > 0; --depth) type = list_of(std::move(type));
    if (request_.selection.wants_text(table.name, name)) type = {.kind = TypeKind::kString};
    // PostgreSQL keeps a default that it has not written into the older rows.
    const std::optional<std::string> earlier = is_true(row[6]) ? std::optional(row[11]) : std::nullopt;
    const bool has_known_start = !table.is_partitioned && (!earlier || (is_cast_alike(type) && *earlier != "NaN"));
    table.columns.push_back({
        .name = name,
        .type = std::move(type),
        .definition = is_plain_text(logged.type) ? "text" : row[3] + ":" + row[4],
        .has_known_start = has_known_start,
        .earlier_value = earlier,
    });
    table.relation.push_back(logged);
    if (!row[10].empty()) draft.key[std::stoi(row[10])] = name;
  }

  void finish(Draft& draft) const {
    Table& table = *draft.table;
    for (const auto& [place, name] : draft.key) table.key.push_back(name);
    table.blocks_updates |=
        draft.identity == "*" && draft.has_unpublished_columns && connection_.server_version() >= 180000;
    table.obstacle = obstacle_of(draft);
  }

  std::string obstacle_of(const Draft& draft) const {
    const Table& table = *draft.table;
    const std::string name = in_quotes(table.name.schema, '"') + "." + in_quotes(table.name.name, '"');
    if (!draft.is_logged) return "it is a view, or a foreign or unlogged table. --snapshot-only can copy it";
    if (draft.identity.empty()) {
      return format_text(
          "it has no replica identity, so PostgreSQL would refuse its updates and deletes once it is published. Give "
          "it "
          "a primary key, or run ALTER TABLE {} REPLICA IDENTITY FULL",
          name);
    }
    if (!draft.weak_partition.empty()) {
      return format_text(
          "a partition's replica identity differs from its own. Run ALTER TABLE {} REPLICA IDENTITY FULL",
          draft.weak_partition);
    }
    if (table.blocks_updates) {
      return "with REPLICA IDENTITY FULL and a generated column that is not published, PostgreSQL would refuse its "
             "updates and deletes. Make a primary key its replica identity";
    }
    if (draft.identity != "*" && !request_.options.key.empty() && !is_same_key(request_.options.key, table.key)) {
      return format_text(
          "its log identifies rows by ({}). Leave out --key, or run ALTER TABLE {} REPLICA IDENTITY FULL",
          draft.identity, name);
    }
    if (!request_.owns_publication && (!table.is_published || draft.is_filtered)) {
      return format_text(
          "the publication {} must hold it with no row filter or column list, and for a partitioned table have "
          "publish_via_partition_root",
          request_.publication);
    }
    return "";
  }

  static bool is_same_key(const std::vector<std::string>& left, const std::vector<std::string>& right) {
    return std::is_permutation(left.begin(), left.end(), right.begin(), right.end(), equals_ignoring_case);
  }

  Connection& connection_;
  const CatalogRequest& request_;
  std::map<std::string, Draft> drafts_;  // by oid
  bool publishes_generated_ = false;
};

}  // namespace

bool Table::append(size_t column, std::string_view text, ColumnBuilder& values) const {
  return append_value(text, columns[column].type, values);
}

std::string Table::sql() const {
  return (is_partitioned ? "" : "ONLY ") + in_quotes(name.schema, '"') + "." + in_quotes(name.name, '"');
}

// Names are not compared: no column was dropped since the copy, so each still has its place.
bool Table::reads(const std::vector<RelationColumn>& logged, const std::vector<size_t>& key_columns) const {
  if (logged.size() > relation.size()) return false;
  for (size_t index = 0; index < logged.size(); ++index) {
    const RelationColumn& then = logged[index];
    const RelationColumn& now = relation[index];
    const bool is_same = then.type == now.type && then.modifier == now.modifier;
    if (!is_same && !(is_plain_text(then.type) && is_plain_text(now.type))) return false;
    if (key_columns.empty() && !then.is_identity) return false;
  }
  return std::ranges::all_of(key_columns,
                             [&](size_t column) { return column < logged.size() && logged[column].is_identity; });
}

SourceTables describe_tables(Connection& connection, const CatalogRequest& request) {
  return Describer(connection, request).run();
}

}  // namespace lakelet::ingest::postgresql
