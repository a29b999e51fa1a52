#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ingest/postgresql/module/catalog.h"

namespace lakelet::ingest::postgresql {

struct Slot {
  std::string name{};
  int64_t confirmed = 0;
  int64_t unread_bytes = 0;
  int64_t retained_bytes = 0;
  bool is_active = false;
  bool is_lost = false;
};

// What a pipeline keeps in the source: a publication and a replication slot. Each slot that it makes has a new name, so
// that a table's position can never be taken for one in a later slot.
class Subscription {
 public:
  // With `publication`, that one is used as it is.
  Subscription(Connection& connection, const SourceOptions& options, const Selection& selection,
               std::optional<std::string> publication);

  const std::string& publication() const { return publication_; }
  bool owns_publication() const { return owns_publication_; }
  // Zero if there is none.
  int64_t publication_oid();
  std::optional<Slot> find_slot();
  std::string new_slot_name() const;

  // Refuses, with what to change, a server or a user that cannot replicate.
  void check_settings();
  void check_free_slot();
  // Keeps other processes of this pipeline out while the connection lasts. Throws kUnavailable if one is running.
  void lock();

  // Makes the publication hold just these tables, and says whether it had to change.
  bool publish(const SourceTables& tables);
  void withdraw(const Table& table);
  void drop_slot(const Slot& slot);
  // Says what it removed.
  std::string drop();

 private:
  void alter(const std::string& statement);

  Connection& connection_;
  std::string shown_;
  std::string name_;
  std::string slot_prefix_;
  std::string publication_;
  bool owns_publication_;
};

}  // namespace lakelet::ingest::postgresql
