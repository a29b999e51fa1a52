#include "lakelet/load.h"

#include "engine/load/load.h"

namespace lakelet {

LoadResult load(Session& session, std::string_view table, const std::vector<std::string>& files,
                const LoadOptions& options) {
  return engine::load::load_files(session.connection(), table, files, options);
}

}  // namespace lakelet
