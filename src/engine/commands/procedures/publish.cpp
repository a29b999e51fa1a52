#include "table/publish.h"

#include "engine/commands/procedures/procedures.h"
#include "engine/commands/publishing.h"
#include "engine/errors.h"
#include "engine/scan/foreign_file.h"
#include "format/faces.h"
#include "model/text.h"
#include "model/wording.h"

namespace lakelet::engine {
namespace {

std::string publish_as(QueryRunner& runner, const std::shared_ptr<TableLog>& log, const std::string& label,
                       const std::string& format) {
  Workspace& workspace = runner.workspace();
  return publish(workspace.database().formats(), {.source = log,
                                                  .format = format,
                                                  .label = label,
                                                  .user = workspace.user(),
                                                  .read_footer =
                                                      [&](const DataFile& file, const TableMetadata& table) {
                                                        return read_footer(runner.context(), file, &table);
                                                      },
                                                  .check_cancelled = [&] { runner.check_cancelled(); }});
}

}  // namespace

void publish_if_asked(QueryRunner& runner, const std::shared_ptr<TableLog>& log, const TableMetadata& table,
                      const std::string& label) {
  const std::vector<std::string> formats = formats_asked_for(table);
  // A commit to a branch changes nothing that a face shows.
  const std::shared_ptr<TableLog> main = formats.empty() ? nullptr : log->branch("main");
  if (main && main->identity() != log->identity()) return;
  std::optional<Error> failure;
  for (const std::string& format : formats) {
    try {
      if (format != log->format_name()) publish_as(runner, log, label, format);
    } catch (const Error& error) {
      failure = error;
    }
  }
  if (failure) throw Error(*failure);
}

namespace procedures {

Rows publish_table(const Invocation& call) {
  const std::shared_ptr<Transaction> table = call.table();
  const std::string format = to_lower(call.arguments.text("format").value());
  return {{duckdb::Value(publish_as(call.runner, table->log(), table->label(), format))}};
}

Rows unpublish_table(const Invocation& call) {
  const std::shared_ptr<Transaction> table = call.table();
  const std::string format = to_lower(call.arguments.text("format").value());
  const TableLog& log = *table->log();
  if (format == log.format_name() || !face_location(log.location(), format)) {
    fail(ErrorKind::kInvalid, "Table {} is {} table, and can have no {} face. Name a face's source and its format",
         table->label(), with_article(log.format_name()), format);
  }
  if (std::ranges::count(formats_asked_for(*table->view()->metadata()), format) > 0) {
    fail(ErrorKind::kInvalid, "The next commit would publish table {} again. First UNSET TBLPROPERTIES ('{}')",
         table->label(), kPublishProperty);
  }
  for (const Face& face : faces_of(call.services(), log.location(), log.format_name())) {
    if (face.log->format_name() != format) continue;
    face.withdraw();
    return {{duckdb::Value(face.log->location())}};
  }
  return {};
}

}  // namespace procedures
}  // namespace lakelet::engine
