#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "format/table_format.h"

// What a catalog needs in order to own Iceberg tables. The catalog says which metadata file is current, and swaps it;
// all else is the format's.
namespace lakelet::iceberg {

inline constexpr const char* kFormatName = "iceberg";

// As the catalog spells it.
struct TableId {
  std::string space{};
  std::string name{};
};

// A table's current metadata.
struct Head {
  std::string metadata_location{};            // as the catalog stores it, so not normalised
  std::shared_ptr<const std::string> json{};  // nullptr where it has to be read from that location
  std::string token{};                        // the catalog's own, such as a version id
};

// One table's step from `base` to new metadata. What it refers to lasts as long as the call that it is passed to.
struct Proposal {
  const TableId& table;
  std::optional<Head> base;  // with its `json`; nullopt creates the table
  const std::string& json;
  const TableMetadata& described;  // for a catalog that also lists columns
  // Writes `json` durably under a fresh name, and returns its location. A catalog that writes the file itself does not
  // call it.
  std::function<std::string()> write_metadata;
};

struct CommitAnswer {
  // kLost says that a base was no longer current, and that no request of this call can have landed.
  PublishOutcome outcome = PublishOutcome::kUnknown;
  std::vector<Head> heads{};  // after kCommitted, one for each proposal, if the catalog tells
};

// One catalog's say over its Iceberg tables. Thread-safe.
class CommitAuthority {
 public:
  virtual ~CommitAuthority() = default;

  // Equal for two that stand for the same catalog. It holds no secret.
  virtual std::string identity() const = 0;
  // nullopt if the catalog has no such table.
  virtual std::optional<Head> load(const TableId& table) = 0;
  // Whether commit() takes more than one proposal.
  virtual bool commits_together() const = 0;
  // Makes all the proposals current, or none. It throws only if nothing was changed. After kUnknown the format looks
  // for its commit with load(), and may offer the same proposals again; at most one such offer may ever land.
  virtual CommitAnswer commit(std::span<const Proposal> proposals) = 0;
};

// A table that commits through a catalog. A catalog keeps one for each name, so that what it has read is reused.
class CatalogTable : public TableLog {
 public:
  // What latest() would give if the catalog answered with `head`.
  virtual SnapshotPtr snapshot_of(const Head& head) = 0;
};

// Reads nothing yet. `location` is normalised, and is where the table goes if it does not exist; otherwise its
// metadata says where it lies. Pass the table's head if it is at hand.
std::shared_ptr<CatalogTable> open_in_catalog(const Services& services, std::shared_ptr<CommitAuthority> authority,
                                              TableId table, std::string location, std::optional<Head> head);

// For a catalog that is about to register `log`: the location of the metadata file to register, or nullopt if it is not
// an Iceberg table. If the table commits in its own folder, this closes that history first, so that the table never
// has two commit authorities. Calling it again gives the same file.
std::optional<std::string> hand_over(TableLog& log);

}  // namespace lakelet::iceberg
