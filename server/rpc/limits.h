// The most that the gRPC service accepts. docs/security.md lists these for users.
#pragma once

#include <cstddef>

namespace capsd {

// In one request or reply.
inline constexpr size_t kMaxRequestBytes = 1 << 20;
inline constexpr size_t kMaxReplyBytes = 4 << 20;  // What a gRPC client takes by default.
inline constexpr size_t kMaxContextVariables = 1024;
inline constexpr size_t kMaxContextFacts = 8192;
inline constexpr size_t kMaxContextNodes = 4096;
inline constexpr size_t kMaxCallerGates = 1024;

// For each listener. One user gets half of each, and one process a quarter.
inline constexpr size_t kMaxConnections = 4096;
inline constexpr size_t kMaxCalls = 8192;
inline constexpr size_t kMaxHeldBytes = 128 << 20;   // Waiting checks and unread answers.
inline constexpr size_t kMaxReflectionStreams = 32;  // Each has a thread.

inline constexpr int kMaxStreamsPerConnection = 128;
inline constexpr size_t kMaxTransportBytes = 512 << 20;  // gRPC's own buffers.
inline constexpr size_t kMaxCachedBytes = 2 << 20;       // Answers kept for one snapshot.

}  // namespace capsd
