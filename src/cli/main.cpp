#include <vector>

#include "cli/check_command.h"
#include "cli/command.h"
#include "cli/completion_command.h"
#include "cli/discover_command.h"
#include "cli/ingest_command.h"
#include "cli/load_command.h"
#include "cli/maintain_command.h"
#include "cli/refresh_command.h"
#include "cli/serve_command.h"
#include "cli/sql_command.h"
#include "cli/tail_command.h"

int main(int argc, char** argv) {
  std::vector<lakelet::cli::Command> commands;
  commands.push_back(lakelet::cli::sql_command());
  commands.push_back(lakelet::cli::load_command());
  commands.push_back(lakelet::cli::check_command());
  commands.push_back(lakelet::cli::discover_command());
  commands.push_back(lakelet::cli::ingest_command());
  commands.push_back(lakelet::cli::maintain_command());
  commands.push_back(lakelet::cli::refresh_command());
  commands.push_back(lakelet::cli::serve_command());
  commands.push_back(lakelet::cli::tail_command());
  commands.push_back(lakelet::cli::completion_command(commands));
  return static_cast<int>(lakelet::cli::run_command_line(commands, {argv + 1, argv + argc}));
}
