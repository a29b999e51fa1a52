#include "server/access/jwt.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>

#include <fstream>
#include <mutex>
#include <sstream>
#include <unordered_map>

#include "catalog/http/client.h"
#include "catalog/http/json.h"
#include "model/error.h"
#include "model/text.h"
#include "server/access/secrets.h"

namespace lakelet::server {
namespace {

using namespace std::chrono_literals;
using http::Json;
using Clock = std::chrono::system_clock;

constexpr size_t kLongestToken = 16 * 1024;
constexpr size_t kMostVerified = 10'000;
constexpr auto kClockSkew = 30s;
constexpr auto kKeyLifetime = 5min;
constexpr auto kShortestReloadWait = 5s;
constexpr double kLatestTime = 4e9;
constexpr int kFewestRsaBits = 2048;

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

struct Key {
  std::string id;  // may be empty
  std::shared_ptr<EVP_PKEY> key;
};

// Only signatures by public keys: with HS256, whoever knew the key could sign.
struct Algorithm {
  std::string_view name;
  const char* key_type;
  const char* digest;
  int curve_bits = 0;
};

constexpr Algorithm kAlgorithms[] = {{"RS256", "RSA", "SHA256"},     {"RS384", "RSA", "SHA384"},
                                     {"RS512", "RSA", "SHA512"},     {"PS256", "RSA", "SHA256"},
                                     {"PS384", "RSA", "SHA384"},     {"PS512", "RSA", "SHA512"},
                                     {"ES256", "EC", "SHA256", 256}, {"ES384", "EC", "SHA384", 384},
                                     {"ES512", "EC", "SHA512", 521}, {"EdDSA", "ED25519", nullptr}};

[[noreturn]] void refuse(std::string_view reason) {
  throw Unauthenticated(format_text("The JWT is not accepted: {}", reason));
}

// Empty if it is not base64url.
std::string decode(std::string_view text) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  std::string bytes;
  uint32_t pending = 0;
  int bits = 0;
  for (const char digit : text.substr(0, text.find_last_not_of('=') + 1)) {
    const size_t value = kDigits.find(digit);
    if (value == std::string_view::npos) return {};
    pending = (pending << 6) | static_cast<uint32_t>(value);
    bits += 6;
    if (bits < 8) continue;
    bits -= 8;
    bytes += static_cast<char>(pending >> bits);
  }
  return bytes;
}

const unsigned char* bytes_of(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

Owned<BIGNUM> number_of(std::string_view bytes) {
  return {BN_bin2bn(bytes_of(bytes), static_cast<int>(bytes.size()), nullptr), BN_free};
}

// nullptr for a kind of key that is of no use here.
EVP_PKEY* key_of(const Json& jwk) {
  const auto part = [&](const char* name) { return decode(http::text_at(jwk, name)); };
  const std::string type = http::text_at(jwk, "kty");
  const std::string curve = http::text_at(jwk, "crv");
  const std::string x = part("x");
  if (http::text_at(jwk, "use") == "enc") return nullptr;
  if (type == "OKP" && curve == "Ed25519")
    return EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, nullptr, bytes_of(x), x.size());
  if (type != "RSA" && type != "EC") return nullptr;

  const Owned<OSSL_PARAM_BLD> builder(OSSL_PARAM_BLD_new(), OSSL_PARAM_BLD_free);
  const Owned<BIGNUM> modulus = number_of(part("n"));
  const Owned<BIGNUM> exponent = number_of(part("e"));
  const std::string point = "\x04" + x + part("y");
  if (type == "RSA") {
    OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_N, modulus.get());
    OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_E, exponent.get());
  } else {
    OSSL_PARAM_BLD_push_utf8_string(builder.get(), OSSL_PKEY_PARAM_GROUP_NAME, curve.c_str(), 0);
    OSSL_PARAM_BLD_push_octet_string(builder.get(), OSSL_PKEY_PARAM_PUB_KEY, point.data(), point.size());
  }
  const Owned<OSSL_PARAM> parameters(OSSL_PARAM_BLD_to_param(builder.get()), OSSL_PARAM_free);
  const Owned<EVP_PKEY_CTX> context(EVP_PKEY_CTX_new_from_name(nullptr, type.c_str(), nullptr), EVP_PKEY_CTX_free);
  EVP_PKEY* key = nullptr;
  if (parameters && context && EVP_PKEY_fromdata_init(context.get()) == 1)
    EVP_PKEY_fromdata(context.get(), &key, EVP_PKEY_PUBLIC_KEY, parameters.get());
  return key;
}

std::vector<Key> keys_in(const std::string& text) {
  std::vector<Key> keys;
  const Json set = http::parse_object(text);
  for (const Json& jwk : http::array_at(set, "keys")) {
    if (EVP_PKEY* key = key_of(jwk)) keys.push_back({http::text_at(jwk, "kid"), {key, EVP_PKEY_free}});
  }
  const Owned<BIO> pem(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free_all);
  while (EVP_PKEY* key = set.is_null() ? PEM_read_bio_PUBKEY(pem.get(), nullptr, nullptr, nullptr) : nullptr)
    keys.push_back({"", {key, EVP_PKEY_free}});
  ERR_clear_error();
  return keys;
}

// A JWT has the two numbers side by side, and OpenSSL wants DER.
std::string as_der(std::string_view signature) {
  const Owned<ECDSA_SIG> pair(ECDSA_SIG_new(), ECDSA_SIG_free);
  const size_t half = signature.size() / 2;
  ECDSA_SIG_set0(pair.get(), number_of(signature.substr(0, half)).release(),
                 number_of(signature.substr(half)).release());
  std::string der(static_cast<size_t>(i2d_ECDSA_SIG(pair.get(), nullptr)), '\0');
  auto* out = reinterpret_cast<unsigned char*>(der.data());
  i2d_ECDSA_SIG(pair.get(), &out);
  return der;
}

bool is_signed_by(EVP_PKEY* key, const Algorithm& algorithm, std::string_view text, const std::string& given) {
  const int bits = EVP_PKEY_get_bits(key);
  if (EVP_PKEY_is_a(key, algorithm.key_type) != 1 || (algorithm.curve_bits != 0 && bits != algorithm.curve_bits) ||
      (EVP_PKEY_is_a(key, "RSA") == 1 && bits < kFewestRsaBits))
    return false;
  const std::string signature = algorithm.curve_bits != 0 ? as_der(given) : given;
  const Owned<EVP_MD_CTX> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  EVP_PKEY_CTX* options = nullptr;
  const bool is_signed =
      EVP_DigestVerifyInit_ex(context.get(), &options, algorithm.digest, nullptr, nullptr, key, nullptr) == 1 &&
      (!algorithm.name.starts_with("PS") || EVP_PKEY_CTX_set_rsa_padding(options, RSA_PKCS1_PSS_PADDING) == 1) &&
      EVP_DigestVerify(context.get(), bytes_of(signature), signature.size(), bytes_of(text), text.size()) == 1;
  ERR_clear_error();  // TLS on this thread would take them for its own.
  return is_signed;
}

// A dotted name may also lead into objects, as realm_access.roles does.
const Json& claim(const Json& claims, const std::string& name) {
  const size_t dot = name.find('.');
  if (claims.contains(name) || dot == std::string::npos) return http::member(claims, name);
  return claim(http::member(claims, name.substr(0, dot)), name.substr(dot + 1));
}

std::vector<std::string> texts_of(const Json& value) {
  if (value.is_string()) return {value.get<std::string>()};
  std::vector<std::string> texts;
  for (size_t i = 0; value.is_array() && i < value.size(); ++i) {
    if (value[i].is_string()) texts.push_back(value[i].get<std::string>());
  }
  return texts;
}

std::optional<Clock::time_point> time_at(const Json& claims, const std::string& name) {
  const Json& seconds = http::member(claims, name);
  if (!seconds.is_number()) return std::nullopt;
  return Clock::from_time_t(static_cast<std::time_t>(std::clamp(seconds.get<double>(), 0.0, kLatestTime)));
}

Principal principal_of(const Json& claims, const JwtSettings& settings) {
  if (http::text_at(claims, "iss") != settings.issuer) refuse("it has another issuer");
  const std::vector<std::string> audiences = texts_of(http::member(claims, "aud"));
  // RFC 7519, 4.1.3: a token that names its audiences is for no other.
  if (settings.audience.empty() ? !audiences.empty() : std::ranges::count(audiences, settings.audience) == 0)
    refuse("its audience is not the server's --jwt-audience");
  const std::optional<Clock::time_point> expires = time_at(claims, "exp");
  if (!expires || *expires <= Clock::now()) refuse(expires ? "it has expired" : "it never expires");
  if (time_at(claims, "nbf") > Clock::now() + kClockSkew) refuse("it is not valid yet");
  const Json& user = claim(claims, settings.user_claim);
  if (!user.is_string() || user.get<std::string>().empty()) refuse("it has no claim " + settings.user_claim);
  Principal principal{.name = to_lower(user.get<std::string>()), .expires = expires};
  if (settings.roles_claim.empty()) return principal;
  for (const std::string& role : texts_of(claim(claims, settings.roles_claim)))
    principal.claimed_roles.push_back(to_lower(role));
  return principal;
}

}  // namespace

struct JwtIssuer::State {
  bool has_url() const { return settings.keys.starts_with("https://") || settings.keys.starts_with("http://"); }

  std::string read_keys() const {
    if (has_url()) {
      http::Client client(system_environment(), "of the JWT issuer's keys", "--jwt-keys",
                          {{"rest.client.socket-timeout-ms", "5000"}});
      const http::Reply reply = client.call({.request = {.method = "GET", .url = settings.keys}});
      return reply.is_success() ? reply.body : "";
    }
    std::ostringstream text;
    text << std::ifstream(settings.keys).rdbuf();
    return text.str();
  }

  // Keys that cannot be had again stay in use.
  std::vector<Key> keys_newer_than(std::chrono::seconds age) {
    const std::scoped_lock lock(keys_mutex);
    const auto now = std::chrono::steady_clock::now();
    if (!asked || now - *asked > (keys.empty() ? kShortestReloadWait : age)) {
      asked = now;
      try {
        if (std::vector<Key> found = keys_in(read_keys()); !found.empty()) keys = std::move(found);
      } catch (const Error&) {
      }
    }
    if (keys.empty())
      fail(ErrorKind::kUnavailable, "No public key can be read from --jwt-keys. Give a JWKS, or public keys in PEM");
    return keys;
  }

  struct Verified {
    Principal principal;
    Clock::time_point until;
  };

  JwtSettings settings;
  std::mutex keys_mutex{};
  std::vector<Key> keys{};
  std::optional<std::chrono::steady_clock::time_point> asked{};
  std::mutex mutex{};
  std::unordered_map<std::string, Verified> verified{};  // by hash
};

JwtIssuer::JwtIssuer(JwtSettings settings) : state_(new State{.settings = std::move(settings)}) {
  if (state_->settings.issuer.empty() || state_->settings.keys.empty())
    fail(ErrorKind::kInvalid, "To accept JWTs, give both --jwt-issuer and --jwt-keys");
  if (!state_->has_url()) state_->keys_newer_than(kKeyLifetime);
}

JwtIssuer::~JwtIssuer() = default;

Principal JwtIssuer::verify(std::string_view token) {
  if (token.size() > kLongestToken || std::ranges::count(token, '.') != 2) refuse("it is malformed");
  const std::string hash = hash_of(token);
  {
    const std::scoped_lock lock(state_->mutex);
    const auto known = state_->verified.find(hash);
    if (known != state_->verified.end() && Clock::now() < known->second.until) return known->second.principal;
  }
  const std::string_view signed_part = token.substr(0, token.rfind('.'));
  const Json header = http::parse_object(decode(token.substr(0, token.find('.'))));
  const std::string name = http::text_at(header, "alg");
  const auto* algorithm = std::ranges::find(kAlgorithms, name, &Algorithm::name);
  if (algorithm == std::end(kAlgorithms) || header.contains("crit"))
    refuse("it is not signed by a public key's algorithm");
  const std::string id = http::text_at(header, "kid");
  const std::string signature = decode(token.substr(signed_part.size() + 1));
  const auto fits = [&](const Key& key) {
    return (id.empty() || key.id.empty() || id == key.id) &&
           is_signed_by(key.key.get(), *algorithm, signed_part, signature);
  };
  // The issuer may have a new key.
  if (std::ranges::none_of(state_->keys_newer_than(kKeyLifetime), fits) &&
      std::ranges::none_of(state_->keys_newer_than(kShortestReloadWait), fits))
    refuse("no key of the issuer signed it");

  Principal principal =
      principal_of(http::parse_object(decode(signed_part.substr(token.find('.') + 1))), state_->settings);
  const std::scoped_lock lock(state_->mutex);
  if (state_->verified.size() >= kMostVerified) state_->verified.clear();
  state_->verified[hash] = {principal, std::min(*principal.expires, Clock::now() + kKeyLifetime)};
  return principal;
}

}  // namespace lakelet::server
