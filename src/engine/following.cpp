#include "engine/following.h"

#include <duckdb/catalog/catalog_search_path.hpp>
#include <duckdb/common/random_engine.hpp>
#include <duckdb/main/client_data.hpp>

#include "engine/arrow/inputs.h"
#include "engine/outcome.h"
#include "engine/query_runner.h"
#include "model/error.h"

namespace lakelet::engine {
namespace {

void take_state(duckdb::ClientContext& follower, duckdb::ClientContext& leader) {
  duckdb::ClientData& own = *follower.client_data;
  duckdb::ClientData& other = *leader.client_data;
  follower.config = leader.config;
  ArrowInputs::of(follower).follow(ArrowInputs::of(leader));
  own.temporary_objects = other.temporary_objects;
  // After setseed(), the followers' numbers repeat too.
  own.random_engine->SetSeed(other.random_engine->NextRandomInteger64());
  own.catalog_search_path->Set(other.catalog_search_path->GetSetPaths(), duckdb::CatalogSetPathType::SET_DIRECTLY);
}

}  // namespace

void follow(Connection& follower, Connection& leader) {
  if (follower.in_transaction() || leader.in_transaction())
    fail(ErrorKind::kInvalid, "A session cannot follow another during a transaction. End it with COMMIT or ROLLBACK");
  leader.execute([&](QueryRunner& leading) {
    follower.execute([&](QueryRunner& following) {
      if (&following.workspace().database() != &leading.workspace().database())
        fail(ErrorKind::kInvalid, "A session can follow only a session of the same Lake");
      take_state(following.context(), leading.context());
      return Outcome{};
    });
    return Outcome{};
  });
}

}  // namespace lakelet::engine
