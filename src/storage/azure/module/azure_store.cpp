#include <algorithm>
#include <azure/core/base64.hpp>
#include <ranges>
#include <vector>

#include "model/error.h"
#include "model/parallel.h"
#include "storage/azure/module/client.h"
#include "storage/azure_module.h"
#include "storage/remote/bucket_store.h"
#include "storage/remote/part_writer.h"
#include "storage/remote/range_reader.h"

// Everything goes through the Blob API, which an account with a hierarchical namespace (ADLS) also serves.
namespace lakelet::azure {
namespace {

using remote::Condition;

constexpr size_t kDeletesAtOnce = 16;

Timestamp timestamp_of(const Azure::DateTime& time) {
  return std::chrono::floor<std::chrono::microseconds>(static_cast<std::chrono::system_clock::time_point>(time));
}

// A listing leaves out the quotes that a header has.
std::string etag_of(const Azure::ETag& etag) {
  if (!etag.HasValue()) return {};
  return etag.ToString().starts_with('"') ? etag.ToString() : '"' + etag.ToString() + '"';
}

// ADLS shows each of its folders as an empty blob with this mark, and Hadoop's drivers make such blobs elsewhere.
bool marks_folder(const Azure::Core::CaseInsensitiveMap& metadata) {
  const auto mark = metadata.find("hdi_isfolder");
  return mark != metadata.end() && mark->second == "true";
}

Azure::Core::IO::MemoryBodyStream body_over(std::string_view bytes) {
  return Azure::Core::IO::MemoryBodyStream(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
}

Reply put_blob(Client& client, const Address& address, std::string_view bytes, const Condition& condition = {}) {
  blobs::UploadBlockBlobOptions options;
  if (condition.header == "If-None-Match") options.AccessConditions.IfNoneMatch = Azure::ETag::Any();
  if (condition.header == "If-Match") options.AccessConditions.IfMatch = Azure::ETag(condition.value);
  return client.call(address, [&] {
    auto body = body_over(bytes);
    address.blob().Upload(body, options);
  });
}

class BlobReader final : public remote::RangeReader {
 public:
  BlobReader(std::shared_ptr<Client> client, const std::string& path, int64_t size_bytes)
      : RangeReader(path, size_bytes), client_(std::move(client)), address_(client_->address_of(path)) {}

 private:
  Received request(int64_t offset, std::span<char> buffer) override {
    blobs::DownloadBlobOptions options;
    options.Range = Azure::Core::Http::HttpRange{.Offset = offset, .Length = std::ssize(buffer)};
    Received received;
    const Reply reply = client_->call(address_, [&] {
      const blobs::Models::DownloadBlobResult result = address_.blob().Download(options).Value;
      if (result.ContentRange.Offset != offset) return;
      received.bytes = result.BodyStream->ReadToCount(reinterpret_cast<uint8_t*>(buffer.data()), buffer.size());
      if (result.Details.ETag.HasValue())
        received.version = address_.container.server + ' ' + etag_of(result.Details.ETag);
    });
    if (!reply.has_status(416)) Client::check(reply, "read", address_);
    return received;
  }

  std::shared_ptr<Client> client_;
  Address address_;
};

// Azure itself discards the blocks that are never committed.
class BlockUpload final : public remote::Upload {
 public:
  BlockUpload(std::shared_ptr<Client> client, const std::string& path)
      : client_(std::move(client)), address_(client_->address_of(path)) {}

  void put_whole(std::string_view bytes) override {
    Client::check(put_blob(*client_, address_, bytes), "write", address_);
  }

  // Two uploads of one name share its blocks.
  void begin() override { id_ = client_->environment().random_uuid(); }

  std::string put_part(int number, std::string_view bytes) override {
    const std::string name = format_text("{}{:06}", id_, number);
    std::string block = Azure::Core::Convert::Base64Encode({name.begin(), name.end()});
    const Reply reply = client_->call(address_, [&] {
      auto body = body_over(bytes);
      address_.blob().StageBlock(block, body);
    });
    Client::check(reply, "write", address_);
    return block;
  }

  void complete(const std::vector<std::string>& receipts, int64_t /*size_bytes*/) override {
    Client::check(client_->call(address_, [&] { address_.blob().CommitBlockList(receipts); }), "write", address_);
  }

 private:
  std::shared_ptr<Client> client_;
  Address address_;
  std::string id_;
};

class AzureStore final : public remote::BucketStore {
 public:
  AzureStore(const std::shared_ptr<Environment>& environment, const Settings& settings)
      : client_(std::make_shared<Client>(environment, settings)) {
    if (!settings.endpoint.empty()) distrust_conditions(environment, settings.endpoint);
  }

  std::optional<ObjectInfo> head(const std::string& path) override {
    const Address address = client_->address_of(path);
    if (address.name.empty()) return std::nullopt;
    std::optional<ObjectInfo> info;
    const Reply reply = client_->call(address, [&] {
      const blobs::Models::BlobProperties blob = address.blob().GetProperties().Value;
      if (marks_folder(blob.Metadata)) return;
      info = {.path = path,
              .size_bytes = blob.BlobSize,
              .modified = timestamp_of(blob.LastModified),
              .etag = etag_of(blob.ETag)};
    });
    if (!reply.is_missing_blob()) Client::check(reply, "read", address);
    return info;
  }

  std::optional<std::string> get(const std::string& path) override {
    const Address address = client_->address_of(path);
    if (address.name.empty()) return std::nullopt;
    std::optional<std::string> found;
    const Reply reply = client_->call(address, [&] {
      const blobs::Models::DownloadBlobResult blob = address.blob().Download().Value;
      if (marks_folder(blob.Details.Metadata)) return;
      std::string bytes(static_cast<size_t>(blob.BodyStream->Length()), '\0');
      blob.BodyStream->ReadToCount(reinterpret_cast<uint8_t*>(bytes.data()), bytes.size());
      found = std::move(bytes);
    });
    if (!reply.is_missing_blob()) Client::check(reply, "read", address);
    return found;
  }

  std::unique_ptr<ObjectWriter> create(const std::string& path) override {
    return remote::write_in_parts(path, std::make_unique<BlockUpload>(client_, path));
  }

  void remove(std::span<const std::string> paths) override {
    for_each_in_parallel(paths.size(), kDeletesAtOnce, [&](size_t i) { remove_one(paths[i]); });
  }

  void remove_folder(const std::string& folder) override {
    remove_below(folder, [](std::string_view /*path*/) { return true; });
  }

  void remove_empty_folders(const std::string& folder) override { remove_below(folder, remote::is_probe); }

 private:
  struct Listing {
    std::vector<ObjectInfo> entries;
    std::vector<std::string> markers;  // the blobs that stand for folders
  };

  std::unique_ptr<ObjectReader> reader_of(const std::string& path, int64_t size_bytes) override {
    return std::make_unique<BlobReader>(client_, path, size_bytes);
  }

  std::vector<ObjectInfo> entries_of(const std::string& folder, const ListOptions& options) override {
    return list_blobs(folder, options.recursive).entries;
  }

  PutReply send(const std::string& path, std::string_view bytes, const Condition& condition) override {
    const Address address = client_->address_of(path);
    const Reply reply = put_blob(*client_, address, bytes, condition);
    return {.is_written = !reply.failure,
            .is_rejected = reply.has_code("ConditionNotMet") || reply.has_code("BlobAlreadyExists") ||
                           (condition.header == "If-Match" && reply.is_missing_blob()),
            .may_have_landed = reply.may_have_landed,
            .check = [reply, address] { Client::check(reply, "write", address); }};
  }

  // For an empty one the SDK would send no condition.
  bool may_match(const std::string& /*path*/, const std::string& etag) override { return !etag.empty(); }

  Listing list_blobs(const std::string& folder, bool is_recursive) {
    const Address address = client_->address_of(folder);
    blobs::ListBlobsOptions options;
    if (!address.name.empty()) options.Prefix = address.name + "/";
    options.Include = blobs::Models::ListBlobsIncludeFlags::Metadata;
    Listing listing;
    const auto add_page = [&](const auto& page) {
      const std::string token = page.NextPageToken.ValueOr("");
      // The SDK takes any XML that is not a listing, such as a proxy's page, for an empty one.
      if (page.BlobContainerName.empty() || (!token.empty() && token == options.ContinuationToken.ValueOr("")))
        fail(ErrorKind::kUnavailable, "Cannot list '{}': the reply is not a whole Azure listing. Check the endpoint.",
             folder);
      for (const blobs::Models::BlobItem& blob : page.Blobs) {
        std::string path = address.root + '/' + blob.Name;
        if (marks_folder(blob.Details.Metadata) || path.ends_with('/')) {
          listing.markers.push_back(std::move(path));
          continue;
        }
        listing.entries.push_back({.path = std::move(path),
                                   .size_bytes = blob.BlobSize,
                                   .modified = timestamp_of(blob.Details.LastModified),
                                   .etag = etag_of(blob.Details.ETag)});
      }
      options.ContinuationToken = token;
    };
    const auto list_page = [&] {
      if (is_recursive) return add_page(address.container.sdk.ListBlobs(options));
      const blobs::ListBlobsByHierarchyPagedResponse page = address.container.sdk.ListBlobsByHierarchy("/", options);
      add_page(page);
      for (const std::string& prefix : page.BlobPrefixes)
        listing.entries.push_back(
            {.path = address.root + '/' + prefix.substr(0, prefix.size() - 1), .is_folder = true});
    };
    do {
      Client::check(client_->call(address, list_page), "list", address);
    } while (!options.ContinuationToken.Value().empty());
    return listing;
  }

  void remove_below(const std::string& folder, bool (*is_doomed)(std::string_view)) {
    Listing listing = list_blobs(folder, true);
    std::vector<std::string> paths;
    for (ObjectInfo& blob : listing.entries) {
      if (is_doomed(blob.path)) paths.push_back(std::move(blob.path));
    }
    remove(paths);
    // ADLS deletes only an empty folder, so those inside it go first.
    std::ranges::sort(listing.markers, std::greater());
    if (is_marker(folder)) listing.markers.push_back(folder);
    for (const std::string& marker : listing.markers) remove_one(marker);
  }

  bool is_marker(const std::string& path) {
    const Address address = client_->address_of(path);
    bool is_marked = false;
    if (!address.name.empty() && address.has_exact_name())
      client_->call(address, [&] { is_marked = marks_folder(address.blob().GetProperties().Value.Metadata); });
    return is_marked;
  }

  void remove_one(const std::string& path) {
    const Address address = client_->address_of(path);
    // The request would be for the container, or for another blob.
    if (address.name.empty() || !address.has_exact_name()) return;
    const Reply reply = client_->call(address, [&] { address.blob().Delete(); });
    const bool is_folder = reply.has_code("DirectoryIsNotEmpty") || reply.has_code("OperationNotSupportedOnDirectory");
    if (!is_folder && !reply.is_missing_blob()) Client::check(reply, "delete", address);
  }

  std::shared_ptr<Client> client_;
};

}  // namespace
}  // namespace lakelet::azure

void lakelet::lakelet_open_azure_store(const std::shared_ptr<Environment>& environment,
                                       const std::map<std::string, std::string>& options,
                                       std::shared_ptr<ObjectStore>& store) {
  store = std::make_shared<azure::AzureStore>(environment, azure::load_settings(options));
}
