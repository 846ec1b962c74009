// gRPC and protobuf have some 400 static constructors, which cost more than a whole local check.
// A portable build runs them only for a command that talks to a daemon.
#pragma once

namespace capsd::cli {

// Call it from the main thread before any use of gRPC or protobuf. Later calls do nothing.
void StartGrpcLibraries();

}  // namespace capsd::cli
