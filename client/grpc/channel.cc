#include "client/grpc/channel.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/os/file.h"
#include "common/os/locations.h"
#include "common/os/unique_fd.h"
#include "proto/tls/pem_files.h"

namespace capsd {
namespace {

constexpr std::string_view kUnixScheme = "unix:";

// The errno of connecting to a Unix socket, or 0. A full backlog still means that it is served.
int TryConnect(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) return ENAMETOOLONG;
  path.copy(address.sun_path, path.size());
  const UniqueFd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (fd && connect(fd.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0) return 0;
  return errno == EAGAIN ? 0 : errno;
}

// gRPC reads its target as a URI, in which "%", "?" and "#" are not themselves.
std::string PercentEncoded(std::string_view path) {
  std::string encoded;
  for (const char c : path) {
    const bool plain = IsLetter(c) || IsDigit(c) || c == '.' || c == '-' || c == '_' || c == '/';
    encoded += plain ? Cat(c) : Cat('%', Hex(static_cast<unsigned char>(c), 2));
  }
  return encoded;
}

bool IsHostAndPort(std::string_view address) {
  const size_t colon = address.rfind(':');
  if (colon == address.npos || colon == 0) return false;
  const uint64_t port = ParseUint(address.substr(colon + 1)).value_or(0);
  std::string_view host = address.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  return port >= 1 && port <= UINT16_MAX && std::all_of(host.begin(), host.end(), [&](char c) {
           return IsLetter(c) || IsDigit(c) || c == '.' || c == '-' || c == '_' ||
                  (bracketed && c == ':');
         });
}

Result<std::shared_ptr<grpc::ChannelCredentials>> TlsCredentials(const std::string& address,
                                                                 const TlsFiles& tls) {
  if (tls.ca_file.empty() || tls.certificate_file.empty() || tls.key_file.empty()) {
    return Error{Cat(address,
                     " is a TCP address, which needs mutual TLS: name the CA, your "
                     "certificate and its key (CAPSD_TLS_CA, CAPSD_TLS_CERT, "
                     "CAPSD_TLS_KEY)"),
                 EINVAL};
  }
  const auto files = LoadPemFiles(tls.ca_file, tls.certificate_file, tls.key_file);
  if (!files) return Error{files.error().message, EINVAL};
  if (!files->date_problem.empty()) return Error{files->date_problem, EACCES};
  return grpc::SslCredentials({files->authority, files->key, files->certificate});
}

void FillFromEnvironment(TlsFiles& tls, const Environment& environment) {
  const std::pair<std::string*, const char*> settings[] = {
      {&tls.ca_file, "CAPSD_TLS_CA"},
      {&tls.certificate_file, "CAPSD_TLS_CERT"},
      {&tls.key_file, "CAPSD_TLS_KEY"},
      {&tls.server_name, "CAPSD_TLS_SERVER_NAME"}};
  for (const auto& [setting, variable] : settings) {
    if (setting->empty()) *setting = environment.Get(variable).value_or("");
  }
}

grpc::ChannelArguments Arguments() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxSnapshotBytes);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // gRPC's own back-off would go on failing calls for up to two minutes after a restart.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  return arguments;
}

Error ExplainUnixFailure(const Channel& channel, const std::string& detail) {
  const std::string name = Printable(channel.address);
  const int error = TryConnect(channel.socket_path);
  if (error == 0) return {Cat("capsd at ", name, " ended the connection: ", detail), ECONNREFUSED};
  if (error == EACCES || error == EPERM) {
    const bool admin = channel.socket_path.ends_with(kAdminSocketName);
    return {Cat(SystemError(Cat("cannot connect to ", name), error).message,
                admin ? "; only root and the daemon's own user may use this socket" : ""),
            EACCES};
  }
  return {Cat(SystemError(Cat("no capsd at ", name), error).message, "; is the daemon running?"),
          ECONNREFUSED};
}

// gRPC reports every failure to connect with one code; only its words tell them apart.
Error ExplainTcpFailure(const Channel& channel, const std::string& detail) {
  const std::string lower = Lower(detail);
  const auto says = [&](std::string_view words) { return lower.find(words) != lower.npos; };
  if (says("peer name")) {
    return {Cat("the certificate of ", channel.address,
                " is for another name; connect by that name or set CAPSD_TLS_SERVER_NAME"),
            EACCES};
  }
  if (says("handshake failed") || says("ssl")) {
    return {Cat("the TLS handshake with ", channel.address,
                " failed; its certificate must be in date and signed by your CA (", detail, ")"),
            EACCES};
  }
  // Under TLS 1.3 a client is refused only after its own side of the handshake has succeeded.
  if (says("failed to connect") && (says("socket closed") || says("reset by peer") ||
                                    says("broken pipe") || says("tsi_") || says("secure read"))) {
    return {Cat(channel.address,
                " closed the connection; your certificate must be signed by the "
                "CA that the daemon trusts for clients"),
            EACCES};
  }
  return {Cat("cannot reach capsd at ", channel.address, ": ", detail), ECONNREFUSED};
}

}  // namespace

Result<std::string> FindDaemon(const Environment& environment) {
  const std::vector<std::string> directories = RuntimeDirectories(environment);
  // With one place to look, the first call says what is wrong.
  for (const std::string& directory : directories) {
    if (directories.size() == 1 || TryConnect(Cat(directory, '/', kQuerySocketName)) == 0) {
      return Cat(kUnixScheme, directory, '/', kQuerySocketName);
    }
  }
  return Error{
      Cat("no capsd in ", Printable(Join(directories, " or ")), "; is the daemon running?"),
      ECONNREFUSED};
}

Result<Channel> Channel::Open(std::string address, TlsFiles tls, const Environment& environment) {
  grpc::ChannelArguments arguments = Arguments();
  Channel channel{.address = std::move(address)};
  if (channel.address.starts_with(kUnixScheme)) {
    std::string& path = channel.socket_path = channel.address.substr(kUnixScheme.size());
    while (path.starts_with("//")) path.erase(0, 1);
    if (path.empty() || path.size() >= sizeof sockaddr_un::sun_path) {
      return Error{Cat("bad address ", Quoted(channel.address), ": a socket's path has 1 to ",
                       sizeof sockaddr_un::sun_path - 1, " bytes"),
                   EINVAL};
    }
    channel.grpc = grpc::CreateCustomChannel(Cat(kUnixScheme, PercentEncoded(path)),
                                             grpc::InsecureChannelCredentials(), arguments);
    return channel;
  }
  if (!IsHostAndPort(channel.address)) {
    return Error{Cat("bad address ", Quoted(channel.address), ": write unix:PATH or HOST:PORT"),
                 EINVAL};
  }
  FillFromEnvironment(tls, environment);
  const auto credentials = TlsCredentials(channel.address, tls);
  if (!credentials) return credentials.error();
  if (!tls.server_name.empty()) arguments.SetSslTargetNameOverride(tls.server_name);
  // Ends a watch on a node that vanished.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  channel.grpc = grpc::CreateCustomChannel("dns:///" + channel.address, *credentials, arguments);
  return channel;
}

Error Channel::Explain(const grpc::Status& status, std::chrono::milliseconds timeout) const {
  const std::string name = Cat("capsd at ", Printable(address));
  const std::string detail = Printable(status.error_message());
  switch (status.error_code()) {
    case grpc::INVALID_ARGUMENT: {
      std::vector<std::string> lines;
      const std::string message = status.error_message();
      for (const std::string_view line : Split(message, '\n')) lines.push_back(Printable(line));
      return {Join(lines, "\n"), EINVAL};
    }
    case grpc::UNAVAILABLE:
      return (socket_path.empty() ? ExplainTcpFailure : ExplainUnixFailure)(*this, detail);
    case grpc::PERMISSION_DENIED:
    case grpc::UNAUTHENTICATED:
      return {Cat(name, " refused: ", detail), EACCES};
    case grpc::DEADLINE_EXCEEDED:
      return {Cat(name, " did not answer within ", timeout.count(), " ms"), ETIMEDOUT};
    case grpc::RESOURCE_EXHAUSTED:
    case grpc::ABORTED:
      return {Cat(name, " refused: ", detail), EAGAIN};
    case grpc::UNIMPLEMENTED:
      return {Cat("the server at ", Printable(address), " is not capsd, or lacks this call"),
              EPROTO};
    default:
      return {Cat(name, " failed: ", detail), EPROTO};
  }
}

}  // namespace capsd
