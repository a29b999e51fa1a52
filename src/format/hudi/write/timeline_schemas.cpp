#include "format/hudi/write/timeline_schemas.h"

namespace lakelet::hudi {
namespace {

constexpr std::string_view kCommitFields = R"(
{"name":"partitionToWriteStats","default":null,"type":["null",{"type":"map","values":{"type":"array","items":
 {"type":"record","name":"HoodieWriteStat","fields":[
  {"name":"fileId","type":["null","string"],"default":null},
  {"name":"path","type":["null","string"],"default":null},
  {"name":"prevCommit","type":["null","string"],"default":null},
  {"name":"numWrites","type":["null","long"],"default":null},
  {"name":"numDeletes","type":["null","long"],"default":null},
  {"name":"numUpdateWrites","type":["null","long"],"default":null},
  {"name":"totalWriteBytes","type":["null","long"],"default":null},
  {"name":"totalWriteErrors","type":["null","long"],"default":null},
  {"name":"partitionPath","type":["null","string"],"default":null},
  {"name":"numInserts","type":["null","long"],"default":null},
  {"name":"fileSizeInBytes","type":["null","long"],"default":null},
  {"name":"logVersion","type":["null","int"],"default":null},
  {"name":"logOffset","type":["null","long"],"default":null},
  {"name":"baseFile","type":["null","string"],"default":null},
  {"name":"logFiles","type":["null",{"type":"array","items":"string"}],"default":null},
  {"name":"cdcStats","type":["null",{"type":"map","values":"long"}],"default":null},
  {"name":"prevBaseFile","type":["null","string"],"default":null}]}}}]},
{"name":"compacted","type":["null","boolean"],"default":null},
{"name":"extraMetadata","type":["null",{"type":"map","values":"string"}],"default":null},
{"name":"version","type":["int","null"],"default":1},
{"name":"operationType","type":["null","string"],"default":null})";

constexpr std::string_view kReplacedGroupsField = R"(,
{"name":"partitionToReplaceFileIds","default":null,
 "type":["null",{"type":"map","values":{"type":"array","items":"string"}}]})";

std::string commit_record(std::string_view name, std::string_view more_fields) {
  std::string text = R"({"type":"record","namespace":"org.apache.hudi.avro.model","name":")";
  return text.append(name).append(R"(","fields":[)").append(kCommitFields).append(more_fields).append("]}");
}

}  // namespace

const std::string& commit_schema() {
  static const std::string kSchema = commit_record("HoodieCommitMetadata", "");
  return kSchema;
}

const std::string& replace_commit_schema() {
  static const std::string kSchema = commit_record("HoodieReplaceCommitMetadata", kReplacedGroupsField);
  return kSchema;
}

std::string_view requested_replace_schema() {
  return R"({"type":"record","namespace":"org.apache.hudi.avro.model","name":"HoodieRequestedReplaceMetadata","fields":[
{"name":"operationType","type":["null","string"],"default":null},
{"name":"extraMetadata","type":["null",{"type":"map","values":"string"}],"default":null},
{"name":"version","type":["int","null"],"default":1}]})";
}

std::string_view rollback_plan_schema() {
  return R"({"type":"record","namespace":"org.apache.hudi.avro.model","name":"HoodieRollbackPlan","fields":[
{"name":"instantToRollback","default":null,"type":["null",{"type":"record","name":"HoodieInstantInfo","fields":[
  {"name":"commitTime","type":"string"},
  {"name":"action","type":"string"}]}]},
{"name":"RollbackRequests","default":null,"type":["null",{"type":"array","items":
 {"type":"record","name":"HoodieRollbackRequest","fields":[
  {"name":"partitionPath","type":"string"},
  {"name":"fileId","type":["null","string"],"default":null},
  {"name":"latestBaseInstant","type":["null","string"],"default":null},
  {"name":"filesToBeDeleted","type":{"type":"array","items":"string"},"default":[]},
  {"name":"logBlocksToBeDeleted","type":["null",{"type":"map","values":"long"}],"default":null}]}}]},
{"name":"version","type":["int","null"],"default":1}]})";
}

std::string_view rollback_schema() {
  return R"({"type":"record","namespace":"org.apache.hudi.avro.model","name":"HoodieRollbackMetadata","fields":[
{"name":"startRollbackTime","type":"string"},
{"name":"timeTakenInMillis","type":"long"},
{"name":"totalFilesDeleted","type":"int"},
{"name":"commitsRollback","type":{"type":"array","items":"string"}},
{"name":"partitionMetadata","type":{"type":"map","values":
 {"type":"record","name":"HoodieRollbackPartitionMetadata","fields":[
  {"name":"partitionPath","type":"string"},
  {"name":"successDeleteFiles","type":{"type":"array","items":"string"}},
  {"name":"failedDeleteFiles","type":{"type":"array","items":"string"}},
  {"name":"rollbackLogFiles","type":["null",{"type":"map","values":"long"}],"default":null},
  {"name":"logFilesFromFailedCommit","type":["null",{"type":"map","values":"long"}],"default":null}]}}},
{"name":"version","type":["int","null"],"default":1},
{"name":"instantsRollback","default":[],"type":{"type":"array","items":
 {"type":"record","name":"HoodieInstantInfo","fields":[
  {"name":"commitTime","type":"string"},
  {"name":"action","type":"string"}]}}}]})";
}

}  // namespace lakelet::hudi
