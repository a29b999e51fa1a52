#pragma once

#include "engine/commands/procedures/procedures.h"
#include "engine/outcome.h"

namespace lakelet::engine {

// These two edit the workspace's transaction, and leave the commit to the session.
Outcome create_materialized_view(QueryRunner& runner, const TableName& name, const dialect::CreateTable& create);
Outcome call_refresh_view(QueryRunner& runner, const dialect::Call& call);

namespace procedures {

// The stale views of a catalog, or one with those that it reads, each after its sources and in a commit of its own.
Rows refresh_views(const Invocation& call);

}  // namespace procedures
}  // namespace lakelet::engine
